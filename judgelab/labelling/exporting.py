"""A sheet for people to fill in, and the labelled table for the commands that read one."""

import polars as pl

from judgelab.labelling.sources import Source
from judgelab.labelling.task import Task
from judgelab.tables import cells
from judgelab.tables.schemas import RECORD_KEY
from judgelab.tables.sheets import EXCEL_CELL
from judgelab.tables.table import column_name

_CUT = " [cut here: the labelling page shows the rest]"


def blank_sheet(task: Task, annotator: str | None = None) -> pl.DataFrame:
    """The queue as the page shows it, with no verdict and no system. `item` ties a row to its record."""
    queue, criterion = task.queue(), task.criterion
    rows = [{name: _cell(part) for name, part in task.shown(task.items[key]).items()} for key in queue]
    texts = [column for column in pl.DataFrame(rows, infer_schema_length=None) if column.count()]
    instructions = f"{criterion.lead} {criterion.text} Under label, write {criterion.allowed}."
    return pl.DataFrame([pl.Series("item", queue), *texts]).with_columns(
        label=pl.lit(None, pl.String),
        reason=pl.lit(None, pl.String),
        annotator=pl.lit(annotator, pl.String),
        instructions=pl.when(pl.int_range(pl.len()) == 0).then(pl.lit(instructions + criterion.legend)),
    )


def _cell(part: str | list[str]) -> str | None:
    text = part if isinstance(part, str) else "\n\n".join(part)
    return (text if len(text) <= EXCEL_CELL else text[: EXCEL_CELL - len(_CUT)] + _CUT) or None


def labelled_table(task: Task, labels: pl.DataFrame, ends: tuple[int, int] = (0, 1)) -> pl.DataFrame:
    """The source's rows with `human`, the annotators' median, on the scale between `ends`. Pairs give battles."""
    source, metric = task.source, task.criterion.metric
    labels = labels.filter(pl.col("metric") == metric, pl.col("other_hash").is_not_null() == task.criterion.is_pairwise)
    if task.criterion.is_pairwise:
        return _battles(source.table, labels.drop_nulls("value"))
    value, reason = _rescaled("value", ends), pl.col("reason").filter(pl.col("reason") != "")
    names = sorted(labels["annotator"].unique())
    each = {f"human_{column_name(name)}": value.filter(pl.col("annotator") == name).last() for name in names}
    human = labels.group_by("record_hash").agg(
        human=value.median(), **(each if len(each) > 1 else {}), human_reason=reason.str.join("\n").replace("", None)
    )
    added = source.table.select("record_hash").join(human, on="record_hash", how="left", maintain_order="left")
    table = source.as_given()
    kept = [_with_earlier(column, table) for column in added.drop("record_hash")]
    return table.with_columns(*_judge_scores(source, metric, ends), *kept)


def _rescaled(column: str, ends: tuple[int, int]) -> pl.Expr:
    return (pl.col(column) * (ends[1] - ends[0]) + ends[0]).round(9)


def _with_earlier(column: pl.Series, table: pl.DataFrame) -> pl.Series:
    """What the table's own column of that name held stays wherever there is no label."""
    if column.name not in table.columns:
        return column
    earlier = table[column.name]
    numbers = cells.numbers(earlier).fill_null(cells.labels(earlier).cast(pl.Float64))
    if column.dtype == pl.String or cells.unread(earlier, numbers).any():
        return cells.texts(column).fill_null(cells.texts(earlier))
    return column.fill_null(numbers)


def _judge_scores(source: Source, metric: str, ends: tuple[int, int]) -> list[pl.Series]:
    scores = source.scores(metric)
    if scores.is_empty():
        return []
    means = scores.group_by(RECORD_KEY).agg(_rescaled("score", ends).mean())
    in_order = source.table.select(RECORD_KEY).join(means, on=RECORD_KEY, how="left", maintain_order="left")
    return [in_order["score"].alias(f"judge_{metric}")]


def _battles(records: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    key = ("question_id", "trial")
    side_a = records.select("record_hash", *key, "question", model_a="system", answer_a="answer")
    side_b = records.select(*key, other_hash="record_hash", model_b="system", answer_b="answer")
    battles = labels.join(side_a, on="record_hash").join(side_b, on=["other_hash", *key])
    winner = pl.when(pl.col("value") == 0.5).then(pl.lit("tie")).when(pl.col("value") > 0.5).then(pl.lit("model_a"))
    columns = ("question_id", "question", "model_a", "model_b", "answer_a", "answer_b", "annotator", "reason")
    return battles.select(*columns, winner=winner.otherwise(pl.lit("model_b"))).unique().sort(pl.all())
