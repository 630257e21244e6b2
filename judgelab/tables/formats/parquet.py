"""Parquet files."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from judgelab.core.errors import InputError
from judgelab.tables.batches import in_batches
from judgelab.tables.objects import frame_table
from judgelab.tables.parquet import scan_table
from judgelab.tables.registry import TableFormat
from judgelab.tables.table import Table, within_limits


def read_parquet(path: Path) -> Iterator[Table]:
    start = 1
    try:
        # Each read decodes from the start of a row group, and pandas puts a million rows in one. So reads are large.
        for large in in_batches(scan_table(path), times=5):
            for frame in in_batches(large.lazy()):
                within_limits(Table(frame, str(path), range(start, start + len(frame))))  # before a huge cell is copied
                yield frame_table(str(path), frame.get_columns(), start)
                start += len(frame)
    except (pl.exceptions.PolarsError, OSError) as error:
        raise InputError(f"{path} cannot be read as Parquet: {str(error).splitlines()[0]}") from None


FORMATS = [TableFormat([".parquet"], read_parquet)]
