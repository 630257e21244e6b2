"""Answer relevance from questions that a model writes back from the answer (Es et al. 2023)."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from judgelab.graders.base import Part, Record, Verdict
from judgelab.graders.llm.calls import failure, method_of
from judgelab.graders.llm.prompting import TEXT, Block, fenced, history_blocks, instructions
from judgelab.graders.llm.settings import LlmJudgeSettings
from judgelab.graders.questions import readings
from judgelab.language import is_english
from judgelab.models import embedder
from judgelab.models.endpoint.client import complete
from judgelab.models.endpoint.messages import Reply, Request, object_schema
from judgelab.stats.arrays import Vector

Embed = Callable[[Sequence[str]], Vector]

_SCHEMA = object_schema(question_1=TEXT, question_2=TEXT, question_3=TEXT)


def answer_relevance_by_questions(
    records: Sequence[Record], settings: LlmJudgeSettings, repeat: int = 0, embed: Embed | None = None
) -> list[Verdict]:
    """The mean cosine of the real question with three written by a model that has not seen it.

    `embed` gives unit vectors. By default it is a local model, chosen by the language of each question.
    """
    system = instructions("questions")
    prompts = [fenced([*history_blocks(record), Block("answer", record.answer)]) for record in records]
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
