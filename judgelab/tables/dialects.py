"""Other tools' names for our columns. The whole header tells the tool, since one name can mean two things."""

from collections.abc import Mapping

import polars as pl

from judgelab.tables import cells, lists
from judgelab.tables.table import Aliases, Table

# Each of these columns holds one answer, so a cell such as [1, 2] is that answer and not a list of two.
ONE_REFERENCE = ["reference", "ground_truth", "expected_output", "expected_response", "expected_answer", "target"]

QUESTION_NAMES: Aliases = {
    "question_id": ["query_id", "qid"],
    "question": ["user_input", "input", "query", "input.value", "prompt"],
    "references": ["ground_truths", "reference_answers", "gold_answers", "answers.text"],
    "reference": [*ONE_REFERENCE, "reference_answer", "gold_answer"],
    "gold_doc_ids": ["gold_doc_id", "reference_context_ids"],
    "gold_grades": [],
    "answerable": [],
    "slice": [],
    "split": [],
    "history": ["chat_history"],
}
ANSWER_NAMES: Aliases = {
    "answer": ["actual_output", "response", "output", "output.value"],
    "contexts": ["retrieved_contexts", "retrieval_context", "retrieval.documents"],
    "context_doc_ids": ["retrieved_context_ids"],
    "context_dates": [],
    "system": [],
    "trial": [],
}


def in_our_names(table: Table, columns: Mapping[str, str], names: Aliases) -> Table:
    """The user's own ours=theirs pairs come first; then the names of the tool that wrote the table."""
    deepeval = "input" in table and any(
        name in table for name in ("actual_output", "expected_output", "retrieval_context")
    )
    table = table.mapped(columns, known=names.keys() - {"reference"}).renamed(names)
    if deepeval:
        table = table.with_columns(*(_barred(table, name) for name in ("contexts", "context") if name in table))
    elif "contexts" in names:
        table = table.renamed({"contexts": ["context"]})
    if "reference" in table and "references" not in table:
        table = table.with_columns(table.lists("reference", prose=True).alias("references")).drop("reference")
    return table


def _barred(table: Table, name: str) -> pl.Series:
    """DeepEval joins a list's items with bars, unless the file came through pandas."""
    column = table.column(name)
    if column.dtype != pl.String:
        return column
    text = cells.texts(column)
    joined = ~text.str.contains(r"""^\s*\[\s*(['"{]|\]\s*$)""").fill_null(True)
    listed = table.with_columns(text.set(joined, None)).lists(column.name)
    return lists.without_blanks(text.str.split("|").zip_with(joined, listed))
