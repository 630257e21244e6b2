"""Two variants, runs or revisions, question by question."""

from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass
from math import nan, sqrt

import polars as pl

from judgelab.analysis.contrast import Contrast, joint_contrasts
from judgelab.analysis.run import DEV, HELD_OUT, Run, counted_rows, matched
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
from judgelab.stats.significance import ALPHA
from judgelab.tables.schemas import Row
from judgelab.tables.table import ALL, BLANK

_CHANGE = {"n": int, **dict.fromkeys(["mean_a", "mean_b", "difference", "lo", "hi", "p"], float)}
DIFFERENCES = pl.Schema({"a": str, "b": str, "metric": str, "split": str, **_CHANGE, "unscored": int, "verdict": str})
SLICES = pl.Schema({"a": str, "b": str, "by": str, "slice": str, **_CHANGE})
FLIPS = pl.Schema(dict.fromkeys(["a", "b", "now", "question_id", "question", "answer_a", "answer_b"], str))
FLIPS_SHOWN = 10  # of each kind
TERMINAL_CELL = 44
_CHANGE_HEADER = ("questions", "score A", "score B", "points", "95% interval")
_TITLES = {"b": "B", "answer_a": "answer A", "answer_b": "answer B"}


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

    def to_dicts(self) -> list[Row]:
        """One object for each pair of systems, with its slices and flips inside."""
        parts = {"slices": self.slices, "flips": self.flips}
        return [
            row
            | {name: part.filter(a=row["a"], b=row["b"]).drop("a", "b").to_dicts() for name, part in parts.items()}
            | {"notes": self.notes}
            for row in self.differences.iter_rows(named=True)
        ]

    def _blocks(self, longest: int) -> Iterator[Block]:
        rows = self.differences.to_dicts()
        split = {"all": "all questions", "dev": "the dev split", "held_out": "the held-out split"}[rows[0]["split"]]
        together = f" The {len(rows)} intervals hold together." if len(rows) > 1 else ""
        yield f"B against A on {literal(rows[0]['metric'])}, over {split}.{together}"
        cells = [(Theirs(row["a"]), Theirs(row["b"]), *_change_cells(row), row["verdict"]) for row in rows]
        yield Grid(("A", "B", *_CHANGE_HEADER, "B is"), cells)
        whose = ["b"] if len(rows) > 1 else []
        if len(self.slices):
            yield "Slices that moved, allowing for their number:"
            columns = [*whose, "by", "slice"]
            cells = [(*(Theirs(row[name]) for name in columns), *_change_cells(row)) for row in self.slices.to_dicts()]
            yield Grid((*(_TITLES.get(name, name) for name in columns), *_CHANGE_HEADER), cells)
        for (now,), flips in self.flips.sort("now", maintain_order=True).group_by("now", maintain_order=True):
            shown = flips.select(*whose, "question", "answer_a", "answer_b").head(FLIPS_SHOWN)
            some = f" (the first {FLIPS_SHOWN}; --json gives them all)" if len(flips) > FLIPS_SHOWN else ""
            yield f"{counted(len(flips), 'question')} now {now}{some}:"
            cells = [tuple(Theirs(one_line(cell or "", longest)) for cell in row) for row in shown.rows()]
            yield Grid([_TITLES.get(name, name) for name in shown.columns], cells)
        yield from self.notes


def _change_cells(row: Row) -> tuple[str, ...]:
    scores = f"{row['n']:,}", percent(row["mean_a"]), percent(row["mean_b"])
    if row["difference"] is None:
        return *scores, "–", "–"
    return *scores, points(row["difference"], signed=True), interval(row["lo"], row["hi"])


@dataclass(frozen=True)
class _Side:
    """One system of a run, on one metric."""

    run: Run
    system: str
    metric: str

    @property
    def records(self) -> pl.DataFrame:
        return self.run["records"].filter(system=self.system)

    def questions(self, where: pl.Expr) -> pl.DataFrame:
        return self.run.questions(self.system, self.metric, where)

    def typical_answers(self, where: pl.Expr) -> pl.DataFrame:
        """For each question: whether it mostly `passes`, and the answer whose score is nearest to its mean."""
        rows = self.run.rows(self.system, self.metric, where).drop_nulls("value")
        texts = self.records.select("question_id", "trial", "question", "answer")
        rows, mean = rows.join(texts, on=["question_id", "trial"], maintain_order="left"), pl.mean("value")
        typical = pl.col("question", "answer").get((pl.col("value") - mean).abs().arg_min())
        passes = get_metric(self.metric).passes(mean)
        return rows.group_by("question_id", maintain_order=True).agg(typical, passes=passes)


