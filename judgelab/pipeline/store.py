"""Stage outputs by key, shared by DVC stages and Hydra jobs."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from judgelab.models.cache import cache_root
from judgelab.tables.parquet import Content, write_whole

Files = dict[str, Path]  # by name


def store_root() -> Path:
    return cache_root() / "store"


@dataclass(frozen=True)
class Entry:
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
def locked_entry(stage: str, key: str) -> Iterator[Entry]:
    """A second process that wants the same key waits here, and then finds it computed."""
    folder = store_root() / stage / key
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        yield Entry(folder)
