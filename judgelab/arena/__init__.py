"""Pairwise judging, and the ratings that come of it."""
