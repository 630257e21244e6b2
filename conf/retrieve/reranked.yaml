# Hybrid search, reordered by a cross-encoder. Needs the local extra.
method: hybrid
rerank: true
