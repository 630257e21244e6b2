"""Retrieval metrics against gold documents or spans of them, at the k that each record retrieved."""

import polars as pl

from judgelab.graders.metric import Metric

RETRIEVAL = ("hit", "precision", "recall", "mrr", "ndcg", "context_precision")
_PHRASES = {"mrr": "MRR", "ndcg": "nDCG"}


def gold_found(records: pl.DataFrame) -> pl.DataFrame:
    """One row for each retrieved chunk that holds gold: the record's `row`, the chunk's `rank`, `doc_id` and `grade`.

    Where a gold document has spans, a chunk counts if it shares more than half of one (or half of itself, if shorter).
    """
    table = records.lazy().with_row_index("row")
    retrieved = table.select("row", "retrieved", rank=pl.int_ranges(1, pl.col("retrieved").list.len() + 1))
    retrieved = retrieved.explode("retrieved", "rank").unnest("retrieved")
    spans = table.select("row", "gold_spans").explode("gold_spans").unnest("gold_spans")
    spans = spans.rename({"start": "gold_start", "end": "gold_end"})
    shared = pl.min_horizontal("end", "gold_end") - pl.max_horizontal("start", "gold_start")
    shorter = pl.min_horizontal(pl.col("end") - pl.col("start"), pl.col("gold_end") - pl.col("gold_start"))
    return (
        retrieved.join(_gold(table), on=["row", "doc_id"])
        .join(spans, on=["row", "doc_id"], how="left")
        .filter(pl.col("start").is_null() | pl.col("gold_start").is_null() | (2 * shared > shorter))
        .select("row", "rank", "doc_id", "grade")
        .unique(["row", "rank"])
        .sort("row", "rank")
        .collect()
    )


def retrieval_metrics(records: pl.DataFrame) -> pl.DataFrame:
    """One row a record and one column a metric, null where the record has no gold.

    A gold document earns recall and nDCG once, at its first chunk. On whole documents the values are trec_eval's.
    """
    table = records.lazy().with_row_index("row").with_columns(k=pl.col("retrieved").list.len())
    is_new = pl.struct("row", "doc_id").is_first_distinct()
    earned = (
        gold_found(records)
        .lazy()
        .with_columns(is_new=is_new, relevant_so_far=pl.col("rank").cum_count().over("row"))
        .group_by("row")
        .agg(
            chunks=pl.len(),
            documents=pl.col("is_new").sum(),
            mrr=1 / pl.col("rank").min(),
            dcg=(_gain() * pl.col("is_new")).sum(),
            context_precision=(pl.col("relevant_so_far") / pl.col("rank")).mean(),
        )
    )
    ideal = (
        _gold(table)
        .join(table.select("row", "k"), on="row")
        .with_columns(rank=pl.col("grade").rank("ordinal", descending=True).over("row"))
        .group_by("row")
        .agg(gold=pl.len(), best_dcg=(_gain() * (pl.col("rank") <= pl.col("k"))).sum())
    )
    scores = table.select("row", "k").join(ideal, on="row", how="left").join(earned, on="row", how="left")
    scores = scores.with_columns(
        hit=(pl.col("chunks") > 0).cast(float),
        precision=pl.col("chunks") / pl.col("k"),
        recall=pl.col("documents") / pl.col("gold"),
        ndcg=pl.col("dcg") / pl.col("best_dcg"),
    )
    return scores.sort("row").select(pl.when(pl.col("gold") > 0).then(pl.col(RETRIEVAL).fill_null(0))).collect()


def _gold(table: pl.LazyFrame) -> pl.LazyFrame:
    positions = pl.int_ranges(pl.col("gold_doc_ids").list.len())
    gold = table.select("row", "gold_grades", doc_id="gold_doc_ids", position=positions).explode("doc_id", "position")
    grade = pl.col("gold_grades").list.get(pl.col("position"), null_on_oob=True).fill_null(1)
    return gold.drop_nulls("doc_id").select("row", "doc_id", grade=grade).unique(["row", "doc_id"])


def _gain() -> pl.Expr:
    return pl.col("grade") / (pl.col("rank") + 1).log(2)


METRICS = [
    Metric(
        name, ("gold_doc_ids", "context_doc_ids"), _PHRASES.get(name, ""), in_auto=True, table_formula=retrieval_metrics
    )
    for name in RETRIEVAL
]
