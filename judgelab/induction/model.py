"""The four tasks that feedback induction gives to a model, and how a language model does them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from judgelab.graders.base import Record, Verdict
from judgelab.graders.llm.pointwise import grade_by_rubric, record_blocks
from judgelab.graders.llm.prompting import TEXT, Fenced, entries_schema, numbered
from judgelab.graders.llm.rubric import Cues, Rubric
from judgelab.graders.settings import JudgeSettings
from judgelab.induction.common import array_schema, ask_model, shared_fields
from judgelab.models.endpoint.messages import choice_schema, object_schema

NO_METRIC = "no metric"
ASPECTS_PER_CALL = 10
_SIGNS = {"positive": 1, "negative": -1}
_ASPECT = object_schema(behaviour=TEXT, feedback=TEXT, sign=choice_schema(*_SIGNS))
_CLUSTER = object_schema(name=TEXT, definition=TEXT, aspects=array_schema({"type": "integer"}))


class Aspect(NamedTuple):
    """One remark on one behaviour of a run."""

    record: Record
    behaviour: str
    feedback: str
    sign: int  # 1 for praise, -1 for a complaint


class AspectCluster(NamedTuple):
    name: str
    definition: str
    aspects: list[Aspect]  # the clearest first
    cues: Cues | None = None


class FeedbackModel(Protocol):
    name: str

    def ground(self, feedback: Mapping[Record, str]) -> list[Aspect]:
        """Split each run's feedback into aspects."""

    def cluster(self, aspects: Sequence[Aspect], sizes: Sequence[int]) -> list[list[AspectCluster]]:
        """For each size, group the aspects by behaviour into at most that many clusters."""

    def match(self, aspects: Sequence[Aspect], rubrics: Sequence[Rubric]) -> list[str]:
        """For each aspect, the name of the rubric that is about its behaviour, or NO_METRIC."""

    def grade(self, records: Sequence[Record], rubric: Rubric) -> list[Verdict]: ...


class LlmFeedbackModel:
    def __init__(self, judge: JudgeSettings) -> None:
        self.judge, self.name = judge, judge.name

    def ground(self, feedback: Mapping[Record, str]) -> list[Aspect]:
        schema = object_schema(aspects=array_schema(_ASPECT))
        prompts = [
            ([*record_blocks(record, shared_fields([record])), Fenced("feedback", text)], schema)
            for record, text in feedback.items()
        ]
        return [
            Aspect(record, entry["behaviour"], entry["feedback"].strip(), _SIGNS[entry["sign"]])
            for record, reply in zip(feedback, ask_model("grounding", prompts, self.judge), strict=True)
            for entry in (reply["aspects"] if reply else [])
        ]

    def cluster(self, aspects: Sequence[Aspect], sizes: Sequence[int]) -> list[list[AspectCluster]]:
        """The model sees the aspects without their questions, so that it cannot group them by topic."""
        schema, by_id = object_schema(metrics=array_schema(_CLUSTER)), dict(enumerate(aspects, 1))
        prompts = [([*_blocks(aspects), Fenced("count", str(size))], schema) for size in sizes]
        # The longer replies may be cut off, and one usable set is enough to go on with.
        replies = ask_model("clustering", prompts, self.judge, max_failed=0.99)
        return [
            [
                AspectCluster(entry["name"], entry["definition"], [by_id[n] for n in entry["aspects"] if n in by_id])
                for entry in reply["metrics"][:size]
                if entry["definition"].strip()
            ]
            for size, reply in zip(sizes, replies, strict=True)
            if reply
        ]

    def match(self, aspects: Sequence[Aspect], rubrics: Sequence[Rubric]) -> list[str]:
        """The model is not told the verdicts, so it cannot match an aspect for its sign alone."""
        metrics = [Fenced("metric", f"{rubric.name}: {rubric.criterion}") for rubric in rubrics]
        choice = object_schema(metric=choice_schema(*(rubric.name for rubric in rubrics), NO_METRIC))
        batches = [aspects[start : start + ASPECTS_PER_CALL] for start in range(0, len(aspects), ASPECTS_PER_CALL)]
        prompts = [([*metrics, *_blocks(batch)], entries_schema(len(batch), choice)) for batch in batches]
        return [
            reply[str(number)]["metric"] if reply else NO_METRIC
            for batch, reply in zip(batches, ask_model("matching", prompts, self.judge), strict=True)
            for number in range(1, len(batch) + 1)
        ]

    def grade(self, records: Sequence[Record], rubric: Rubric) -> list[Verdict]:
        return grade_by_rubric(records, rubric, self.judge)


def _blocks(aspects: Sequence[Aspect]) -> list[Fenced]:
    texts = (f"{'Good' if each.sign > 0 else 'Bad'}: {each.behaviour} ({each.feedback})" for each in aspects)
    return numbered([Fenced("aspect", text) for text in texts])
