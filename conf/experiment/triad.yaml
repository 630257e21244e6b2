# @package _global_
# Each fault lowers mainly one edge of the triad, and never abstaining flatters answer relevance.
judge:
  metrics: [correctness, context_relevance, groundedness, answer_relevance]
variants:
  baseline: {}
  broken_retrieval: {index: {header: none}}
  unfaithful: {generate.simulator: {follows_context: 0.45, extras: 0.3}}
  off_topic: {generate.simulator: {off_topic: 0.4}}
  never_abstains: {generate.simulator: {abstains: 0.0}}
