# An example of a rubric with a scale. docs/rubrics.md explains each key.
version: 1
show: [question, contexts, answer]
criterion: How much of what the contexts offer on the question does the answer pass on?
scale:
  1: None of it.
  2: Side points, but not the main one.
  3: The main point, without something that the reader needs.
  4: All that the reader needs.
weighted: true
