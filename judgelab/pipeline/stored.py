"""A run's outputs as files on disk, which are read only when they are wanted."""

import shutil
import tempfile
import weakref
from collections.abc import Iterator, Mapping
from pathlib import Path

import polars as pl

from judgelab.pipeline.store import Files
from judgelab.tables.parquet import Content, scan_table, write_whole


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


class Stored(Mapping[str, pl.DataFrame | bytes]):
    """Tables by name, such as "scores", and the bytes of other files, such as "index.html"."""

    def __init__(self, files: Files, scratch: Scratch | None = None) -> None:
        self.files, self._scratch = files, scratch
        self._paths = {name.removesuffix(".parquet"): path for name, path in files.items()}
        self._read: dict[str, pl.DataFrame | bytes] = {}

    def __getitem__(self, name: str) -> pl.DataFrame | bytes:
        if name not in self._read:
            path = self._paths[name]
            self._read[name] = scan_table(path).collect().rechunk() if path.suffix == ".parquet" else path.read_bytes()
        return self._read[name]

    def table(self, name: str) -> pl.DataFrame:
        table = self[name]
        assert isinstance(table, pl.DataFrame)
        return table

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)
