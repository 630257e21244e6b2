"""Probes of a pairwise judge, live or from recorded verdicts. Each is a mean over questions, with a 95% interval."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import polars as pl

from judgelab.arena.battles import NAME_OF, OUTCOME, SCORE_OF, judge_pairs
from judgelab.arena.judges import AnswerPair, PairJudge
from judgelab.arena.ranking import BATTLE_KEY, both_sides
from judgelab.auditing.probes import PROBES, mean_effect, sample_answers
from judgelab.auditing.rewrites import REWORDINGS
from judgelab.core.errors import InputError, RunStopped, did_you_mean
from judgelab.core.hashing import uniform
from judgelab.graders.base import Record
from judgelab.tables import cells
from judgelab.tables.battles import TIE, winner_scores
from judgelab.tables.schemas import Row
from judgelab.tables.table import Table

_ORDERS = ("a_shown_first", "b_shown_first")
A_FIRST, B_FIRST = (pl.col(order).replace_strict(SCORE_OF, return_dtype=pl.Float64) for order in _ORDERS)
ONE_SIDED = ("padding", "markdown", "authority", "bandwagon")


def probe_pairs(records: Sequence[Record], judge: PairJudge, name: str, limit: int = 100) -> pl.DataFrame:
    """The position figures; what the name A is worth; and for each rewording, its win rate less a half.

    A reworded answer meets the same answer without the change, in both orders, so neither quality nor place differs.
    """
    answers = sample_answers(records, limit)
    rivals = _with_rivals(answers, records)
    usual = _judged(rivals, judge, name)
    if not usual["score_a"].count():
        raise RunStopped(f"The judge gave no verdict on any pair ({usual['status'][0]}). {usual['reason'][0]}".strip())
    first_place = (A_FIRST + 1 - B_FIRST) / 2
    renamed = _judged([pair._replace(names=("B", "A")) for pair in rivals], judge, name).select(renamed=first_place)
    rows = [*_position(usual), *_effects(usual.hstack(renamed), "name_a", first_place, pl.col("renamed"))]
    for probe in ONE_SIDED:
        battles = _judged([_reworded(record, probe) for record in answers], judge, name)
        rows += _effects(battles, probe, pl.col("score_a"), pl.lit(TIE))
    return _table(rows)


def probe_given_pairs(table: Table, judge: PairJudge, name: str, limit: int) -> pl.DataFrame:
    """Judge a random sample of a table of pairs in both orders. Any winner that it holds is people's verdict."""
    table.require("question", "answer_a", "answer_b")
    answers = (cells.texts(table.column(f"answer_{side}")).fill_null("") for side in "ab")
    texts = pl.DataFrame([table.names("question"), *answers])
    rows = sorted(range(len(texts)), key=lambda row: uniform("pairs", row))[:limit]
    pairs = [AnswerPair(Record(question, a), Record(question, b)) for question, a, b in texts[rows].iter_rows()]
    human = winner_scores(table, people)[rows] if (people := table.find("winner", "human")) else None
    return _table(_both_orders(_judged(pairs, judge, name), human, table.source))


def recorded_biases(table: Table, own_judges: Mapping[str, str]) -> pl.DataFrame:
    """From a table with a_shown_first and b_shown_first. With a `human` verdict, also the accuracy over both orders."""
    battles = pl.DataFrame(table.typed()).with_columns(
        **{order: winner_scores(table, order).replace_strict(NAME_OF, return_dtype=pl.String) for order in _ORDERS},
        judge=table.names("judge") if "judge" in table else pl.lit("judge"),
        question_id=table.names("question_id") if "question_id" in table else pl.int_range(pl.len()),
    )
    rows = _both_orders(battles, winner_scores(table, "human") if "human" in table else None, table.source)
    if own_judges:
        table.require("model_a", "model_b")
        _require_others(battles, own_judges, table.source)
        scored = battles if "score_a" in battles.columns else battles.with_columns(score_a=(A_FIRST + B_FIRST) / 2)
        rows += self_preference(scored, own_judges)
    return _table(rows)


def _require_others(battles: pl.DataFrame, own_judges: Mapping[str, str], source: str) -> None:
    known = {"system": {*battles["model_a"], *battles["model_b"]}, "judge": set(battles["judge"])}
    for kind, named in (("system", own_judges.keys()), ("judge", own_judges.values())):
        for name in set(named) - known[kind]:
            raise InputError(f"{source} has no {kind} {name!r}. {did_you_mean(name, known[kind])}")
    if len(known["judge"]) < 2:
        raise InputError(f"{source} has one judge, and self-preference is measured against others. Use judge.jury.")


