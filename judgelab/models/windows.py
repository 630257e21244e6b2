"""Overlapping pieces of a text that is too long for a model."""

from typing import Any

# For the model's special tokens, and because a word cut in two can take more tokens than it did whole.
MARGIN = 8


def token_windows(tokenizer: Any, text: str, limit: int) -> list[str]:
    """Pieces that cover the text, each within `limit` tokens and sharing a quarter with the next."""
    size = limit - MARGIN
    spans = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)["offset_mapping"]
    if len(spans) <= size:
        return [text]
    last = len(spans) - size
    starts = [*range(0, last, size - size // 4), last]
    return [text[spans[start][0] : spans[start + size - 1][1]] for start in starts]
