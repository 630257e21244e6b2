# @package _global_
# Word overlap passes answers that borrow a namesake's value, and every method passes stale ones.
retrieve: {k: 5}
generate:
  simulator: {confuses: 0.8}
metrics:
  primary: groundedness
variants:
  simulated: {}
  overlap: {judge: {methods: {groundedness: overlap}}}
  lexical: {judge: {methods: {groundedness: lexical}}}
