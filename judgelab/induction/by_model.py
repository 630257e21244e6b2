"""Grounding, clustering and matching by a language model."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from judgelab.graders.base import Record
from judgelab.graders.llm.pointwise import record_blocks
from judgelab.graders.llm.prompting import TEXT, Fenced, entries_schema, numbered
from judgelab.graders.llm.rubric import Rubric
from judgelab.graders.settings import JudgeSettings
from judgelab.induction.aspects import Aspect, Proposal, rubric_of
from judgelab.induction.common import array_of, ask, fields_of, free_name
from judgelab.models.endpoint.messages import choice_schema, object_schema

SIZES = (2, 4, 6, 9, 12)  # of the sets that are tried
MOST_RUNS = (100, 30, 100)  # to learn from, to choose a set on, and to test it on
NO_METRIC = "no metric"

_SIGNS = {"positive": 1, "negative": -1}
_ASPECTS = object_schema(aspects=array_of(object_schema(behaviour=TEXT, feedback=TEXT, sign=choice_schema(*_SIGNS))))
_METRICS = object_schema(
    metrics=array_of(object_schema(name=TEXT, definition=TEXT, aspects=array_of({"type": "integer"})))
)


def ground(feedback: Mapping[Record, str], judge: JudgeSettings) -> list[Aspect]:
    prompts = [
        ([*record_blocks(record, fields_of([record])), Fenced("feedback", text)], _ASPECTS)
        for record, text in feedback.items()
    ]
    return [
        Aspect(record, entry["feedback"].strip(), _SIGNS[entry["sign"]], entry["behaviour"])
        for record, reply in zip(feedback, ask("grounding", prompts, judge), strict=True)
        for entry in (reply["aspects"] if reply else [])
        if entry["feedback"].strip()
    ]


def propose(aspects: list[Aspect], judge: JudgeSettings) -> list[Proposal]:
    """The model sees the aspects without their questions, so that it cannot group them by topic."""
    blocks = numbered([_block(aspect) for aspect in aspects])
    sizes = [size for size in SIZES if size <= max(len(aspects), SIZES[0])]
    replies = ask("clustering", [([*blocks, Fenced("count", str(size))], _METRICS) for size in sizes], judge)
    sets = [_rubrics(reply["metrics"][:size], aspects) for size, reply in zip(sizes, replies, strict=True) if reply]
    return [Proposal(rubrics, partial(_match, rubrics, judge)) for rubrics in sets if rubrics]


def _rubrics(metrics: list[dict[str, Any]], aspects: list[Aspect]) -> list[Rubric]:
    show = fields_of([aspect.record for aspect in aspects])
    rubrics: dict[str, Rubric] = {}
    for metric in metrics:
        if metric["definition"].strip():
            name = free_name(metric["name"], rubrics)
            own = [aspects[number - 1] for number in metric["aspects"] if 1 <= number <= len(aspects)]
            rubrics[name] = rubric_of(name, metric["definition"], show, own)
    return list(rubrics.values())


def _match(rubrics: Sequence[Rubric], judge: JudgeSettings, aspects: list[Aspect], batch: int = 10) -> list[Aspect]:
    """The model is not told the verdicts, so it cannot match an aspect for its sign alone."""
    metrics = [Fenced("metric", f"{rubric.name}: {rubric.criterion}") for rubric in rubrics]
    choice = object_schema(metric=choice_schema(*(rubric.name for rubric in rubrics), NO_METRIC))
    batches = [aspects[start : start + batch] for start in range(0, len(aspects), batch)]
    prompts = [([*metrics, *numbered(list(map(_block, some)))], entries_schema(len(some), choice)) for some in batches]
    return [
        aspect._replace(metric=reply[str(number)]["metric"] if reply else None)
        for some, reply in zip(batches, ask("matching", prompts, judge), strict=True)
        for number, aspect in enumerate(some, 1)
    ]


def _block(aspect: Aspect) -> Fenced:
    return Fenced("aspect", f"{'Good' if aspect.sign > 0 else 'Bad'}: {aspect.behaviour} ({aspect.feedback})")
