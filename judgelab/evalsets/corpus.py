"""The documents as a writer of questions needs them: by sentence, by page, and through a search."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from judgelab.evalsets.editions import newer_editions
from judgelab.rag.answers import Passage
from judgelab.rag.bm25 import bm25_scores, build_postings
from judgelab.rag.chunking import chunk_documents, chunk_texts
from judgelab.rag.llm import around
from judgelab.rag.retrieval import top
from judgelab.rag.settings import IndexSettings
from judgelab.text import sentence_spans, terms

PASSAGES_SEARCHED = 3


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

    def likeliest(self, questions: Sequence[str], titles: Sequence[str | None]) -> Iterator[list[Passage]]:
        """Where the whole corpus would answer each question: its best chunks, overall and under that title."""
        if not questions:
            return
        for title, scores in zip(titles, bm25_scores(self._postings, len(self._chunks), questions), strict=True):
            under_title = scores * self._chunks["header"].eq_missing(title).to_numpy()
            found = {**top(under_title, PASSAGES_SEARCHED), **top(scores, PASSAGES_SEARCHED)}
            yield [Passage(**self._chunks.row(at, named=True)) for at, score in found.items() if score > 0]

    def rivals(self, questions: Sequence[str], passages: Sequence[Passage]) -> Iterator[list[str]]:
        """For each question, the current documents on other subjects that hold every word that it is asked in."""
        if not questions:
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
