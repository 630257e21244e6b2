# The graph, declared once: `dvc repro` and `judgelab run` both follow it. Values are in params.yaml.
# `plan` checks those values and writes, for each stage, just what that stage depends on: its params for each
# variant, and digests of its code and of the files that it reads. So a change reruns only what it touches.
stages:
  plan:
    cmd: python stages/plan.py
    always_changed: true
    params:
      - params.yaml:
    outs:
      - data/plan: {cache: false, persist: true}
  world:
    cmd: python stages/world.py
    deps: [data/plan/world.json]
    outs: [data/documents.parquet, data/facts.parquet, data/logs.parquet]
  questions:
    cmd: python stages/questions.py
    deps: [data/plan/questions.json, data/documents.parquet, data/facts.parquet]
    outs: [data/questions.parquet, data/rejected.parquet, data/question_checks.parquet]
  index:
    cmd: python stages/index.py
    deps: [data/plan/index.json, data/documents.parquet]
    outs: [data/chunks.parquet, data/postings.parquet]
  retrieve:
    cmd: python stages/retrieve.py
    deps: [data/plan/retrieve.json, data/questions.parquet, data/chunks.parquet, data/postings.parquet]
    outs: [data/retrieved.parquet]
  generate:
    cmd: python stages/generate.py
    deps:
      [data/plan/generate.json, data/questions.parquet, data/retrieved.parquet, data/facts.parquet, data/logs.parquet]
    outs: [data/records.parquet]
  judge:
    cmd: python stages/judge.py
    deps: [data/plan/judge.json, data/records.parquet]
    outs: [data/scores.parquet, data/evidence.parquet, data/judging.parquet]
  arena:
    cmd: python stages/arena.py
    deps: [data/plan/arena.json, data/records.parquet, data/scores.parquet]
    outs: [data/battles.parquet]
  labels:
    cmd: python stages/labels.py
    deps: [data/plan/labels.json, data/records.parquet, data/scores.parquet]
    outs: [data/labels.parquet, data/design.parquet]
  audit:
    cmd: python stages/audit.py
    deps:
      - data/plan/audit.json
      - data/records.parquet
      - data/scores.parquet
      - data/battles.parquet
      - data/labels.parquet
      - data/design.parquet
    outs: [data/audit.parquet, data/disagreements.parquet, data/corrected.parquet]
  metrics:
    cmd: python stages/metrics.py
    deps:
      - data/plan  # all of it, so that dvc.lock shows whether a run got this far
      - data/documents.parquet
      - data/records.parquet
      - data/scores.parquet
      - data/corrected.parquet
    outs:
      - data/summary.parquet
      - data/leaderboard.parquet
      - data/selection.parquet
      - data/contamination.parquet
      - data/failures.parquet
      - data/breakdown.parquet
      - reports/leaderboard.csv: {cache: false}
    metrics:
      - reports/metrics.json: {cache: false}
  report:
    cmd: python stages/report.py
    deps:
      - data/plan/report.json
      - data/rejected.parquet
      - data/question_checks.parquet
      - data/records.parquet
      - data/scores.parquet
      - data/evidence.parquet
      - data/judging.parquet
      - data/battles.parquet
      - data/labels.parquet
      - data/audit.parquet
      - data/disagreements.parquet
      - data/corrected.parquet
      - data/summary.parquet
      - data/leaderboard.parquet
      - data/selection.parquet
      - data/contamination.parquet
      - data/failures.parquet
      - data/breakdown.parquet
    outs: [reports/index.html, reports/figures, reports/answer.txt]
plots:
  - reports/leaderboard.csv:
      template: bar_horizontal
      title: The primary metric of each variant
      x: estimate
      y: system
