"""What a metric is. Everything that judgelab knows about one is in its `Metric`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from judgelab.core.paths import modules_in
from judgelab.graders.base import PASS_MARK, Record, Verdict
from judgelab.graders.settings import AUTO, JudgeSettings

if TYPE_CHECKING:
    from judgelab.graders.judge import Judge

CODE = "code"  # the `judge` of metrics that need no judgement
EDGES = ("context_relevance", "groundedness", "answer_relevance")  # of the RAG triad
REFUSED = "The answer abstains."
QUARTER_SCALE = {0: "none", 1: "a quarter", 2: "half", 3: "three quarters", 4: "all"}
# Tables list the metrics of these modules first.
_ORDER = ("correctness", "triad", *EDGES, "abstention", "context_agreement")

Grader = Callable[[Sequence[Record], "Judge"], list[Verdict]]


class Guideline(NamedTuple):
    """What a person who labels the metric is asked, and which fields of a record they see."""

    text: str
    show: tuple[str, ...]
    scale: Mapping[int, str] | None = None  # the meaning of each level; by default pass or fail
    tells_unanswerable: bool = True  # whether they are told that a question has no answer


@dataclass(frozen=True)
class Metric:
    """Its scores lie from 0 to 1, and come from one of `formula`, `table_formula`, `derive` or `methods`."""

    name: str
    needs: tuple[str, ...] = ("answer",)  # columns of the records
    phrase: str = ""  # its name inside a sentence, where that is more than `name` with spaces
    direction: int = 1  # -1 where a lower score is better
    pass_or_fail: bool = False  # the score is the judge's confidence, so summaries give the pass rate
    in_auto: bool = False  # whether `judge.metrics=[auto]` includes it
    guideline: Guideline | None = None
    scored_as: str = ""  # the metric whose scores this one is a subset of
    has_claims: bool = False  # the parts of its verdicts are claims, which the evidence table stores
    graded_last: bool = False  # so that the metrics that it derives from are each charged for their own calls
    check: Callable[[JudgeSettings], None] = lambda _: None  # raises an InputError if this judge cannot score it
    # The verdict where no grader is needed, such as for a refusal. It holds for every back end.
    settled: Callable[[Record], Verdict | None] = lambda _: None
    formula: Callable[[Record], float] | None = None
    table_formula: Callable[[pl.DataFrame], pl.DataFrame] | None = None  # gives a column with the metric's name
    derive: Grader | None = None  # from the judge's verdicts on other metrics
    methods: Mapping[str, Grader] = field(default_factory=dict)  # by the names that `judge.methods` takes
    default_methods: Mapping[str, str] = field(default_factory=dict)  # by back end; else the method of its name

    @property
    def label(self) -> str:
        return self.phrase or self.name.replace("_", " ")

    @property
    def title(self) -> str:
        keeps_case = self.label.startswith(("nDCG", "pass@", "pass^"))
        return self.label if keeps_case else self.label[:1].upper() + self.label[1:]

    @property
    def source(self) -> str:
        """The name under which its scores are stored."""
        return self.scored_as or self.name

    @property
    def is_computed(self) -> bool:
        """Whether code scores it, with no judge."""
        return bool(self.formula or self.table_formula)

    def passes(self, value: pl.Expr) -> pl.Expr:
        """Whether an outcome is on the good side of the pass mark. A split vote is not."""
        return self.direction * (value - PASS_MARK) > 0

    def method(self, settings: JudgeSettings) -> str:
        chosen = settings.methods[self.name]
        return self.default_methods.get(settings.backend, settings.backend) if chosen == AUTO else chosen

    def grade(self, records: Sequence[Record], judge: Judge) -> list[Verdict]:
        method = self.method(judge.settings)
        if method in self.methods:
            return self.methods[method](records, judge)
        return judge.ask_backend(self.name, records)

    def read_guideline(self) -> Guideline | None:
        return self.guideline

    def files(self, settings: JudgeSettings) -> list[Path]:
        """The user's files that define it."""
        return []

    def columns(self) -> set[str]:
        """The user's numeric columns that it reads."""
        return set()


@cache
def built_in() -> dict[str, Metric]:
    modules = modules_in("judgelab.graders.metrics")
    return {metric.name: metric for name in dict.fromkeys([*_ORDER, *modules]) for metric in modules[name].METRICS}
