# @package _global_
# Many metrics and a label on every answer, from which to compose one metric.
judge:
  metrics: [auto, rouge_l, bleu, factuality, factual_f1]
labels:
  simulator: {count: 600}
variants:
  careless: {generate.simulator: {follows_context: 0.7, off_topic: 0.1, extras: 0.2, abstains: 0.0}}
