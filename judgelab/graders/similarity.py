"""How near a passage is to a question, by words, embedding or cross-encoder: a score that passes from the cut up."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from judgelab.graders.base import PASS_MARK, Record
from judgelab.graders.questions import readings
from judgelab.graders.settings import AUTO, RelevanceSettings
from judgelab.models import cross_encoder, embedder
from judgelab.models.local import short_name
from judgelab.stats.arrays import Vector
from judgelab.text.language import is_english
from judgelab.text.words import term_set, terms

TextPair = tuple[str, str]
Scored = tuple[float, str]  # the score, and the method and model that gave it
Scorer = Callable[[Sequence[TextPair]], list[Scored]]
_ASKING_TERMS = frozenset(terms("many much please tell"))
# How far from the cut a cosine, or a logit, must lie to move the odds by a factor of e.
COSINE_SCALE = 0.08
LOGIT_SCALE = 2.0


@dataclass(frozen=True)
class Cuts:
    """The raw score from which a passage is relevant."""

    english: float
    multilingual: float


def scorer_of(method: str, settings: RelevanceSettings, cuts: Cuts) -> Scorer:
    if method == "embedding":
        defaults = embedder.ENGLISH, embedder.MULTILINGUAL
        return _by_model(method, embedder.best_cosines, settings.embedder, defaults, cuts, COSINE_SCALE)
    if method == "cross_encoder":
        defaults, logits = (cross_encoder.ENGLISH, cross_encoder.MULTILINGUAL), cross_encoder.relevance_logits
        return _by_model("cross-encoder", logits, settings.cross_encoder, defaults, cuts, LOGIT_SCALE)
    return _by_words(cuts)


def _by_words(cuts: Cuts) -> Scorer:
    """The share of the question's terms that the passage holds."""

    def score(question: str, passage: str) -> Scored:
        asked = term_set(question) - _ASKING_TERMS
        share = len(asked & term_set(passage)) / max(len(asked), 1)
        cut = cuts.english if is_english(question) else cuts.multilingual
        return float(np.interp(share, [0, cut, 1], [0, PASS_MARK, 1])), "words"

    return lambda pairs: [score(*pair) for pair in pairs]


def _by_model(
    method: str,
    raw_scores: Callable[[str, Sequence[TextPair]], Vector],
    named: str,
    defaults: tuple[str, str],
    cuts: Cuts,
    scale: float,
) -> Scorer:
    english, multilingual = defaults

    def model_for(pair: TextPair) -> str:
        if named != AUTO and short_name(named) != short_name(english):
            return named
        if all(map(is_english, pair)):
            return english if named == AUTO else named
        return multilingual

    def score(pairs: Sequence[TextPair]) -> list[Scored]:
        models = {pair: model_for(pair) for pair in pairs}
        scored: dict[TextPair, Scored] = {}
        for model in sorted(set(models.values())):
            own = [pair for pair in models if models[pair] == model]
            cut = cuts.multilingual if short_name(model) == short_name(multilingual) else cuts.english
            shares = 1 / (1 + np.exp((cut - raw_scores(model, own).astype(float)) / scale))
            scored |= {
                pair: (float(share), f"{method} {short_name(model)}") for pair, share in zip(own, shares, strict=True)
            }
        return [scored[pair] for pair in pairs]

    return score


def pairs_of(record: Record, passages: Sequence[str]) -> list[TextPair]:
    return [(question, passage) for question in readings(record.question, record.history) for passage in passages]


def best_scores(scorer: Scorer, groups: list[list[TextPair]]) -> Iterator[Scored | None]:
    """The best of each group's pairs, all scored in one batch."""
    scored = iter(scorer([pair for group in groups for pair in group]))
    return (max(islice(scored, len(group)), default=None) for group in groups)
