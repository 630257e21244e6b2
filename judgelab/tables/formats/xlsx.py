"""Excel workbooks, whose size is checked before they are loaded.

Loading fills the whole rectangle up to the last cell, and copies a shared string for each cell that uses it. So a file
of a few kilobytes can ask for more memory than the machine has.
"""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from judgelab.core.errors import InputError
from judgelab.core.progress import say_once
from judgelab.tables.formats.csv import grid_batches
from judgelab.tables.registry import TableFormat
from judgelab.tables.table import Table, within_limits

MAX_UNPACKED = 500_000_000  # bytes
SMALL_SHEET = 1_000_000  # cells, filled or not
MOST_BLANKS_PER_VALUE = 50
CHUNK = 4_000_000

_TOO_LARGE = f"it unpacks to more than the limit of {MAX_UNPACKED // 10**6} MB; save it as CSV or Parquet"
_BAD_ARCHIVE = (zipfile.BadZipFile, zlib.error, ElementTree.ParseError, KeyError, EOFError, RuntimeError)
_TAG = rb"(?:\w+:)?"
_FILLED_CELL = re.compile(rb"<%bc\s[^>]*?\br=.([A-Za-z]+)(\d+)[^>]*(?<!/)>(?!</)" % _TAG)
_SHARED_INDEX = re.compile(rb"""t=["']s["'][^>]*>\s*<%bv>\s*(\d{1,9})""" % _TAG)
_END_OF_TEXT = re.compile(rb"</%bsi>|<%bsi/>" % (_TAG, _TAG))
_END_OF_CELL = re.compile(rb"</%bc>" % _TAG)
_END_OF_ROW = re.compile(rb"</%brow>" % _TAG)


def read_xlsx(path: Path) -> Iterator[Table]:
    """The first sheet that holds a table."""
    import fastexcel

    def merits(sheet: fastexcel.ExcelSheet) -> tuple[bool, bool, bool]:
        return sheet.visible == "visible", sheet.height > 1, sheet.width > 1

    loaded, book = [], None
    try:
        sheets, text_sizes = _unpacked(path)
        if not sheets:
            raise InputError(f"{path} is empty.")
        for name, xml in sheets.items():
            _check_size(xml, text_sizes, f"{path}, sheet {name!r}")
            book = book or fastexcel.read_excel(path)
            loaded.append(book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string"))
            if all(merits(loaded[-1])):
                break
        best = max(loaded, key=merits)
        grid = best.to_polars()
    except (fastexcel.FastExcelError, *_BAD_ARCHIVE):
        raise InputError(f"{path} is not an Excel workbook, or is damaged or locked by a password.") from None
    within_limits(Table(grid, str(path), range(1, grid.height + 1)))  # before a huge cell is copied
    if len(sheets) > 1:
        say_once(f"{path} has several sheets: reading {best.name!r}.")
    return grid_batches(str(path), map(list, grid.fill_null("").iter_rows()))


def _unpacked(path: Path) -> tuple[dict[str, bytes], list[int]]:
    """The XML of each sheet that has cells, by name, and the size of each shared string."""
    with zipfile.ZipFile(path) as book:
        if sum(part.file_size for part in book.infolist() if part.filename.endswith(".xml")) > MAX_UNPACKED:
            raise InputError(f"{path}: {_TOO_LARGE}.")
        shared = b"".join(book.read(name) for name in book.namelist() if name.lower().endswith("sharedstrings.xml"))
        sheets = {name: xml for name, part in _sheet_parts(book) if _END_OF_CELL.search(xml := book.read(part))}
    return sheets, list(map(len, _END_OF_TEXT.split(shared)))


def _sheet_parts(book: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
    """Each sheet's name, and the name of its file in the archive."""
    parts = {name.lower().replace("\\", "/"): name for name in book.namelist()}
    links = ElementTree.fromstring(book.read(parts["xl/_rels/workbook.xml.rels"]))
    targets = {link.attrib["Id"]: link.attrib["Target"].lstrip("/").removeprefix("xl/") for link in links}
    for sheet in ElementTree.fromstring(book.read(parts["xl/workbook.xml"])).iterfind(".//{*}sheet"):
        for link in (value for key, value in sheet.attrib.items() if key.endswith("}id") and value in targets):
            yield sheet.attrib["name"], parts[str(PurePosixPath("xl", targets[link])).lower()]


def _check_size(sheet: bytes, text_sizes: list[int], source: str) -> None:
    values = text = start = 0
    lowest = widest = (b"A", b"1")
    while start < len(sheet):
        end = found.end() if (found := _END_OF_ROW.search(sheet, start + CHUNK)) else len(sheet)
        cells = _FILLED_CELL.findall(sheet, start, end)
        lowest = max([lowest, *cells], key=lambda cell: int(cell[1]))
        widest = max([widest, *dict(cells).items()], key=lambda cell: _column_number(cell[0]))
        used = map(int, _SHARED_INDEX.findall(sheet, start, end))
        text += sum(text_sizes[index] for index in used if index < len(text_sizes))
        values, start = values + len(cells), end
    if int(lowest[1]) * _column_number(widest[0]) > max(SMALL_SHEET, MOST_BLANKS_PER_VALUE * values):
        far = " or ".join(dict.fromkeys(b"".join(cell).decode() for cell in (lowest, widest)))
        raise InputError(f"{source}: a cell such as {far} lies far outside the table. Delete it, and save again.")
    if text > MAX_UNPACKED:
        raise InputError(f"{source}: {_TOO_LARGE}.")


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters.upper())))


FORMATS = [TableFormat([".xlsx"], read_xlsx)]
