# @package _global_
# Logged runs of two simulated agents at Orrin's desk, with tool calls, planted faults and feedback.
world: {name: orrin_agents}
judge:
  # No tool result holds the next step that a good reply must name, so groundedness would fail every one.
  metrics: [correctness, answer_relevance, abstained, context_recall, contains]
  simulator: {desk: {reference: true}}
variants:
  runs: {}
