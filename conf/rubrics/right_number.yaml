# A code grader: list `right_number` under judge.metrics to use it. docs/code-graders.md explains every key.
version: 1
checks:
  - number: reference # the number in the row's references, in digits or in words
    tolerance: 1%
  - forbid: [as an AI, as a language model]
# Code cannot decide a row whose reference has no number, or whose answer has the right one among others.
otherwise: correctness
