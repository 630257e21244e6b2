"""Tables too large for memory: reading one a batch at a time, and keeping batches on disk until they are needed."""

import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import TypeVar

import polars as pl
from polars.io.plugins import register_io_source

from judgelab.core.disk import naming_file

BATCH_ROWS = 10_000

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)
T = TypeVar("T")


def height(table: pl.DataFrame | pl.LazyFrame) -> int:
    return int(table.lazy().select(pl.len()).collect().item())


def distinct(table: pl.LazyFrame, column: str) -> pl.Series:
    """The column's values, in the order in which they first come."""
    return table.select(pl.col(column).unique(maintain_order=True)).collect().to_series()


def in_batches(table: pl.LazyFrame, times: int = 1) -> Iterator[pl.DataFrame]:
    """At least one batch. They are of equal size, up to `times` * BATCH_ROWS rows.

    Filter afterwards, since a filtered table is read from its start each time.
    """
    rows = height(table)
    count = max(-(-rows // (times * BATCH_ROWS)), 1)
    for start, end in pairwise(rows * number // count for number in range(count + 1)):
        yield table.slice(start, end - start).collect()


def in_lists(items: Iterable[T]) -> Iterator[list[T]]:
    rest = iter(items)
    while batch := list(islice(rest, BATCH_ROWS)):
        yield batch


class Spool:
    """Batches in a temporary file that has no name, so that even a killed run leaves nothing behind."""

    def __init__(self, batches: Iterable[pl.DataFrame] = ()) -> None:
        self._file, self._lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        self._ends = [0]
        weakref.finalize(self, self._file.close)
        for batch in batches:
            self.add(batch)

    def add(self, batch: pl.DataFrame) -> None:
        content = batch.write_ipc(None, compression="lz4").getbuffer()
        with self._lock, naming_file(tempfile.gettempdir()):
            self._file.seek(self._ends[-1])
            self._ends.append(self._ends[-1] + self._file.write(content))
            self._file.flush()

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return map(pl.read_ipc, self._contents())

    def scan(self) -> pl.LazyFrame:
        """All the batches as one table. They must have the same columns."""

        def read(
            columns: list[str] | None, keep: pl.Expr | None, rows: int | None, _: object
        ) -> Iterator[pl.DataFrame]:
            for content in self._contents():
                batch = pl.read_ipc(content, columns=columns, n_rows=rows)
                rows = rows and rows - len(batch)
                yield batch if keep is None else batch.filter(keep)

        return register_io_source(read, schema=pl.scan_ipc(next(self._contents())).collect_schema())

    def _contents(self) -> Iterator[bytes]:
        for start, end in pairwise(self._ends):
            with self._lock:  # Polars reads on threads of its own
                self._file.seek(start)
                content = self._file.read(end - start)
            yield content
