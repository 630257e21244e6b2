"""Two variants, runs or revisions, question by question."""

from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass, replace
from math import sqrt

import polars as pl

from judgelab.decisions.comparison import DIFFERENCES, FLIPS, SLICES, Comparison
from judgelab.decisions.notes import unlike
from judgelab.decisions.runs import Name, Run, counted_rows, matched, open_run
from judgelab.errors import InputError
from judgelab.evalsets import held_out as log
from judgelab.graders.base import PASS_MARK
from judgelab.graders.catalogue import direction
from judgelab.hashing import digest
from judgelab.report.leaderboard import difference, p_value, paired
from judgelab.stats.significance import ALPHA, holm
from judgelab.tables.schemas import Row
from judgelab.tables.verdicts import ALL, BLANK
from judgelab.wording import counted

DEV, HELD_OUT = pl.col("split") == "dev", pl.col("split") == "held_out"


@dataclass(frozen=True)
class Pair:
    before: Run
    after: Run
    a: str
    b: str
    metric: str

    @property
    def names(self) -> Row:
        return {"a": self.before.label(self.a), "b": self.after.label(self.b)}

    def questions(self, where: pl.Expr) -> tuple[pl.DataFrame, pl.DataFrame]:
        return self.before.questions(self.a, self.metric, where), self.after.questions(self.b, self.metric, where)


def compare(
    a: Name = None, b: Name = None, *, metric: str | None = None, held_out: bool = False, thresholdout: bool = False
) -> Comparison:
    """How `b` differs from `a`. Each is a variant of the last run, a run's folder, or a git revision.

    `b` defaults to the last run. With neither, the best variant on dev is compared with the baseline, or if it
    is the baseline, with the runner-up.
    `held_out` opens the held-out split and records that; `thresholdout` answers from it through noise.
    """
    before, after = open_run(a), open_run(b)
    with chdir(after.study):
        metric = metric or after.primary
        if a is None and b is None:
            rival, winner = _finalists(after, metric)
            before, after = replace(before, only=rival), replace(after, only=winner)
        return _compare(before, after, metric, held_out, thresholdout)


def _compare(before: Run, after: Run, metric: str, held_out: bool, thresholdout: bool) -> Comparison:
    names = matched(before, after)
    pairs = [Pair(before, after, first, second, metric) for first, second in names]
    notes = list(dict.fromkeys(unlike(before, after, names, metric)))
    if held_out or thresholdout:
        row, note = _confirm(pairs, thresholdout)
        if not (before.keeps_held_out and after.keeps_held_out):
            notes.append("A leaderboard has counted these held-out questions already, so they are not unseen.")
        return Comparison(pl.DataFrame([row], DIFFERENCES), SLICES.to_frame(), FLIPS.to_frame(), [*notes, note])
    split, where = counted_rows(before, after)
    differences = pl.DataFrame([_row(pair, split, where, 1 - ALPHA / len(pairs)) for pair in pairs], DIFFERENCES)
    differences = differences.with_columns(p=holm(differences["p"]))
    if unscored := int(differences["unscored"].sum()):
        notes.append(f"Left out: {counted(unscored, 'unscored answer')}. A gap that they could close is a tie.")
    if split == "dev":
        notes.append("The held-out split stays closed. Confirm your final choice on it, once, with --held-out.")
    return Comparison(differences, _moved(pairs, where), pl.concat(_flips(pair, where) for pair in pairs), notes)


def _finalists(run: Run, metric: str) -> tuple[str, str]:
    means = {system: run.questions(system, metric, DEV)["value"].drop_nulls().to_numpy() for system in run.systems}
    scores = {system: direction(metric) * values.mean() for system, values in means.items() if len(values)}
    if len(scores) < 2:
        raise InputError(f"{run} has no two systems with a {metric} score on dev. Name two things to compare.")
    winner, second, *_ = sorted(scores, key=lambda system: (-scores[system], system != run.baseline))
    return second if winner == run.baseline else run.baseline, winner


def _change(old: pl.DataFrame, new: pl.DataFrame, confidence: float) -> Row:
    old, new = old.drop_nulls("value"), new.drop_nulls("value")
    if old.is_empty() or new.is_empty():
        return {"n": 0, "p": 1.0}
    shared = paired(old, new)
    first, second = (old["value"], new["value"]) if shared is None else (shared["value"], shared["value_right"])
    ends = dict(zip(("difference", "lo", "hi"), map(float, difference(new, old, confidence)), strict=True))
    means = {"mean_a": first.mean(), "mean_b": second.mean()}
    return {"n": min(len(first), len(second)), **means, **ends, "p": p_value(new, old)}


def _row(pair: Pair, split: str, where: pl.Expr, confidence: float = 1 - ALPHA) -> Row:
    sides = (pair.before, pair.a), (pair.after, pair.b)
    unscored = sum(run.rows(system, pair.metric, where)["value"].null_count() for run, system in sides)
    old, new = pair.questions(where)
    row = {**pair.names, "metric": pair.metric, "split": split, "unscored": unscored, **_change(old, new, confidence)}
    if not row["n"]:
        return row | {"verdict": "unknown"}
    low, high = (old, new) if row["difference"] > 0 else (new, old)
    could_close = unscored and low["ceiling"].to_numpy().mean() >= high["floor"].to_numpy().mean()
    return row | {"verdict": "tied" if could_close else _verdict(row)}


