"""CSV, TSV and Excel files: rows of text, among which the header has to be found."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest
from pathlib import Path
from statistics import median_high
from typing import TextIO

import polars as pl

from judgelab.core.errors import InputError
from judgelab.core.progress import say_once
from judgelab.tables import cells
from judgelab.tables import files as limits
from judgelab.tables.batches import in_lists
from judgelab.tables.files import NOT_UTF8, open_text
from judgelab.tables.sheets import is_our_sheet, unescaped
from judgelab.tables.table import Table, named_columns, within_limits

Cells = tuple[pl.DataFrame, list[int]]  # cells, and the number of each row in the file

SEPARATORS = ",;\t|"
SAMPLE_ROWS = 50

_NOTE = re.compile(r"# .*|sep=|.*:")
_TOTAL = re.compile(r"((grand )?totals?|sum|average):?", re.IGNORECASE)


def read_delimited(path: Path) -> Iterator[Table]:
    csv.field_size_limit(limits.MAX_CELL)
    # In our own files a carriage return is part of a text. In any other, it is how Windows ends a line.
    with open_text(path, newline="" if is_our_sheet(path) else None) as file:
        if "\0" in file.readline():
            raise InputError(f"{path} {NOT_UTF8}")
        separator = _separator(file, "\t" if path.suffix.lower() == ".tsv" else ",")
        file.seek(0)
        for table in _batches(str(path), _rows(path, file, separator), decimal_comma=separator == ";"):
            yield table.with_columns(*map(unescaped, table.frame))


def _separator(file: TextIO, usual: str) -> str:
    """The separator that gives the largest share of the first rows one width. A row may be of many lines."""

    def share_alike(separator: str) -> float:
        file.seek(0)
        widths = Counter[int]()
        try:
            for row in islice(csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True), SAMPLE_ROWS):
                widths.update([len(row)] if row else [])
        except csv.Error:
            widths[0] += 1
        most = max((count for width, count in widths.items() if width > 1), default=0)
        return most / widths.total() if most > 1 or most == widths.total() - widths[0] == 1 else 0

    return max(usual + SEPARATORS, key=share_alike)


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


def read_workbook(path: Path) -> Iterator[Table]:
    """The first sheet that holds a table."""
    import fastexcel

    from judgelab.tables.workbooks import DAMAGED, sheets_that_fit

    def merit(sheet: fastexcel.ExcelSheet) -> tuple[bool, bool, bool]:
        return sheet.visible == "visible", sheet.height > 1, sheet.width > 1

    sheets, book, has_others = [], None, False
    try:
        for name, has_others in sheets_that_fit(path):  # noqa: B007
            book = book or fastexcel.read_excel(path)
            sheets.append(book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string"))
            if all(merit(sheets[-1])):
                break
        if not sheets:
            raise InputError(f"{path} is empty.")
        grid = (sheet := max(sheets, key=merit)).to_polars()
    except fastexcel.FastExcelError:
        raise InputError(f"{path} {DAMAGED}") from None
    within_limits(Table(grid, str(path), range(1, grid.height + 1)))  # before a huge cell is copied
    if has_others:
        say_once(f"{path} has several sheets: reading {sheet.name!r}.")
    return _batches(str(path), map(list, grid.fill_null("").iter_rows()))


def _batches(source: str, rows: Iterator[list[str]], decimal_comma: bool = False) -> Iterator[Table]:
    sample = list(islice(rows, SAMPLE_ROWS))
    start = _header_index(sample)
    if start is None:
        raise InputError(f"{source} is empty.")
    header = sample[start]
    if len(header) > limits.MAX_COLUMNS:
        raise InputError(f"{source}: {limits.MANY_COLUMNS}.")
    for grid, numbers in _without_total(
        source, _grids(source, chain(sample[start + 1 :], rows), len(header), start + 2)
    ):
        frame = named_columns(source, header, grid.get_columns())
        yield Table(frame, source, numbers, all_text=True, decimal_comma=decimal_comma)


def _without_total(source: str, grids: Iterator[Cells]) -> Iterator[Cells]:
    """The grids that have rows, or else the first."""
    (grid, numbers), earlier = next(grids), 0
    for following in grids:
        if following[1]:
            if numbers:
                yield grid, numbers
            earlier += len(numbers)
            grid, numbers = following
    if numbers and list(filter(None, grid.row(-1))) == ["```"]:  # pasted from a chat; the first fence is like a title
        grid, numbers = grid.head(-1), numbers[:-1]
    if earlier + len(numbers) > 1 and _is_total(grid.row(-1)):
        say_once(f"{source}: left out row {numbers.pop()}, which sums up the others.")
        grid = grid.head(-1)
    if numbers or not earlier:
        yield grid, numbers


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


def _grids(source: str, rows: Iterator[list[str]], width: int, first_row: int) -> Iterator[Cells]:
    """The rows that are not blank, a batch at a time. The first batch is empty."""
    schema = {str(position): pl.String for position in range(width)}
    yield pl.DataFrame(schema=schema), []
    for batch in in_lists(rows):
        for number, row in enumerate(batch, start=first_row):
            if len(row) > width and "".join(row[width:]).strip():
                raise InputError(
                    f"{source}, row {number}: it has {len(row)} cells, and the header has {width}. "
                    "Put quotes around a cell that holds the separator."
                )
        columns = islice(zip_longest(schema, *batch), width)
        grid = pl.DataFrame([cells.texts(pl.Series(name, values, pl.String)) for name, *values in columns])
        filled = grid.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        yield grid.filter(filled), (filled.arg_true() + first_row).to_list()
        first_row += len(batch)
