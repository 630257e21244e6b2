"""One judge's verdicts. The rules that hold for every back end, such as those on abstentions, are applied here."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from judgelab.abstention import is_abstention
from judgelab.graders import reference
from judgelab.graders.base import PASS_MARK, Record, Verdict
from judgelab.graders.catalogue import EDGES, FACTUALITY, REFERENCE, has_rubric
from judgelab.graders.custom import grade_by_custom
from judgelab.graders.grounding.factuality import f1_at_k, supported_share, topic_weights
from judgelab.graders.methods import METHODS, method_name
from judgelab.graders.own_metrics import grade_own
from judgelab.graders.plain import plain_record
from judgelab.graders.settings import JudgeSettings
from judgelab.statuses import NO_FAILURE, OK

Grade = Callable[[str, Sequence[Record]], list[Verdict]]

BY_CODE = ("abstained", "context_recall", *REFERENCE)
_NO_REFERENCE = Verdict(None, "no_reference")
_ABSTAINED = "The answer abstains."


class Judge:
    def __init__(
        self, settings: JudgeSettings, repeat: int = 0, simulated: Grade | None = None, token: str | None = None
    ) -> None:
        """Judges with one `token` share the replies of a custom endpoint that has no version to cache them under."""
        self.settings, self.repeat, self.simulated, self.token = settings, repeat, simulated, token
        self._known: dict[str, dict[Record, Verdict]] = {}

    def grade(self, metric: str, records: Sequence[Record]) -> list[Verdict]:
        """A record is graded once, however often it comes and whichever metrics build on it."""
        known = self._known.setdefault(metric, {})
        new = {record: _settled(metric, record) for record in records if record not in known}
        open_records = [record for record, verdict in new.items() if verdict is None]
        known.update((record, verdict) for record, verdict in new.items() if verdict is not None)
        if open_records:
            known.update(zip(open_records, self._grade(metric, open_records), strict=True))
        return [known[record] for record in records]

    def _grade(self, metric: str, records: list[Record]) -> list[Verdict]:
        if metric in BY_CODE:
            return [Verdict(_by_code(metric, record)) for record in records]
        if metric == "triad":
            return list(map(_triad, records, *(self.grade(edge, records) for edge in EDGES)))
        if metric in FACTUALITY:
            return list(map(partial(self._factuality, metric), records, self.grade("groundedness", records)))
        if not self.settings.strip_style:
            return self._judge(metric, records)
        verdicts = self._judge(metric, list(map(plain_record, records)))
        # Offsets into the stripped answer would mark the wrong words of the real one.
        return [replace(v, parts=tuple(replace(part, start=None, end=None) for part in v.parts)) for v in verdicts]

    def _judge(self, metric: str, records: list[Record]) -> list[Verdict]:
        if metric in METHODS:
            method = method_name(metric, self.settings)
        elif self.settings.backend == "custom" and not has_rubric(metric):
            method = "custom"
        else:
            return grade_own(metric, records, self.settings, self.repeat, self.grade)
        if method == "custom":
            return grade_by_custom(metric, records, self.settings.custom, self.repeat, self.token)
        if method == "simulated" and self.simulated:
            return self.simulated(metric, records)
        return METHODS[metric][method](records, self.settings, self.repeat)

    def _factuality(self, metric: str, record: Record, grounded: Verdict) -> Verdict:
        if grounded.status != OK:
            return grounded
        parts = grounded.parts
        weights = topic_weights(record.question, parts) if self.settings.fact_weights == "on_topic" else None
        score = (
            supported_share(parts, weights) if metric == "factuality" else f1_at_k(parts, self.settings.facts_wanted)
        )
        return replace(grounded, score=score, parts=())


def _settled(metric: str, record: Record) -> Verdict | None:
    """The verdict, where it needs no grader."""
    if metric == "correctness":
        return _settled_correctness(record)
    if metric in (*REFERENCE, "context_recall") and not record.references:
        return _NO_REFERENCE
    if metric == "context_relevance" and not record.contexts:
        return Verdict(0.0, reason="Nothing was retrieved.")
    if metric == "groundedness" and is_abstention(record.answer):
        return Verdict(None, "abstained", _ABSTAINED)
    if metric == "answer_relevance" and is_abstention(record.answer):
        return Verdict(0.0, reason=_ABSTAINED)
    return None


def _settled_correctness(record: Record) -> Verdict | None:
    abstains = is_abstention(record.answer)
    if record.answerable is False:
        return Verdict(
            float(abstains), reason=f"The question has no answer. {_ABSTAINED if abstains else 'One is given.'}"
        )
    if not record.references:
        return _NO_REFERENCE
    if abstains:
        return Verdict(float(any(map(is_abstention, record.references))), reason=_ABSTAINED)
    return None


def _by_code(metric: str, record: Record) -> float:
    if metric == "abstained":
        return float(is_abstention(record.answer))
    if metric == "context_recall":
        return reference.context_recall(record.contexts, record.references)
    return float(getattr(reference, metric)(record.answer, record.references))


def _triad(record: Record, *edges: Verdict) -> Verdict:
    """Some context is relevant, no claim is unsupported, and the answer is on topic. A right abstention passes."""
    if is_abstention(record.answer):
        return Verdict(float(record.answerable is False), reason=_ABSTAINED)
    for name, edge in zip(EDGES, edges, strict=True):
        if edge.score is not None and (edge.score == 0 if name == "context_relevance" else edge.score < PASS_MARK):
            return Verdict(0.0, reason=f"Fails {name.replace('_', ' ')}.")
    unscored = (edge for edge in edges if edge.status not in NO_FAILURE)
    return next((Verdict(None, edge.status, edge.reason) for edge in unscored), Verdict(1.0))
