"""Overlap between an answer and its references. Each score is the best over the references, and 0 without any."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache

import regex

from judgelab.graders.base import Verdict
from judgelab.graders.metric import Metric
from judgelab.text.words import fold, term_set, words

ARTICLES = frozenset({"a", "an", "the"})
BLEU_ORDER = 4

_PUNCTUATION = regex.compile(r"(?!(?<=\d)\.\d)[\p{P}$+<=>^`|~]")
_MINUS = regex.compile(r"(?<!\S)[-−](?=\d)")
_GLUE = regex.compile(r"(?<=\p{Ll}{2})(?=\d)|(?<=\b\p{Ll}{2,})(?=\p{Lu}\p{Ll})")
_BLEU_TOKEN = regex.compile(
    r"(?:(?![\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}])[\p{L}\p{N}\p{M}']|(?<=\d)[.,](?=\d)|(?<!\d)-)+|\S"
)


def exact_match(answer: str, references: Sequence[str]) -> float:
    """1 when the answer is a reference, but for case, punctuation and articles."""
    said = _squad_tokens(answer)
    return float(any(said == _squad_tokens(reference) for reference in references))


def contains(answer: str, references: Sequence[str]) -> float:
    """1 when a reference stands in the answer as whole words, but for case, punctuation and articles."""
    # Punctuation is both dropped and read as a space, so that "US" is in "the U.S." and "Brenn" in "Brenn's".
    for tokens in (_squad_tokens, _spaced_tokens):
        said = _padded(tokens(answer))
        if any(tokens(reference) and _padded(tokens(reference)) in said for reference in references):
            return 1.0
    return 0.0


def token_f1(answer: str, references: Sequence[str]) -> float:
    """SQuAD's F1 over bags of words (Rajpurkar et al. 2016), except that 3.5 is not 35, nor -5 5."""
    said = Counter(_squad_tokens(answer))
    bags = [Counter(_squad_tokens(reference)) for reference in references]
    return max((_f1((said & bag).total(), said.total(), bag.total()) for bag in bags), default=0.0)


def rouge_l(answer: str, references: Sequence[str]) -> float:
    """F1 of the longest common subsequence of words, unstemmed (Lin 2004)."""
    said = _rouge_tokens(answer)
    wanted = map(_rouge_tokens, references)
    return max((_f1(_common_subsequence(said, each), len(said), len(each)) for each in wanted), default=0.0)


def bleu(answer: str, references: Sequence[str]) -> float:
    """Sentence BLEU in [0, 1] (Papineni et al. 2002), cased and smoothed as sacreBLEU does by default."""
    said = _BLEU_TOKEN.findall(answer)
    return max((_bleu(said, _BLEU_TOKEN.findall(reference)) for reference in references), default=0.0)


def context_recall(contexts: Sequence[str], references: Sequence[str]) -> float:
    """The share of a reference's content terms that the contexts hold."""
    held = frozenset().union(*map(term_set, contexts))

    def share(reference: str) -> float:
        wanted = term_set(reference)
        return len(wanted & held) / len(wanted) if wanted else contains(" ".join(contexts), [reference])

    return max(map(share, references), default=0.0)


def unglued(text: str) -> str:
    """Split what lost markup left joined: a footnote's number ("Brenn1"), or two words ("inEskholm")."""
    return " ".join(_GLUE.split(text))


@lru_cache(maxsize=4096)
def _squad_tokens(text: str) -> tuple[str, ...]:
    return _without_articles(words(_PUNCTUATION.sub("", _MINUS.sub("minus", text)))) or tuple(fold(text).split())


@lru_cache(maxsize=4096)
def _spaced_tokens(text: str) -> tuple[str, ...]:
    return _without_articles(words(unglued(text)))


def _without_articles(found: list[str]) -> tuple[str, ...]:
    """A text of nothing else keeps them: "A" is an answer to a multiple-choice question."""
    return tuple([word for word in found if word not in ARTICLES] or found)


def _rouge_tokens(text: str) -> list[str]:
    return words(text.replace(".", " ").replace(",", " "))


def _padded(tokens: Sequence[str]) -> str:
    return f" {' '.join(tokens)} "


def _f1(shared: int, said: int, wanted: int) -> float:
    return 2 * shared / (said + wanted) if shared else 0.0


def _common_subsequence(first: Sequence[str], second: Sequence[str]) -> int:
    """Its length, with a row of the usual table held in the bits of one integer (Hyyrö 2004)."""
    places: dict[str, int] = {}
    for place, token in enumerate(first):
        places[token] = places.get(token, 0) | 1 << place
    row = full = (1 << len(first)) - 1
    for token in second:
        matches = row & places.get(token, 0)
        row = ((row + matches) | (row - matches)) & full
    return len(first) - row.bit_count()


def _bleu(said: list[str], wanted: list[str]) -> float:
    if set(said).isdisjoint(wanted):
        return 0.0
    orders = min(BLEU_ORDER, len(said))
    log_precision, orders_missed = 0.0, 0
    for order in range(1, orders + 1):
        shared = (_ngrams(said, order) & _ngrams(wanted, order)).total()
        if not shared:
            orders_missed += 1
        log_precision += math.log((shared or 0.5**orders_missed) / (len(said) - order + 1))
    brevity = min(0.0, 1 - len(wanted) / len(said))
    return math.exp(brevity + log_precision / orders)


def _ngrams(tokens: list[str], order: int) -> Counter[tuple[str, ...]]:
    return Counter(zip(*(tokens[start:] for start in range(order)), strict=False))


def _metric(
    name: str, score: Callable[..., float], phrase: str = "", of: str = "answer", in_auto: bool = True
) -> Metric:
    return Metric(
        name,
        needs=(of, "references"),
        phrase=phrase,
        in_auto=in_auto,
        settled=lambda record: None if record.references else Verdict(None, "no_reference"),
        formula=lambda record: float(score(getattr(record, of), record.references)),
    )


METRICS = [
    _metric("context_recall", context_recall, of="contexts"),
    _metric("exact_match", exact_match),
    _metric("contains", contains),
    _metric("token_f1", token_f1, "token F1"),
    _metric("rouge_l", rouge_l, "ROUGE-L", in_auto=False),
    _metric("bleu", bleu, "BLEU", in_auto=False),
]
