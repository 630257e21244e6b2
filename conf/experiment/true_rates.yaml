# @package _global_
# Orrin's four assistants, under a judge that takes sums on trust and a code grader that knows only the usual wording.
defaults:
  - override /world: orrin

generate: {trials: 4}
judge:
  metrics: [auto, orrin_naive]
