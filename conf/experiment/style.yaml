# @package _global_
# Six assistants in an arena, whose judge likes long answers. Every second one pads its replies.
world: {name: orrin}
generate:
  trials: 4
  desk: {next_step: 1.0}  # so that a longer reply is no better
judge:
  metrics: [correctness]
  simulator: {length: 0.1, desk: {reference: true}}
arena: {pairs: all}
variants:
  right_90: {generate.desk: {accuracy: 0.9}}
  right_80_wordy: {generate.desk: {accuracy: 0.8, wordiness: 0.8}}
  right_70: {generate.desk: {accuracy: 0.7}}
  right_60_wordy: {generate.desk: {accuracy: 0.6, wordiness: 0.8}}
  right_50: {generate.desk: {accuracy: 0.5}}
  right_40_wordy: {generate.desk: {accuracy: 0.4, wordiness: 0.8}}
