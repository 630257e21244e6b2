"""Whether the contexts, and the answer, are about what was asked."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from judgelab.graders.base import PASS_MARK, Part, Record, Verdict
from judgelab.graders.llm import pointwise
from judgelab.graders.llm.prompting import TEXT, Fenced, failure, fenced, history_blocks, instructions, method_of
from judgelab.graders.llm.settings import LlmJudgeSettings
from judgelab.graders.metric import REFUSED, Grader, Guideline, Metric
from judgelab.graders.questions import AnswerForm, answer_form, holding_sentences, readings
from judgelab.graders.settings import RelevanceSettings
from judgelab.graders.similarity import Cuts, Scored, Scorer, best_scores, pairs_of, scorer_of
from judgelab.models import embedder
from judgelab.models.endpoint.client import complete
from judgelab.models.endpoint.messages import Reply, Request, object_schema
from judgelab.stats.arrays import Vector
from judgelab.text.abstention import is_abstention
from judgelab.text.language import is_english

ANSWER_CUTS = {"words": Cuts(0.3, 0.3), "embedding": Cuts(0.5, 0.6), "cross_encoder": Cuts(-1.0, -1.0)}
# An answer that seems not to give what was asked for keeps this much of its score, so it passes only when very near.
DOUBT = 0.6
# What being of the expected kind earns a bare answer. The sentence that it was taken from decides the rest.
RIGHT_KIND = 0.45
Embed = Callable[[Sequence[str]], Vector]
_SCHEMA = object_schema(question_1=TEXT, question_2=TEXT, question_3=TEXT)


def _by_similarity(method: str, records: Sequence[Record], settings: RelevanceSettings) -> list[Verdict]:
    return grade_answers(records, scorer_of(method, settings, ANSWER_CUTS[method]))


def grade_answers(records: Sequence[Record], scorer: Scorer) -> list[Verdict]:
    """A bare answer says too little to compare with its question, so the context sentences that hold it stand in."""
    replies = [answer_form(record.question, record.answer) for record in records]
    groups = [pairs_of(record, _passages(record, reply)) for record, reply in zip(records, replies, strict=True)]
    return list(map(_answer_verdict, replies, best_scores(scorer, groups)))


def _passages(record: Record, reply: AnswerForm) -> list[str]:
    if reply.is_echo:
        return []
    holding = holding_sentences(reply.phrase or record.answer, record.contexts)
    return holding if reply.phrase else [record.answer, *holding]


def _answer_verdict(reply: AnswerForm, scored: Scored | None) -> Verdict:
    if reply.is_echo:
        return Verdict(0.0, reason="adds nothing to the question", method="words")
    if scored is None:
        if reply.fits is None:
            return Verdict(PASS_MARK, reason="too short to tell, and in no context", method="answer kind")
        reason = f"{'is' if reply.fits else 'is not'} the kind of answer asked for ({reply.kind})"
        return Verdict(0.9 if reply.fits else 0.1, reason=reason, method="answer kind")
    score, method = scored
    subject = "the sentence that holds it" if reply.phrase else "the answer"
    reason = f"{subject} is {'near' if score >= PASS_MARK else 'far from'} the question"
    if reply.fits is False:
        score, reason = DOUBT * score, f"{reason}, and seems not to give what was asked for"
    elif reply.fits and reply.phrase:
        score, reason = RIGHT_KIND + (1 - RIGHT_KIND) * score, f"{reason}; it is the kind asked for ({reply.kind})"
    return Verdict(round(score, 4), reason=reason, method=method)


def by_questions(
    records: Sequence[Record], settings: LlmJudgeSettings, repeat: int = 0, embed: Embed | None = None
) -> list[Verdict]:
    """The mean cosine of the real question with three written by a model that has not seen it.

    `embed` gives unit vectors. By default it is a local model, chosen by the language of each question.
    """
    system = instructions("questions")
    prompts = [fenced([*history_blocks(record), Fenced("answer", record.answer)]) for record in records]
    replies = complete([Request(system, user, _SCHEMA, repeat) for user in prompts], settings, "answer_relevance")
    texts = {
        index: [readings(record.question, record.history)[-1], *reply.value.values()]
        for index, (record, reply) in enumerate(zip(records, replies, strict=True))
        if reply.ok
    }
    vectors = _embed_groups(texts, embed) if embed else _embed_locally(texts)
    return [
        failure([reply], settings) or _verdict(reply, vectors[index], settings) for index, reply in enumerate(replies)
    ]


def _embed_groups(texts: dict[int, list[str]], embed: Embed) -> dict[int, Vector]:
    flat = [text for group in texts.values() for text in group]
    return dict(zip(texts, np.split(embed(flat), len(texts)), strict=True)) if texts else {}


def _embed_locally(texts: dict[int, list[str]]) -> dict[int, Vector]:
    english = {index: group for index, group in texts.items() if is_english(group[0])}
    others = {index: group for index, group in texts.items() if index not in english}
    return {
        **_embed_groups(english, partial(embedder.embed, embedder.ENGLISH)),
        **_embed_groups(others, partial(embedder.embed, embedder.MULTILINGUAL)),
    }


def _verdict(reply: Reply, vectors: Vector, settings: LlmJudgeSettings) -> Verdict:
    cosines = np.clip(vectors[1:] @ vectors[0], 0, 1)
    written = list(reply.value.values())
    parts = tuple(Part(question, float(cosine)) for question, cosine in zip(written, cosines, strict=True))
    reason = f"The answer reads as a reply to: {' '.join(written)}"
    return Verdict(float(cosines.mean()), reason=reason, parts=parts, method=method_of([reply], settings, "questions"))


def _without_llm(method: str) -> Grader:
    return lambda records, judge: _by_similarity(method, records, judge.settings.relevance)


METRICS = [
    Metric(
        "answer_relevance",
        pass_or_fail=True,
        in_auto=True,
        guideline=Guideline(
            "The answer addresses what was asked, whether or not it is true. It fails if it evades or declines.",
            ("question", "answer"),
        ),
        settled=lambda record: Verdict(0.0, reason=REFUSED) if is_abstention(record.answer) else None,
        methods={
            **{method: _without_llm(method) for method in ANSWER_CUTS},
            "llm": lambda records, judge: pointwise.answer_relevance(records, judge.settings, judge.repeat),
            "questions": lambda records, judge: by_questions(records, judge.settings, judge.repeat),
        },
        default_methods={"lexical": "words", "local": "cross_encoder"},
    )
]
