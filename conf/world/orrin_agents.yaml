# @package _global_
# Logged runs of two simulated agents at Orrin's desk, with tool calls, planted faults and feedback.
world: {name: orrin_agents}
judge:
  simulator: {desk: {reference: true}}
variants:
  runs: {}