def caveats(before: Run, after: Run, pairs: list[tuple[str, str]], metric: str) -> Iterator[str]:
    """The ways in which the two sides differ, other than in their answers."""
    if before.place != after.place and not (before.only or after.only):
        for side, run in enumerate((before, after)):
            if alone := [literal(run.label(s)) for s in run.systems if s not in {pair[side] for pair in pairs}]:
                yield f"Not compared, for lack of a namesake in the other run: {listed(alone)}."
    for a, b in pairs:
        sides = (before, a), (after, b)
        judges = [set(run["scores"].filter(system=name, metric=metric)["judge"].unique()) for run, name in sides]
        if judges[0] != judges[1]:
            yield "The two sides were not judged alike, so a difference may come from the judge."
        asked = (run["records"].filter(system=name)["question_id", "question"] for run, name in sides)
        old, new = (table.unique("question_id", keep="first") for table in asked)
        shared = old.join(new, on="question_id")
        if len(old) + len(new) > 2 * len(shared):
            yield f"The two sides were asked {len(old):,} and {len(new):,} questions, and share {len(shared):,}."
        if reworded := (shared["question"] != shared["question_right"]).sum():
            yield f"The text of {counted(int(reworded), 'question')} differs between the two sides, under the same id."


def compare_runs(before: Run | None, after: Run, metric: str | None, held_out: bool, thresholdout: bool) -> Comparison:
    """With no `before`, the run's best system is compared with its baseline, or else with the runner-up."""
    with chdir(after.study):
        metric, confirms = metric or after.primary, held_out or thresholdout
        split, where = counted_rows(before or after, after)
        # A choice that the held-out split is to confirm must be made without it.
        names = matched(before, after) if before else [_finalists(after, metric, DEV if confirms else where)]
        before = before or after
        pairs = [(_Side(before, a, metric), _Side(after, b, metric)) for a, b in names]
        notes = list(dict.fromkeys(caveats(before, after, names, metric)))
        if not confirms:
            return _compare(pairs, metric, split, where, notes)
        if len(pairs) > 1:
            raise InputError("The held-out split confirms one choice. Name one system on each side, as RUN:VARIANT.")
        if not (before.keeps_held_out and after.keeps_held_out):
            notes.append("A leaderboard has counted these held-out questions already, so they are not unseen.")
        return _confirm(*pairs[0], thresholdout, notes)


def _finalists(run: Run, metric: str, where: pl.Expr) -> tuple[str, str]:
    if sum(run.rows(system, metric, where)["value"].count() > 0 for system in run.systems) < 2:
        raise InputError(f"{run} has no two systems with a {metric} score to choose by. Name two things to compare.")
    best, rivals = run.decide(metric, where)
    return next(iter(rivals)) if best == run.baseline else run.baseline, best


def _names(a: _Side, b: _Side) -> dict[str, str]:
    return {"a": a.run.label(a.system), "b": b.run.label(b.system)}


def _table(keys: list[Row], found: list[Contrast], schema: pl.Schema) -> pl.DataFrame:
    rows = [key | each._asdict() | {"verdict": each.verdict} for key, each in zip(keys, found, strict=True)]
    return pl.DataFrame(rows, schema).fill_nan(None)


def _compare(pairs: list[tuple[_Side, _Side]], metric: str, split: str, where: pl.Expr, notes: list[str]) -> Comparison:
    found = joint_contrasts([(a.questions(where), b.questions(where)) for a, b in pairs], metric)
    differences = _table([_names(a, b) | {"split": split} for a, b in pairs], found, DIFFERENCES)
    if unscored := sum(each.unscored for each in found):
        notes.append(f"Left out: {counted(unscored, 'unscored answer')}. A gap that they could close is a tie.")
    if split == "dev":
        notes.append("The held-out split stays closed. Confirm your final choice on it, once, with --held-out.")
    slices = [part for a, b in pairs for part in _slices(a, b, where)]
    moved = _table([key for key, _ in slices], joint_contrasts([sides for _, sides in slices], metric), SLICES)
    moved = moved.filter(pl.col("p") < ALPHA, pl.col("lo") * pl.col("hi") > 0).sort("difference", maintain_order=True)
    return Comparison(differences, moved, pl.concat(_flips(a, b, where) for a, b in pairs), notes)


