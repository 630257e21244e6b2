"""Groundedness without a key: whether the contexts support each claim of an answer."""
