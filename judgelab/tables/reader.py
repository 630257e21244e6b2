"""The one way in for tables, whatever their container."""

from pathlib import Path

import polars as pl

from judgelab.errors import InputError
from judgelab.tables import limits
from judgelab.tables.files import must_exist
from judgelab.tables.grids import read_delimited, read_workbook
from judgelab.tables.objects import objects_table, read_json
from judgelab.tables.table import Table, named_columns


def read_table(path: Path) -> pl.DataFrame:
    """A table with lower-case column names, ids as text and numbers as numbers."""
    return pl.DataFrame(open_table(path).typed())


def open_table(path: Path) -> Table:
    """The table, for a caller that parses its cells and wants errors to name the file's own rows."""
    must_exist(path)
    reader = READERS.get(path.suffix.lower())
    if reader is None or path.is_dir():
        raise InputError(f"{path} is not a table. A table's name ends in one of: {', '.join(READERS)}.")
    return within_limits(reader(path))


def within_limits(table: Table) -> Table:
    if table.frame.height > limits.MAX_ROWS:
        raise InputError(f"{table.source}: {limits.MANY_ROWS}.")
    for column in table.frame:
        table.refuse(limits.too_long(column), lambda _: limits.LONG_CELL)
    return table


def _read_parquet(path: Path) -> Table:
    try:
        frame = pl.read_parquet(path, n_rows=limits.MAX_ROWS + 1, glob=False)
    except (pl.exceptions.PolarsError, OSError) as error:
        raise InputError(f"{path} cannot be read as Parquet: {str(error).splitlines()[0]}") from None
    return Table(named_columns(str(path), frame.columns, frame.get_columns()), str(path), range(1, frame.height + 1))


def _read_objects(path: Path) -> Table:
    values, lines = read_json(path)
    if len(values) == 1 and isinstance(values[0], list):
        return objects_table(str(path), values[0])
    return objects_table(str(path), values, lines, "line")


READERS = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".json": _read_objects,
    ".jsonl": _read_objects,
    ".ndjson": _read_objects,
    ".parquet": _read_parquet,
    ".xlsx": read_workbook,
}
