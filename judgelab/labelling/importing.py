"""Labels from a sheet that people filled in, or from an export of Label Studio."""

import getpass
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from datetime import timedelta
from pathlib import Path

import polars as pl

from judgelab.auditing.design import LABEL_SCALE
from judgelab.core.errors import InputError, did_you_mean
from judgelab.core.printing import listed
from judgelab.core.progress import say
from judgelab.labelling.criteria import METRIC, PASS_OR_FAIL, REASON, Criterion, likely_scale, require_stated
from judgelab.labelling.store import Label, labels_in_order, save_labels
from judgelab.labelling.task import ITEM_ID, Item, Task
from judgelab.tables import cells
from judgelab.tables.batches import distinct
from judgelab.tables.dialects import ANSWER_NAMES, QUESTION_NAMES
from judgelab.tables.reader import open_table
from judgelab.tables.schemas import LABELS, RECORD_KEY, conform
from judgelab.tables.table import Table, column_name, shown, verdicts

_NAMES = {
    "item": [],
    "record_hash": [],
    "question": QUESTION_NAMES["question"],
    "answer": ANSWER_NAMES["answer"],
    "contexts": ANSWER_NAMES["contexts"],
    "reason": [REASON, "comment", "comments", "notes"],
    "annotator": ["rater", "labeller", "labeler"],
}
MOST_ROWS_NAMED = 20
LABEL_COLUMNS = ("label", "reason", "annotator")
_LABEL_NAMES = ("label", "human", "verdict", "choice", "rating", "winner", "sentiment")
_UNSURE = r"(?i)^\s*(unsure|not sure|unknown|skip|u|\?+)\s*$"
_PLAIN_MARKS = str.maketrans("‘’“”–—", "''\"\"--")
_PASS_WORDS = {"correct": 1, "incorrect": 0, "right": 1, "wrong": 0, "good": 1, "bad": 0, "p": 1}
_SIDE_WORDS = {
    **dict.fromkeys(["a", "answera", "left"], 1.0),
    **dict.fromkeys(["b", "answerb", "right"], 0.0),
    **dict.fromkeys(["tie", "t", "same"], 0.5),
}


def import_labels(
    task: Task, labels_file: Path, sheet: Path, annotator: str | None = None, columns: Mapping[str, str] = {}
) -> str:
    """Nothing is added if a row cannot be read. Importing a sheet again adds only its changes. Returns a summary."""
    table, criterion = open_table(sheet), task.criterion
    # The other names are those of the records' file, which the sheet may or may not share.
    mapping = {ours: theirs for ours, theirs in columns.items() if ours in LABEL_COLUMNS or theirs in table}
    table = table.mapped(mapping, known=mapping).renamed(_NAMES)
    written = table.column("label") if "label" in columns else _label_column(table, criterion.metric)
    require_stated(table, written.name, criterion.metric, criterion.scale)
    values, filled = _values(table, written, criterion)
    reasons, names = cells.texts(table.optional("reason")), _annotators(table, filled, annotator)
    login = None if names.count() else getpass.getuser()
    items = _matched_items(table, filled, task, sheet)
    found = {row: task.label(item, values[row], reasons[row] or "", login or names[row]) for row, item in items.items()}
    history = labels_in_order(labels_file, criterion)
    standing = {label.key: label for label in history}
    last_imported = {label.key: label for label in history if label.imported and label.sheet in (None, sheet.name)}
    added = []
    for row, label in _without_repeats(table, found).items():
        earlier = standing.get(label.key)
        # An old sheet must not undo what was changed since, in the page or by another sheet.
        if _says_the_same(label, earlier) or _says_the_same(label, last_imported.get(label.key)):
            continue
        if earlier and login:
            raise table.error(row, f"this would replace a label by {label.annotator}. Say whose it is with --annotator")
        # The latest label stands, and the clock that dated the earlier one may have been fast.
        time = max(label.time, earlier.time + timedelta(milliseconds=1)) if earlier else label.time
        added.append(label.model_copy(update={"imported": True, "sheet": sheet.name, "time": time}))
    save_labels(added, labels_file)
    known, replaced = len(found) - len(added), Counter(label.annotator for label in added if label.key in standing)
    lines = [f"Labels for {criterion.metric}: {len(added):,} added to {labels_file}, {known:,} there already."]
    for name, count in Counter(label.annotator for label in added).items():
        replacing = f", of which {replaced[name]:,} replace theirs" if replaced[name] else ""
        lines.append(f"  By {name}: {count:,} added{replacing}.")
    return "\n".join(lines)


def _matched_items(table: Table, filled: pl.Series, task: Task, sheet: Path) -> dict[int, Item]:
    """The item of each labelled row. Rows that match none are named, and it is an error if no row matches."""
    items, rows = list(_items(table, task)), filled.arg_true().to_list()
    if unmatched := [table.place(row) for row in rows if not items[row]]:
        message = (
            f"{sheet}, {listed(unmatched, MOST_ROWS_NAMED)}: left out, as no single record of {task.path} "
            "matches. The answers may have changed since the sheet was made, or it was made with another --metric, "
            "--scale, --pairs or --questions."
        )
        if len(unmatched) == len(rows):
            raise InputError(message)
        say(message)
    return {row: item for row in rows if (item := items[row])}


