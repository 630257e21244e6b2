"""People's labels of pairs of answers, as battles between the systems that gave them."""

import polars as pl


def labelled_battles(records: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    """Each label with `score_a` and the systems. `records` has `record_hash`, and its texts come along."""
    key = ("question_id", "trial")
    side_a = records.select("record_hash", *key, "question", model_a="system", answer_a="answer")
    side_b = records.select(*key, other_hash="record_hash", model_b="system", answer_b="answer")
    battles = labels.drop_nulls(["other_hash", "value"]).join(side_a, on="record_hash")
    return battles.join(side_b, on=["other_hash", *key]).rename({"value": "score_a"}).sort(pl.all())
