# The LLM judge's answer relevance. docs/rubrics.md explains each key.
version: 1
criterion: >-
  The answer addresses what the question asks, given any history. It need not be true.
  It fails if it is about another entity or fact, evades, or only restates the question.
