"""The documents that questions are written from: their current editions, their sentences, and BM25 over them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import permutations

import numpy as np
import polars as pl

from judgelab.rag.bm25 import bm25_scores, build_postings
from judgelab.rag.chunking import IndexSettings, chunk_documents, chunk_texts
from judgelab.rag.generation import Passage
from judgelab.rag.llm import around
from judgelab.rag.retrieval import top
from judgelab.text.words import fold, sentence_spans, terms, words

MOST_NAMESAKES = 3  # a word in more titles than this is a common noun, not a name
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_DATE = re.compile(rf"{_YEAR.pattern}(?:[-./]\d\d?){{0,2}}年?")
_EDITION = re.compile(
    r"\b(?:archived?|outdated|obsolete|superseded|deprecated|draft|(?:v|version |rev )\d[\d.]*)\b"
    r"|(?<=\W)(?:old|previous|copy|current|latest)\W*$|存档|归档|旧版|新版"
)
PASSAGES_SEARCHED = 3


def newer_editions(documents: pl.DataFrame) -> dict[str, str]:
    """For each outdated document, the id of the one that replaces it.

    That is the latest with the same title, but for years and such words as "archive". Unless the older title has such
    a word, half of the older text must also survive: two meetings' notes do not replace each other.
    """
    by_subject = defaultdict(list)
    for doc_id, title, date, text in documents["doc_id", "title", "date", "text"].drop_nulls().iter_rows():
        name = fold(title).replace("_", " ")
        subject = tuple(words(_EDITION.sub(" ", _DATE.sub(" ", name))))
        by_subject[subject].append(((_YEAR.findall(date)[:1], date), doc_id, name, text))
    replaced = {}
    for editions in by_subject.values():
        latest, latest_id, _, latest_text = max(editions)
        older = [edition for edition in editions if edition[0] < latest]
        surviving = set(terms(latest_text)) if older else set()
        for _, doc_id, name, text in older:
            held = set(terms(text))
            if _EDITION.search(name) or 2 * len(held & surviving) >= len(held):
                replaced[doc_id] = latest_id
    return replaced


def similar_titles(titles: Iterable[str]) -> set[str]:
    """The titles that share a rare word, and half of their words, with another."""
    spelled = {title: set(words(title)) for title in titles}
    holders = defaultdict(list)
    for title, held in spelled.items():
        for word in held:
            holders[word].append(title)
    pairs = (pair for group in holders.values() if len(group) <= MOST_NAMESAKES for pair in permutations(group, 2))
    return {first for first, second in pairs if 2 * len(spelled[first] & spelled[second]) >= len(spelled[first])}


class Corpus:
    def __init__(self, documents: pl.DataFrame) -> None:
        self.documents = documents
        self.replaced = newer_editions(documents)
        self.pages: dict[str | None, Passage] = {
            doc_id: Passage(text, title, date, doc_id, 0, len(text))
            for doc_id, title, date, text in documents["doc_id", "title", "date", "text"].iter_rows()
        }
        self.current = [page for doc_id, page in self.pages.items() if doc_id not in self.replaced]

    def current_page(self, passage: Passage) -> Passage:
        """The passage's document in its latest edition; of a very long one, the part around the passage."""
        page = self.pages[self.replaced.get(str(passage.doc_id), passage.doc_id)]
        shown = around(page.body, passage.start or 0)
        return part_of(page, shown.start, shown.stop)

    def best_chunks(self, questions: Sequence[str], titles: Sequence[str | None]) -> Iterator[list[Passage]]:
        """For each question, the top chunks of the whole corpus, and the top ones under its title."""
        for title, scores in zip(titles, bm25_scores(self._postings, len(self._chunks), questions), strict=True):
            under_title = scores * self._chunks["header"].eq_missing(title).to_numpy()
            found = {**top(under_title, PASSAGES_SEARCHED), **top(scores, PASSAGES_SEARCHED)}
            yield [Passage(**self._chunks.row(at, named=True)) for at, score in found.items() if score > 0]

    def rivals(self, questions: Sequence[str], passages: Sequence[Passage]) -> Iterator[list[str]]:
        """For each question, the current documents on other subjects that contain all of its terms."""
        if not questions:  # so that the index is not built
            return
        present = self._postings.with_columns(pl.col("weights").list.eval(pl.element() * 0 + 1))
        counts = bm25_scores(present, len(self._chunks), questions)
        known = set(self._postings["term"])
        for question, passage, held in zip(questions, passages, counts, strict=True):
            asked = [term for term in terms(question) if term in known]
            title = set(terms(passage.header or ""))
            if title and title <= set(asked):
                yield []
                continue
            found = (self.pages[doc_id] for doc_id in self._chunks["doc_id"].gather(np.flatnonzero(held >= len(asked))))
            others = (str(page.doc_id) for page in found if subject_of(page) != subject_of(passage))
            yield [doc_id for doc_id in dict.fromkeys(others) if doc_id not in self.replaced]

    @cached_property
    def _chunks(self) -> pl.DataFrame:
        return chunk_documents(self.documents, IndexSettings(chunk="size"))

    @cached_property
    def _postings(self) -> pl.DataFrame:
        return build_postings(chunk_texts(self._chunks))


def subject_of(passage: Passage) -> str | None:
    return passage.header or passage.doc_id


def part_of(passage: Passage, start: int, end: int) -> Passage:
    """The offsets are into the passage's body."""
    offset = passage.start or 0
    return replace(passage, body=passage.body[start:end], start=offset + start, end=offset + end)


def sentences_of(passage: Passage) -> list[Passage]:
    return [part_of(passage, start, end) for start, end in sentence_spans(passage.body)]