def _annotators(table: Table, filled: pl.Series, option: str | None) -> pl.Series:
    """Whose label each row holds. A sheet with one name in it is one person's, and the option says who that is."""
    written = cells.stripped(table.optional("annotator"))
    people = list(dict.fromkeys(map(cells.name_key, written.drop_nulls())))
    if len(people) < 2:
        if option and people and people != [cells.name_key(option)]:
            say(f"{table.source} names {people[0]}, but its labels are stored as {option}'s, as --annotator says.")
        return pl.repeat(option or next(iter(people), None), len(written), dtype=pl.String, eager=True)
    if option:
        raise InputError(f"{table.source} names {listed(people)}, so it is not all {option}'s. Leave out --annotator.")
    table.refuse(filled & written.is_null(), lambda _: f"the annotator is blank, and may be any of {listed(people)}")
    return written


def _says_the_same(label: Label, other: Label | None) -> bool:
    """A blank reason in a sheet does not erase the one that the same label has."""
    return other is not None and label.value == other.value and label.reason in ("", other.reason)


def _without_repeats(table: Table, labels: dict[int, Label]) -> dict[int, Label]:
    first_rows: dict[object, int] = {}
    for row, label in labels.items():
        first = first_rows.setdefault(label.key, row)
        if labels[first].value != label.value:
            raise table.error(row, f"{label.annotator} gave the same item another label in {table.place(first)}")
    return {row: labels[row] for row in first_rows.values()}


def _label_column(table: Table, metric: str) -> pl.Series:
    names = dict.fromkeys(filter(None, map(table.find, (*_LABEL_NAMES, metric))))
    filled = [name for name in names if name not in _NAMES and cells.texts(table.column(name)).count()]
    if len(filled) != 1:
        found = f"could have its labels in {' or '.join(filled)}" if filled else "has no filled column named label"
        raise InputError(f"{table.source} {found}. Name the right one with --column label=THEIRS.")
    return table.column(filled[0])


def _values(table: Table, written: pl.Series, criterion: Criterion) -> tuple[pl.Series, pl.Series]:
    """Each row's value, and whether it has a label at all: unsure is a label, and a blank is not."""
    if criterion.is_pairwise:
        values = cells.keywords(written).replace_strict(_SIDE_WORDS, default=None, return_dtype=pl.Float64)
    elif criterion.choices == PASS_OR_FAIL:
        words = cells.keywords(written).replace_strict(_PASS_WORDS, default=None, return_dtype=pl.Float64)
        values = cells.labels(written).cast(pl.Float64).fill_null(words)
    else:
        levels = {float(choice.name): choice.value for choice in criterion.choices}
        values = cells.numbers(written, table.decimal_comma).replace_strict(levels, default=None)
    unsure = cells.texts(written).str.contains(_UNSURE).fill_null(False)
    table.refuse(
        cells.unread(written, values) & ~unsure,
        lambda row: f"{written.name} is {shown(written[row])}. Write {criterion.allowed}, or leave it blank",
    )
    return values, values.is_not_null() | unsure


def _items(table: Table, task: Task) -> Iterator[Item | None]:
    """What each row is about: by the id that our own sheet gave it, by its hash, or by its text."""
    if task.criterion.is_pairwise or cells.keywords(table.optional("item")).str.contains(ITEM_ID).any():
        return (task.items.get(key) for key in cells.keywords(table.column("item")))
    if "record_hash" in table:
        return ((key,) if key in task.records else None for key in cells.keywords(table.column("record_hash")))
    return _items_by_text(table, task)


def _items_by_text(table: Table, task: Task) -> Iterator[Item | None]:
    answered = any(record.answer for record in task.records.values())
    table.require(*(("question", "answer") if answered else ("question",)))
    with_contexts = answered and "contexts" in table
    by_text: defaultdict[str, list[str]] = defaultdict(list)
    for key, record in task.records.items():
        by_text[_words(record.question, record.answer, *(record.contexts if with_contexts else ()))].append(key)
    questions, answers = (cells.texts(table.optional(name)) for name in ("question", "answer"))
    for question, answer, contexts in zip(questions, answers, table.lists("contexts").to_list(), strict=True):
        keys = by_text[_words(question, answer, *contexts) if answered else _words(question)]
        yield (keys[0],) if len(keys) == 1 else None


def _words(*texts: str | None) -> str:
    """Spreadsheets change line ends, spaces, quotation marks and dashes."""
    return "\n".join(filter(None, (" ".join((text or "").translate(_PLAIN_MARKS).split()) for text in texts)))


def labels_in_column(metric: str, column: str, records: pl.LazyFrame, scores: pl.LazyFrame) -> pl.DataFrame:
    """LABELS, with the column's name as the annotator's."""
    scored = scores.filter(metric=metric).select(*RECORD_KEY, "record_hash", "metric").collect()
    if scored.is_empty():
        hint = did_you_mean(metric, distinct(scores, "metric"))
        raise InputError(f"labels.columns names {metric!r}, which is not scored. {hint}")
    column, columns = column_name(column), records.collect_schema().names()
    if column not in columns:
        raise InputError(f"labels.columns: the records have no column {column!r}. {did_you_mean(column, columns)}")
    table = open_table(records.select(name for name in columns if name in (column, METRIC, LABEL_SCALE)).collect())
    require_stated(table, column, metric, None)
    values = verdicts(table, column)
    if not values.drop_nulls().is_between(0, 1).all():
        raise InputError(f"labels.columns: {column!r} must hold pass or fail, or numbers from 0 to 1.")
    rows = records.select(RECORD_KEY).collect().with_columns(value=values).drop_nulls("value")
    rows = rows.join(scored, on=RECORD_KEY, maintain_order="left")
    labels = rows.group_by("record_hash", "metric", maintain_order=True).agg(pl.median("value"))
    scale = likely_scale(metric, set(rows["value"]))
    return conform(labels.with_columns(reason=pl.lit(""), annotator=pl.lit(column), scale=pl.lit(scale)), LABELS)
