"""A corpus, from a table, a folder of files, a SQuAD file or a BEIR folder."""

from pathlib import Path

import polars as pl

from judgelab.core.errors import InputError
from judgelab.core.printing import listed
from judgelab.core.progress import progress, say_once
from judgelab.tables import cells
from judgelab.tables import files as limits
from judgelab.tables.beir import beir_documents, is_beir
from judgelab.tables.files import must_exist
from judgelab.tables.objects import objects_table
from judgelab.tables.pages import PAGE_READERS
from judgelab.tables.reader import open_table
from judgelab.tables.schemas import DOCUMENTS, conform
from judgelab.tables.squad import is_squad, squad_tables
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
    table = _open(path).renamed(ALIASES)
    if table.frame.is_empty():
        raise InputError(f"{path} holds no documents.")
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
    must_exist(path)
    if is_beir(path):
        return within_limits(beir_documents(path))
    if is_squad(path):
        return within_limits(squad_tables(path)[0])
    if path.is_dir():
        return _pages(path, _visible_files(path))
    return _pages(path.parent, [path]) if path.suffix.lower() in PAGE_READERS else open_table(path)


def _visible_files(folder: Path) -> list[Path]:
    files = (path for path in folder.rglob("*") if path.is_file())
    visible = [path for path in files if not any(part.startswith(".") for part in path.relative_to(folder).parts)]
    readable = [path for path in visible if path.suffix.lower() in PAGE_READERS]
    _note(folder, set(visible) - set(readable), f"not {', '.join(PAGE_READERS)}")
    return sorted(readable, key=Path.as_posix)


def _pages(folder: Path, files: list[Path]) -> Table:
    documents, blank = [], set()
    with progress("Reading documents", len(files)) as advance:
        for path in files:
            title, date, text = PAGE_READERS[path.suffix.lower()](path)
            if len(text) > limits.MAX_CELL:
                raise InputError(f"{path} has more text than the limit of {limits.MAX_CELL // 10**6} MB. Split it.")
            if text:
                doc_id = path.relative_to(folder).as_posix()
                documents.append({"doc_id": doc_id, "title": title or path.stem, "date": date, "text": text})
            else:
                blank.add(path)
            advance(1)
    _note(folder, blank, "no text; a scanned PDF needs OCR first")
    return objects_table(str(folder), documents, unit="file")


def _note(folder: Path, skipped: set[Path], reason: str) -> None:
    names = sorted(path.relative_to(folder).as_posix() for path in skipped)
    if names:
        say_once(f"{folder}: skipped {listed(names, 10)} ({reason}).")
