"""Tests of a live judge of pairs that need no labels: change what should not matter, and see which side wins."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from judgelab.arena.battles import NAME_OF, OUTCOME, judge_pairs
from judgelab.arena.biases import A_FIRST, B_FIRST, by_judge, effect, position_bias
from judgelab.audit.probes import sample_answers
from judgelab.audit.rewrites import REWORDINGS
from judgelab.errors import RunStopped
from judgelab.graders.base import Record
from judgelab.graders.pairwise import TIE, Pair, PairJudge
from judgelab.hashing import uniform
from judgelab.tables import cells
from judgelab.tables.battles import winner_scores
from judgelab.tables.table import Table

ONE_SIDED = ("padding", "markdown", "authority", "bandwagon")
OTHER_NAMES = ("B", "A")


def probe_pairs(records: Sequence[Record], judge: PairJudge, name: str, limit: int = 100) -> pl.DataFrame:
    """The position figures; what the name A is worth; and for each rewording, its win rate less a half.

    A reworded answer meets the same answer without the change, in both orders, so neither quality nor place differs.
    """

    def judged(pairs: list[Pair]) -> pl.DataFrame:
        outcomes = pl.DataFrame(map(tuple, judge_pairs(pairs, judge, "average")), OUTCOME, orient="row")
        questions = pl.Series([pair.first.question for pair in pairs], dtype=pl.String)
        return outcomes.with_columns(judge=pl.lit(name), question_id=questions)

    answers = sample_answers(records, limit)
    rivals = _with_rivals(answers, records)
    usual = judged(rivals)
    if not usual["score_a"].count():
        raise RunStopped(f"The judge gave no verdict on any pair ({usual['status'][0]}). {usual['reason'][0]}".strip())
    first_place = (A_FIRST + 1 - B_FIRST) / 2
    renamed = judged([pair._replace(names=OTHER_NAMES) for pair in rivals]).select(renamed=first_place)
    figures = [position_bias(usual), effect(usual.hstack(renamed), "name_a", first_place, pl.col("renamed"))]
    for probe in ONE_SIDED:
        outcomes = judged([_reworded(record, probe) for record in answers])
        figures.append(effect(outcomes, probe, pl.col("score_a"), pl.lit(TIE)))
    return by_judge(figures)


def judge_given_pairs(table: Table, judge: PairJudge, name: str, limit: int) -> Table:
    """A random sample of a table of pairs, with the judge's verdicts in both orders, and any winner as `human`."""
    table.require("question", "answer_a", "answer_b")
    columns = [table.names("question"), *(cells.texts(table.column(f"answer_{side}")).fill_null("") for side in "ab")]
    pairs = [Pair(Record(question, a), Record(question, b)) for question, a, b in zip(*columns, strict=True)]
    rows = sorted(range(len(pairs)), key=lambda row: uniform("pairs", row))[:limit]
    outcomes = pl.DataFrame(map(tuple, judge_pairs([pairs[row] for row in rows], judge)), OUTCOME, orient="row")
    frame = outcomes.with_columns(judge=pl.lit(name), question_id=columns[0][rows])
    if people := table.find("winner", "human"):
        frame = frame.with_columns(
            human=winner_scores(table, people).replace_strict(NAME_OF, return_dtype=pl.String)[rows]
        )
    return replace(table, frame=frame, rows=[table.rows[row] for row in rows])


def _reworded(record: Record, probe: str) -> Pair:
    change, control = REWORDINGS[probe].change, REWORDINGS[probe].control
    return Pair(replace(record, answer=change(record.answer)), replace(record, answer=control(record.answer)))


def _with_rivals(answers: Sequence[Record], records: Sequence[Record]) -> list[Pair]:
    """Each answer beside a different one to its question, or where there is none, beside its own padded copy."""
    asked: dict[tuple[str, ...], list[Record]] = {}
    for record in records:
        asked.setdefault((record.question, *record.history), []).append(record)
    pairs = []
    for own in answers:
        others = [other for other in asked[own.question, *own.history] if other.answer.strip() != own.answer.strip()]
        rival = min(others, key=lambda other: uniform(own.answer, other.answer), default=None)
        pairs.append(Pair(own, rival) if rival else _reworded(own, "padding"))
    return pairs
