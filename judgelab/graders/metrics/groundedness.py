"""Groundedness: whether the contexts support every claim of the answer. docs/groundedness.md compares the methods."""

from typing import get_args

from judgelab.graders.base import Verdict
from judgelab.graders.grounding.calibration import grade
from judgelab.graders.grounding.findings import Method
from judgelab.graders.llm.groundedness import groundedness
from judgelab.graders.metric import REFUSED, Grader, Guideline, Metric
from judgelab.text.abstention import is_abstention


def _without_llm(method: Method) -> Grader:
    return lambda records, judge: grade(method, records, judge.settings.grounding)


METRICS = [
    Metric(
        "groundedness",
        needs=("answer", "contexts"),
        pass_or_fail=True,
        in_auto=True,
        has_claims=True,
        guideline=Guideline(
            "The contexts support everything that the answer claims. A true claim that they do not support fails.",
            ("question", "contexts", "answer"),
            tells_unanswerable=False,
        ),
        settled=lambda record: Verdict(None, "abstained", REFUSED) if is_abstention(record.answer) else None,
        methods={
            **{method: _without_llm(method) for method in get_args(Method)},
            "llm": lambda records, judge: groundedness(records, judge.settings, judge.repeat, judge.settings.grounding),
        },
    )
]
