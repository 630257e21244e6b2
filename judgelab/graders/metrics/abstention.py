"""Whether the answer is a refusal. The rate is also given apart for questions with and without an answer."""

from judgelab.graders.metric import Guideline, Metric
from judgelab.text.abstention import is_abstention

METRICS = [
    Metric(
        "abstained",
        direction=-1,
        in_auto=True,
        guideline=Guideline("The answer declines, or says that it does not know.", ("question", "answer")),
        formula=lambda record: float(is_abstention(record.answer)),
    ),
    Metric("right_abstention", phrase="abstains when it should", scored_as="abstained"),
    Metric("wrong_abstention", phrase="abstains when it should not", direction=-1, scored_as="abstained"),
]
