"""What a reader must know when two runs are set side by side."""

from collections.abc import Iterator

import polars as pl

from judgelab.decisions.runs import Run
from judgelab.printing import literal
from judgelab.wording import counted, listed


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
    return set(run.table("scores").filter(system=system, metric=metric)["judge"].unique())


def _asked(run: Run, system: str) -> pl.DataFrame:
    return run.table("records").filter(system=system).group_by("question_id").agg(pl.first("question"))
