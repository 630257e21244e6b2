# @package _global_
# One assistant's replies at Orrin's desk, under four judges. What can a few labels say of each, and with each?
world: {name: orrin}
generate: {trials: 8}
judge:
  metrics: [correctness]
variants:
  trusts_sums: {}
  checks_half: {judge.simulator.desk: {checks_sums: 0.5}}
  reference: {judge.simulator.desk: {reference: true}}
  erratic: {judge.simulator: {noise: 2.0}}
