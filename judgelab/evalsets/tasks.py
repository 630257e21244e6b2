"""Choosing what each question is about."""

import re
from collections import deque
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

import polars as pl

from judgelab.evalsets.corpus import Corpus, sentences_of, subject_of
from judgelab.evalsets.drafts import Task
from judgelab.evalsets.editions import like_named
from judgelab.evalsets.settings import Kind
from judgelab.hashing import seeded
from judgelab.rag.answers import Passage
from judgelab.rag.bm25 import bm25_scores, build_postings
from judgelab.rag.chunking import chunk_documents
from judgelab.rag.retrieval import top
from judgelab.rag.settings import IndexSettings
from judgelab.tables.splits import split_of
from judgelab.text import terms

SHARES: dict[Kind, float] = {
    "direct": 0.35,
    "paraphrased": 0.3,
    "comparison": 0.1,
    "confusable": 0.1,
    "unanswerable": 0.15,
}
LEAD_CHARACTERS = 600
FEWEST_TERMS, LONGEST_SENTENCE = 2, 1500
PARTNER_POOL = 20_000  # sentences


def split_of_fact(passage: Passage) -> str:
    """By the sentence's words, so that every question about it shares a split, and edits elsewhere do not move it."""
    return split_of(passage.text)


def naive_tasks(corpus: Corpus, count: int, seed: int) -> list[Task]:
    """The usual recipe: random chunks, shown without their titles."""
    chunks = chunk_documents(corpus.documents, IndexSettings(header="none"))
    drawn = seeded("naive", seed).choices(range(len(chunks)), k=count) if len(chunks) else []
    return [Task("direct", Passage(**chunks.row(at, named=True))) for at in drawn]


class Strata:
    """For each kind, the sentences of the current documents: one from every document before a second from any."""

    def __init__(self, corpus: Corpus, seed: int) -> None:
        self.corpus, self.seed = corpus, seed
        self.pages = seeded("documents", seed).sample(corpus.current, len(corpus.current))
        self.streams = {kind: self._stream(kind) for kind in SHARES}

    def take(self, kind: Kind, count: int) -> list[Task]:
        """The next tasks of this kind; fewer when the documents have no more to give."""
        passages = list(islice(self.streams[kind], count))
        needs_other = passages and kind in ("comparison", "unanswerable")
        others = self._partners(passages) if needs_other else [None] * len(passages)
        tasks = [Task(kind, one, self._lead(one), other) for one, other in zip(passages, others, strict=True)]
        return [task for task in tasks if task.other or kind != "comparison"]

    def _stream(self, kind: Kind) -> Iterator[Passage]:
        pages = self.pages
        if kind == "confusable":
            titles = like_named(pl.Series([page.header for page in pages], dtype=pl.String))
            pages = [page for page in pages if page.header in titles]
        queue = deque(self._sentences(page, kind) for page in pages)
        # Kinds start at different documents, so that a small set still reaches many.
        queue.rotate(-round(len(pages) * sum(islice(SHARES.values(), list(SHARES).index(kind)))))
        while queue:
            sentences = queue.popleft()
            if sentence := next(sentences, None):
                queue.append(sentences)
                yield sentence

    def _sentences(self, page: Passage, kind: Kind) -> Iterator[Passage]:
        usable = [sentence for sentence in sentences_of(page) if _states_something(sentence.body)]
        if kind == "comparison":
            usable = [sentence for sentence in usable if re.search(r"\d", sentence.body)]
        yield from seeded(self.seed, kind, page.doc_id).sample(usable, len(usable))

    def _lead(self, passage: Passage) -> str:
        start = passage.start or 0
        return self.corpus.pages[passage.doc_id].body[max(start - LEAD_CHARACTERS, 0) : start]

    def _partners(self, passages: list[Passage]) -> Iterator[Passage | None]:
        """The likest sentence on another subject. It is of the same split, or a comparison would join the two."""
        pool, table, postings = self._pool
        for passage, scores in zip(passages, bm25_scores(postings, len(pool), [p.body for p in passages]), strict=True):
            allowed = (table["subject"] != subject_of(passage)) & (table["split"] == split_of_fact(passage))
            ((at, score),) = top(scores * allowed.to_numpy(), 1).items()
            yield pool[at] if score > 0 else None

    @cached_property
    def _pool(self) -> tuple[list[Passage], pl.DataFrame, pl.DataFrame]:
        pool = list(islice((one for page in self.pages for one in self._sentences(page, "direct")), PARTNER_POOL))
        table = pl.DataFrame({"subject": map(subject_of, pool), "split": map(split_of_fact, pool)})
        return pool, table, build_postings(pl.Series([sentence.body for sentence in pool]))


def _states_something(sentence: str) -> bool:
    is_prose = not sentence.startswith(("#", "```")) and not sentence.endswith(("?", "？"))
    return is_prose and len(sentence) <= LONGEST_SENTENCE and len(terms(sentence)) >= FEWEST_TERMS
