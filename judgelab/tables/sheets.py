"""Writing the tables that users open, in the format that the file's suffix names."""

import io
from collections.abc import Callable
from pathlib import Path

import polars as pl

from judgelab.core.disk import write_bytes
from judgelab.core.errors import InputError
from judgelab.core.ownership import require_new, starts_with
from judgelab.tables import cells

EXCEL_CELL = 32_767  # characters
EXCEL_ROWS = 1_048_575  # below the header

# A spreadsheet would run such a cell. Apostrophes that are there already count, so that adding one can be undone.
_FORMULA = r"'*\s*[=+\-@]"
is_our_sheet = starts_with(rb'\xef\xbb\xbf"[^\r\n]*"\n')


def write_table(table: pl.DataFrame, path: Path) -> None:
    write_bytes(path, table_bytes(table, path))


def table_bytes(table: pl.DataFrame, path: Path) -> bytes:
    """In CSV, TSV and xlsx a list is written as JSON, and no text can become a formula."""
    check_table_name(path)
    buffer = io.BytesIO()
    WRITERS[path.suffix.lower()](table, buffer)
    return buffer.getvalue()


def check_table_name(path: Path) -> None:
    if path.suffix.lower() not in WRITERS or path.is_dir():
        raise InputError(f"Cannot write a table to {path}. Its name must end in one of: {', '.join(WRITERS)}.")


def require_new_table(path: Path, option: str) -> None:
    """People go on to edit these tables, so one that exists is never replaced."""
    check_table_name(path)
    require_new(path, advice=f"Give {option} another name.")


def escaped(text: pl.Series) -> pl.Series:
    return text.str.replace(f"^({_FORMULA})", "'${1}")


def unescaped(text: pl.Series) -> pl.Series:
    return text.str.replace(f"^'({_FORMULA})", "${1}")


def _flat(column: pl.Series) -> pl.Series:
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.String):
        return column.fill_nan(None) if column.dtype.is_float() else column
    return cells.texts(column)


def _write_delimited(table: pl.DataFrame, buffer: io.BytesIO, separator: str) -> None:
    columns = [escaped(column) if column.dtype == pl.String else column for column in map(_flat, table)]
    sheet = pl.DataFrame(columns)
    sheet.columns = escaped(pl.Series(table.columns, dtype=pl.String)).to_list()
    # Excel needs the BOM to read UTF-8, and the quotes to keep a cell whole where its own separator is a semicolon.
    sheet.write_csv(buffer, separator=separator, include_bom=True, quote_style="non_numeric")


def _write_workbook(table: pl.DataFrame, buffer: io.BytesIO) -> None:
    import xlsxwriter

    columns = [_flat(column) for column in table]
    longest = [max(column.cast(pl.String).str.len_chars().drop_nulls(), default=0) for column in columns]
    if table.height > EXCEL_ROWS or max(longest, default=0) > EXCEL_CELL:
        raise InputError(
            f"An .xlsx sheet holds {EXCEL_ROWS:,} rows, and {EXCEL_CELL:,} characters in a cell. "
            "This table needs more: write it as .csv or .parquet."
        )
    with xlsxwriter.Workbook(buffer, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        text = book.add_format({"num_format": "@", "text_wrap": True, "valign": "top"})
        number = book.add_format({"valign": "top"})
        sheet.freeze_panes(1, 0)
        sheet.set_row(0, None, bold)
        for at, (column, length) in enumerate(zip(columns, longest, strict=True)):
            width = min(max(length, len(column.name), 12) + 2, 60)
            sheet.set_column(at, at, width, text if column.dtype == pl.String else number)
            for row, value in enumerate([column.name, *column.to_list()]):
                if not isinstance(value, str):
                    sheet.write(row, at, value)
                elif value.startswith("<r>"):  # XlsxWriter would take it for markup of its own
                    sheet.write_rich_string(row, at, value[0], text, value[1:])
                else:
                    sheet.write_string(row, at, value)


WRITERS: dict[str, Callable[[pl.DataFrame, io.BytesIO], object]] = {
    ".csv": lambda table, buffer: _write_delimited(table, buffer, ","),
    ".tsv": lambda table, buffer: _write_delimited(table, buffer, "\t"),
    ".xlsx": _write_workbook,
    ".jsonl": pl.DataFrame.write_ndjson,
    ".json": pl.DataFrame.write_json,
    ".parquet": pl.DataFrame.write_parquet,
}
