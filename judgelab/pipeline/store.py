"""Stage outputs by key, shared by DVC stages and Hydra jobs."""

import shutil
import tempfile
import time
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from judgelab.core.errors import InputError, did_you_mean
from judgelab.models.cache import CacheName, cache_root, open_cache
from judgelab.models.local import short_name
from judgelab.pipeline.stage import stages
from judgelab.tables.parquet import Content, write_whole

Files = dict[str, Path]  # by name
_KINDS: dict[CacheName, str] = {"calls": "paid calls", "models": "local models"}


def store_root() -> Path:
    return cache_root() / "store"


@dataclass(frozen=True)
class StoreEntry:
    folder: Path

    def files(self) -> Files:
        files = sorted(file for file in self.folder.rglob("*") if file.is_file())
        return {file.relative_to(self.folder).as_posix(): file for file in files}

    def write(self, files: Mapping[str, Content]) -> None:
        """The entry appears whole or not at all: it is written under another name and renamed."""
        self.delete()
        try:
            for name, content in files.items():
                write_whole(self._partial / name, content)
            self._partial.rename(self.folder)
        finally:
            shutil.rmtree(self._partial, ignore_errors=True)

    def delete(self) -> None:
        shutil.rmtree(self._partial, ignore_errors=True)
        if self.folder.exists():
            shutil.rmtree(self.folder.rename(self._partial))

    @property
    def _partial(self) -> Path:
        return self.folder.with_suffix(".partial")


@contextmanager
def locked_entry(stage: str, key: str) -> Iterator[StoreEntry]:
    """A second process that wants the same key waits here, and then finds it computed."""
    folder = store_root() / stage / key
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        yield StoreEntry(folder)


class Scratch:
    """A temporary folder for what the store does not keep. It goes when nothing refers to it."""

    def __init__(self) -> None:
        self._folder = tempfile.mkdtemp(prefix="judgelab-")
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)

    def keep(self, contents: Mapping[str, Content]) -> Files:
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        for name, content in contents.items():
            write_whole(folder / name, content)
        return {name: folder / name for name in contents}


def describe_caches() -> str:
    rows = []
    for name, kind in _KINDS.items():
        with open_cache(name) as cache:
            rows += [(kind, *row) for row in cache.sizes()]
    for stage in sorted(stages()):
        size = sum(file.stat().st_size for file in (store_root() / stage).rglob("*") if file.is_file())
        rows.append(("stage outputs", stage, len(_entries(stage)), size))
    lines = [
        f"{kind:<14}{entries:>10,} entries{size / 1e6:>9.1f} MB  {what}"
        for kind, what, entries, size in rows
        if entries
    ]
    return "\n".join([str(cache_root()), *(lines or ["The caches are empty."])])


def prune_caches(older_than_days: float, model: str | None, paid: bool) -> int:
    before, deleted = time.time() - older_than_days * 86_400, 0
    for name, owner in [(name, None) for name in _KINDS] if model is None else _holding(model):
        if paid or name != "calls":
            with open_cache(name) as cache:
                deleted += cache.delete(before, owner)
    if model is not None and not deleted:
        return 0
    # Stage outputs may hold the results of the model that is pruned, so they go too.
    for stage in stages():
        for folder in _entries(stage):
            if model is not None or folder.stat().st_mtime <= before:
                with locked_entry(stage, folder.name) as entry:
                    entry.delete()
                deleted += 1
    return deleted


def _holding(model: str) -> list[tuple[CacheName, str]]:
    """Each cache that has results of the model, with the name that it knows it by."""
    owners: list[tuple[CacheName, str]] = []
    for name in _KINDS:
        with open_cache(name) as cache:
            owners += [(name, owner) for owner, entries, _ in cache.sizes() if entries]
    if not (found := [(name, owner) for name, owner in owners if model in (owner, short_name(owner))]):
        hint = did_you_mean(model, {short_name(owner) for _, owner in owners}) if owners else ""
        raise InputError(f"No cache holds results of {model!r}, so nothing was deleted. {hint}".strip())
    return found


def _entries(stage: str) -> list[Path]:
    return list((store_root() / stage).glob("[0-9a-f]" * 32))
