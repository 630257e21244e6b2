"""Keep the environment's keys out of the errors that a user's own code raises."""

import os
from collections.abc import Collection

_MARKS = ("KEY", "TOKEN", "SECRET", "PASSWORD")


def without_secrets(text: str, variables: Collection[str] = ()) -> str:
    """Hide the values of these variables, and of any other whose name marks it as a secret."""
    for name, value in os.environ.items():
        if name in variables or any(mark in name.upper() for mark in _MARKS):
            for secret in (word for word in value.split() if len(word) > len("Bearer")):
                text = text.replace(secret, "[hidden]")
    return text
