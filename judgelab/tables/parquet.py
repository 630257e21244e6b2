"""Writing tables so that equal ones give equal bytes."""

import io
import os
from pathlib import Path
from typing import IO, Any

import polars as pl

from judgelab.core.disk import replacing, write_bytes

TABLES_VERSION = 1
DECIMALS = 6
ROW_GROUP = 10_000  # fixed, so that the bytes do not depend on how a table came in batches
_FORMAT_KEY = "judgelab.format"

Content = bytes | Path | pl.DataFrame | pl.LazyFrame  # of a file; a path is another file to copy


def to_parquet(table: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    _write_table(table.lazy(), buffer)
    return buffer.getvalue()


def write_whole(path: Path, content: Content) -> None:
    if isinstance(content, bytes | Path):
        write_bytes(path, content)
    else:
        with replacing(path) as partial, partial.open("wb") as file:
            _write_table(content.lazy(), file)


def _write_table(table: pl.LazyFrame, file: IO[bytes]) -> None:
    """Row order is kept, so a stage must order its rows by its inputs alone."""
    # Sums differ in their last bits with the number of threads; adding 0 turns -0.0 into 0.0.
    steady = table.with_columns(pl.col(pl.Float64).round(DECIMALS) + 0.0)
    metadata, watched = {_FORMAT_KEY: str(TABLES_VERSION)}, _Watched(file)
    try:
        steady.sink_parquet(watched, compression_level=1, row_group_size=ROW_GROUP, metadata=metadata)
    except pl.exceptions.PolarsError as error:
        raise watched.error or error from None


class _Watched(io.BytesIO):
    """Passes writes on, and keeps the error of a full disk, which Polars reports as a malformed file."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.error: OSError | None = None

    def write(self, content: Any, /) -> int:
        try:
            return self.file.write(content)
        except OSError as error:
            self.error = error
            raise


def scan_table(path: Path) -> pl.LazyFrame:
    # Polars reads further ahead the more cores it has, which on a large machine is most of the file.
    os.environ.setdefault("POLARS_ROW_GROUP_PREFETCH_SIZE", "4")
    return pl.scan_parquet(path, glob=False)


def is_ours(path: Path) -> bool:
    try:
        return _FORMAT_KEY in pl.read_parquet_metadata(path)
    except (OSError, pl.exceptions.PolarsError):
        return False
