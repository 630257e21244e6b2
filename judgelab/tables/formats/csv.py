"""CSV and TSV files, and finding the table in rows of text that may have a title, blank rows or a total."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest
from pathlib import Path
from statistics import median_high
from typing import TextIO

import polars as pl

from judgelab.core.errors import InputError
from judgelab.core.progress import say_once
from judgelab.tables import cells
from judgelab.tables.batches import in_lists
from judgelab.tables.files import LONG_CELL, MANY_COLUMNS, MAX_CELL, MAX_COLUMNS, NOT_UTF8, open_text
from judgelab.tables.registry import TableFormat
from judgelab.tables.sheets import is_our_sheet, unescaped
from judgelab.tables.table import Table, named_columns

SEPARATORS = ",;\t|"
SAMPLE_ROWS = 50

_Line = tuple[int, list[str]]  # a row's number in the file, and its cells
_NOTE = re.compile(r"# .*|sep=|.*:")
_TOTAL = re.compile(r"((grand )?totals?|sum|average):?", re.IGNORECASE)
_BAD_QUOTES = 'a quoted cell is not closed properly. Inside quotes, write a quotation mark twice ("")'


def read_csv(path: Path) -> Iterator[Table]:
    csv.field_size_limit(MAX_CELL)
    # In our own files a carriage return is part of a text. In any other, it is how Windows ends a line.
    with open_text(path, newline="" if is_our_sheet(path) else None) as file:
        if "\0" in file.readline():
            raise InputError(f"{path} {NOT_UTF8}")
        usual = "\t" if path.suffix.lower() == ".tsv" else ","  # comes first, so that it wins a tie
        separator = max(usual + SEPARATORS, key=lambda separator: _regularity(path, file, separator))
        for table in grid_batches(str(path), _rows(path, file, separator), decimal_comma=separator == ";"):
            yield table.with_columns(*map(unescaped, table.frame))


def _regularity(path: Path, file: TextIO, separator: str) -> float:
    """The largest share of the first rows that this separator splits into the same number of cells."""
    widths, failures = Counter[int](), 0
    try:
        widths.update(len(row) for row in islice(_rows(path, file, separator), SAMPLE_ROWS) if row)
    except InputError:
        failures = 1
    alike = max((count for width, count in widths.items() if width > 1), default=0)
    # One split row among others is only a text that holds the separator.
    return alike / (widths.total() + failures) if alike > 1 or alike == widths.total() == 1 else 0


def _rows(path: Path, file: TextIO, separator: str) -> Iterator[list[str]]:
    file.seek(0)
    number = 1
    try:
        for row in csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True):
            yield row
            number += 1
    except csv.Error as error:
        raise InputError(f"{path}, row {number}: {LONG_CELL if 'limit' in str(error) else _BAD_QUOTES}.") from None


def grid_batches(source: str, rows: Iterable[list[str]], decimal_comma: bool = False) -> Iterator[Table]:
    """For any format whose cells are text, as a spreadsheet's are."""
    lines = ((number, row) for number, row in enumerate(rows, start=1) if any(map(str.strip, row)))
    sample = list(islice(lines, SAMPLE_ROWS))
    if not sample:
        raise InputError(f"{source} is empty.")
    _, header = sample.pop(0)
    while sample and _is_title(header, [row for _, row in sample]):
        _, header = sample.pop(0)
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{source}: {MANY_COLUMNS}.")
    body = _body(source, chain(sample, lines), len(header))
    first = next(body, None)
    for batch in in_lists(chain([first], body)) if first else [[]]:  # a header alone is a table too
        padded = islice(zip_longest(header, *(row for _, row in batch)), len(header))
        columns = [cells.texts(pl.Series(values, dtype=pl.String)) for _, *values in padded]
        frame = named_columns(source, header, columns)
        yield Table(frame, source, [number for number, _ in batch], all_text=True, decimal_comma=decimal_comma)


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


def _body(source: str, lines: Iterable[_Line], width: int) -> Iterator[_Line]:
    """The rows below the header, without a closing total or code fence."""
    last = deque[_Line]()
    for number, row in lines:
        if len(row) > width and _filled(row[width:]):
            raise InputError(
                f"{source}, row {number}: it has {len(row)} cells, and the header has {width}. "
                "Put quotes around a cell that holds the separator."
            )
        last.append((number, row))
        if len(last) > 3:  # hold back a fence, a total, and one row for it to sum up
            yield last.popleft()
    if last and "".join(last[-1][1]).strip() == "```":  # pasted from a chat; the opening fence is read as a title
        last.pop()
    if len(last) > 1 and _is_total(last[-1][1]):
        say_once(f"{source}: left out row {last.pop()[0]}, which sums up the others.")
    yield from last


def _is_total(row: list[str]) -> bool:
    first, *rest = filter(str.strip, row)
    figures = cells.numbers(pl.Series(rest, dtype=pl.String), decimal_comma=True)
    return bool(_TOTAL.fullmatch(first.strip()) and rest) and not figures.has_nulls()


FORMATS = [TableFormat([".csv", ".tsv"], read_csv)]
