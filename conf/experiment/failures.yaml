# @package _global_
# One system on all of Varn's questions. Its failures gather in a few slices.
variants:
  baseline: {}
