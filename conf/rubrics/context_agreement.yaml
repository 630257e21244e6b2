# The LLM judge's context agreement. docs/rubrics.md explains each key.
version: 1
show: [question, contexts]
criterion: >-
  No answer is shown: judge the contexts. They pass unless two of them would give incompatible answers to the question,
  given any history. An older and a newer value of the same fact fail. Statements about different things, different
  wording, extra detail, alternative methods, and disagreement on what was not asked all pass.
  If they fail, quote both statements in the reason, with their dates where given.
