"""The RAG triad as one verdict: some context is relevant, no claim is unsupported, and the answer is on topic."""

from judgelab.core.statuses import NO_FAILURE
from judgelab.graders.base import PASS_MARK, Record, Verdict
from judgelab.graders.metric import EDGES, REFUSED, Guideline, Metric
from judgelab.text.abstention import is_abstention


def _settled(record: Record) -> Verdict | None:
    """A refusal passes only where the question has no answer."""
    return Verdict(float(record.answerable is False), reason=REFUSED) if is_abstention(record.answer) else None


def _combined(*edges: Verdict) -> Verdict:
    for name, edge in zip(EDGES, edges, strict=True):
        if edge.score is not None and (edge.score == 0 if name == "context_relevance" else edge.score < PASS_MARK):
            return Verdict(0.0, reason=f"Fails {name.replace('_', ' ')}.")
    unscored = (edge for edge in edges if edge.status not in NO_FAILURE)
    return next((Verdict(None, edge.status, edge.reason) for edge in unscored), Verdict(1.0))


METRICS = [
    Metric(
        "triad",
        needs=("answer", "contexts"),
        phrase="passing the whole triad",
        pass_or_fail=True,
        in_auto=True,
        graded_last=True,
        guideline=Guideline(
            "Some context bears on the question, the contexts support every claim, and the answer addresses what was "
            "asked. Declining passes only if the question has no answer.",
            ("question", "contexts", "answer"),
        ),
        settled=_settled,
        derive=lambda records, judge: list(map(_combined, *(judge.grade(edge, records) for edge in EDGES))),
    )
]
