"""The regression suite: questions that must keep passing. All others are the capability suite."""

from pathlib import Path

import polars as pl
from pydantic import ConfigDict, Field

from judgelab.decisions.lines import Line, as_lines, read_lines
from judgelab.graders.base import PASS_MARK
from judgelab.hashing import digest
from judgelab.tables.parquet import write_whole
from judgelab.tables.schemas import QUESTIONS

SUITE = Path("data/regression.jsonl")
STREAKS = Path("data/streaks.jsonl")
STEADY = 5  # passes in a row
_KEPT = [name for name in (*QUESTIONS, "history") if name != "gold_spans"]  # offsets do not outlive an edit


class Case(Line):
    """A line of the suite, which is also a questions file. A case is gated on only once it is `steady`."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    question_id: str
    question: str
    steady: bool = False


class Streaks(Line):
    """The runs recorded so far, and each question's passes since it last failed."""

    runs: list[str] = Field(default_factory=list)
    passes: dict[str, int] = Field(default_factory=dict)


def regression_suite() -> list[Case]:
    return read_lines(SUITE, Case)


def add_to_regression_suite(questions: pl.DataFrame, steady: bool = False) -> int:
    """Add questions or records (`question_id`, `question`, and any other columns of QUESTIONS). Returns how many.

    Unless `steady`, they are cases that should come to pass: the gate reports on them until they graduate.
    """
    cases, added = {case.question_id: case for case in regression_suite()}, 0
    for row in questions.select(name for name in _KEPT if name in questions.columns).iter_rows(named=True):
        known = cases.get(row["question_id"])
        if known is None or steady > known.steady:
            case = known or Case(**{name: value for name, value in row.items() if value != []})
            cases[case.question_id] = case.model_copy(update={"steady": steady})
            added += 1
    if added:
        write_whole(SUITE, as_lines(cases.values()))
    return added


def graduate(outcomes: pl.DataFrame, records: pl.DataFrame) -> int | None:
    """Record one system's outcomes on one metric, and move what has passed steadily into the regression suite.

    Each trial counts, and an unscored one neither adds to a streak nor ends it. Returns how many questions moved,
    or None for results that were recorded before: the same answers again are no new evidence.
    """
    streaks = next(iter(read_lines(STREAKS, Streaks)), Streaks())
    scored = outcomes.drop_nulls("value").sort("question_id", "trial")
    answers = records.sort("question_id", "trial")["answer"].to_list()
    run = digest(scored["question_id", "score"].rows(), answers)
    if run in streaks.runs:
        return None
    passed = pl.col("value") > PASS_MARK
    for question, trials, always in (
        scored.group_by("question_id").agg(pl.len(), passed.all()).sort("question_id").rows()
    ):
        streaks.passes[question] = streaks.passes.get(question, 0) + trials if always else 0
    steady = [question for question, passes in streaks.passes.items() if passes >= STEADY]
    moved = add_to_regression_suite(records.filter(pl.col("question_id").is_in(steady)), steady=True)
    streaks.runs.append(run)
    write_whole(STREAKS, as_lines([streaks]))
    return moved
