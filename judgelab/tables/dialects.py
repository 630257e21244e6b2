"""Other tools' names for our columns. A name can mean two things, so the whole header identifies the tool."""

import re
from collections.abc import Mapping

import polars as pl

from judgelab.tables import cells
from judgelab.tables.table import Aliases, Table

# Each of these columns holds one answer, so a cell such as [1, 2] is that answer and not a list of two.
ONE_REFERENCE = (
    *("reference", "reference_answer", "ground_truth", "gold_answer", "target"),
    *("expected_output", "expected_response", "expected_answer"),
)

QUESTION_NAMES: Aliases = {
    "question_id": ["query_id", "qid"],
    "question": ["user_input", "input", "query", "input.value", "prompt"],
    "references": ["ground_truths", "reference_answers", "gold_answers", "answers.text"],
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

RAGAS_METRICS = re.compile(
    r"""(faithfulness(_with_hhem)? | answer_(relevancy|correctness|similarity|accuracy)
    | response_(relevancy|groundedness)
    | (llm_|non_llm_|id_based_)?context_(precision|recall|relevancy|relevance|utilization|entity_recall)(_with\w+)?
    | factual_correctness | semantic_similarity | noise_sensitivity\w* | nv_\w+ | (bleu|rouge|chrf|summary)_score
    | exact_match | string_present | non_llm_string_similarity | harmfulness | maliciousness)(\(.*\))?""",
    re.VERBOSE,
)
TRULENS_METRICS = ("groundedness", "answer_relevance", "context_relevance", "ground_truth_agreement")


def in_our_names(table: Table, columns: Mapping[str, str], names: Aliases) -> Table:
    """The user's own ours=theirs pairs come first; then the names of the tool that wrote the table."""
    deepeval = "input" in table and table.find("actual_output", "expected_output", "retrieval_context")
    trulens = "input" in table and "output" in table and table.find("app_id", "app_name", "record_json")
    table = table.mapped(columns, known=names).renamed(names)
    if trulens:
        table = _from_trulens(table)
    if "expected_chunks" in table:
        table = table.with_columns(table.lists("expected_chunks"))
    if deepeval:
        table = table.with_columns(*(_split_at_bars(table, name) for name in ("contexts", "context") if name in table))
    elif "contexts" in names:
        table = table.renamed({"contexts": ["context"]})
    # Where no system's answer is expected, a column named answer holds the reference.
    single = table.find(*ONE_REFERENCE) or ("answer" not in names and table.find("answer"))
    if single and "references" not in table:
        table = table.with_columns(table.lists(single, prose=True).alias("references")).drop(single)
    return table


def _split_at_bars(table: Table, name: str) -> pl.Series:
    """DeepEval joins a list's items with bars, unless the file came through pandas."""
    column = table.column(name)
    if column.dtype != pl.String:
        return column
    text = cells.texts(column)
    joined = ~text.str.contains(r"""^\s*\[\s*(['"{]|\]\s*$)""").fill_null(True)
    listed = table.with_columns(text.set(joined, None)).lists(column.name)
    return text.str.split("|").zip_with(joined, listed)


def _from_trulens(table: Table) -> Table:
    """TruLens writes texts as JSON strings, a feedback's calls beside its score, and -1 for a feedback that failed."""
    names = [name for name in table.frame.columns if name in TRULENS_METRICS or f"{name}_calls" in table]
    scores = [table.numbers(name).replace(-1, None).alias(f"recorded_{name}") for name in names]
    texts = [_unquoted(cells.texts(table.column(name))) for name in ("question", "answer") if name in table]
    table = table.drop(*names).with_columns(*scores, *texts)
    app = [name for name in ("app_name", "app_version") if name in table] or ["app_id"]
    if "system" in table or app[0] not in table:
        return table
    parts = [cells.texts(table.column(name)) for name in app]
    return table.with_columns(pl.concat_str(parts, separator=" ", ignore_nulls=True).alias("system"))


def _unquoted(text: pl.Series) -> pl.Series:
    quoted = text.str.contains(r'^"([^"\\]|\\.)*"$').fill_null(False)
    return text.set(~quoted, None).str.json_path_match("$").fill_null(text)


def with_recorded_scores(table: Table) -> Table:
    """Name the scores that another tool gave recorded_<metric>, so that none is taken for one of ours."""
    for name in table.frame.columns:
        if not (name.startswith("recorded_") or RAGAS_METRICS.fullmatch(name)):
            continue
        column = table.column(name)
        scores = cells.scores(column, table.decimal_comma)
        if not column.dtype.is_temporal() and not cells.unread(column, scores).any():
            metric = re.sub(r"[\W_]+", "_", name.removeprefix("recorded_")).strip("_")
            table = table.drop(name).with_columns(scores.alias(f"recorded_{metric}"))
    return table
