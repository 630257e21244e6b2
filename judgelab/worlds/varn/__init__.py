"""Varn, a simulated island whose every fact is known."""
