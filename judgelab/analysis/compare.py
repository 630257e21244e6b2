"""Two variants, runs or revisions, question by question."""

from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass, replace
from math import sqrt
from typing import Any

import polars as pl

from judgelab.analysis.leaderboard import difference, p_value, paired
from judgelab.analysis.run import Run, counted_rows, matched
from judgelab.core.errors import InputError
from judgelab.core.hashing import digest
from judgelab.core.printing import (
    LONGEST,
    Block,
    Grid,
    Theirs,
    as_markdown,
    as_text,
    counted,
    interval,
    listed,
    literal,
    one_line,
    percent,
    points,
)
from judgelab.evalsets import held_out as log
from judgelab.graders.registry import get_metric
from judgelab.stats.significance import ALPHA, holm
from judgelab.tables.schemas import Row
from judgelab.tables.verdicts import ALL, BLANK

_PAIR = {"a": pl.String(), "b": pl.String()}
_CHANGE = {"n": pl.Int64(), **dict.fromkeys(["mean_a", "mean_b", "difference", "lo", "hi", "p"], pl.Float64())}
DIFFERENCES = pl.Schema(
    {**_PAIR, "metric": pl.String(), "split": pl.String(), **_CHANGE, "unscored": pl.Int64(), "verdict": pl.String()}
)
SLICES = pl.Schema({**_PAIR, "by": pl.String(), "slice": pl.String(), **_CHANGE})
FLIPS = pl.Schema({**_PAIR, **dict.fromkeys(["now", "question_id", "question", "answer_a", "answer_b"], pl.String())})
FLIPS_SHOWN = 10  # of each kind
TERMINAL_CELL = 44
_CHANGE_HEADER = ("questions", "score A", "score B", "points", "95% interval")
DEV, HELD_OUT = pl.col("split") == "dev", pl.col("split") == "held_out"


@dataclass(frozen=True, repr=False)
class Comparison:
    """Every difference is b minus a."""

    differences: pl.DataFrame
    slices: pl.DataFrame  # those that moved
    flips: pl.DataFrame
    notes: list[str]

    def __repr__(self) -> str:
        return as_text(self._blocks(TERMINAL_CELL))

    def markdown(self) -> str:
        return as_markdown(self._blocks(LONGEST))

    def to_dicts(self) -> list[dict[str, Any]]:
        """One object for each pair of systems, with its slices and flips inside."""
        parts = {"slices": self.slices, "flips": self.flips}
        return [
            row
            | {name: part.filter(a=row["a"], b=row["b"]).drop(*_PAIR).to_dicts() for name, part in parts.items()}
            | {"notes": self.notes}
            for row in self.differences.iter_rows(named=True)
        ]

    def _blocks(self, longest: int) -> Iterator[Block]:
        rows = self.differences.to_dicts()
        split = {"all": "all questions", "dev": "the dev split", "held_out": "the held-out split"}[rows[0]["split"]]
        together = f" The {len(rows)} intervals hold together." * (len(rows) > 1)
        yield f"B against A on {literal(rows[0]['metric'])}, over {split}.{together}"
        cells = [(Theirs(row["a"]), Theirs(row["b"]), *_change_cells(row), row["verdict"]) for row in rows]
        yield Grid(("A", "B", *_CHANGE_HEADER, "B is"), cells)
        whose = ["b"] * (len(rows) > 1)
        if len(self.slices):
            yield "Slices that moved, allowing for their number:"
            columns = [*whose, "by", "slice"]
            cells = [(*(Theirs(row[name]) for name in columns), *_change_cells(row)) for row in self.slices.to_dicts()]
            yield Grid((*map(_title, columns), *_CHANGE_HEADER), cells)
        for (now,), flips in self.flips.sort("now", maintain_order=True).group_by("now", maintain_order=True):
            shown = flips.select(*whose, "question", "answer_a", "answer_b").head(FLIPS_SHOWN)
            some = f" (the first {FLIPS_SHOWN}; --json gives them all)" * (len(flips) > FLIPS_SHOWN)
            yield f"{counted(len(flips), 'question')} now {now}{some}:"
            cells = [tuple(Theirs(one_line(cell or "", longest)) for cell in row) for row in shown.rows()]
            yield Grid(list(map(_title, shown.columns)), cells)
        yield from self.notes


def _change_cells(row: dict[str, Any]) -> tuple[str, ...]:
    scores = f"{row['n']:,}", percent(row["mean_a"]), percent(row["mean_b"])
    if row["difference"] is None:
        return *scores, "–", "–"
    return *scores, points(row["difference"], signed=True), interval(row["lo"], row["hi"])