def _slices(a: _Side, b: _Side, where: pl.Expr) -> Iterator[tuple[Row, tuple[pl.DataFrame, pl.DataFrame]]]:
    """By the columns of `metrics.slices`. A question is in the slice that b gives it."""
    for by in b.run["summary"].filter(pl.col("by") != ALL)["by"].unique(maintain_order=True):
        name = pl.col(by).cast(str).fill_null(BLANK).alias("name")
        names = pl.concat(table.select("question_id", name) for table in (b.records, a.records) if by in table.columns)
        names = names.unique("question_id", keep="first")
        named = (side.questions(where).join(names, on="question_id", maintain_order="left") for side in (a, b))
        old, new = (table.partition_by("name", as_dict=True) for table in named)
        for key in sorted(old.keys() & new.keys()):
            yield _names(a, b) | {"by": by, "slice": key[0]}, (old[key], new[key])


def _flips(a: _Side, b: _Side, where: pl.Expr) -> pl.DataFrame:
    """The questions that mostly pass on just one side."""
    both = a.typical_answers(where).join(b.typical_answers(where), on="question_id", maintain_order="left")
    flipped = both.filter(pl.col("passes") != pl.col("passes_right"))
    now = pl.when("passes").then(pl.lit("failing")).otherwise(pl.lit("passing"))
    names = {side: pl.lit(name) for side, name in _names(a, b).items()}
    return flipped.with_columns(**names, now=now, answer_a="answer", answer_b="answer_right").select(FLIPS.names())


def _confirm(a: _Side, b: _Side, thresholdout: bool, notes: list[str]) -> Comparison:
    """Only the difference is given: slices and flips would show what to tune for."""
    found = b.run.contrast(a.system, b.system, b.metric, HELD_OUT, before=a.run)
    if not found.n:
        raise InputError(f"No held-out question has a {b.metric} score on both sides.")
    if thresholdout:
        found, note = _through_noise(a, b, found)
    else:
        note = log.use_sentence(log.record_use("compare", list(_names(a, b).values()), b.metric))
    differences = _table([_names(a, b) | {"split": "held_out"}], [found], DIFFERENCES)
    return Comparison(differences, SLICES.to_frame(), FLIPS.to_frame(), [*notes, note])


def _through_noise(a: _Side, b: _Side, held: Contrast) -> tuple[Contrast, str]:
    """Thresholdout's answer in place of the held-out contrast, and a note on it."""
    dev = b.run.contrast(a.system, b.system, b.metric, DEV, before=a.run)
    if not dev.n:
        raise InputError("Thresholdout checks dev against the held-out split, but no dev question has a score.")
    # Swapping the sides or renaming them is the same query, and must get the same noise.
    sides = [digest(side.questions(pl.lit(True)).drop("unscored").sort("question_id").rows()) for side in (a, b)]
    query, sign = digest(sorted(sides)), 1 if sides[0] < sides[1] else -1
    error = (dev.hi - dev.lo) / 2 * sqrt(dev.n / held.n)
    answer, margin, contradicted = log.thresholdout(
        sign * dev.difference, sign * held.difference, held.n, query, log.budget_left(before=query), error
    )
    count = log.record_use("thresholdout", list(_names(a, b).values()), b.metric, query, contradicted)
    answer *= sign
    noisy = Contrast(held.metric, held.confidence, held.unscored, held.n, difference=answer, p=nan)
    said = "contradicts dev, so this is its own value, with noise" if contradicted else "agrees, so this is dev's value"
    budget = f"It may contradict dev {counted(log.budget_left(), 'more time')}."
    note = f"Thresholdout: the held-out split {said}. {budget} This is use {count} in {log.HELD_OUT_LOG}."
    return noisy._replace(lo=max(answer - margin, -1), hi=min(answer + margin, 1)), note
