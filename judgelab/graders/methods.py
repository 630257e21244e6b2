"""Every way to score each metric that takes a judge, and each back end's choice among them."""

from collections.abc import Callable, Sequence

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


def _keyless(grade: Callable[..., list[Verdict]], section: str) -> Method:
    """A grader that takes only its own section of the settings, and gives the same verdict on every repeat."""
    return lambda records, settings, _: grade(records, getattr(settings, section))


METHODS: dict[str, dict[str, Method]] = {
    "context_relevance": {
        "words": _keyless(relevance.contexts_by_words, "relevance"),
        "embedding": _keyless(relevance.contexts_by_embedding, "relevance"),
        "cross_encoder": _keyless(relevance.contexts_by_cross_encoder, "relevance"),
        "llm": context_relevance,
    },
    "groundedness": {
        "overlap": _keyless(grounding.overlap, "grounding"),
        "lexical": _keyless(grounding.lexical, "grounding"),
        "nli": _keyless(grounding.nli, "grounding"),
        "local": _keyless(grounding.local, "grounding"),
        "llm": lambda records, settings, repeat: groundedness(records, settings, repeat, settings.grounding),
    },
    "answer_relevance": {
        "words": _keyless(relevance.answer_by_words, "relevance"),
        "embedding": _keyless(relevance.answer_by_embedding, "relevance"),
        "cross_encoder": _keyless(relevance.answer_by_cross_encoder, "relevance"),
        "llm": pointwise.answer_relevance,
        "questions": answer_relevance_by_questions,
    },
    "correctness": {"rules": lambda records, *_: correctness(records), "llm": pointwise.correctness},
    "context_agreement": {
        "lexical": _keyless(contradiction.lexical, "grounding"),
        "local": _keyless(contradiction.local, "grounding"),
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
