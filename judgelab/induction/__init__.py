"""Metrics that are learned from a little feedback, or a few ratings, by people."""
