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
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self

import polars as pl

from judgelab.core.backups import backup_path
from judgelab.core.disk import PRIVATE, untracked_folder, write_bytes
from judgelab.core.errors import InputError, RunStopped
from judgelab.core.hashing import digest
from judgelab.tables.parquet import to_parquet

CACHE_FORMAT = 1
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
    """Bytes by key, through `get(keys)` and `put(model, values)`. A damaged file counts as missing."""

    def __init__(self, name: CacheName) -> None:
        self.folder = cache_root() / name / f"v{CACHE_FORMAT}"
        versions = set(self.folder.parent.glob("v*"))  # read once: another process may be making ours right now
        if versions and self.folder not in versions:
            raise InputError(f"{self.folder.parent} was written by a newer judgelab. Upgrade judgelab to use it.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:  # noqa: B027
        """Save what `put` has held back."""

    @abstractmethod
    def describe(self, file: Path) -> tuple[str, int]:
        """Whose results a file holds, and how many: none, if it is damaged or not ours."""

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
    """One file per call, saved at once: a line with a checksum and the model, and then the reply.

    In a repository each file has a hard link inside .git, from which it is restored after `git clean`.
    """

    def __init__(self) -> None:
        super().__init__("calls")
        self._backups = backup_path("cache", self.folder)
        if self._backups and not self._backups.exists():
            _link_all(self.folder, self._backups)

    def has(self, key: str) -> bool:
        return any(map(os.path.exists, self._copies(key)))

    def get(self, keys: Sequence[str]) -> dict[str, bytes]:
        found = {}
        for key in keys:
            copies = self._copies(key)
            if present := list(filter(os.path.exists, copies)):
                for copy in copies:
                    if copy not in present:
                        _link(Path(present[0]), Path(copy))
                if entry := _read_call(Path(present[0])):
                    found[key] = entry[1]
        return found

    def put(self, model: str, values: Mapping[str, bytes]) -> None:
        for key, value in values.items():
            file, *backups = map(Path, self._copies(key))
            content = json.dumps(model).encode() + b"\n" + value
            self._write(file, _checksum(content) + b" " + content)
            for backup in backups:
                _link(file, backup, replace=True)

    def rename(self, old: str, new: str, written_after: float) -> None:
        """Move a reply to another key, if it is recent enough."""
        if old != new and (found := self.get([old])):
            file = Path(self._copies(old)[0])
            with suppress(FileNotFoundError):  # another process has moved it
                if file.stat().st_mtime >= written_after:
                    self.put(self.describe(file)[0], {new: found[old]})
                    self._delete(file)

    def describe(self, file: Path) -> tuple[str, int]:
        entry = _read_call(file)
        return (json.loads(entry[0]), 1) if entry else ("", 0)

    def _copies(self, key: str) -> list[str]:
        """The file, then its backup. They are strings because making a Path takes longer than the look-up."""
        return [f"{folder}/{key[:2]}/{key}" for folder in (self.folder, self._backups) if folder]

    def _delete(self, file: Path) -> None:
        for copy in reversed(self._copies(file.name)):
            Path(copy).unlink(missing_ok=True)

    def _files(self) -> list[Path]:
        if self._backups:
            _link_all(self._backups, self.folder)
        return super()._files()


class LocalResults(ResultCache):
    """Free, and far more numerous than paid calls: one Parquet file holds the results of some seconds of work."""

    def __init__(self) -> None:
        super().__init__("models")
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
            self._save()

    def __exit__(self, *_: object) -> None:
        self._save()

    def _save(self) -> None:
        while self._unsaved:
            model, values = self._unsaved.popitem()
            table = pl.DataFrame({"model": model, "key": list(values), "value": list(values.values())})
            name = f"{time.time_ns()}-{secrets.token_hex(4)}.parquet"  # in order of time, so that the latest wins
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


def open_cache(name: CacheName) -> ResultCache:
    """Use it in a `with` block. `calls` holds paid calls, and `models` what local models computed."""
    return PaidCalls() if name == "calls" else LocalResults()


def _read_call(file: Path) -> tuple[bytes, bytes] | None:
    """The model and the reply, unless the file is gone or damaged."""
    try:
        checksum, _, content = file.read_bytes().partition(b" ")
    except FileNotFoundError:
        return None
    model, _, value = content.partition(b"\n")
    return (model, value) if checksum == _checksum(content) else None


def _link(source: Path, link: Path, replace: bool = False) -> None:
    """Copy where there are no hard links, and do nothing where the folder is read-only."""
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
