"""Sizing an Excel workbook before it is loaded.

Loading fills the whole rectangle up to the last cell, and copies a shared text for each cell that uses it. So a file
of a few kilobytes can ask for more memory than the machine has.
"""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

import numpy as np

from judgelab.core.errors import InputError
from judgelab.tables import files as limits

DAMAGED = "is not an Excel workbook, or is damaged or locked by a password."
SMALL_SHEET = 1_000_000  # cells, filled or not
MOST_BLANKS_PER_VALUE = 50
CHUNK = 4_000_000

_TAG = rb"(?:\w+:)?"
_FILLED_CELL = re.compile(rb"<%bc\s[^>]*?\br=.([A-Za-z]+)(\d+)[^>]*(?<!/)>(?!</)" % _TAG)
_SHARED_INDEX = re.compile(rb"""t=["']s["'][^>]*>\s*<%bv>\s*(\d{1,9})""" % _TAG)
_END_OF_TEXT = re.compile(rb"</%bsi>|<%bsi/>" % (_TAG, _TAG))
_END_OF_CELL = re.compile(rb"</%bc>" % _TAG)
_END_OF_ROW = re.compile(rb"</%brow>" % _TAG)


def sheets_that_fit(path: Path) -> Iterator[tuple[str, bool]]:
    """The name of each sheet that has cells, and whether there are others. One that is too large is an error."""
    try:
        with zipfile.ZipFile(path) as book:
            if sum(part.file_size for part in book.infolist() if part.filename.endswith(".xml")) > limits.MAX_WORKBOOK:
                raise InputError(f"{path}: {limits.LARGE_WORKBOOK}.")
            shared = b"".join(book.read(name) for name in book.namelist() if name.lower().endswith("sharedstrings.xml"))
            sheets = {name: sheet for name, part in _sheets(book) if _END_OF_CELL.search(sheet := book.read(part))}
    except (zipfile.BadZipFile, zlib.error, ElementTree.ParseError, KeyError, EOFError, RuntimeError):
        raise InputError(f"{path} {DAMAGED}") from None
    sizes = np.diff([0, *(text.end() for text in _END_OF_TEXT.finditer(shared)), len(shared)])
    for name, sheet in sheets.items():
        _check_sheet(sheet, sizes, f"{path}, sheet {name!r}")
        yield name, len(sheets) > 1


def _sheets(book: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
    """Each sheet's name, and that of its part of the archive."""
    parts = {name.lower().replace("\\", "/"): name for name in book.namelist()}
    links = ElementTree.fromstring(book.read(parts["xl/_rels/workbook.xml.rels"]))
    targets = {link.attrib["Id"]: link.attrib["Target"].lstrip("/").removeprefix("xl/") for link in links}
    for sheet in ElementTree.fromstring(book.read(parts["xl/workbook.xml"])).iterfind(".//{*}sheet"):
        for link in (value for key, value in sheet.attrib.items() if key.endswith("}id") and value in targets):
            yield sheet.attrib["name"], parts[str(PurePosixPath("xl", targets[link])).lower()]


def _check_sheet(sheet: bytes, text_sizes: np.ndarray, source: str) -> None:
    values = text = start = 0
    lowest = widest = (b"A", b"1")
    while start < len(sheet):
        end = found.end() if (found := _END_OF_ROW.search(sheet, start + CHUNK)) else len(sheet)
        cells = _FILLED_CELL.findall(sheet, start, end)
        lowest = max([lowest, *cells], key=lambda cell: int(cell[1]))
        widest = max([widest, *dict(cells).items()], key=lambda cell: _column_number(cell[0]))
        text += text_sizes.take(np.array(_SHARED_INDEX.findall(sheet, start, end), int), mode="clip").sum()
        values, start = values + len(cells), end
    if int(lowest[1]) * _column_number(widest[0]) > max(SMALL_SHEET, MOST_BLANKS_PER_VALUE * values):
        far = " or ".join(dict.fromkeys(b"".join(cell).decode() for cell in (lowest, widest)))
        raise InputError(f"{source}: a cell such as {far} lies far outside the table. Delete it, and save again.")
    if text > limits.MAX_WORKBOOK:
        raise InputError(f"{source}: {limits.LARGE_WORKBOOK}.")


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters.upper())))
