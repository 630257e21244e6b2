"""Digests and seeds that depend on content alone, so that they agree across runs, machines and worker counts."""

import hashlib
import json
import random

_to_json = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def digest(*parts: object) -> str:
    """32 hex digits for any JSON-like values."""
    return hashlib.sha256(_to_json(parts).encode()).hexdigest()[:32]


def seeded(*parts: object) -> random.Random:
    return random.Random(int(digest(*parts), 16))


def uniform(*parts: object) -> float:
    """One draw from [0, 1) that the parts fix."""
    return int(digest(*parts)[:13], 16) / 16**13
