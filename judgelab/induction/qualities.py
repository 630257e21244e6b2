"""Qualities that people often remark on. They take the remarks that no behaviour of the runs is found to explain."""

from typing import NamedTuple

from judgelab.induction.aspects import Aspect
from judgelab.text.words import terms


class Quality(NamedTuple):
    name: str
    definition: str
    words: str  # that speak of it
    cues: tuple[str, ...]  # the traits and measures that may show it
    worth: int = 1  # -1 if they show its lack


# The most particular comes first.
QUALITIES = (
    Quality(
        "correct",
        "The facts of the answer are right.",
        "accurate correct false hallucinated inaccurate incorrect invented mistake wrong",
        ("matches_reference", "grounded"),
    ),
    Quality(
        "concise",
        "The answer says no more than is needed.",
        "concise extraneous lengthy succinct unnecessary verbose wordy",
        ("longer_than",),
        worth=-1,
    ),
    Quality(
        "detailed",
        "The answer gives enough detail to be of use.",
        "brief comprehensive depth detail enough generic incomplete short thorough vague",
        ("longer_than",),
    ),
    Quality(
        "relevant",
        "The answer addresses the question that was asked, and not a neighbouring one.",
        "address discuss irrelevant mention question related relevant talk topic unrelated",
        ("on_topic", "takes_up"),
    ),
)


def quality_of(aspect: Aspect) -> Quality | None:
    said = set(terms(aspect.feedback))
    return next((quality for quality in QUALITIES if aspect.sign and said.intersection(terms(quality.words))), None)
