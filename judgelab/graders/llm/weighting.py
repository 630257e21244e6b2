"""G-Eval's score (Liu et al. 2023): the mean of the levels, weighted by the judge's probability for each."""

import math
from collections.abc import Mapping, Sequence

from judgelab.models.endpoint.messages import Token


def weighted_score(tokens: Sequence[Token], verdict: str, levels: Mapping[str, float]) -> float | None:
    """sum(p s) / sum(p) over the levels that were likely in the verdict's place. None if the server gave none."""
    written = [(_word(token), likely) for token, likely in tokens if _word(token)]
    if not written or written[-1][0] != verdict:
        return None
    likely = [(levels[_word(token)], logprob) for token, logprob in written[-1][1].items() if _word(token) in levels]
    total = sum(math.exp(logprob) for _, logprob in likely)
    return sum(score * math.exp(logprob) for score, logprob in likely) / total if total else None


def _word(token: str) -> str:
    """A token without the punctuation that JSON puts around a value. An end-of-turn token is no word."""
    return "" if token.startswith("<") else token.strip(" \t\r\n\"'`:,.{}[]*").casefold()
