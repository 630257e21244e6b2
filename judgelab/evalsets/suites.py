"""The regression suite: questions that must keep passing. All others are the capability suite."""

import codecs
from contextlib import suppress
from pathlib import Path

import polars as pl
from pydantic import ConfigDict, Field, ValidationError

from judgelab.core.disk import read_bytes, write_bytes
from judgelab.core.hashing import digest
from judgelab.core.ownership import Ownership, starts_with
from judgelab.graders.base import PASS_MARK
from judgelab.stats.intervals import wilson
from judgelab.tables.files import Line, as_lines, read_lines
from judgelab.tables.schemas import QUESTIONS

SUITE = Path("data/regression.jsonl")
STREAKS = Path("data/streaks.jsonl")
STREAKS_FILE = Ownership("streaks", "Move it elsewhere.", starts_with(rb'{"format":1,"runs":'))
PASSES_TO_GRADUATE = 5  # passes in a row
UNMEASURED_BAR = 0.9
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
    last_tries: int = 0  # at the pass that would make a streak steady
    last_passes: int = 0

    def add(self, question: str, passed: bool) -> None:
        streak = self.passes.get(question, 0)
        if streak == PASSES_TO_GRADUATE - 1:
            self.last_tries += 1
            self.last_passes += int(passed)
        self.passes[question] = streak + 1 if passed else 0


def regression_suite() -> list[Case]:
    return read_lines(SUITE, Case)


def regression_bar() -> float:
    """The pass rate that the suite should keep, which is below 1 for a nondeterministic system.

    It is the lower confidence limit of the pass rate of questions one pass short of graduating. Longer streaks
    continue at least as often.
    """
    streaks = _streaks()
    if not streaks.last_tries:
        return UNMEASURED_BAR
    return float(wilson(streaks.last_passes / streaks.last_tries, streaks.last_tries).lo)


def add_to_regression_suite(questions: pl.DataFrame, steady: bool = False) -> int:
    """Add questions or records (`question_id`, `question`, and any other columns of QUESTIONS). Returns how many.

    Unless `steady`, they are cases that should come to pass: the gate reports on them until they graduate.
    """
    cases, changed = {case.question_id: case for case in regression_suite()}, {}
    for row in questions.select(name for name in _KEPT if name in questions.columns).iter_rows(named=True):
        known = cases.get(row["question_id"])
        if known is None or (steady and not known.steady):
            case = known or Case(**{name: value for name, value in row.items() if value != []})
            changed[case.question_id] = case.model_copy(update={"steady": steady})
    if changed:
        # People write in this file too, so every other line stays as it is.
        kept = [line + b"\n" for line in read_bytes(SUITE).splitlines() if _question_id(line) not in changed]
        write_bytes(SUITE, b"".join(kept) + as_lines(changed.values()))
    return len(changed)


def _question_id(line: bytes) -> str | None:
    with suppress(ValidationError):
        return Case.model_validate_json(line.removeprefix(codecs.BOM_UTF8)).question_id
    return None


def graduate(outcomes: pl.DataFrame, records: pl.DataFrame) -> int | None:
    """Record one system's outcomes on one metric, and move what has passed steadily into the regression suite.

    Each trial counts, and an unscored one neither adds to a streak nor ends it. Returns how many questions moved,
    or None for results that were recorded before: the same answers again are no new evidence.
    """
    STREAKS_FILE.check(STREAKS)
    streaks = _streaks()
    scored = outcomes.drop_nulls("value").sort("question_id", "trial")
    answers = records.sort("question_id", "trial")["answer"].to_list()
    run = digest(scored["question_id", "score"].rows(), answers)
    if run in streaks.runs:
        return None
    for question, value in scored["question_id", "value"].iter_rows():
        streaks.add(question, value > PASS_MARK)
    steady = [question for question, passes in streaks.passes.items() if passes >= PASSES_TO_GRADUATE]
    moved = add_to_regression_suite(records.filter(pl.col("question_id").is_in(steady)), steady=True)
    streaks.runs.append(run)
    STREAKS_FILE.write(STREAKS, as_lines([streaks]))
    return moved


def _streaks() -> Streaks:
    return next(iter(read_lines(STREAKS, Streaks)), Streaks())
