"""Graders that are plain code, declared in a YAML file."""
