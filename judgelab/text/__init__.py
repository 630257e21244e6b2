"""Sentences, words, numbers, language and refusals, with no model."""