def _verdict(row: Row) -> str:
    if row["lo"] <= 0 <= row["hi"]:
        return "tied"
    return "better" if direction(row["metric"]) * row["lo"] > 0 else "worse"


def _moved(pairs: list[Pair], where: pl.Expr) -> pl.DataFrame:
    slices = [found for pair in pairs for found in _slices(pair, where)]
    rows = [names | _change(old, new, 1 - ALPHA / len(slices)) for names, old, new in slices]
    table = pl.DataFrame(rows, SLICES).with_columns(p=holm([row["p"] for row in rows]))
    return table.filter(pl.col("p") < ALPHA, pl.col("lo") * pl.col("hi") > 0).sort("difference", maintain_order=True)


def _slices(pair: Pair, where: pl.Expr) -> Iterator[tuple[Row, pl.DataFrame, pl.DataFrame]]:
    """By the columns of `metrics.slices`. A question is in the slice that b gives it."""
    records = pair.after.table("records").filter(system=pair.b), pair.before.table("records").filter(system=pair.a)
    for by in pair.after.table("summary")["by"].unique(maintain_order=True):
        if by != ALL:
            name = pl.col(by).cast(str).fill_null(BLANK).alias("name")
            names = pl.concat(side.select("question_id", name) for side in records if by in side.columns)
            names = names.unique("question_id", keep="first")
            old, new = (
                side.join(names, on="question_id", maintain_order="left").partition_by("name", as_dict=True)
                for side in pair.questions(where)
            )
            for key in sorted(old.keys() & new.keys()):
                yield {**pair.names, "by": by, "slice": key[0]}, old[key], new[key]


def _flips(pair: Pair, where: pl.Expr) -> pl.DataFrame:
    """Questions that mostly pass on just one side, each with an answer that is typical of its side."""
    old, new = _typical(pair.before, pair.a, pair.metric, where), _typical(pair.after, pair.b, pair.metric, where)
    flipped = old.join(new, on="question_id", maintain_order="left").filter(pl.col("passes") != pl.col("passes_right"))
    return flipped.with_columns(
        now=pl.when("passes").then(pl.lit("failing")).otherwise(pl.lit("passing")),
        answer_a="answer",
        answer_b="answer_right",
        **{side: pl.lit(name) for side, name in pair.names.items()},
    ).select(FLIPS.names())


def _typical(run: Run, system: str, metric: str, where: pl.Expr) -> pl.DataFrame:
    records = run.table("records").filter(system=system).select("question_id", "trial", "question", "answer")
    rows = run.rows(system, metric, where).drop_nulls("value")
    rows = rows.join(records, on=["question_id", "trial"], maintain_order="left")
    mean = pl.col("value").mean()
    return rows.group_by("question_id", maintain_order=True).agg(
        pl.col("question", "answer").get((pl.col("value") - mean).abs().arg_min()),
        passes=direction(metric) * (mean - PASS_MARK) > 0,
    )


def _confirm(pairs: list[Pair], thresholdout: bool) -> tuple[Row, str]:
    """Only the difference is given: slices and flips would show what to tune for."""
    if len(pairs) > 1:
        raise InputError("The held-out split confirms one choice. Name one system on each side, as RUN:VARIANT.")
    (pair,) = pairs
    row, systems = _row(pair, "held_out", HELD_OUT), list(pair.names.values())
    if not row["n"]:
        raise InputError(f"No held-out question has a {pair.metric} score on both sides.")
    if not thresholdout:
        return row, log.use_sentence(log.record_use("compare", systems, pair.metric))
    dev = _row(pair, "dev", DEV)
    if not dev["n"]:
        raise InputError("Thresholdout checks dev against the held-out split, but no dev question has a score.")
    # Swapping the sides or renaming them is the same question, and must get the same noise.
    sides = [digest(side.sort("question_id").rows()) for side in pair.questions(pl.lit(True))]
    query, sign = digest(sorted(sides)), 1 if sides[0] < sides[1] else -1
    error = (dev["hi"] - dev["lo"]) / 2 * sqrt(dev["n"] / row["n"])
    answer, margin, contradicted = log.thresholdout(
        sign * dev["difference"], sign * row["difference"], row["n"], query, log.budget_left(before=query), error
    )
    count = log.record_use("thresholdout", systems, pair.metric, query, contradicted)
    answer *= sign
    row |= {"mean_a": None, "mean_b": None, "p": None}
    row |= {"difference": answer, "lo": max(answer - margin, -1), "hi": min(answer + margin, 1)}
    finding = (
        "contradicts dev, so this is its own value, with noise" if contradicted else "agrees, so this is dev's value"
    )
    budget = f"It may contradict dev {counted(log.budget_left(), 'more time')}. This is use {count} in {log.LOG}."
    return row | {"verdict": _verdict(row)}, f"Thresholdout: the held-out split {finding}. {budget}"
