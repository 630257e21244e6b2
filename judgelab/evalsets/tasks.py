"""What a question writer is asked to do, and the stratified sample of sentences that it writes about."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from itertools import islice
from typing import Literal, Protocol

import polars as pl
from pydantic import Field

from judgelab.core.hashing import seeded
from judgelab.core.settings import Settings
from judgelab.evalsets.corpus import Corpus, sentences_of, similar_titles, subject_of
from judgelab.rag.bm25 import bm25_scores, build_postings
from judgelab.rag.chunking import IndexSettings, chunk_documents
from judgelab.rag.generation import Passage, Prompt
from judgelab.rag.retrieval import top
from judgelab.tables.splits import split_of
from judgelab.text.words import terms

QuestionKind = Literal["direct", "paraphrased", "comparison", "confusable", "unanswerable"]
SINGLE_FACT_KINDS: tuple[QuestionKind, ...] = ("direct", "paraphrased", "confusable")
KIND_SHARES: dict[QuestionKind, float] = {
    "direct": 0.35,
    "paraphrased": 0.3,
    "comparison": 0.1,
    "confusable": 0.1,
    "unanswerable": 0.15,
}
LEAD_CHARACTERS = 600
FEWEST_TERMS, MAX_SENTENCE_CHARS = 2, 1500
PARTNER_POOL = 20_000  # sentences


class WritingSettings(Settings):
    """`auto` is simulated on Varn, and otherwise follows the generator. Without the `local` extra, local is lexical."""

    backend: Literal["auto", "simulated", "lexical", "local", "llm"] = "auto"
    count: int = Field(200, ge=1)
    kinds: list[QuestionKind] = Field(default=list(KIND_SHARES), min_length=1)
    recipe: Literal["checked", "naive"] = "checked"

    def chosen_backend(self, simulated: bool, generator: str) -> str:
        if self.backend != "auto":
            return self.backend
        if simulated:
            return "simulated"
        if generator in ("llm", "lexical"):
            return generator
        return "local" if find_spec("transformers") else "lexical"


@dataclass(frozen=True, slots=True)
class WritingTask:
    """Write one question of this kind about the passage, whose header is its document's title."""

    kind: QuestionKind
    passage: Passage
    before: str = ""  # the text that leads up to the passage
    other: Passage | None = None  # the most similar sentence of another title, for a comparison or an unanswerable


@dataclass(frozen=True, slots=True)
class Draft:
    question: str
    reference: str = ""  # none for an unanswerable question


@dataclass(frozen=True, slots=True)
class Rejection:
    cause: str


class Writer(Protocol):
    @property
    def name(self) -> str: ...

    def write(self, tasks: Sequence[WritingTask], seed: int) -> list[Draft | Rejection | None]:
        """None where the passage holds nothing to ask."""

    def answer(self, prompts: Sequence[Prompt], seed: int) -> list[str | Rejection]:
        """The round trip: each answer from the passages alone, or "" where they give none.

        The first passage is from the document that the question is about.
        """


def split_of_fact(passage: Passage) -> str:
    """By the sentence's words, so that every question about it shares a split, and edits elsewhere do not move it."""
    return split_of(passage.text)


def naive_tasks(corpus: Corpus, count: int, seed: int) -> list[WritingTask]:
    """The usual recipe: random chunks, shown without their titles."""
    chunks = chunk_documents(corpus.documents, IndexSettings(header="none"))
    drawn = seeded("naive", seed).choices(range(len(chunks)), k=count) if len(chunks) else []
    return [WritingTask("direct", Passage(**chunks.row(at, named=True))) for at in drawn]


class Strata:
    """For each kind, the sentences of the current documents: one from every document before a second from any."""

    def __init__(self, corpus: Corpus, seed: int) -> None:
        self.corpus, self.seed = corpus, seed
        self.pages = seeded("documents", seed).sample(corpus.current, len(corpus.current))
        self.streams = {kind: self._stream(kind) for kind in KIND_SHARES}

    def take(self, kind: QuestionKind, count: int) -> list[WritingTask]:
        """The next tasks of this kind; fewer when the documents have no more to give."""
        passages = list(islice(self.streams[kind], count))
        if kind in SINGLE_FACT_KINDS or not passages:
            return [WritingTask(kind, passage, self._lead(passage)) for passage in passages]
        pairs = zip(passages, self._partners(passages), strict=True)
        tasks = [WritingTask(kind, passage, self._lead(passage), other) for passage, other in pairs]
        return [task for task in tasks if task.other or kind != "comparison"]

    def _stream(self, kind: QuestionKind) -> Iterator[Passage]:
        pages = self.pages
        if kind == "confusable":
            titles = similar_titles({page.header for page in pages if page.header})
            pages = [page for page in pages if page.header in titles]
        queue = deque(self._sentences(page, kind) for page in pages)
        # Kinds start at different documents, so that a small set still reaches many.
        queue.rotate(-round(len(pages) * sum(islice(KIND_SHARES.values(), list(KIND_SHARES).index(kind)))))
        while queue:
            sentences = queue.popleft()
            if sentence := next(sentences, None):
                queue.append(sentences)
                yield sentence

    def _sentences(self, page: Passage, kind: QuestionKind) -> Iterator[Passage]:
        usable = [sentence for sentence in sentences_of(page) if _is_statement(sentence.body)]
        if kind == "comparison":
            usable = [sentence for sentence in usable if re.search(r"\d", sentence.body)]
        yield from seeded(self.seed, kind, page.doc_id).sample(usable, len(usable))

    def _lead(self, passage: Passage) -> str:
        start = passage.start or 0
        return self.corpus.pages[passage.doc_id].body[max(start - LEAD_CHARACTERS, 0) : start]

    def _partners(self, passages: list[Passage]) -> Iterator[Passage | None]:
        """The most similar sentence on another subject, from the same split so that no comparison spans both."""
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


def _is_statement(sentence: str) -> bool:
    is_prose = not sentence.startswith(("#", "```")) and not sentence.endswith(("?", "？"))
    return is_prose and len(sentence) <= MAX_SENTENCE_CHARS and len(terms(sentence)) >= FEWEST_TERMS
