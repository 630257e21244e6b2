# Hydra's entry point for `judgelab run`. It holds no values: those are in params.yaml, which is loaded as `params`.
# Each folder beside this file is a group of named overlays, as in `judgelab run retrieve=hybrid`.
defaults:
  - params
  - _self_
  - world: null
  - retrieve: null
  - generate: null
  - judge: null
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

hydra:
  output_subdir: null