def position_bias(battles: pl.DataFrame) -> pl.DataFrame:
    """How often each judge keeps its verdict when the answers swap places, and which place it favours otherwise."""
    return _table(list(_position(battles)))


def _position(battles: pl.DataFrame) -> Iterator[Row]:
    """`position` is favours_first less favours_second: noise moves both alike, so a bias shows as their difference."""
    first, second = A_FIRST > B_FIRST, A_FIRST < B_FIRST
    yield from _effects(battles, "consistent", A_FIRST.eq(B_FIRST))
    yield from _effects(battles, "favours_first", first)
    yield from _effects(battles, "favours_second", second)
    yield from _effects(battles, "position", first, second)


def _both_orders(battles: pl.DataFrame, human: pl.Series | None, source: str) -> list[Row]:
    rows = list(_position(battles))
    if not rows:
        raise InputError(f"{source} holds no pair with a verdict in both orders.")
    if human is not None:
        rows += _effects(battles, "accuracy", (A_FIRST.eq(human) + B_FIRST.eq(human)) / 2)
    return rows


def self_preference(battles: pl.DataFrame, own_judges: Mapping[str, str]) -> Iterator[Row]:
    """Each system's win rate under the judge of its own family, less that under the other judges on the same battles.

    Biases that all the judges share cancel. They would not against people's verdicts.
    """
    key, sides = [name for name in BATTLE_KEY if name in battles.columns], both_sides(battles)
    for system, judge in own_judges.items():
        kin = [name for name, its_judge in own_judges.items() if its_judge == judge]
        own = pl.col("judge") == judge
        scores = (
            sides.filter(pl.col("system") == system, ~pl.col("opponent").is_in(kin))
            .group_by(key, maintain_order=True)
            .agg(own=pl.col("score").filter(own).mean(), others=pl.col("score").filter(~own).mean())
            .with_columns(judge=pl.lit(judge))
        )
        yield from _effects(scores, f"self_preference: {system}", pl.col("own"), pl.col("others"))


def _effects(battles: pl.DataFrame, probe: str, value: pl.Expr, control: pl.Expr | None = None) -> Iterator[Row]:
    """For each judge that has any, the mean of `value` in [0, 1], or its mean difference from `control`."""
    value = value.cast(float) if control is None else value.cast(float) - control.cast(float)
    values = battles.select("judge", value=value, question=pl.col("question_id").rank("dense"))
    for (judge,), own in values.group_by("judge", maintain_order=True):
        if own["value"].count():
            row = mean_effect(probe, own["value"].to_numpy(), own["question"].to_numpy(), control is not None)
            yield row | {"judge": judge}


def _table(rows: list[Row]) -> pl.DataFrame:
    """`n` counts the pairs that were judged; `left_out`, those that lack a verdict which the figure needs."""
    table = pl.from_dicts(rows, PROBES).sort("judge", maintain_order=True).rename({"unscored": "left_out"})
    return table.select("judge", "probe", "n", "left_out", pl.col("effect").alias("estimate"), "lo", "hi")


def _judged(pairs: list[AnswerPair], judge: PairJudge, name: str) -> pl.DataFrame:
    outcomes = pl.DataFrame(map(tuple, judge_pairs(pairs, judge, "average")), OUTCOME, orient="row")
    questions = pl.Series([pair.first.question for pair in pairs], dtype=pl.String)
    return outcomes.with_columns(judge=pl.lit(name), question_id=questions)


def _reworded(record: Record, probe: str) -> AnswerPair:
    change, control = REWORDINGS[probe].change, REWORDINGS[probe].control
    return AnswerPair(replace(record, answer=change(record.answer)), replace(record, answer=control(record.answer)))


def _with_rivals(answers: Sequence[Record], records: Sequence[Record]) -> list[AnswerPair]:
    """Each answer beside a different one to its question, or where there is none, beside its own padded copy."""
    asked: dict[tuple[str, ...], list[Record]] = {}
    for record in records:
        asked.setdefault((record.question, *record.history), []).append(record)
    pairs = []
    for own in answers:
        others = [other for other in asked[own.question, *own.history] if other.answer.strip() != own.answer.strip()]
        rival = min(others, key=lambda other: uniform(own.answer, other.answer), default=None)
        pairs.append(AnswerPair(own, rival) if rival else _reworded(own, "padding"))
    return pairs
