"""CSV, TSV and Excel files: rows of text, among which the header has to be found."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest
from pathlib import Path
from statistics import median_high

import polars as pl

from judgelab.errors import InputError
from judgelab.progress import say_once
from judgelab.tables import cells, limits
from judgelab.tables.files import NOT_UTF8, open_text
from judgelab.tables.sheets import unescaped
from judgelab.tables.table import Table, named_columns, within_limits

SEPARATORS = ",;\t|"
SAMPLE_ROWS = 50
SAMPLE_LINES = 500
BATCH_ROWS = 20_000

_NOTE = re.compile(r"# .*|sep=|.*:")
_TOTAL = re.compile(r"((grand )?totals?|sum|average):?", re.IGNORECASE)


def read_delimited(path: Path) -> Table:
    csv.field_size_limit(limits.MAX_CELL)
    with open_text(path) as file:
        sample = list(islice(file, SAMPLE_LINES))
        if sample and "\0" in sample[0]:
            raise InputError(f"{path} {NOT_UTF8}")
        separator = _separator(sample, "\t" if path.suffix.lower() == ".tsv" else ",")
        rows = _rows(path, chain(sample, file), separator)
        table = _table(str(path), rows, decimal_comma=separator == ";")
    return table.with_columns(*map(unescaped, table.frame))


def _separator(sample: list[str], usual: str) -> str:
    """The separator that gives most rows one width."""

    def rows_alike(separator: str) -> int:
        lines = (line[:100_000] for line in sample)
        rows = islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), SAMPLE_ROWS)
        try:
            widths = Counter(len(row) for row in rows if row)
        except csv.Error:
            return 0
        most = max((count for width, count in widths.items() if width > 1), default=0)
        return most if most > 1 or widths.total() == 1 else 0

    return max(usual + SEPARATORS, key=rows_alike)


def _rows(path: Path, lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    number = 0
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True):
            number += 1
            yield row
    except csv.Error as error:
        quoting = 'a quoted cell is not closed properly. Inside quotes, write a quotation mark twice ("")'
        raise InputError(
            f"{path}, row {number + 1}: {limits.LONG_CELL if 'limit' in str(error) else quoting}."
        ) from None


def read_workbook(path: Path) -> Table:
    """The first sheet that holds a table."""
    import fastexcel

    try:
        book = fastexcel.read_excel(path)
        sheets = [book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in book.sheet_names]
        sheet = max(sheets, key=lambda sheet: (sheet.visible == "visible", sheet.height > 1, sheet.width > 1))
        grid = sheet.to_polars()
    except fastexcel.FastExcelError:
        raise InputError(f"{path} is not an Excel workbook, or is damaged or locked by a password.") from None
    within_limits(Table(grid, str(path), range(1, grid.height + 1)))  # before a huge cell is copied
    if sum(other.height > 0 for other in sheets) > 1:
        say_once(f"{path} has several sheets: reading {sheet.name!r}.")
    return _table(str(path), map(list, grid.fill_null("").iter_rows()))


def _table(source: str, rows: Iterator[list[str]], decimal_comma: bool = False) -> Table:
    sample = list(islice(rows, SAMPLE_ROWS))
    start = _header_index(sample)
    if start is None:
        raise InputError(f"{source} is empty.")
    header = sample[start]
    if len(header) > limits.MAX_COLUMNS:
        raise InputError(f"{source}: {limits.MANY_COLUMNS}.")
    body = islice(chain(sample[start + 1 :], rows), limits.MAX_ROWS + 1)
    grid = _grid(source, body, len(header), first_row=start + 2)
    filled = grid.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    grid, numbers = grid.filter(filled), (filled.arg_true() + start + 2).to_list()
    if grid.height > 1 and _is_total(grid.row(-1)):
        say_once(f"{source}: left out row {numbers.pop()}, which sums up the others.")
        grid = grid.head(-1)
    frame = named_columns(source, header, grid.get_columns())
    return Table(frame, source, numbers, all_text=True, decimal_comma=decimal_comma)


def _header_index(sample: list[list[str]]) -> int | None:
    rows = {index: row for index, row in enumerate(sample) if _filled(row)}
    for index, row in rows.items():
        below = [other for later, other in rows.items() if later > index]
        if not below or not _is_title(row, below):
            return index
    return None


def _filled(row: list[str]) -> list[int]:
    return [position for position, cell in enumerate(row) if cell.strip()]


def _is_title(row: list[str], below: list[list[str]]) -> bool:
    """A title or a note above the header has one or two cells, and stops short of the table's right edge."""
    filled = _filled(row)
    if len(filled) > 2:
        return False
    ends = [_filled(other)[-1] for other in below]
    # A last column may be mostly blank, so a lone cell is measured against the widest row that is not ragged.
    edge = median_high(ends) if len(filled) == 2 else min(max(ends), median_high(map(len, below)) - 1)
    return filled[-1] < edge or _NOTE.fullmatch(row[filled[0]].strip()) is not None


def _is_total(row: tuple[str | None, ...]) -> bool:
    first, *rest = filter(None, row)
    figures = cells.numbers(pl.Series(rest, dtype=pl.String), decimal_comma=True)
    return bool(_TOTAL.fullmatch(first.strip()) and rest) and not figures.has_nulls()


def _grid(source: str, rows: Iterator[list[str]], width: int, first_row: int) -> pl.DataFrame:
    schema = {str(position): pl.String for position in range(width)}
    batches = [pl.DataFrame(schema=schema)]
    while batch := list(islice(rows, BATCH_ROWS)):
        for number, row in enumerate(batch, start=first_row):
            if len(row) > width and "".join(row[width:]).strip():
                raise InputError(
                    f"{source}, row {number}: it has {len(row)} cells, and the header has {width}. "
                    "Put quotes around a cell that holds the separator."
                )
        columns = zip_longest(schema, *batch)
        batches.append(pl.DataFrame({name: values for name, *values in islice(columns, width)}, schema=schema))
        first_row += len(batch)
    return pl.DataFrame([cells.texts(column) for column in pl.concat(batches, rechunk=True)])
