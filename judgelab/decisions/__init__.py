"""Decisions on finished runs: comparisons, gates, suites and the held-out split."""
