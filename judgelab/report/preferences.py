"""Which systems people prefer, from their labels of pairs."""

from typing import NamedTuple

import polars as pl

from judgelab.arena.ranking import Unrankable, rate
from judgelab.labelling.store import labelled_battles
from judgelab.tables.schemas import RECORD_KEY, Row


class Preference(NamedTuple):
    metric: str
    labels: int
    left_out: int  # labels of answers that the leaderboard does not count
    ratings: list[Row]  # best first
    note: str  # why there are no ratings


def preferences(labels: pl.DataFrame, records: pl.LazyFrame, scores: pl.LazyFrame) -> list[Preference]:
    pairs = labels.drop_nulls(["other_hash", "value"])
    if pairs.is_empty():
        return []
    labelled = pl.concat([pairs["record_hash"], pairs["other_hash"]]).implode()
    hashes = scores.filter(pl.col("record_hash").is_in(labelled)).select(*RECORD_KEY, "record_hash").unique()
    answers = hashes.join(records.select(*RECORD_KEY, "question", "answer"), on=RECORD_KEY).collect()
    found = []
    for (metric,), given in pairs.sort("metric").group_by("metric", maintain_order=True):
        battles = labelled_battles(answers, given)
        used = battles.n_unique(["record_hash", "other_hash", "annotator"])
        try:
            ratings, note = rate(battles, "This set of labels").ratings.to_dicts(), ""
        except Unrankable as error:
            ratings, note = [], str(error)
        found.append(Preference(str(metric), used, len(given) - used, ratings, note))
    return found
