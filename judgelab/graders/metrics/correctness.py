"""Correctness: whether the answer says what a reference says."""

from judgelab.graders.base import Record, Verdict
from judgelab.graders.correctness import correctness
from judgelab.graders.llm.pointwise import shipped_rubric
from judgelab.graders.metric import REFUSED, Guideline, Metric
from judgelab.text.abstention import is_abstention


def _settled(record: Record) -> Verdict | None:
    abstains = is_abstention(record.answer)
    if record.answerable is False:
        reason = REFUSED if abstains else "One is given."
        return Verdict(float(abstains), reason=f"The question has no answer. {reason}")
    if not record.references:
        return Verdict(None, "no_reference")
    if abstains:
        return Verdict(float(any(map(is_abstention, record.references))), reason=REFUSED)
    return None


METRICS = [
    Metric(
        "correctness",
        needs=("answer", "references"),
        pass_or_fail=True,
        in_auto=True,
        guideline=Guideline(
            "The answer is right. Take a reference as true; other wording and extra detail are fine. It fails if it "
            "leaves out part of the result, hedges between results, or declines a question that has an answer.",
            ("question", "references", "answer"),
        ),
        settled=_settled,
        methods={
            "rules": lambda records, _: correctness(records),
            "llm": shipped_rubric("correctness"),
        },
        default_methods={"lexical": "rules", "local": "rules"},
    )
]
