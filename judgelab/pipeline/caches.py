"""Inspecting and pruning the three caches: stage outputs, local models' results, and paid calls."""

import time
from collections.abc import Iterator
from pathlib import Path

from judgelab.models.cache import CacheName, cache_root, open_cache
from judgelab.pipeline.store import locked_entry, store_root

_KINDS: dict[CacheName, str] = {"calls": "paid calls", "models": "local models"}


def describe_caches() -> str:
    rows = []
    for name, kind in _KINDS.items():
        with open_cache(name) as cache:
            rows += [(kind, *row) for row in cache.sizes()]
    for stage in sorted(store_root().glob("*")):
        size = sum(file.stat().st_size for file in stage.rglob("*") if file.is_file())
        rows.append(("stage outputs", stage.name, len(list(_entries(stage))), size))
    lines = [
        f"{kind:<14}{entries:>10,} entries{size / 1e6:>9.1f} MB  {what}"
        for kind, what, entries, size in rows
        if entries
    ]
    return "\n".join([str(cache_root()), *(lines or ["The caches are empty."])])


def prune_caches(older_than_days: float, model: str | None, paid: bool) -> int:
    before, deleted = time.time() - older_than_days * 86_400, 0
    for name in _KINDS:
        if paid or name != "calls":
            with open_cache(name) as cache:
                deleted += cache.delete(before, model)
    # Stage outputs may hold the results of the model that is pruned, so they go too.
    for stage in store_root().glob("*"):
        for folder in _entries(stage):
            if folder.stat().st_mtime <= before:
                with locked_entry(stage.name, folder.name) as entry:
                    entry.delete()
                deleted += 1
    return deleted


def _entries(stage: Path) -> Iterator[Path]:
    return (folder for folder in list(stage.iterdir()) if not folder.suffix)
