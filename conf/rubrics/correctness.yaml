# The LLM judge's correctness. docs/rubrics.md explains each key.
version: 1
show: [question, references, answer]
criterion: >-
  The answer gives the same result as at least one reference, and says nothing that contradicts it.
  Take the references as true, even where you remember otherwise. Other wording, another language, an equal number
  in other units, and extra detail are all fine. It fails if it leaves out part of the result, or hedges between results.
