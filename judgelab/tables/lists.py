"""Cells that hold a list: as JSON, as Python or NumPy print one, or a plain string as one item."""

import ast
import json
import re
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import polars as pl

from judgelab.tables import cells
from judgelab.tables import files as limits
from judgelab.tables.schemas import TEXTS

Items = list[str | None]

TEXT_KEYS = ("text", "content", "page_content", "document.content", "message.content", "context")

_ESCAPES = {"\\": "\\", "'": "'", '"': '"', "/": "/", "n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)", re.DOTALL)
_QUOTED = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
_BARE = r"[+-]?\d++(?:\.\d*+)?(?:e[+-]?\d++)?|None|null|nan|NaN"
_ITEM = re.compile(rf"(?:np\.\w++\()?({_QUOTED}|{_BARE})\)?", re.DOTALL)
_FLAT = re.compile(rf"\[\s*+(?:{_ITEM.pattern}(?:\s*+,\s*+|\s++|(?=\])))*+\]", re.DOTALL)
_ARRAY = re.compile(r"array\((\[.*\])(?:,\s*dtype=[\w<>'|]+)?\)", re.DOTALL)
_OPENS_LIST = re.compile(r"""\[{3}|\[[\s\[]*+(?:['"]|\{\s*['"]|\Z)""")
_LONGEST_REPR = 2_000_000  # Python's parser takes hundreds of bytes of memory for a character

# Lists of strings with one-letter escapes are nearly all that files hold, and Polars reads them without Python.
_SIMPLE_ITEM = r"""'(?:[^'\\]|\\[\\'"/nrtbf])*'|"(?:[^"\\]|\\[\\'"/nrtbf])*\""""
_SIMPLE = rf"^\[[ \n]*(?:(?:{_SIMPLE_ITEM})(?:(?:,[ \n]*|[ \n]+)(?:{_SIMPLE_ITEM}))*)?[ \n]*\]$"


class BadList(ValueError):
    """A cell that starts as a list and is not one."""

    index = 0


def parse_list(cell: str) -> Items:
    text = cell.strip()
    if array := _ARRAY.fullmatch(text):
        text = array[1]
    if _FLAT.fullmatch(text):
        return [_literal(item) for item in _ITEM.findall(text)]
    if _OPENS_LIST.match(text):
        return [item_text(item) for item in parse_objects(text)]
    return [cell] if text else []


def _literal(item: str) -> str | None:
    if item[0] not in "'\"":
        return None if item[0] in "nN" else item
    text = _ESCAPE.sub(_unescape, item[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # JSON escapes an emoji as two halves


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    if len(code) > 1 and int(code[1:], 16) <= sys.maxunicode:
        return chr(int(code[1:], 16))
    return _ESCAPES.get(code, match[0])


def parse_objects(text: str) -> list[Any]:
    """A list whose items may be objects or lists."""
    try:
        items = json.loads(text)
    except RecursionError:
        raise BadList(limits.DEEP_NESTING) from None
    except ValueError:
        items = _python_value(text) if len(text) <= _LONGEST_REPR else None
    if not isinstance(items, list):
        raise BadList('it starts as a list but is cut short or wrongly quoted. Write it as ["first", "second"]')
    if limits.too_deep(items):
        raise BadList(limits.DEEP_NESTING)
    return items


def _python_value(text: str) -> Any:
    # NumPy separates items with line breaks. Python would join two such strings into one.
    with_commas = re.sub(r"""(?<=['"}\]])\n(?= *['"{\[])""", ",", text)
    try:
        with warnings.catch_warnings(action="ignore"):
            items = ast.literal_eval(with_commas)
        json.dumps(items)  # refuses what has no text, such as the ... of a shortened array
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        return None
    return items


def item_text(item: Any) -> str | None:
    """The text of a list's item: a chunk gives its text, and a chat message "role: text"."""
    key = next((key for key in TEXT_KEYS if key in item), None) if isinstance(item, dict) else None
    if key is None:
        return cells.cell_text(item)
    text, role = content_text(item[key]), item.get("role")
    return cells.whole_characters(f"{role}: {text}") if role and text else text


def content_text(content: Any) -> str | None:
    """A message's content, which is a string or a list of parts. Parts with no text, such as images, are left out."""
    if not isinstance(content, list):
        return item_text(content)
    parts = (item_text(part.get("text") if isinstance(part, dict) else part) for part in content)
    return "\n".join(filter(None, parts))


def list_series(name: str, rows: Sequence[Sequence[Any] | None], dtype: pl.DataType = TEXTS) -> pl.Series:
    import pyarrow as pa  # many times faster than Polars at reading Python's lists

    return pl.Series(name, pa.array(rows, pl.Series(dtype=dtype).to_arrow().type))


def lists(column: pl.Series, prose: bool = False) -> pl.Series:
    """Any column as lists of text. In a column of `prose`, only a list of quoted strings is taken for a list."""
    if isinstance(column.dtype, pl.List | pl.Array) and not column.dtype.inner.is_nested():
        inner = column.dtype.inner
        items = column.cast(pl.List(inner)).cast(pl.List(pl.String))
        return items.list.eval(pl.element().str.strip_suffix(".0")) if inner.is_float() else items
    text = cells.texts(column)
    simple = text.str.contains(_SIMPLE).fill_null(False)
    other = text.str.contains(r"^\s*(array\()?\[").fill_null(False) & ~simple
    if prose:
        other &= text.str.contains(r"""(?s)^\s*\[\s*['"].*['"]\s*\]\s*$""").fill_null(False)
    found = text.to_frame().select(pl.when(pl.first().is_not_null()).then(pl.concat_list(pl.first()))).to_series()
    if simple.any():
        found = _simple_lists(text.set(~simple, None)).zip_with(simple, found)
    if other.any():
        found = _parsed(text.set(~other, None)).zip_with(other, found)
    return found.alias(column.name)


def _simple_lists(text: pl.Series) -> pl.Series:
    escapes = {f"\\{letter}": character for letter, character in _ESCAPES.items()}
    return text.str.extract_all(_SIMPLE_ITEM).list.eval(
        pl.element().str.slice(1).str.head(-1).str.replace_many(escapes)
    )


def _parsed(text: pl.Series) -> pl.Series:
    rows: list[Items | None] = []
    try:
        for cell in text.to_list():
            rows.append(None if cell is None else parse_list(cell))
    except BadList as error:
        error.index = len(rows)
        raise
    return list_series(text.name, rows)


def without_blanks(column: pl.Series) -> pl.Series:
    return column.list.eval(pl.element().filter(pl.element().str.contains(r"\S")))
