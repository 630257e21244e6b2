"""The four kinds of input format. Each module in tables/formats/ lists those that it reads in `FORMATS`."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import polars as pl

from judgelab.core.paths import modules_in
from judgelab.tables.table import Table

Page = dict[str, str | None]  # a document's text, and its title and date if it has them


class TableFormat(NamedTuple):
    suffixes: list[str]  # in lower case; one may have several parts, as in .csv.gz
    read: Callable[[Path], Iterator[Table]]  # in batches, at least one


class PageFormat(NamedTuple):
    suffixes: list[str]
    read: Callable[[Path], Page]


class ExportFormat(NamedTuple):
    tool: str
    recognises: Callable[[list[Any]], bool]  # from the first JSON values, or from one object of a table's column names
    rows: Callable[[list[Any]], Iterator[dict[str, Any]]]  # a generator, from all the values or all the rows


class DatasetFormat(NamedTuple):
    recognises: Callable[[Path], bool]
    documents: Callable[[Path], Table]
    questions: Callable[[Path, pl.DataFrame | None], Table]  # given the documents, if they have been read


Format = TypeVar("Format", TableFormat, PageFormat, ExportFormat, DatasetFormat)
FileFormat = TypeVar("FileFormat", TableFormat, PageFormat)


def formats(kind: type[Format]) -> list[Format]:
    modules = modules_in("judgelab.tables.formats").values()
    return [found for module in modules for found in module.FORMATS if isinstance(found, kind)]


def by_suffix(kind: type[FileFormat]) -> dict[str, FileFormat]:
    return {suffix: found for found in formats(kind) for suffix in found.suffixes}


def dataset_format(path: Path) -> DatasetFormat | None:
    return next((found for found in formats(DatasetFormat) if found.recognises(path)), None)
