# @package _global_
# Questions written from chunks with no control of what they cover. Add questions.write.backend=auto for Varn's own.
questions:
  write: {backend: simulated, recipe: naive, count: 400}
retrieve: {k: 1}
generate: {backend: none}
judge:
  metrics: [recall]
metrics: {primary: recall}
variants:
  whole_pages: {index: {chunk: document}}
  untitled_chunks: {index: {header: none}, retrieve: {method: dense}}
