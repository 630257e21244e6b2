"""What people are asked, what they are shown, and the answers that they can give."""

import difflib
import re
from dataclasses import dataclass, replace

from judgelab.errors import InputError
from judgelab.graders.catalogue import NEEDS
from judgelab.graders.llm.rubric import LONGEST_SCALE, load_rubric
from judgelab.progress import say
from judgelab.section import read_yaml
from judgelab.study import conf_files

QUESTION_METRIC = "question"
PASS_FAIL_SCALE = "pass/fail"


@dataclass(frozen=True)
class Choice:
    name: str  # as it is written in a sheet
    key: str  # as it is typed in the page
    value: float
    meaning: str = ""


PASS_OR_FAIL = (Choice("pass", "p", 1), Choice("fail", "f", 0))
SIDES = (Choice("A", "a", 1), Choice("tie", "t", 0.5), Choice("B", "b", 0))
EVERYTHING = ("question", "contexts", "references", "answer")


@dataclass(frozen=True)
class Criterion:
    metric: str
    text: str
    show: tuple[str, ...] = EVERYTHING
    choices: tuple[Choice, ...] = PASS_OR_FAIL

    @property
    def is_pairwise(self) -> bool:
        return self.choices == SIDES

    @property
    def scale(self) -> str | None:
        """As a label records it. Pairs have none."""
        if self.is_pairwise:
            return None
        return PASS_FAIL_SCALE if len(self.choices) == 2 else f"{self.choices[0].name}-{self.choices[-1].name}"

    @property
    def lead(self) -> str:
        """What is asked about the text."""
        if self.is_pairwise:
            return "Which answer does better on this?"
        return "Pass if this holds." if self.choices == PASS_OR_FAIL else "Rate this."

    @property
    def legend(self) -> str:
        """A line for each level that has a meaning."""
        return "".join(f"\n{choice.name}: {choice.meaning}" for choice in self.choices if choice.meaning)

    @property
    def allowed(self) -> str:
        names = [choice.name for choice in self.choices]
        return f"{', '.join(names) if len(names) <= 5 else f'{names[0]} to {names[-1]}'} or unsure"


def _scale(meanings: dict[int, str]) -> tuple[Choice, ...]:
    low, high = min(meanings), max(meanings)
    return tuple(
        Choice(str(level), str(level), (level - low) / (high - low), meanings.get(level, ""))
        for level in range(low, high + 1)
    )


_SHARES = _scale({0: "none", 1: "a quarter", 2: "half", 3: "three quarters", 4: "all"})
_WITH_CONTEXTS = ("question", "contexts", "answer")
_BUILT_IN = (
    Criterion(
        "correctness",
        "The answer is right. Take a reference as true; other wording and extra detail are fine. It fails if it "
        "leaves out part of the result, hedges between results, or declines a question that has an answer.",
        ("question", "references", "answer"),
    ),
    Criterion(
        "groundedness",
        "The contexts support everything that the answer claims. A true claim that they do not support fails.",
        _WITH_CONTEXTS,
    ),
    Criterion(
        "answer_relevance",
        "The answer addresses what was asked, whether or not it is true. It fails if it evades or declines.",
        ("question", "answer"),
    ),
    Criterion(
        "triad",
        "Some context bears on the question, the contexts support every claim, and the answer addresses what was "
        "asked. Declining passes only if the question has no answer.",
        _WITH_CONTEXTS,
    ),
    Criterion("abstained", "The answer declines, or says that it does not know.", ("question", "answer")),
    Criterion("context_agreement", "No context contradicts another.", ("question", "contexts")),
    Criterion(
        "context_relevance", "What share of the contexts helps with the question?", ("question", "contexts"), _SHARES
    ),
    Criterion("factuality", "What share of the answer's claims do the contexts support?", _WITH_CONTEXTS, _SHARES),
    Criterion(
        QUESTION_METRIC,
        "The question is clear on its own, a real user might ask it, and its reference is right. "
        "If it is marked as having no answer, the documents must indeed hold none.",
        ("question", "contexts", "references"),
    ),
)
BUILT_IN = {criterion.metric: criterion for criterion in _BUILT_IN}


def criterion_of(metric: str, scale: str | None = None, pairs: bool = False) -> Criterion:
    criterion = BUILT_IN.get(metric) or _own_criterion(metric)
    if pairs:
        return replace(criterion, choices=SIDES)
    if scale is None:
        return criterion
    low, high = scale_ends(scale)
    return replace(criterion, choices=_scale({low: "worst", high: "best"}))


def scale_ends(scale: str) -> tuple[int, int]:
    ends = re.fullmatch(r"\s*(-?\d{1,3})\s*[-–]\s*(-?\d{1,3})\s*", scale)
    if not ends or not 0 < int(ends[2]) - int(ends[1]) < LONGEST_SCALE:
        raise InputError(f"--scale {scale}: write the lowest and highest level, as in 1-5 ({LONGEST_SCALE} at most).")
    return int(ends[1]), int(ends[2])


def own_scale(metric: str) -> str:
    """The scale that a metric is labelled on when no --scale is given."""
    criterion = BUILT_IN.get(metric) or _rubric_criterion(metric)
    return (criterion and criterion.scale) or PASS_FAIL_SCALE


def _own_criterion(metric: str) -> Criterion:
    if metric in NEEDS:
        choices = ", ".join(name for name in BUILT_IN if name in NEEDS)
        raise InputError(f"{metric} is calculated, not judged. Name what to label with --metric: {choices}.")
    if criterion := _rubric_criterion(metric):
        return criterion
    # Any name will do, but labels under a misspelt one would be work that no command finds.
    names = [file.stem for file in conf_files("rubrics/*.yaml")]
    if metric not in names and (near := difflib.get_close_matches(metric.lower(), [*BUILT_IN, *names], 1, 0.85)):
        raise InputError(f"There is no metric {metric!r}. Did you mean {near[0]!r}?")
    say(f"No rubric states a criterion for {metric}, so annotators see only its name.")
    return Criterion(metric, f"The answer does well on {metric.replace('_', ' ')}.")


def _rubric_criterion(metric: str) -> Criterion | None:
    file = {file.stem: file for file in conf_files("rubrics/*.yaml")}.get(metric)
    if file is None or "criterion" not in read_yaml(file):
        return None
    rubric = load_rubric(file)
    return Criterion(metric, rubric.criterion, rubric.show, _scale(rubric.scale) if rubric.scale else PASS_OR_FAIL)
