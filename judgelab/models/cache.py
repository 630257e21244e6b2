"""Results of model calls, kept so that none is paid for or computed twice.

Each file is written whole under another name, renamed, and never changed. So readers need no lock, and machines can
share the folder over a network, where a database is not safe.
"""

import json
import os
import secrets
import shutil
import time
import zlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

import polars as pl

from judgelab.core.backups import backup_path
from judgelab.core.disk import PRIVATE, untracked_folder, write_bytes
from judgelab.core.errors import InputError, RunStopped
from judgelab.core.hashing import digest
from judgelab.tables.parquet import to_parquet

FORMAT_VERSION = 1
SAVE_EVERY_SECONDS = 10.0

CacheName = Literal["calls", "models"]


def cache_root() -> Path:
    """The folder of every cache. DVC_ROOT is the study itself, also while `dvc exp run --temp` works in a copy."""
    root = os.environ.get("JUDGELAB_CACHE") or Path(os.environ.get("DVC_ROOT", ".")) / PRIVATE
    return untracked_folder(Path(root).absolute())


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
        """Whose results a file holds, and how many: none, if it is damaged or not ours."""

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
            if count and model in (None, owner) and file.stat().st_mtime <= before:
                self._delete(file)
                deleted += count
        return deleted

    def _delete(self, file: Path) -> None:
        file.unlink(missing_ok=True)

    def _files(self) -> list[Path]:
        return sorted(filter(Path.is_file, self.folder.glob("*/[!.]*")), key=lambda file: file.name)

    def _write(self, file: Path, content: bytes) -> None:
        try:
            write_bytes(file, content)
        except OSError as error:
            message = f"{self.folder} cannot be written: {error.strerror}. What finished is kept for the next run."
            raise RunStopped(message) from None


class PaidCalls(ResultCache):
    """One file a call, saved at once: a line with a checksum and the model, and then the reply.

    In a repository each file has a hard link inside .git, from which it comes back after `git clean`.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._backups = backup_path("cache", folder)
        if self._backups and not self._backups.exists():
            _link_all(folder, self._backups)

    def get(self, keys: Sequence[str]) -> dict[str, bytes]:
        found = {}
        for key in keys:
            places = [f"{folder}/{key[:2]}/{key}" for folder in (self.folder, self._backups) if folder]
            if not (present := list(filter(os.path.exists, places))):
                continue
            if present != places:
                _link(Path(present[0]), Path(next(place for place in places if place not in present)))
            if entry := self._read(Path(present[0])):
                found[key] = entry[1]
        return found

    def put(self, model: str, values: Mapping[str, bytes]) -> None:
        for key, value in values.items():
            content, file = json.dumps(model).encode() + b"\n" + value, self._file(key)
            self._write(file, _checksum(content) + b" " + content)
            if backup := self._backup(file):
                _link(file, backup, replace=True)

    def rename(self, new_keys: Mapping[str, str], written_after: float) -> dict[str, bytes]:
        """Move the replies that are late enough to their new keys, and return them under those."""
        moved = {}
        for old, value in self.get(list(new_keys)).items():
            with suppress(FileNotFoundError):  # another process has moved it
                if self._file(old).stat().st_mtime >= written_after:
                    moved[new_keys[old]] = value
                    self.put(self.describe(self._file(old))[0], {new_keys[old]: value})
                    self._delete(self._file(old))
        return moved

    def describe(self, file: Path) -> tuple[str, int]:
        entry = self._read(file)
        return (json.loads(entry[0]), 1) if entry else ("", 0)

    def _file(self, key: str) -> Path:
        return self.folder / f"{key[:2]}/{key}"

    def _backup(self, file: Path) -> Path | None:
        return self._backups and self._backups / f"{file.parent.name}/{file.name}"

    def _delete(self, file: Path) -> None:
        for copy in filter(None, (self._backup(file), file)):
            copy.unlink(missing_ok=True)

    def _files(self) -> list[Path]:
        if self._backups:
            _link_all(self._backups, self.folder)
        return super()._files()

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
        except (FileNotFoundError, pl.exceptions.ComputeError, pl.exceptions.ColumnNotFoundError):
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


def _link(source: Path, link: Path, replace: bool = False) -> None:
    """A copy will do where there are no hard links, and nothing where the place cannot be written."""
    with suppress(OSError):
        if replace:
            link.unlink(missing_ok=True)
        if source.exists() and not link.exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            try:
                link.hardlink_to(source)
            except OSError:
                shutil.copy2(source, link)


def _link_all(sources: Path, links: Path) -> None:
    for file in sources.glob("*/[!.]*"):
        _link(file, links / file.relative_to(sources))


def _checksum(content: bytes) -> bytes:
    return b"%08x" % zlib.crc32(content)
