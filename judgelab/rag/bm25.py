"""BM25 (Robertson and Zaragoza 2009), with Lucene's idf."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from judgelab.stats import Vector
from judgelab.text.words import terms

K1, B = 1.5, 0.75
COMMON_SHARE = 0.1
POSTINGS = pl.Schema({"term": pl.String(), "chunks": pl.List(pl.UInt32()), "weights": pl.List(pl.Float32())})


def build_postings(texts: pl.Series) -> pl.DataFrame:
    """One row per term: the positions of the texts that hold it, and what it adds to the score of each."""
    tokens = pl.LazyFrame({"token": texts}).with_row_index("chunk").with_columns(pl.col("token").str.split(" "))
    tokens = tokens.explode("token").collect().lazy()
    # Python analyses each distinct token once; Polars does all that grows with the corpus.
    distinct = tokens.select(pl.col("token").unique()).collect()
    analysed = distinct.with_columns(term=pl.Series([terms(token) for token in distinct["token"]], dtype=pl.List(str)))
    occurrences = analysed.explode("term").drop_nulls().sort("term").with_columns(term_id=pl.col("term").rle_id())
    vocabulary = occurrences["term"].unique(maintain_order=True)
    found = tokens.join(occurrences.lazy(), on="token").select("term_id", "chunk").collect()

    pairs = found["term_id"].to_numpy().astype(np.int64) * len(texts) + found["chunk"].to_numpy()
    pairs, counts = np.unique(pairs, return_counts=True)
    term_ids, chunks = np.divmod(pairs, len(texts))
    lengths = np.bincount(chunks, counts, len(texts))
    doc_frequency = np.bincount(term_ids)
    idf = np.log1p((len(texts) - doc_frequency + 0.5) / (doc_frequency + 0.5))
    weights = idf[term_ids] * counts / (counts + K1 * (1 - B + B * lengths[chunks] / lengths.mean()))

    flat = pl.DataFrame({"term_id": term_ids, "chunks": chunks, "weights": weights.round(5)}).set_sorted("term_id")
    grouped = flat.group_by("term_id", maintain_order=True).agg("chunks", "weights")
    return grouped.select(vocabulary, "chunks", "weights").cast(POSTINGS)


def bm25_scores(postings: pl.DataFrame, size: int, queries: Sequence[str]) -> Iterator[Vector]:
    """For each query, the score of each of the `size` texts."""
    analysed = [terms(query) for query in queries]
    needed = postings.filter(pl.col("term").is_in({term for query in analysed for term in query}))
    ends = needed["chunks"].list.len().cum_sum().to_list()
    place = dict(zip(needed["term"], map(slice, [0, *ends], ends), strict=True))
    chunks, weights = needed["chunks"].explode().to_numpy().astype(np.intp), needed["weights"].explode().to_numpy()
    # Adding a whole row is quicker than scattering, once a term is in more than a few of the texts.
    common = {
        term: np.zeros(size, np.float32) for term, at in place.items() if at.stop - at.start > COMMON_SHARE * size
    }
    for term, row in common.items():
        row[chunks[place[term]]] = weights[place[term]]
    for query in analysed:
        scores = np.zeros(size, np.float32)
        for term in query:
            if term in common:
                scores += common[term]
            elif term in place:
                np.add.at(scores, chunks[place[term]], weights[place[term]])
        yield scores
