"""Which systems people prefer, from their labels of pairs."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from judgelab.arena.ranking import Unrankable, rate
from judgelab.core.printing import counted, listed
from judgelab.graders.registry import get_metric
from judgelab.labelling.store import labelled_battles
from judgelab.report.blocks import Blocks, Heading, TableColumns, grid, markup
from judgelab.report.section import Report, Section
from judgelab.tables.schemas import RECORD_KEY, Row

_SCALE = "Bradley-Terry ratings on the Elo scale, where 100 points mean winning 64% of pairs. A tie is half a win."
_ADVICE = '<span class="quiet">To check the judge against these labels, set <code>arena.pairs=all</code>.</span>'
_COLUMNS: TableColumns = {
    "Rank": lambda row: " to ".join(dict.fromkeys([str(row["rank_lo"]), str(row["rank_hi"])])),
    "System": "{system}\n{note}",
    "Rating": "{rating:.0f}\n{lo:.0f} to {hi:.0f}",
    "Wins": "{win_rate:.1%}",
    "Pairs": "{battles:,}",
}


class _Preference(NamedTuple):
    metric: str
    labels: int
    left_out: int  # labels of answers that the leaderboard does not count
    ratings: list[Row]  # best first
    note: str  # why there are no ratings


def _preferences(report: Report) -> Iterator[_Preference]:
    pairs = report["labels"].drop_nulls(["other_hash", "value"])
    if pairs.is_empty():
        return
    is_labelled = pl.col("record_hash").is_in(pl.concat([pairs["record_hash"], pairs["other_hash"]]).implode())
    hashes = report.scan("scores").filter(is_labelled).select(*RECORD_KEY, "record_hash").unique()
    answers = hashes.join(report.records.select(*RECORD_KEY, "question", "answer"), on=RECORD_KEY).collect()
    for (metric,), given in pairs.sort("metric").group_by("metric", maintain_order=True):
        battles = labelled_battles(answers, given)
        used = battles.n_unique(["record_hash", "other_hash", "annotator"])
        try:
            ratings, note = rate(battles, "This set of labels").ratings.to_dicts(), ""
        except Unrankable as error:
            ratings, note = [], str(error)
        yield _Preference(str(metric), used, len(given) - used, ratings, note)


def _build(report: Report) -> Blocks:
    if not (preferences := list(_preferences(report))):
        return
    yield Heading("Pairs that people compared", link="People's pairs")
    for metric, labels, left_out, ratings, note in preferences:
        text = markup("<b>{name:metric}</b>", {"name": metric}) + f", from {counted(labels, 'label')} of pairs. "
        if left_out:
            text += f"Left out: {counted(left_out, 'label')} of answers that are held out or have changed. "
        yield text + (note or _SCALE)
        if ratings:
            yield grid(ratings, _COLUMNS)
    if report["battles"].is_empty():
        yield markup(_ADVICE)


def _notes(report: Report) -> Iterator[str]:
    for metric, labels, _, ratings, _ in _preferences(report):
        text = f"People compared answers on {get_metric(metric).label} ({counted(labels, 'label')})."
        if leaders := [row["system"] for row in ratings if row["rank_lo"] == 1]:
            names = listed(leaders)
            text += f" They prefer {names}." if len(leaders) == 1 else f" Their labels cannot tell {names} apart."
        yield text


SECTION = Section(70, _build, _notes)
