"""Simulated worlds with known truth, and their simulated models."""
