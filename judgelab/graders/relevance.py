"""Whether the contexts, and the answer, are about what was asked."""

from collections.abc import Callable, Sequence

import numpy as np

from judgelab.graders.base import PASS_MARK, Part, Record, Verdict
from judgelab.graders.questions import standalone
from judgelab.graders.relevance_settings import AUTO, RelevanceSettings
from judgelab.language import is_english
from judgelab.models import cross_encoder, embedder
from judgelab.text import terms, words

Pair = tuple[str, str]
Scorer = Callable[[Sequence[Pair], RelevanceSettings], list[tuple[float, str]]]


def _by_words(pairs: Sequence[Pair], settings: RelevanceSettings) -> list[tuple[float, str]]:
    return [(len(set(terms(q)) & set(terms(p))) / max(len(set(terms(q))), 1), "words") for q, p in pairs]


def _by_embedding(pairs: Sequence[Pair], settings: RelevanceSettings) -> list[tuple[float, str]]:
    english = all(is_english(q) for q, _ in pairs)
    model = settings.embedder if settings.embedder != AUTO else embedder.ENGLISH if english else embedder.MULTILINGUAL
    return [(float(np.clip(cosine, 0, 1)), model) for cosine in embedder.best_cosines(model, pairs)]


def _by_cross_encoder(pairs: Sequence[Pair], settings: RelevanceSettings) -> list[tuple[float, str]]:
    model = cross_encoder.ENGLISH if all(is_english(q) for q, _ in pairs) else cross_encoder.MULTILINGUAL
    model = model if settings.cross_encoder == AUTO else settings.cross_encoder
    return [(float(1 / (1 + np.exp(-logit))), model) for logit in cross_encoder.relevance_logits(model, pairs)]


def _contexts(scorer: Scorer) -> Callable[[Sequence[Record], RelevanceSettings], list[Verdict]]:
    def grade(records: Sequence[Record], settings: RelevanceSettings) -> list[Verdict]:
        pairs = [(standalone(r.question, r.history), context) for r in records for context in r.contexts]
        scored = iter(scorer(pairs, settings) if pairs else [])
        verdicts = []
        for record in records:
            own = [next(scored) for _ in record.contexts]
            parts = tuple(Part(text, score) for text, (score, _) in zip(record.contexts, own, strict=True))
            share = sum(part.score >= PASS_MARK for part in parts) / len(parts)
            verdicts.append(Verdict(share, parts=parts, method=own[0][1]))
        return verdicts

    return grade


def _answers(scorer: Scorer) -> Callable[[Sequence[Record], RelevanceSettings], list[Verdict]]:
    def grade(records: Sequence[Record], settings: RelevanceSettings) -> list[Verdict]:
        pairs = [(standalone(r.question, r.history), r.answer) for r in records]
        return [
            Verdict(max(score, PASS_MARK) if len(words(record.answer)) < 5 else score, method=method)
            for record, (score, method) in zip(records, scorer(pairs, settings) if pairs else [], strict=True)
        ]

    return grade


contexts_by_words = _contexts(_by_words)
contexts_by_embedding = _contexts(_by_embedding)
contexts_by_cross_encoder = _contexts(_by_cross_encoder)
answer_by_words = _answers(_by_words)
answer_by_embedding = _answers(_by_embedding)
answer_by_cross_encoder = _answers(_by_cross_encoder)
