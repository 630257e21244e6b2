"""Text, numbers and labels as people and spreadsheets write them. A cell that cannot be read becomes null."""

import json
import re
from collections.abc import Mapping
from typing import Any

import polars as pl

from judgelab.core.progress import say_once
from judgelab.text.words import fold

LABEL_VALUES = {
    **dict.fromkeys(["1", "true", "yes", "pass", "passed", "t", "y"], True),
    **dict.fromkeys(["0", "false", "no", "fail", "failed", "f", "n"], False),
}

# Words and spreadsheet errors that stand for a missing number or label.
_NO_VALUE = r"(?i)^\s*(|nan|n/?a|null|none|<na>|-|#n/a|#[a-z/0]+[!?])\s*$"
_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?)$"
_DECIMAL_COMMA = r"(?i)^[+-]?\d+,\d+(e[+-]?\d+)?$"
_THOUSANDS = r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$"
_THOUSANDS_BY_POINTS = r"^[+-]?[1-9]\d{0,2}(\.\d{3})+,\d+$"
_CODE = r"^\s*(0\d+|\d{16,})\s*$"  # a number would lose its zeros or its last digits
_SURROGATE = re.compile("[\ud800-\udfff]")
_SAMPLE = 200


def cell_text(value: Any) -> str | None:
    """A JSON-like value as the text of a cell."""
    if value is None or value != value:  # NaN is how pandas writes a missing value
        return None
    if isinstance(value, list | tuple | dict | bool):
        value = json.dumps(value, ensure_ascii=False, default=plain_value)
    return whole_characters(str(value))


def plain_value(value: Any) -> Any:
    """What JSON holds in place of a mapping, a NumPy value or any other object."""
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def whole_characters(text: str) -> str:
    """Replace half an emoji, which JSON can hold (a logger cut the text there) and a table cannot."""
    return _SURROGATE.sub("\ufffd", text)


def texts(column: pl.Series) -> pl.Series:
    """Any column as text, where a blank is null and the number 7.0 is "7"."""
    column = _as_strings(column)
    return column.set(~column.str.contains(r"\S").fill_null(True), None)


def stripped(column: pl.Series) -> pl.Series:
    """As `texts`, without white space at the edges: for ids and names."""
    column = _as_strings(column).str.strip_chars()
    blank = column.str.len_bytes() == 0
    return column.set(blank.fill_null(True), None) if blank.any() else column


def scores(column: pl.Series, decimal_comma: bool = False) -> pl.Series:
    """Numbers, where a label such as pass or fail counts as 1 or 0."""
    return numbers(column, decimal_comma).fill_null(labels(column).cast(pl.Float64))


def one_spelling(column: pl.Series) -> pl.Series:
    """Names that differ only in case, spacing or Unicode form are one, and get their most common spelling."""
    alike: dict[str, list[str]] = {}
    for name in column.drop_nulls().unique(maintain_order=True):
        alike.setdefault(name_key(name), []).append(name)
    for spellings in (spellings for spellings in alike.values() if len(spellings) > 1):
        usual = max(spellings, key=lambda name: (column == name).sum())
        say_once(f"{column.name}: {len(spellings)} spellings of {usual!r} are read as one name.")
        column = column.replace(dict.fromkeys(spellings, usual))
    return column


def name_key(name: str) -> str:
    return " ".join(fold(name).split())


def _as_strings(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested():
        column = pl.Series(column.name, map(cell_text, column.to_list()), pl.String)
    elif column.dtype.is_float():
        column = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)


def numbers(column: pl.Series, decimal_comma: bool = False) -> pl.Series:
    """Float64. Unless the column or `decimal_comma` shows what the comma in 1,234 means, that cell is null."""
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return column.cast(pl.Float64).fill_nan(None)
    text = texts(column).str.normalize("NFKC").str.strip_chars().str.replace("−", "-", literal=True)
    percent = text.str.ends_with("%")
    text = text.str.strip_suffix("%").str.replace_all(r"(\d) (\d{3})", "${1}${2}").str.strip_chars()
    decimal, thousands = text.str.contains(_DECIMAL_COMMA), text.str.contains(_THOUSANDS)
    if text.str.contains(_THOUSANDS_BY_POINTS).any():
        text = text.str.replace_all(r"\.(\d{3})", "${1}").str.replace(",", ".", literal=True)
    elif (decimal & ~thousands).any() or (decimal_comma and decimal.any()):
        text = text.str.replace(",", ".", literal=True)
    elif (thousands & ~decimal).any():
        text = text.str.replace_all(",", "", literal=True).zip_with(thousands.fill_null(False), text)
    values = text.set(~text.str.contains(_NUMBER).fill_null(True), None).cast(pl.Float64, strict=False)
    return (values / 100).zip_with(percent.fill_null(False), values)


def keywords(column: pl.Series) -> pl.Series:
    """Cells without their case, width, spaces or punctuation: "Tie (both bad)" is tiebothbad."""
    return texts(column).str.normalize("NFKC").str.to_lowercase().str.replace_all(r"[\W_]", "")


def labels(column: pl.Series) -> pl.Series:
    """Boolean, from 1/0, true/false, yes/no or pass/fail."""
    words = texts(column).str.normalize("NFKC").str.to_lowercase().str.strip_chars().str.strip_suffix(".")
    return words.str.replace(r"^([01])[.,]0+$", "${1}").replace_strict(
        LABEL_VALUES, default=None, return_dtype=pl.Boolean
    )


def inferred(column: pl.Series, decimal_comma: bool = False) -> pl.Series:
    """A column of text as numbers, if every cell that is filled holds one."""
    head = column.head(_SAMPLE)
    if unread(head, numbers(head, decimal_comma=True)).any():
        return column
    values = numbers(column, decimal_comma)
    if values.count() == 0 or unread(column, values).any() or column.str.contains(_CODE).any():
        return column
    whole = not column.filter(values.is_not_null()).str.contains(r"[.,%eEiI]").any()
    return values.cast(pl.Int64, strict=False) if whole else values


def unread(column: pl.Series, values: pl.Series) -> pl.Series:
    """The cells that hold something, yet gave no value."""
    return values.is_null() & ~texts(column).str.contains(_NO_VALUE).fill_null(True)
