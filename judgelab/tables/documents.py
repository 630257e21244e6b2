"""A corpus: from a table, a folder of files, or a data set such as SQuAD or BEIR."""

from pathlib import Path

import polars as pl

from judgelab.core.disk import visible_files
from judgelab.core.errors import InputError
from judgelab.core.printing import listed
from judgelab.core.progress import progress, say_once
from judgelab.tables import cells
from judgelab.tables.files import MAX_CELL
from judgelab.tables.objects import objects_table
from judgelab.tables.reader import open_table
from judgelab.tables.registry import PageFormat, by_suffix, dataset_format
from judgelab.tables.schemas import DOCUMENTS, conform
from judgelab.tables.table import Table, shown, within_limits

_MIDNIGHT = r" 00:00:00(\.0+)?$"  # how Excel and Parquet hold a day

ALIASES = {
    "doc_id": ["document_id", "id"],
    "text": ["content", "contents", "page_content", "body", "passage", "document"],
    "title": [],
    "date": [],
}


def read_documents(path: Path) -> pl.DataFrame:
    """DOCUMENTS, then the table's other columns. Without ids, documents are numbered from 1."""
    table = _open(path).non_empty("documents").renamed(ALIASES)
    if "text" not in table:
        header = ", ".join(table.frame.columns)
        raise InputError(f"{path} has no 'text' column. Its columns are: {header}. Rename the one that holds the text.")
    text = cells.texts(table.column("text"))
    if text.count() == 0:
        raise InputError(f"{path} holds no documents: every text is blank.")
    if text.has_nulls():
        first = table.place(text.is_null().arg_true()[0])
        say_once(f"{path}: {text.null_count():,} documents have no text, first in {first}.")
    ids = table.names("doc_id") if "doc_id" in table else pl.int_range(1, len(text) + 1, eager=True).alias("doc_id")
    table.refuse_repeats(ids, lambda index: f"the doc_id {shown(ids[index])}")
    title, date = (cells.stripped(table.optional(name)) for name in ("title", "date"))
    columns = [ids, title, date.str.replace(_MIDNIGHT, ""), text.fill_null(""), *table.typed(without=DOCUMENTS)]
    return conform(pl.DataFrame(columns), DOCUMENTS)


def _open(path: Path) -> Table:
    if dataset := dataset_format(path):
        return within_limits(dataset.documents(path))
    if path.is_dir():
        return _pages(path, visible_files(path))
    if path.exists() and path.suffix.lower() in by_suffix(PageFormat):
        return _pages(path, {path.name: path})
    return open_table(path)


def _pages(source: Path, files: dict[str, Path]) -> Table:
    """One document from each file, with its relative path as the id."""
    known = by_suffix(PageFormat)
    folder = source if source.is_dir() else source.parent
    readable = {name: path for name, path in sorted(files.items()) if path.suffix.lower() in known}
    if others := sorted(files.keys() - readable.keys()):
        say_once(f"{folder}: skipped {listed(others, 10)} (not {', '.join(known)}).")
    documents, blank = [], []
    with progress("Reading documents", len(readable)) as advance:
        for name, path in readable.items():
            page = known[path.suffix.lower()].read(path)
            if not page["text"]:
                blank.append(name)
            elif len(page["text"]) > MAX_CELL:
                raise InputError(f"{path} has more text than the limit of {MAX_CELL // 10**6} MB. Split it.")
            else:
                documents.append({**page, "doc_id": name, "title": page.get("title") or path.stem})
            advance(1)
    if blank:
        say_once(f"{folder}: skipped {listed(blank, 10)} (no text; a scanned PDF needs OCR first).")
    return objects_table(str(source), list(enumerate(documents, start=1)), "file")
