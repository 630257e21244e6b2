"""A sheet for people to fill in, and the labelled table for the commands that read one."""

import shlex
from collections.abc import Collection
from itertools import count
from pathlib import Path

import polars as pl

from judgelab.auditing.design import DESIGN, LABEL_SCALE, STRATUM
from judgelab.auditing.study import KEY, read_design
from judgelab.auditing.votes import scale_top
from judgelab.core.errors import InputError
from judgelab.core.ownership import Ownership
from judgelab.core.printing import counted
from judgelab.core.progress import say
from judgelab.core.statuses import NOT_APPLICABLE
from judgelab.labelling import criteria
from judgelab.labelling.criteria import HUMAN, METRIC, PASS_FAIL_SCALE, REASON, as_words
from judgelab.labelling.store import labelled_battles, read_labels
from judgelab.labelling.task import Task
from judgelab.tables import cells
from judgelab.tables.battles import winner_of
from judgelab.tables.dialects import ONE_REFERENCE
from judgelab.tables.reader import open_table
from judgelab.tables.schemas import RECORD_KEY
from judgelab.tables.sheets import EXCEL_CELL, table_bytes, write_table
from judgelab.tables.table import column_name

EXPORT_FILE = Ownership("export", "Give --export another name.")
_CUT = " [cut here: the labelling page shows the rest]"


def write_sheet(task: Task, path: Path, annotator: str | None = None) -> str:
    """The queue as the page shows it, with no verdict and no system. `item` ties a row to its record."""
    queue, criterion = task.queue(), task.criterion
    rows = [{name: _cell(part) for name, part in task.shown(task.items[key]).items()} for key in queue]
    texts = [column for column in pl.DataFrame(rows, infer_schema_length=None) if column.count()]
    instructions = f"{criterion.lead} {criterion.text} Under label, write {criterion.allowed}."
    sheet = pl.DataFrame([pl.Series("item", queue), *texts]).with_columns(
        label=pl.lit(None, pl.String),
        reason=pl.lit(None, pl.String),
        annotator=pl.lit(annotator, pl.String),
        instructions=pl.when(pl.int_range(pl.len()) == 0).then(pl.lit(instructions + criterion.legend)),
    )
    write_table(sheet, path)
    return f"Wrote {sheet.height:,} rows to {path}. When they are labelled, run this with --import for --sheet."


def _cell(part: str | list[str]) -> str | None:
    text = part if isinstance(part, str) else "\n\n".join(part)
    return (text if len(text) <= EXCEL_CELL else text[: EXCEL_CELL - len(_CUT)] + _CUT) or None


def export_labels(task: Task, labels_file: Path, path: Path, scale: str | None = None) -> str:
    """Write the table with its labels of one metric on one scale, or for pairs the battles. Returns a summary."""
    metric, labels = task.criterion.metric, read_labels(labels_file, task.criterion)
    labels = labels.filter(pl.col("record_hash").is_in(task.table["record_hash"].implode()), metric=metric)
    annotators: list[str] = []
    if task.criterion.is_pairwise:
        table = _battles(task.table, labels)
        labelled = len(table)
    else:
        labels = labels.filter(pl.col("other_hash").is_null())
        labels = labels.filter(scale=task.criterion.scale) if scale else criteria.on_one_scale(labels)
        if labelled := len(task.table.join(labels.drop_nulls("value"), on="record_hash", how="semi")):
            table, annotators = _with_labels(task, labels, scale)
    if not labelled:
        raise InputError(
            f"{labels_file} has no {metric} labels{f' on the scale {scale}' if scale else ''} for {task.path}. "
            "For a sheet that people can fill in, use --sheet."
        )
    EXPORT_FILE.write(path, table_bytes(table, path))
    summary = f"Wrote {table.height:,} rows to {path}, {labelled:,} of them labelled."
    audit = ["judgelab", "audit", str(path), *(word for name in annotators for word in ("--human", name))]
    return f"{summary}\nTo see how far the annotators agree: {shlex.join(audit)}" if annotators else summary


def _with_labels(task: Task, labels: pl.DataFrame, scale: str | None) -> tuple[pl.DataFrame, list[str]]:
    """The table with the annotators' median in `human`, on `scale` or else from 0 to 1; and each annotator's column."""
    metric, ends, given = task.criterion.metric, criteria.scale_ends(scale or "0-1"), labels["scale"][0]
    scale_name = given if scale or given == PASS_FAIL_SCALE else f"{given} as 0-1"
    human = _by_record(labels, ends)
    added = task.table.select("record_hash").join(human, on="record_hash", how="left", maintain_order="left")
    table = _without_other_labels(task, scale_name, ends)
    if len(task.scores):
        means = task.scores.group_by(RECORD_KEY).agg(_rescaled("score", ends).mean())
        in_order = task.table.select(RECORD_KEY).join(means, on=RECORD_KEY, how="left", maintain_order="left")
        table = table.with_columns(in_order["score"].alias(f"judge_{metric}"))
    kept = [_with_earlier(column, table) for column in added.drop("record_hash")]
    table = table.with_columns(*kept, pl.lit(metric).alias(METRIC), pl.lit(as_words(scale_name)).alias(LABEL_SCALE))
    return _with_design(table, task), human.drop("record_hash", HUMAN, REASON).columns


