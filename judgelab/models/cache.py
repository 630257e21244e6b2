"""Results of model calls, kept so that none is paid for or computed twice.

Each file is written whole under another name, renamed, and never changed. So readers need no lock, and machines can
share the folder over a network, where a database is not safe.
"""

import json
import os
import secrets
import time
import zlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import polars as pl

from judgelab.errors import InputError, RunStopped
from judgelab.hashing import digest
from judgelab.tables.parquet import to_parquet, write_whole

FORMAT_VERSION = 1
SAVE_EVERY_SECONDS = 10.0

CacheName = Literal["calls", "models"]


def cache_root() -> Path:
    """The folder of every cache. DVC_ROOT is the study itself, also while `dvc exp run --temp` works in a copy."""
    root = Path(os.environ.get("JUDGELAB_CACHE") or Path(os.environ.get("DVC_ROOT", ".")) / ".judgelab").absolute()
    if not root.exists():
        root.mkdir(parents=True, exist_ok=True)
        (root / ".gitignore").write_text("*\n")
    return root


def recomputing() -> bool:
    """Whether the user asked to compute again everything but paid calls."""
    return os.environ.get("JUDGELAB_RECOMPUTE", "0") not in ("", "0")


class ResultCache(ABC):
    """Bytes by key. A file that a power cut has damaged counts as missing."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @abstractmethod
    def get(self, keys: Sequence[str]) -> dict[str, bytes]: ...

    @abstractmethod
    def put(self, model: str, values: Mapping[str, bytes]) -> None: ...

    @abstractmethod
    def describe(self, file: Path) -> tuple[str, int]:
        """Whose results a file holds, and how many."""

    def flush(self) -> None:  # noqa: B027  (a cache that saves at once has nothing to do)
        """Save what `put` has held back."""

    def sizes(self) -> list[tuple[str, int, int]]:
        """Each model, with its number of entries and their bytes."""
        entries, size = Counter[str](), Counter[str]()
        for file in self._files():
            model, count = self.describe(file)
            entries[model] += count
            size[model] += file.stat().st_size
        return [(model, entries[model], size[model]) for model in sorted(entries)]

    def delete(self, before: float, model: str | None) -> int:
        deleted = 0
        for file in self._files():
            owner, count = self.describe(file)
            if model in (None, owner) and file.stat().st_mtime <= before:
                file.unlink()
                deleted += count
        return deleted

    def _files(self) -> list[Path]:
        return sorted(self.folder.glob("*/[!.]*"), key=lambda file: file.name)

    def _write(self, file: Path, content: bytes) -> None:
        try:
            write_whole(file, content)
        except OSError as error:
            message = f"{self.folder} cannot be written: {error.strerror}. What finished is kept for the next run."
            raise RunStopped(message) from None


class PaidCalls(ResultCache):
    """One file a call, saved at once: a line with a checksum and the model, and then the reply."""

    def get(self, keys: Sequence[str]) -> dict[str, bytes]:
        return {key: entry[1] for key in keys if (entry := self._read(self._file(key)))}

    def put(self, model: str, values: Mapping[str, bytes]) -> None:
        for key, value in values.items():
            content = json.dumps(model).encode() + b"\n" + value
            self._write(self._file(key), _checksum(content) + b" " + content)

    def describe(self, file: Path) -> tuple[str, int]:
        entry = self._read(file)
        return (json.loads(entry[0]), 1) if entry else ("", 0)

    def _file(self, key: str) -> Path:
        return self.folder / f"{key[:2]}/{key}"

    def _read(self, file: Path) -> tuple[bytes, bytes] | None:
        try:
            checksum, _, content = file.read_bytes().partition(b" ")
        except FileNotFoundError:
            return None
        model, _, value = content.partition(b"\n")
        return (model, value) if checksum == _checksum(content) else None


class LocalResults(ResultCache):
    """Far more numerous than paid calls, and free: one Parquet file holds all that some seconds of work gave."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._unsaved: dict[str, dict[str, bytes]] = {}
        self._saved_at = time.monotonic()

    def get(self, keys: Sequence[str]) -> dict[str, bytes]:
        wanted = set(keys)
        found: dict[str, bytes] = {}
        for file in self._files():
            if not wanted.isdisjoint(self._read(file, "key")["key"].to_list()):
                rows = self._read(file, "key", "value").iter_rows()
                found.update(row for row in rows if row[0] in wanted)
        return found

    def put(self, model: str, values: Mapping[str, bytes]) -> None:
        self._unsaved.setdefault(model, {}).update(values)
        if time.monotonic() - self._saved_at > SAVE_EVERY_SECONDS:
            self.flush()

    def flush(self) -> None:
        while self._unsaved:
            model, values = self._unsaved.popitem()
            table = pl.DataFrame({"model": model, "key": list(values), "value": list(values.values())})
            name = f"{time.time_ns()}-{secrets.token_hex(4)}.parquet"  # in order of time, so that the latest stands
            self._write(self.folder / digest(model) / name, to_parquet(table))
        self._saved_at = time.monotonic()

    def describe(self, file: Path) -> tuple[str, int]:
        models = self._read(file, "model")["model"]
        return str(models.first()), len(models)

    def _read(self, file: Path, *columns: str) -> pl.DataFrame:
        try:
            return pl.read_parquet(file, columns=list(columns), glob=False)
        except (FileNotFoundError, pl.exceptions.ComputeError):
            return pl.DataFrame(schema=columns)


@contextmanager
def open_cache(name: CacheName) -> Iterator[ResultCache]:
    """`calls` holds paid calls, and `models` what local models computed."""
    folder = cache_root() / name / f"v{FORMAT_VERSION}"
    versions = set(folder.parent.glob("v*"))  # read once: another process may be making ours right now
    if versions and folder not in versions:
        raise InputError(f"{folder.parent} was written by a newer judgelab. Upgrade judgelab to use it.")
    cache = PaidCalls(folder) if name == "calls" else LocalResults(folder)
    try:
        yield cache
    finally:
        cache.flush()


def _checksum(content: bytes) -> bytes:
    return b"%08x" % zlib.crc32(content)
