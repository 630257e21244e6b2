# @package _global_
# Logged runs of two simulated agents at Orrin's desk, with tool calls, planted faults and feedback.
world: {name: orrin_agents}
judge:
  methods: {context_relevance: words, groundedness: lexical}  # the simulated judge cannot read tool results
  simulator: {desk: {reference: true}}
variants:
  runs: {}
