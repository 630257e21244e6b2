"""Cutting documents into chunks. A chunk is a span of its document, so gold spans survive any rechunking."""

from collections.abc import Callable
from itertools import pairwise
from typing import Literal, Self

import polars as pl
import regex
from pydantic import Field, field_validator, model_validator

from judgelab.core.settings import Settings
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.text.words import Span, sentence_spans, trimmed, word_spans

_HEADING_OR_CODE = regex.compile(r"^```.*?^```|^(#{1,6})[ \t]", regex.MULTILINE | regex.DOTALL)


class IndexSettings(Settings):
    chunk: Literal["sentences", "size", "heading", "document"] = "sentences"
    sentences: int = Field(2, ge=1)
    size: int = Field(200, ge=1)
    overlap: int = Field(30, ge=0)
    header: Literal["none", "title", "context"] = "title"
    embedder: str = "auto"
    endpoint: EndpointSettings = Field(default_factory=EndpointSettings)

    @field_validator("header", mode="before")
    @classmethod
    def _switch(cls, header: object) -> object:
        return "title" if header is True else header or "none"

    @model_validator(mode="after")
    def _chunks_advance(self) -> Self:
        if self.chunk == "size" and self.overlap >= self.size:
            raise ValueError(f"overlap ({self.overlap}) must be less than size ({self.size})")
        return self


def _by_sentences(text: str, count: int) -> list[Span]:
    spans = sentence_spans(text)
    return [(spans[first][0], spans[min(first + count, len(spans)) - 1][1]) for first in range(0, len(spans), count)]


def _by_size(text: str, size: int, overlap: int) -> list[Span]:
    """`size` words at a time, each chunk repeating the last `overlap` of the one before."""
    starts = [0, *(start for start, _ in word_spans(text)[1:]), len(text)]
    count = len(starts) - 1
    firsts = range(0, max(count - overlap, 1), size - overlap)
    return [(starts[first], starts[min(first + size, count)]) for first in firsts]


def _by_heading(text: str) -> list[Span]:
    """One chunk per section. A heading with no text of its own joins the section below it."""
    starts = [0]
    for match in _HEADING_OR_CODE.finditer(text):
        lines = text[starts[-1] : match.start()].splitlines()
        if match[1] and any(line.strip() and not line.startswith("#") for line in lines):
            starts.append(match.start())
    return list(pairwise([*starts, len(text)]))


CHUNKERS: dict[str, Callable[[str, IndexSettings], list[Span]]] = {
    "sentences": lambda text, settings: _by_sentences(text, settings.sentences),
    "size": lambda text, settings: _by_size(text, settings.size, settings.overlap),
    "heading": lambda text, _: _by_heading(text),
    "document": lambda text, _: [(0, len(text))],
}


def chunk_documents(documents: pl.DataFrame, settings: IndexSettings) -> pl.DataFrame:
    """doc_id, start, end, date, header and body, in the order of the documents."""
    rows = []
    for doc_id, title, date, text in documents.select("doc_id", "title", "date", "text").iter_rows():
        header = None if settings.header == "none" else title
        spans = [trimmed(text, *span) for span in CHUNKERS[settings.chunk](text, settings)]
        rows += [(doc_id, start, end, date, header, text[start:end]) for start, end in spans if start < end]
    schema = {"doc_id": str, "start": int, "end": int, "date": str, "header": str, "body": str}
    return pl.DataFrame(rows, schema, orient="row")


def chunk_texts(chunks: pl.DataFrame) -> pl.Series:
    """Each chunk as retrievers and generators see it: its header, if any, on a line above its body."""
    return chunks.select(pl.concat_str("header", "body", separator="\n", ignore_nulls=True)).to_series()
