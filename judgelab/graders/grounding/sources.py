"""Contexts as titled sentences, and the premises that a model reads: windows, or the few sentences a claim needs."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import regex

from judgelab.graders.grounding.mentions import Keys, key_set, keys, subject
from judgelab.text.words import Span, sentence_spans, trimmed, word_spans

MAX_SENTENCE_WORDS = 80
LONGEST_PIECE = 1500  # characters
WINDOW_SIZE = 1000  # bytes of UTF-8, which follow a model's tokens across scripts better than characters do
PREMISE_SIZE = 600
QUESTION_WEIGHT = 0.1

_TITLE = regex.compile(r"\s*(?:#+ )?([^\n]{1,120}?)(?<![.。,;\s])[ \r]*\n\s*+(?!\p{Ll})(?=\S)")
_REFERS_BACK = regex.compile(
    r"(?:[^,]{1,40}, )?(?:he|she|it|they|his|her|its|their|this|these)\b|[他她它其该]", regex.I
)


@dataclass(frozen=True, slots=True, eq=False)
class Sentence:
    text: str
    keys: Keys
    pairs: frozenset[tuple[str, str]]  # keys that are neighbours
    previous: "Sentence | None"  # only where this one refers back to it
    scope: Keys  # its keys, its title's, and those of what it refers back to


@dataclass(frozen=True, slots=True, eq=False)
class SourceText:
    text: str
    title: str
    sentences: tuple[Sentence, ...]
    keys: Keys

    @property
    def topic(self) -> str:
        """What the source is about, as far as it says."""
        return self.title or subject(self.sentences[0].text)


def short_spans(text: str) -> Iterator[Span]:
    """Sentences, of which any that runs on, as tables and transcripts do, is cut into even pieces."""
    for start, end in sentence_spans(text):
        if end - start < MAX_SENTENCE_WORDS:
            yield start, end
            continue
        words = word_spans(text[start:end]) if len(text[start:end].encode()) > 3 * MAX_SENTENCE_WORDS else []
        pieces = len(words) // MAX_SENTENCE_WORDS + 1
        cuts = [start + words[len(words) * piece // pieces][0] for piece in range(1, pieces)]
        # Text with no words to cut between, such as encoded data, is cut anywhere.
        cuts = [cut for span in pairwise([start, *cuts, end]) for cut in range(*span, LONGEST_PIECE)]
        yield from (trimmed(text, *span) for span in pairwise([*cuts, end]) if not text[slice(*span)].isspace())


@lru_cache(maxsize=2048)
def read_source(context: str) -> SourceText:
    """A short first line with no full stop is a title: it is often the only place that names the subject."""
    header = _TITLE.match(context)
    title, body = (header[1], context[header.end() :]) if header else ("", context)
    title_keys = frozenset(keys(title))
    found: list[Sentence] = []
    for start, end in short_spans(body):
        text = " ".join(body[start:end].split())
        ordered = keys(text)
        own = frozenset(ordered)
        previous = found[-1] if found and _REFERS_BACK.match(text) else None
        scope = own | title_keys | (previous.keys if previous else frozenset())
        found.append(Sentence(text, own, frozenset(pairwise(ordered)), previous, scope))
    return SourceText(context, title, tuple(found), title_keys.union(*(sentence.keys for sentence in found)))


def with_title(sentences: Iterable[Sentence], title: str) -> str:
    return (f"{title}: " if title else "") + " ".join(sentence.text for sentence in sentences)


def sentence_windows(source: SourceText) -> list[str]:
    """The whole source, in runs of sentences that a model can read. Neighbours share a sentence."""
    runs: list[list[Sentence]] = [[]]
    for sentence in source.sentences:
        if runs[-1] and _size([*runs[-1], sentence]) > WINDOW_SIZE:
            runs.append(runs[-1][-1:])
        runs[-1].append(sentence)
    return [with_title(run, source.title) for run in runs]


def best_window(claim: Keys, sources: Sequence[SourceText]) -> str | None:
    """The window with most of the claim. None for a short source: the selected sentences held most of its text."""
    found = [(text, claim & key_set(text), len(cut) > 1) for cut in map(sentence_windows, sources) for text in cut]
    weights = {key: 1 / max(sum(key in held for _, held, _ in found), 1) for key in claim}
    text, _, is_part = max(found, key=lambda window: _weight(window[1], weights))
    return text if is_part else None


def cover(claim: Keys, question: Keys, sources: Sequence[SourceText]) -> list[Sentence]:
    """The few sentences that hold most of the claim's keys, best first: a greedy set cover, with rare keys first."""
    sources = [source for source in sources if not claim.isdisjoint(source.keys)] or sources
    matches = {sentence: claim & sentence.scope for source in sources for sentence in source.sentences}
    counts = Counter(key for sentence in matches for key in claim & sentence.keys)
    weights = {key: max(counts[key], 1) ** -0.5 for key in claim}
    worth = {
        sentence: _weight(shared, weights)
        + QUESTION_WEIGHT * (len(question & sentence.scope) + len(claim & sentence.keys))
        for sentence, shared in matches.items()
    }
    chosen: list[Sentence] = []
    missing = claim
    while worth and (missing or not chosen) and _size(chosen) < PREMISE_SIZE * 0.75:
        best = max(worth, key=lambda sentence: _weight(matches[sentence] & missing, weights) + 0.25 * worth[sentence])
        if chosen and _size([*chosen, best]) > PREMISE_SIZE * 1.25:
            break
        chosen.append(best)
        missing -= matches[best]
        del worth[best]
    return chosen


def premise(chosen: Sequence[Sentence], sources: Sequence[SourceText]) -> str:
    """The chosen sentences in their own order, with the sentence that the best one refers back to."""
    wanted = {*chosen, chosen[0].previous}
    pieces = []
    for source in sources:
        if taken := [sentence for sentence in source.sentences if sentence in wanted]:
            # Without its topic, an "it" would seem to mean the subject of another source.
            adrift = len(sources) > 1 and source.sentences[0] not in wanted
            pieces.append(with_title(taken, source.topic if adrift else source.title))
    return " ".join(pieces)


def citation(claim: Keys, chosen: Sequence[Sentence], sources: Sequence[SourceText]) -> str:
    """What to show a reader: the best sentence, and the next if it supplies a good part of the claim."""
    supplied = (claim - chosen[0].scope) & chosen[1].keys if len(chosen) > 1 else frozenset()
    return premise(chosen[: 2 if 5 * len(supplied) > len(claim) else 1], sources)


def _weight(found: Iterable[str], weights: dict[str, float]) -> float:
    return math.fsum(map(weights.__getitem__, found))


def _size(sentences: Iterable[Sentence]) -> int:
    return sum(len(sentence.text.encode()) for sentence in sentences)
