# BM25 and embeddings, fused.
method: hybrid
