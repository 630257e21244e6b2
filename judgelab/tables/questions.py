"""Questions and their gold, from a table or a data set such as SQuAD or BEIR."""

from collections.abc import Callable, Mapping
from hashlib import sha256
from pathlib import Path

import polars as pl

from judgelab.tables import cells
from judgelab.tables.dialects import QUESTION_NAMES, in_our_names
from judgelab.tables.lists import BadList, parse_objects, without_blanks
from judgelab.tables.reader import open_table
from judgelab.tables.registry import dataset_format
from judgelab.tables.schemas import QUESTIONS, SPANS, conform
from judgelab.tables.splits import named_splits, split_of
from judgelab.tables.table import Table, shown, within_limits
from judgelab.tables.trec import check_gold
from judgelab.text.abstention import is_abstention
from judgelab.text.words import words

# In a table of questions, unlike a log, `id` is the question's id, and `answers` are the references.
QUESTION_ALIASES = {
    **QUESTION_NAMES,
    "question_id": [*QUESTION_NAMES["question_id"], "id"],
    "references": [*QUESTION_NAMES["references"], "answers"],
}


def brings_questions(path: Path) -> bool:
    return dataset_format(path) is not None


def read_questions(path: Path, documents: pl.DataFrame | None = None, columns: Mapping[str, str] = {}) -> pl.DataFrame:
    """QUESTIONS, then the table's other columns. Given the `documents`, every gold id must name one."""
    dataset = dataset_format(path)
    table = within_limits(dataset.questions(path, documents)) if dataset else open_table(path)
    table = in_our_names(table.non_empty("questions"), columns, QUESTION_ALIASES)
    table.require("question")
    questions = question_columns(table)
    named = "question_id" if "question_id" in table else "question"
    table.refuse_repeats(questions["question_id"], lambda index: f"the {named} {shown(questions[named][index])}")
    if documents is not None:
        check_gold(table, questions["gold_doc_ids"], documents)
        if "gold_spans" in questions.columns:
            _check_spans(table, questions["gold_spans"], documents)
    if "history" not in table:
        questions = questions.drop("history")
    return conform(questions.hstack(carried(table, questions)), QUESTIONS)


def question_columns(table: Table) -> pl.DataFrame:
    """The columns of QUESTIONS and `history`, from a table that has our names."""
    question = table.names("question")
    history = without_blanks(table.lists("history"))
    references = _trimmed(table.lists("references")).list.unique(maintain_order=True)
    gold = _trimmed(table.lists("gold_doc_ids"))
    has_gold = (references.list.len() + gold.list.len()) > 0
    answerable = (~_all_abstain(references)).set(~has_gold, None)
    asked = pl.DataFrame([question, history]).select(pl.concat_list("history", "question").list.join("\n")).to_series()
    columns = {
        "question_id": _filled(cells.stripped(table.optional("question_id")), asked, _digest),
        "question": question,
        "references": references,
        "gold_doc_ids": gold,
        "gold_grades": _grades(table, gold),
        "answerable": table.labels("answerable").fill_null(answerable) if "answerable" in table else answerable,
        "slice": cells.stripped(table.optional("slice")).fill_null("all"),
        "split": _filled(named_splits(table), question, split_of),
        "history": history,
    }
    if (spans := _spans(table)) is not None:
        columns["gold_spans"] = spans
    return pl.DataFrame(columns)


def carried(table: Table, ours: pl.DataFrame) -> list[pl.Series]:
    """The table's other columns. One whose name is in QUESTIONS, but was not read as such, becomes source_<name>."""
    return table.drop(*ours.columns).set_aside(QUESTIONS).typed()


def _all_abstain(references: pl.Series) -> pl.Series:
    """Whether every reference is an abstention, such as "I don't know": then the question has no answer."""
    abstentions = [text for text in references.explode().drop_nulls().unique() if is_abstention(text) and words(text)]
    return references.list.eval(pl.element().is_in(abstentions)).list.all() & (references.list.len() > 0)


def _trimmed(column: pl.Series) -> pl.Series:
    return without_blanks(column).list.eval(pl.element().str.strip_chars())


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:16]


def _filled(given: pl.Series, keys: pl.Series, make: Callable[[str], str]) -> pl.Series:
    """Fill each gap with what `make` gives for that row's key, calling it once for a key."""
    distinct = keys.filter(given.is_null()).unique()
    made = pl.Series(list(map(make, distinct.to_list())), dtype=pl.String)
    return given.fill_null(keys.replace_strict(distinct, made, default=None, return_dtype=pl.String))


def _grades(table: Table, gold: pl.Series) -> pl.Series:
    grades = table.lists("gold_grades").cast(pl.List(pl.Float64), strict=False)
    unmatched = (grades.list.len() > 0) & (grades.list.len() != gold.list.len())
    unread = grades.list.drop_nulls().list.len() != grades.list.len()
    table.refuse(unmatched | unread, lambda _: "gold_grades needs one number for each of gold_doc_ids")
    return grades


def _spans(table: Table) -> pl.Series | None:
    """Also from JSON text. A column of that name that never mentions doc_id is the user's own, and is left alone."""
    column = table.optional("gold_spans")
    if column.dtype == SPANS:
        return column
    written = cells.stripped(column).replace("[]", None)
    if "gold_spans" not in table or (written.count() and not written.str.contains("doc_id").any()):
        return None
    spans = pl.Series("gold_spans", [_read_spans(cell) for cell in written], SPANS)
    example = '[{"doc_id": "a.md", "start": 0, "end": 80}]'
    table.refuse(spans.is_null(), lambda index: f"gold_spans is {shown(written[index])}. Write it as {example}")
    return spans


def _read_spans(cell: str | None) -> list[dict[str, object]] | None:
    try:
        found = [(span["doc_id"], span.get("start"), span.get("end")) for span in parse_objects(cell or "[]")]
    except (BadList, KeyError, TypeError):
        return None
    for _, start, end in found:
        if (start, end) != (None, None) and not (type(start) is type(end) is int and 0 <= start < end < 2**63):
            return None
    return [{"doc_id": cells.cell_text(doc_id), "start": start, "end": end} for doc_id, start, end in found]


def _check_spans(table: Table, spans: pl.Series, documents: pl.DataFrame) -> None:
    ids, lengths = documents["doc_id"], documents["text"].str.len_chars()
    span = pl.element().struct
    beyond = spans.list.eval(span["end"] > span["doc_id"].replace_strict(ids, lengths, default=None)).list.any()
    table.refuse(beyond, lambda _: "a gold span ends after its document does. Has the document changed since?")
