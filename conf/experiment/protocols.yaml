# @package _global_
# One assistant's replies at Orrin's desk, under each way of asking the judge.
world: {name: orrin}
generate: {trials: 4}
judge:
  metrics: [correctness]
variants:
  no_reference: {}
  five_repeats: {judge: {repeats: 5}}
  reference: {judge.simulator.desk: {reference: true}}
  overall:
    judge: {repeats: 2, simulator.desk: {reference: true, criteria: overall}}
  ten_points:
    judge: {repeats: 2, simulator.desk: {reference: true, criteria: overall, scale: ten_points}}
