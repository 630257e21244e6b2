"""What people are asked, what they are shown, and the answers that they can give."""

import difflib
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import polars as pl

from judgelab.auditing.design import LABEL_SCALE
from judgelab.core.errors import InputError
from judgelab.core.paths import conf_files
from judgelab.core.printing import counted
from judgelab.core.progress import say
from judgelab.graders.llm.rubric import LONGEST_SCALE
from judgelab.graders.metric import Guideline, built_in
from judgelab.graders.registry import get_metric
from judgelab.tables import cells
from judgelab.tables.table import Table

QUESTION_METRIC = "question"
PASS_FAIL_SCALE = "pass/fail"
UNKNOWN_SCALE = "ratings"
HUMAN, REASON, METRIC = "human", "human_reason", "label_metric"  # columns of an export, beside LABEL_SCALE


@dataclass(frozen=True)
class Choice:
    name: str  # as it is written in a sheet
    key: str  # as it is typed in the page
    value: float
    meaning: str = ""


PASS_OR_FAIL = (Choice("pass", "p", 1), Choice("fail", "f", 0))
SIDES = (Choice("A", "a", 1), Choice("tie", "t", 0.5), Choice("B", "b", 0))
_QUESTION = Guideline(
    "The question is clear on its own, a real user might ask it, and its reference is right. "
    "If it is marked as having no answer, the documents must indeed hold none.",
    ("question", "contexts", "references"),
)


@dataclass(frozen=True)
class Criterion:
    metric: str
    text: str
    show: tuple[str, ...]
    choices: tuple[Choice, ...]
    tells_unanswerable: bool = True

    @property
    def is_pairwise(self) -> bool:
        return self.choices == SIDES

    @property
    def scale(self) -> str | None:
        """As a label records it. Pairs have none."""
        return None if self.is_pairwise else _scale_name(self.choices)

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


def criterion_of(metric: str, scale: str | None = None, pairs: bool = False) -> Criterion:
    guideline = _guideline(metric) or _generic_guideline(metric)
    levels = guideline.scale if scale is None else dict(zip(scale_ends(scale), ("worst", "best"), strict=True))
    choices = SIDES if pairs else _choices(levels)
    return Criterion(metric, guideline.text, guideline.show, choices, guideline.tells_unanswerable)


def _guideline(metric: str) -> Guideline | None:
    return _QUESTION if metric == QUESTION_METRIC else get_metric(metric).read_guideline()


def _generic_guideline(metric: str) -> Guideline:
    """Any new name will do, but labels under a misspelt one would be work that no command finds."""
    judged = [name for name, each in built_in().items() if each.guideline]
    if metric in built_in():
        raise InputError(f"{metric} is calculated, not judged. Name what to label with --metric: {', '.join(judged)}.")
    rubrics = [file.stem for file in conf_files("rubrics/*.yaml")]
    near = difflib.get_close_matches(metric.lower(), [*judged, QUESTION_METRIC, *rubrics], 1, 0.85)
    if near and metric not in rubrics:
        raise InputError(f"There is no metric {metric!r}. Did you mean {near[0]!r}?")
    say(f"No rubric states a criterion for {metric}, so annotators see only its name.")
    text = f"The answer does well on {get_metric(metric).label}."
    return Guideline(text, ("question", "contexts", "references", "answer"))


def _choices(meanings: Mapping[int, str] | None) -> tuple[Choice, ...]:
    if not meanings:
        return PASS_OR_FAIL
    low, high = min(meanings), max(meanings)
    levels = range(low, high + 1)
    return tuple(Choice(str(at), str(at), (at - low) / (high - low), meanings.get(at, "")) for at in levels)


def _scale_name(choices: tuple[Choice, ...]) -> str:
    return PASS_FAIL_SCALE if len(choices) == 2 else f"{choices[0].name}-{choices[-1].name}"


def scale_ends(scale: str) -> tuple[int, int]:
    ends = re.fullmatch(r"\s*(-?\d{1,3})\s*[-–]\s*(-?\d{1,3})\s*", scale)
    if not ends or not 0 < int(ends[2]) - int(ends[1]) < LONGEST_SCALE:
        raise InputError(f"--scale {scale}: write the lowest and highest level, as in 1-5 ({LONGEST_SCALE} at most).")
    return int(ends[1]), int(ends[2])


def own_scale(metric: str) -> str:
    """The scale that a metric is labelled on when no --scale is given."""
    guideline = _guideline(metric)
    return _scale_name(_choices(guideline.scale if guideline else None))


def likely_scale(metric: str, values: Collection[float], others: Iterable[str] = ()) -> str:
    """For labels that record no scale: the metric's own, or else another in use, if it has a level for each value."""
    for scale in (scale for scale in (own_scale(metric), *others) if scale != UNKNOWN_SCALE):
        low, high = (0, 1) if scale == PASS_FAIL_SCALE else scale_ends(scale)
        if all(abs(value * (high - low) - round(value * (high - low))) < 1e-6 for value in values):
            return scale
    return UNKNOWN_SCALE


def on_one_scale(labels: pl.DataFrame, prefer_own: bool = True) -> pl.DataFrame:
    """Of each metric's labels of single answers: those on the metric's own scale, or else on the most used one."""
    single = pl.col("other_hash").is_null()
    counts = labels.filter(single).drop_nulls("value").group_by("metric", "scale").len()
    for (metric,), scales in counts.sort("metric", "len", "scale").group_by("metric", maintain_order=True):
        own = own_scale(str(metric)) if prefer_own and len(scales) > 1 else None
        used = own if own and own in scales["scale"] else scales["scale"][-1]
        labels = labels.filter(~single | (pl.col("metric") != metric) | pl.col("scale").eq_missing(used))
        for scale, count in scales.filter(pl.col("scale") != used)["scale", "len"].iter_rows():
            say(f"Labels of {metric} on the scale {used} are used. Left out: {counted(count, 'label')} on {scale}.")
    return labels


def as_words(scale: str) -> str:
    return re.sub(r"(?<=\d)-", " to ", scale)  # a spreadsheet would take 1-5 for a date


def stated(table: pl.DataFrame) -> tuple[set[str], set[str]]:
    """The metrics and the scales that an export says its `human` column holds. Empty for any other table."""
    metrics, scales = (cells.stripped(table.get_column(name, default=pl.Series())) for name in (METRIC, LABEL_SCALE))
    return set(metrics.drop_nulls()), set(scales.drop_nulls())


def require_stated(table: Table, column: str, metric: str, scale: str | None) -> None:
    """An export's labels must not be taken for those of another metric, or on another scale."""
    metrics, scales = stated(table.frame)
    if table.column(column).name.startswith(HUMAN) and (metrics - {metric} or (scale and scales - {as_words(scale)})):
        held = f"{' and '.join(sorted(metrics))} ({' and '.join(sorted(scales))})"
        raise InputError(f"{table.source}: `{column}` holds labels of {held}, and not of {metric} ({scale or 'any'}).")
