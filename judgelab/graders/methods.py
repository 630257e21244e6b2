"""Every way to score each metric that takes a judge, and each back end's choice among them."""

from collections.abc import Callable, Iterable, Sequence

from judgelab.graders import relevance
from judgelab.graders.base import Record, Verdict
from judgelab.graders.correctness import correctness
from judgelab.graders.grounding import contradiction
from judgelab.graders.grounding import methods as grounding
from judgelab.graders.llm import pointwise
from judgelab.graders.llm.context_relevance import context_relevance
from judgelab.graders.llm.groundedness import groundedness
from judgelab.graders.llm.questions import answer_relevance_by_questions
from judgelab.graders.settings import JudgeSettings

Method = Callable[[Sequence[Record], JudgeSettings, int], list[Verdict]]  # the int counts repeats


def _keyless(grade: Callable[..., list[Verdict]], section: str, names: Iterable[str]) -> dict[str, Method]:
    """Methods that take only their own section of the settings, and give the same verdict on every repeat."""

    def method(name: str) -> Method:
        return lambda records, settings, _: grade(name, records, getattr(settings, section))

    return {name: method(name) for name in names}


METHODS: dict[str, dict[str, Method]] = {
    "context_relevance": {
        **_keyless(relevance.context_relevance, "relevance", relevance.CONTEXT_CUTS),
        "llm": context_relevance,
    },
    "groundedness": {
        **_keyless(grounding.grade, "grounding", ("overlap", "lexical", "nli", "local")),
        "llm": lambda records, settings, repeat: groundedness(records, settings, repeat, settings.grounding),
    },
    "answer_relevance": {
        **_keyless(relevance.answer_relevance, "relevance", relevance.ANSWER_CUTS),
        "llm": pointwise.answer_relevance,
        "questions": answer_relevance_by_questions,
    },
    "correctness": {"rules": lambda records, *_: correctness(records), "llm": pointwise.correctness},
    "context_agreement": {
        "lexical": lambda records, settings, _: contradiction.lexical(records, settings.grounding),
        "local": lambda records, settings, _: contradiction.local(records, settings.grounding),
    },
}

# A back end that is not listed uses the method of its own name.
DEFAULTS = {
    "context_relevance": {"lexical": "words", "local": "cross_encoder"},
    "groundedness": {"lexical": "lexical", "local": "local"},
    "answer_relevance": {"lexical": "words", "local": "cross_encoder"},
    "correctness": {"lexical": "rules", "local": "rules"},
    "context_agreement": {
        "simulated": "lexical",
        "lexical": "lexical",
        "local": "local",
        "llm": "lexical",
        "custom": "lexical",
    },
}


def method_name(metric: str, settings: JudgeSettings) -> str:
    chosen: str = getattr(settings.methods, metric)
    return DEFAULTS[metric].get(settings.backend, settings.backend) if chosen == "auto" else chosen
