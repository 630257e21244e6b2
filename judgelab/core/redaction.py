"""Keep keys out of everything that a server or the user's own code sends back."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import Any
from urllib.parse import quote

HIDDEN = "[hidden]"
_SECRET_NAME = re.compile(r"(?i)(key|token|secret|pass(word|wd)?|auth(orization)?|cookie|credential)s?(?![a-z])")
_SCHEMES = {"bearer", "basic", "token"}
# A value this short may be an ordinary word, such as the key "ollama" or the header "production".
_LONGEST_WORD = 12


def without_secrets(text: str, headers_env: Mapping[str, str] = {}) -> str:
    """For an error: hide the headers' values, and that of every variable whose name marks it as a secret."""
    return hide(text, _secrets(headers_env, words_too=True))


def reply_cleaner(headers_env: Mapping[str, str] = {}) -> Callable[[Any], Any]:
    """For the texts of a reply, at any depth. It will be judged, so a value that may be a mere word stays."""
    secrets = set(_secrets(headers_env, words_too=False))

    def cleaned(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: cleaned(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(cleaned, value))
        return hide(value, secrets) if isinstance(value, str) else value

    return cleaned if secrets else lambda reply: reply


def hide(text: str, secrets: Iterable[str], mark: str = HIDDEN) -> str:
    """Replace each secret, also as JSON or a URL spells it. A short one is not replaced inside a longer word."""
    for secret in sorted(secrets, key=len, reverse=True):
        for spelling in _spellings(secret):
            if spelling in text:
                edge = r"\b" if len(secret) <= _LONGEST_WORD and secret.isalnum() else ""
                text = re.sub(f"{edge}{re.escape(spelling)}{edge}", mark, text)
    return text


@cache
def _spellings(secret: str) -> tuple[str, ...]:
    escaped = json.dumps(secret)[1:-1]
    return tuple(
        dict.fromkeys([secret, escaped, escaped.replace("/", r"\/"), quote(secret, safe="", errors="replace")])
    )


def cannot_be_word(value: str) -> bool:
    """Whether a reply could not hold it by chance."""
    return len(value) > _LONGEST_WORD or (len(value) > 6 and bool(re.search(r"[a-zA-Z].*\d|\d.*[a-zA-Z]", value)))


def _secrets(headers_env: Mapping[str, str], words_too: bool) -> Iterator[str]:
    for header, variable in headers_env.items():
        is_credential = bool(_SECRET_NAME.search(f"{header} {variable}"))
        for part in _parts(variable):
            if (len(part) > 3 and is_credential) or cannot_be_word(part) or (words_too and len(part) > 6):
                yield part
    for variable in filter(_SECRET_NAME.search, list(os.environ)):
        yield from (part for part in _parts(variable) if cannot_be_word(part) or (words_too and len(part) > 6))


def _parts(variable: str) -> list[str]:
    """The token of "Bearer TOKEN", and the value of each cookie in "a=1; b=2"."""
    parts = (re.sub(r"^[\w.-]+=(?=[^=])", "", part) for part in re.split(r"[\s;]+", os.environ.get(variable, "")))
    return [part for part in parts if part.lower() not in _SCHEMES]
