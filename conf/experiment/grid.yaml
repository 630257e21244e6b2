# @package _global_
# For a sweep of 24 variants, which shows their spread and the luck of the winner:
#   judgelab run -m experiment=grid retrieve.method=bm25,dense,hybrid retrieve.k=2,3,4,5 generate.prompt=plain,strict
judge:
  metrics: [correctness]