def _as_given(task: Task) -> pl.DataFrame:
    """The task's rows in the user's own columns. Text stays as written, even an answer such as 50%."""
    if task.run.folder:
        return task.table.drop("truth", strict=False)
    given, texts = open_table(task.path), [column for column in task.table if column.name in ("question", "answer")]
    columns = []
    for raw, typed in zip(given.frame, given.typed(), strict=True):
        is_text = typed.dtype == pl.String or raw.name in ONE_REFERENCE or any(map(raw.equals, texts))
        columns.append(raw if raw.dtype == pl.String and is_text else typed)
    return pl.DataFrame(columns)


def _by_record(labels: pl.DataFrame, ends: tuple[int, int]) -> pl.DataFrame:
    value, reason = _rescaled("value", ends), pl.col("reason").filter(pl.col("reason") != "")
    each: dict[str, pl.Expr] = {}
    for name in sorted(labels["annotator"].unique()):
        column = _free_name(f"{HUMAN}_{column_name(name)}", {*each, REASON})
        each[column] = value.filter(pl.col("annotator") == name).last()
    several = each if len(each) > 1 else {}
    columns = {HUMAN: value.median(), **several, REASON: reason.str.join("\n").replace("", None)}
    return labels.group_by("record_hash").agg(**columns)


def _rescaled(column: str, ends: tuple[int, int]) -> pl.Expr:
    return (pl.col(column) * (ends[1] - ends[0]) + ends[0]).round(9)


def _free_name(wanted: str, taken: Collection[str]) -> str:
    return next(name for number in count(1) if (name := f"{wanted}_{number}".removesuffix("_1")) not in taken)


def _without_other_labels(task: Task, scale: str, ends: tuple[int, int]) -> pl.DataFrame:
    """Labels that the table has already, on another metric or scale, move to columns of their own."""
    table, metric = _as_given(task), task.criterion.metric
    if HUMAN not in table.columns or not cells.texts(table[HUMAN]).count():
        return table
    if METRIC in table.columns and LABEL_SCALE in table.columns:
        metrics, scales = criteria.stated(table)
        is_alike = (metrics, scales) == ({metric}, {as_words(scale)})
    else:
        # labels.columns says what the column holds. An export of release 0.1.0, which has REASON, does not.
        metrics = set(task.run.labels.filter(annotator=HUMAN)["metric"])
        is_alike = metrics <= {metric} and REASON not in table.columns and _on_scale(table[HUMAN], scale, ends)
    if is_alike:
        return table
    ours = [name for name in table.columns if name in (HUMAN, METRIC, LABEL_SCALE) or name.startswith(f"{HUMAN}_")]
    prefix = column_name(min(metrics)) if len(metrics) == 1 else "source"
    prefix = _free_name(prefix, {name.removesuffix(f"_{old}") for name in table.columns for old in ours})
    say(f"The table's own `{HUMAN}` may be of another metric or scale, so it is kept apart, as `{prefix}_{HUMAN}`.")
    return table.rename({name: f"{prefix}_{name}" for name in ours})


def _on_scale(column: pl.Series, scale: str, ends: tuple[int, int]) -> bool:
    numbers = cells.scores(column)
    values = set(numbers.drop_nulls())
    if cells.unread(column, numbers).any() or (values <= {0, 1}) != (scale == PASS_FAIL_SCALE):
        return False
    return numbers.is_between(*ends).all() and scale_top(values) == scale_top(set(ends))


def _with_earlier(column: pl.Series, table: pl.DataFrame) -> pl.Series:
    """What the table's own column of that name held stays wherever there is no label."""
    if column.name not in table.columns:
        return column
    earlier = table[column.name]
    if column.dtype == pl.String or cells.unread(earlier, numbers := cells.scores(earlier)).any():
        return cells.texts(column).fill_null(cells.texts(earlier))
    return column.fill_null(numbers)


def _with_design(table: pl.DataFrame, task: Task) -> pl.DataFrame:
    """A sample's labels stand only for the rows that it was drawn from, and only with its design beside them."""
    if not (task.sample and task.sample.exists() and STRATUM in open_table(task.sample)):
        return table
    design = read_design(task.sample).with_columns(in_design=True)
    table = table.drop(*DESIGN, strict=False).join(design, on=KEY, how="left", maintain_order="left")
    idle = task.scores.group_by(RECORD_KEY).agg(idle=pl.col("status").is_in(NOT_APPLICABLE).all())
    table = table.join(idle, on=RECORD_KEY, how="left", maintain_order="left")
    drawn_from = pl.col("split").is_in(pl.col("split").filter("in_design").implode()) & pl.col("idle").ne_missing(True)
    kept = table.filter(drawn_from | pl.col(HUMAN).is_not_null()).drop("in_design", "idle")
    if left_out := len(table) - len(kept):
        say(f"Left out: {counted(left_out, 'row')} with no label, which {task.sample} was not drawn from.")
    return kept


def _battles(records: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    columns = ("question_id", "question", "model_a", "model_b", "answer_a", "answer_b", "annotator", "reason")
    return (
        labelled_battles(records, labels).select(*columns, winner=winner_of(pl.col("score_a"))).unique().sort(pl.all())
    )
