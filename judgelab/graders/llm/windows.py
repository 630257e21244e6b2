"""Contexts that are too long for one call, spread over several. Nothing is left out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from judgelab.graders.llm.prompting import Block

# More verdicts than this would not fit in a reply of the default length.
ENTRIES_A_CALL = 16


class Piece(NamedTuple):
    context: int  # which of the contexts it comes from
    block: Block


def windows(contexts: Sequence[Block], size: int, most_pieces: int | None = None) -> list[list[Piece]]:
    """Runs of contexts of at most `size` characters. One that is longer by itself is cut into pieces that overlap."""
    packed: list[list[Piece]] = []
    room = 0
    for index, context in enumerate(contexts):
        for text in _pieces(context.text, size):
            if len(text) > room or len(packed[-1]) == most_pieces:
                packed.append([])
                room = size
            packed[-1].append(Piece(index, context._replace(text=text)))
            room -= len(text)
    return packed


def _pieces(text: str, size: int) -> Iterator[str]:
    """Any passage up to a tenth of `size` long lies whole in some piece."""
    overlap = size // 10
    for start in range(0, max(len(text) - overlap, 1), size - overlap):
        yield text[start : start + size]
