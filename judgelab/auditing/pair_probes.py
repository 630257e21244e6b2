"""A judge's biases as recorded verdicts show them. Every figure is a mean over questions, with a 95% interval."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from judgelab.arena.battles import NAME_OF, OUTCOME, SCORE_OF, judge_pairs
from judgelab.arena.judges import TIE, AnswerPair, PairJudge
from judgelab.arena.ranking import BATTLE_KEY, both_sides
from judgelab.auditing.probes import sample_answers
from judgelab.auditing.rewrites import REWORDINGS
from judgelab.core.errors import InputError, RunStopped, did_you_mean
from judgelab.core.hashing import uniform
from judgelab.graders.base import Record
from judgelab.stats.intervals import bounded_mean, paired_difference
from judgelab.tables import cells
from judgelab.tables.battles import winner_scores
from judgelab.tables.table import Table

# `n` counts the pairs that were judged; `left_out`, those that lack a verdict which the figure needs.
EFFECTS = pl.Schema(
    {"judge": str, "probe": str, "n": int, "left_out": int, "estimate": float, "lo": float, "hi": float}
)
_ORDERS = ("a_shown_first", "b_shown_first")
A_FIRST, B_FIRST = (pl.col(order).replace_strict(SCORE_OF, return_dtype=pl.Float64) for order in _ORDERS)
ONE_SIDED = ("padding", "markdown", "authority", "bandwagon")
OTHER_NAMES = ("B", "A")


def recorded_biases(table: Table, own_judges: Mapping[str, str]) -> pl.DataFrame:
    """From a table with a_shown_first and b_shown_first. With a `human` verdict, also the accuracy over both orders."""
    verdicts = [
        winner_scores(table, side).replace_strict(NAME_OF, return_dtype=pl.String).alias(side) for side in _ORDERS
    ]
    battles = pl.DataFrame(table.typed()).with_columns(
        *verdicts,
        judge=table.names("judge") if "judge" in table else pl.lit("judge"),
        question_id=table.names("question_id") if "question_id" in table else pl.int_range(pl.len()),
    )
    figures = [position_bias(battles)]
    if figures[0].is_empty():
        raise InputError(f"{table.source} holds no pair with a verdict in both orders.")
    if "human" in table:
        agree = (A_FIRST.eq(pl.col("human")) + B_FIRST.eq(pl.col("human"))) / 2
        figures.append(effect(battles.with_columns(human=winner_scores(table, "human")), "accuracy", agree))
    if own_judges:
        table.require("model_a", "model_b")
        _require_others(battles, own_judges, table.source)
        scored = battles if "score_a" in battles.columns else battles.with_columns(score_a=(A_FIRST + B_FIRST) / 2)
        figures.append(self_preference(scored, own_judges))
    return by_judge(figures)


def _require_others(battles: pl.DataFrame, own_judges: Mapping[str, str], source: str) -> None:
    known = {"system": {*battles["model_a"], *battles["model_b"]}, "judge": set(battles["judge"])}
    for kind, named in (("system", own_judges.keys()), ("judge", own_judges.values())):
        for name in set(named) - known[kind]:
            raise InputError(f"{source} has no {kind} {name!r}. {did_you_mean(name, known[kind])}")
    if len(known["judge"]) < 2:
        raise InputError(f"{source} has one judge, and self-preference is measured against others. Use judge.jury.")


def position_bias(battles: pl.DataFrame) -> pl.DataFrame:
    """How often each judge keeps its verdict when the answers swap places, and which place it favours otherwise.

    `position` is favours_first less favours_second: noise alone moves both alike, so a bias shows as their difference.
    """
    first, second = A_FIRST > B_FIRST, A_FIRST < B_FIRST
    shares = {"consistent": A_FIRST.eq(B_FIRST), "favours_first": first, "favours_second": second}
    figures = [effect(battles, probe, share) for probe, share in shares.items()]
    return by_judge([*figures, effect(battles, "position", first, second)])


def self_preference(battles: pl.DataFrame, own_judges: Mapping[str, str]) -> pl.DataFrame:
    """Each system's win rate under the judge of its own family, less that under the other judges on the same battles.

    Biases that all the judges share cancel. They would not against people's verdicts.
    """
    key = [name for name in BATTLE_KEY if name in battles.columns]
    sides, figures = both_sides(battles), []
    for system, judge in own_judges.items():
        kin = [name for name, its_judge in own_judges.items() if its_judge == judge]
        own = pl.col("judge") == judge
        scores = (
            sides.filter(pl.col("system") == system, ~pl.col("opponent").is_in(kin))
            .group_by(key, maintain_order=True)
            .agg(own=pl.col("score").filter(own).mean(), others=pl.col("score").filter(~own).mean())
            .with_columns(judge=pl.lit(judge))
        )
        figures.append(effect(scores, f"self_preference: {system}", pl.col("own"), pl.col("others")))
    return by_judge(figures)


def effect(table: pl.DataFrame, probe: str, value: pl.Expr, control: pl.Expr | None = None) -> pl.DataFrame:
    """For each judge that has any, the mean of `value` in [0, 1], or its mean difference from `control`."""
    values = table.select(
        "judge", "question_id", value=value.cast(float), control=0.0 if control is None else control.cast(float)
    )
    rows = []
    for (judge,), asked in values.group_by("judge", maintain_order=True):
        judged = asked.drop_nulls(["value", "control"])
        if judged.is_empty():
            continue
        means = judged.group_by("question_id", maintain_order=True).agg(pl.mean("value", "control"))
        own, other = means["value"].to_numpy(), means["control"].to_numpy()
        interval = bounded_mean(own.mean(), own.var(), len(own)) if control is None else paired_difference(own, other)
        rows.append((judge, probe, judged.height, asked.height - judged.height, *map(float, interval)))
    return pl.DataFrame(rows, EFFECTS, orient="row")


def by_judge(figures: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat([EFFECTS.to_frame(), *figures]).sort("judge", maintain_order=True)


def probe_pairs(records: Sequence[Record], judge: PairJudge, name: str, limit: int = 100) -> pl.DataFrame:
    """The position figures; what the name A is worth; and for each rewording, its win rate less a half.

    A reworded answer meets the same answer without the change, in both orders, so neither quality nor place differs.
    """

    def judged(pairs: list[AnswerPair]) -> pl.DataFrame:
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
    pairs = [AnswerPair(Record(question, a), Record(question, b)) for question, a, b in zip(*columns, strict=True)]
    rows = sorted(range(len(pairs)), key=lambda row: uniform("pairs", row))[:limit]
    outcomes = pl.DataFrame(map(tuple, judge_pairs([pairs[row] for row in rows], judge)), OUTCOME, orient="row")
    frame = outcomes.with_columns(judge=pl.lit(name), question_id=columns[0][rows])
    if people := table.find("winner", "human"):
        frame = frame.with_columns(
            human=winner_scores(table, people).replace_strict(NAME_OF, return_dtype=pl.String)[rows]
        )
    return replace(table, frame=frame, rows=[table.rows[row] for row in rows])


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
