"""A finished run, found by the name that a user gives it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import polars as pl

from judgelab.errors import InputError, did_you_mean
from judgelab.pipeline.completion import has_started, require_finished
from judgelab.pipeline.revisions import commit_of, locked_tables, stored_table
from judgelab.report.outcomes import outcomes_of, over_trials
from judgelab.repository import repository_root
from judgelab.study import DATA, last_run, study_of
from judgelab.tables.cells import name_key
from judgelab.tables.parquet import is_ours

Name = str | Path | None


@dataclass(frozen=True)
class Run:
    place: str  # as the user wrote it; empty for the study's last run
    read: Callable[[str], pl.DataFrame | None]
    only: str | None = None  # one system of it
    folder: Path | None = None  # of its tables; a git revision has none

    def table(self, name: str) -> pl.DataFrame:
        if (table := self.read(name)) is None:
            raise InputError(f"{self} has no {name}.parquet. Run it to its end, with `dvc repro` or `judgelab run`.")
        return table

    @cached_property
    def systems(self) -> list[str]:
        return [self.only] if self.only else self.table("records")["system"].unique(maintain_order=True).to_list()

    @property
    def study(self) -> Path:
        """Where its suites and its log of the held-out split are kept."""
        return study_of(self.folder) if self.folder else Path()

    @property
    def primary(self) -> str:
        return str(self.table("leaderboard")["metric"][0])

    @property
    def baseline(self) -> str:
        return self.only or next(iter(self.table("leaderboard").filter("is_baseline")["system"]), self.systems[0])

    @cached_property
    def outcomes(self) -> pl.DataFrame:
        """Of every system and split, with `split`. In pass@k and pass^k, an unscored trial has failed."""
        records = self.table("records")
        outcomes = outcomes_of(self.table("scores"), records)
        trials = over_trials(outcomes.with_columns(pl.col("value").fill_null(0)), self.primary)
        splits = records.group_by("question_id").agg(pl.first("split"))
        return pl.concat([outcomes, trials]).join(splits, on="question_id", maintain_order="left")

    @cached_property
    def keeps_held_out(self) -> bool:
        """Whether its leaderboard left a split out, as one of several variants does."""
        return bool(self.table("leaderboard")["rows"].sum() < len(self.outcomes.filter(metric=self.primary)))

    def rows(self, system: str, metric: str, where: pl.Expr) -> pl.DataFrame:
        if metric not in self.outcomes["metric"]:
            raise InputError(f"{self} has no metric {metric!r}. {did_you_mean(metric, set(self.outcomes['metric']))}")
        return self.outcomes.filter(where, system=system, metric=metric)

    def questions(self, system: str, metric: str, where: pl.Expr) -> pl.DataFrame:
        """Each question's mean `value`, and its `floor` and `ceiling` had its unscored rows scored 0, or 1."""
        value = pl.col("value")
        return (
            self.rows(system, metric, where)
            .group_by("question_id", maintain_order=True)
            .agg(value.mean(), floor=value.fill_null(0).mean(), ceiling=value.fill_null(1).mean())
        )

    def label(self, system: str) -> str:
        return f"{self.place}:{system}" if self.place else system

    def __str__(self) -> str:
        return self.place or "The last run"


def open_run(name: Name = None) -> Run:
    """A variant of the last run, a run's or a study's folder, or a git revision; the last two may end in `:variant`."""
    run = _find(name)
    if run.folder:
        require_finished(run.folder)
    return run


def _find(name: Name) -> Run:
    if name == "":  # an unset variable in CI must not make a run its own baseline
        raise InputError("The name of a run is empty.")
    text = "" if name is None else str(name)
    found = list(_places(text))
    last = _folder("", last_run())
    variants = last.systems if last and last.read("records") is not None else []
    if last and not isinstance(name, Path) and text in variants:
        found.append(replace(last, only=text))
    if len(found) > 1 and not isinstance(name, Path):
        raise InputError(
            f"{text!r} names more than one thing. Write :{text} for a variant, ./{text} for a folder, "
            f"or {text}~0 for a git revision."
        )
    if found:
        return found[0]
    for colon in (at for at, character in enumerate(text) if character == ":"):
        if any(_places(text[:colon])):
            run, system = open_run(text[:colon] if colon else None), text[colon + 1 :]
            if system not in run.systems:
                raise InputError(f"{run} has no variant {system!r}. {did_you_mean(system, run.systems)}")
            return replace(run, only=system)
    if not text:
        raise InputError(
            "There is no run in data/ or report/. Run `dvc repro` or `judgelab score`, or name a run's folder."
        )
    if last and not variants:
        require_finished(last_run())
    hint = did_you_mean(text, variants) if variants else "In CI, fetch the revision first."
    raise InputError(f"{text!r} is no variant of the last run, no folder with a run, and no git revision. {hint}")


def matched(before: Run, after: Run) -> list[tuple[str, str]]:
    """Systems of the same name; failing that, the only system on one side with each on the other."""
    within = before.place == after.place
    same = [(old, new) for new in after.systems for old in before.systems if name_key(old) == name_key(new)]
    if same and (not within or before.systems == after.systems):
        return same
    if min(len(before.systems), len(after.systems)) > 1:
        raise InputError(f"The two runs share no system. Name one, such as {before.place}:{before.systems[0]}.")
    return [(a, b) for a in before.systems for b in after.systems if a != b]


def counted_rows(*runs: Run) -> tuple[str, pl.Expr]:
    """The split that may be looked at freely, and the filter for it."""
    return ("dev", pl.col("split") == "dev") if any(run.keeps_held_out for run in runs) else ("all", pl.lit(True))


def _places(text: str) -> Iterator[Run]:
    # Another checkout holds its study at the same place as this one.
    within = Path.cwd().relative_to(repository_root(Path()) or Path.cwd())
    folders = [Path(text), Path(text, DATA), Path(text, within, DATA)] if text else [last_run()]
    if run := next(filter(None, (_folder(text, folder) for folder in folders)), None):
        yield run
    if text and ":" not in text and commit_of(text):
        tables = cache(locked_tables)
        yield Run(text, cache(lambda name: stored_table(tables(text)[name], text) if name in tables(text) else None))


def _folder(place: str, folder: Path) -> Run | None:
    location = folder.absolute()

    def read(name: str) -> pl.DataFrame | None:
        path = location / f"{name}.parquet"
        return pl.read_parquet(path, glob=False) if is_ours(path) else None

    has_run = (folder / "scores.parquet").is_file() or has_started(folder)
    return Run(place, cache(read), folder=folder) if has_run else None
