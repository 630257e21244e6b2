"""Token counts without a tokenizer."""

import regex

from judgelab.models.endpoint.messages import Schema

# No tokenizer in use joins these pieces. A run of letters is cut where it would be a sentence of an unspaced script.
_PIECE = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]{1,2}|[\p{L}\p{M}]{1,20}|\d{1,3}")
SMALLEST_CONTEXT = 256
TOKENS_A_REPLY = 100
TOKENS_A_PROPERTY = 40


def estimate_tokens(text: str) -> int:
    """About four bytes a token."""
    return len(text.encode(errors="replace")) // 4 + 1


def estimate_reply_tokens(schema: Schema | None) -> int:
    """A guess, which leaves out any reasoning that the model does first."""
    return TOKENS_A_PROPERTY * len(schema["properties"]) if schema else TOKENS_A_REPLY


def was_cut(prompt: str, reported_tokens: int) -> bool:
    """Whether the server counted fewer tokens than the prompt has words, and so dropped some of it."""
    if not SMALLEST_CONTEXT <= reported_tokens < len(prompt) / 2:
        return False
    return reported_tokens < len(_PIECE.findall(prompt))
