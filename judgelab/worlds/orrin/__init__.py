"""Orrin, the simulated support desk of a power company."""
