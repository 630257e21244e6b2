# @package _global_
# Which retriever fails on which slice, and what chunks lose without their title.
metrics:
  primary: recall
variants:
  bm25: {}
  dense: {retrieve: {method: dense}}
  hybrid: {retrieve: {method: hybrid}}
  bm25_no_header: {index: {header: none}}