def _title(column: str) -> str:
    return {"b": "B", "answer_a": "answer A", "answer_b": "answer B"}.get(column, column)


def unlike(before: Run, after: Run, pairs: list[tuple[str, str]], metric: str) -> Iterator[str]:
    """The ways in which the two sides differ, other than in their answers."""
    if before.place != after.place and not (before.only or after.only):
        for side, run in enumerate((before, after)):
            if alone := [literal(run.label(s)) for s in run.systems if s not in {pair[side] for pair in pairs}]:
                yield f"Not compared, for lack of a namesake in the other run: {listed(alone)}."
    for a, b in pairs:
        if _judges(before, a, metric) != _judges(after, b, metric):
            yield "The two sides were not judged alike, so a difference may come from the judge."
        old, new = _asked(before, a), _asked(after, b)
        shared = old.join(new, on="question_id")
        if len(old) + len(new) > 2 * len(shared):
            yield f"The two sides were asked {len(old):,} and {len(new):,} questions, and share {len(shared):,}."
        if reworded := (shared["question"] != shared["question_right"]).sum():
            yield f"The text of {counted(int(reworded), 'question')} differs between the two sides, under the same id."


def _judges(run: Run, system: str, metric: str) -> set[str]:
    return set(run["scores"].filter(system=system, metric=metric)["judge"].unique())


def _asked(run: Run, system: str) -> pl.DataFrame:
    return run["records"].filter(system=system).group_by("question_id").agg(pl.first("question"))


@dataclass(frozen=True)
class SystemPair:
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


def compare_runs(before: Run | None, after: Run, metric: str | None, held_out: bool, thresholdout: bool) -> Comparison:
    """With no `before`, the run's best variant on dev is compared with its baseline, or else with the runner-up."""
    with chdir(after.study):
        metric = metric or after.primary
        if before is None:
            rival, winner = _finalists(after, metric)
            before, after = replace(after, only=rival), replace(after, only=winner)
        return _compare(before, after, metric, held_out, thresholdout)


def _compare(before: Run, after: Run, metric: str, held_out: bool, thresholdout: bool) -> Comparison:
    names = matched(before, after)
    pairs = [SystemPair(before, after, first, second, metric) for first, second in names]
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
    scores = {system: get_metric(metric).direction * values.mean() for system, values in means.items() if len(values)}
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


def _row(pair: SystemPair, split: str, where: pl.Expr, confidence: float = 1 - ALPHA) -> Row:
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
    return "better" if get_metric(row["metric"]).direction * row["lo"] > 0 else "worse"


def _moved(pairs: list[SystemPair], where: pl.Expr) -> pl.DataFrame:
    slices = [found for pair in pairs for found in _slices(pair, where)]
    rows = [names | _change(old, new, 1 - ALPHA / len(slices)) for names, old, new in slices]
    table = pl.DataFrame(rows, SLICES).with_columns(p=holm([row["p"] for row in rows]))
    return table.filter(pl.col("p") < ALPHA, pl.col("lo") * pl.col("hi") > 0).sort("difference", maintain_order=True)


def _slices(pair: SystemPair, where: pl.Expr) -> Iterator[tuple[Row, pl.DataFrame, pl.DataFrame]]:
    """By the columns of `metrics.slices`. A question is in the slice that b gives it."""
    records = pair.after["records"].filter(system=pair.b), pair.before["records"].filter(system=pair.a)
    for by in pair.after["summary"]["by"].unique(maintain_order=True):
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


def _flips(pair: SystemPair, where: pl.Expr) -> pl.DataFrame:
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
    records = run["records"].filter(system=system).select("question_id", "trial", "question", "answer")
    rows = run.rows(system, metric, where).drop_nulls("value")
    rows = rows.join(records, on=["question_id", "trial"], maintain_order="left")
    mean = pl.col("value").mean()
    return rows.group_by("question_id", maintain_order=True).agg(
        pl.col("question", "answer").get((pl.col("value") - mean).abs().arg_min()),
        passes=get_metric(metric).passes(mean),
    )


def _confirm(pairs: list[SystemPair], thresholdout: bool) -> tuple[Row, str]:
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
    budget = (
        f"It may contradict dev {counted(log.budget_left(), 'more time')}. This is use {count} in {log.HELD_OUT_LOG}."
    )
    return row | {"verdict": _verdict(row)}, f"Thresholdout: the held-out split {finding}. {budget}"
