"""A user's table with the place of each row in its file, so that an error can point there."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from typing import Self

import polars as pl

from judgelab.core.errors import InputError, did_you_mean
from judgelab.tables import cells, lists
from judgelab.tables import files as limits
from judgelab.tables.schemas import set_aside
from judgelab.text.words import fold

Aliases = Mapping[str, Sequence[str]]

# Columns that stay text even when every cell looks like a number.
_ID = re.compile(r"(.*[_.-])?(id|uuid)|qid|docid")
_TEXT = re.compile(r"question|answer(_[ab])?|text|title|references?|system|model(_[ab])?|slice")

ALL = "all"
BLANK = "(blank)"
_NAMES = ("system", "model", "variant", "annotator", "rater", "labeller", "labeler")  # in an id, case may matter


def column_name(header: str) -> str:
    """The name that a header is known by: " Question ID" is question_id."""
    return "_".join(fold(header).split())


@cache
def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", fold(name))


def shown(value: object) -> str:
    """A cell's value, short enough for a message."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:60] + "…")


@dataclass(frozen=True)
class Table:
    """Cells are kept as the file has them, and parsed when asked for. A cell that does not parse is an InputError."""

    frame: pl.DataFrame
    source: str
    rows: Sequence[int]
    unit: str = "row"
    all_text: bool = False  # the file has no types of its own, as with CSV
    decimal_comma: bool = False

    def __contains__(self, name: str) -> bool:
        return self.find(name) is not None

    def find(self, *names: str) -> str | None:
        """The column with the first of these names that the table has, whatever its case and punctuation."""
        columns = {_letters(column): column for column in reversed(self.frame.columns)}
        for name in names:
            if column_name(name) in self.frame.columns:
                return column_name(name)
            if _letters(name) in columns:
                return columns[_letters(name)]
        return None

    def column(self, name: str) -> pl.Series:
        found = self.find(name)
        if found is None:
            raise InputError(f"{self.source} has no column {name!r}. {did_you_mean(name, self.frame.columns)}")
        return self.frame[found]

    def optional(self, name: str) -> pl.Series:
        """The column, or nulls where the table has none of exactly that name."""
        if name in self.frame.columns:
            return self.frame[name]
        return pl.Series(name, dtype=pl.String).extend_constant(None, self.frame.height)

    def place(self, index: int) -> str:
        return f"{self.unit} {self.rows[index]}"

    def error(self, index: int, cause: str) -> InputError:
        return InputError(f"{self.source}, {self.place(index)}: {cause}{'' if cause.endswith(('.', '?')) else '.'}")

    def refuse(self, bad: pl.Series, cause: Callable[[int], str]) -> None:
        """Raise for the first row that is `bad`; `cause` is given that row's index."""
        found = bad.arg_true()
        if len(found):
            others = f" ({len(found) - 1:,} more like it follow)" if len(found) > 1 else ""
            raise InputError(f"{self.error(found[0], cause(found[0]))}{others}")

    def refuse_cells(self, column: pl.Series, bad: pl.Series, problem: str) -> None:
        self.refuse(bad, lambda index: f"{column.name} is {shown(column[index])}, which {problem}")

    def refuse_repeats(self, keys: pl.Series, describe: Callable[[int], str]) -> None:
        def cause(index: int) -> str:
            first = (keys == keys.slice(index, 1)).arg_true()[0]
            return f"{describe(index)} is a duplicate of the one in {self.place(first)}"

        self.refuse(~keys.is_first_distinct(), cause)

    def names(self, name: str) -> pl.Series:
        """Ids and other names, of which none may be blank."""
        values = cells.stripped(self.column(name))
        self.refuse(values.is_null(), lambda _: f"{name} is blank")
        return values

    def labels(self, name: str) -> pl.Series:
        """Booleans from 1/0, true/false, yes/no or pass/fail. A blank is null."""
        column = self.column(name)
        values = cells.labels(column)
        problem = "is not a label. Write 1/0, true/false, yes/no or pass/fail"
        self.refuse_cells(column, cells.unread(column, values), problem)
        return values

    def numbers(self, name: str) -> pl.Series:
        column = self.column(name)
        values = cells.numbers(column, self.decimal_comma)
        self.refuse_cells(column, cells.unread(column, values), "is not an unambiguous number. Write it as in 1234.5")
        return values

    def lists(self, name: str, prose: bool = False) -> pl.Series:
        """Lists of text; an empty one for a blank cell, and for every row if there is no such column."""
        column = self.optional(name)
        try:
            return lists.lists(column, prose).fill_null([])
        except lists.BadList as error:
            raise self.error(error.index, f"{name} is {shown(column[error.index])}: {error}") from None

    def typed(self, without: Iterable[str] = ()) -> list[pl.Series]:
        """The columns, with ids as text and numbers as numbers."""
        return [self._typed(column) for column in self.frame.drop(without, strict=False)]

    def _typed(self, column: pl.Series) -> pl.Series:
        if _ID.fullmatch(column.name) and not column.dtype.is_nested():
            return cells.stripped(column)
        if self.all_text and column.dtype == pl.String and not _TEXT.fullmatch(column.name):
            return cells.inferred(column.str.strip_chars(), self.decimal_comma)
        return column

    def with_columns(self, *columns: pl.Series | pl.Expr) -> Self:
        return replace(self, frame=self.frame.with_columns(*columns))

    def drop(self, *names: str) -> Self:
        return replace(self, frame=self.frame.drop(names, strict=False))

    def mapped(self, columns: Mapping[str, str], known: Collection[str]) -> Self:
        """Apply the user's ours=theirs pairs. A column that had one of our names is kept as source_<name>."""
        for ours in columns:
            if ours not in known:
                raise InputError(f"--column {ours}=...: judgelab has no column {ours!r}. {did_you_mean(ours, known)}")
        chosen = [self.column(theirs).alias(ours) for ours, theirs in columns.items()]
        rest = self.drop(*(self.column(theirs).name for theirs in columns.values()))
        return rest.set_aside(columns).with_columns(*chosen)

    def set_aside(self, names: Iterable[str]) -> Self:
        return replace(self, frame=set_aside(self.frame, names))

    def renamed(self, aliases: Aliases) -> Self:
        """Give each of our names to the first column that has it, or one of its aliases."""
        table = self
        for ours, others in aliases.items():
            if theirs := table.find(ours, *others):
                table = replace(table, frame=table.frame.rename({theirs: ours}))
        return table

    def non_empty(self, content: str) -> Self:
        if self.frame.is_empty():
            raise InputError(f"{self.source} holds no {content}.")
        return self

    def require(self, *names: str) -> None:
        for name in names:
            if name not in self.frame.columns:
                header = ", ".join(column[:40] for column in self.frame.columns[:40])
                raise InputError(
                    f"{self.source} has no {name!r} column. Its columns are: {header}. "
                    f"Rename the one that holds the {name}, or name it with --column {name}=THEIRS."
                )


def stacked(batches: Sequence[Table]) -> Table:
    """One table from its batches. A column that holds several kinds of value becomes text, as it does within one."""
    if len(batches) == 1:
        return batches[0]
    kinds: dict[str, set[pl.DataType]] = {}
    for column in chain.from_iterable(batch.frame for batch in batches):
        kinds.setdefault(column.name, set()).update([column.dtype] if column.count() else [])
    mixed = {name for name, dtypes in kinds.items() if len(dtypes) > 1 and dtypes != {pl.Int64(), pl.Float64()}}

    def alike(column: pl.Series) -> pl.Series:
        if column.count() == 0 and kinds[column.name]:
            return pl.repeat(None, len(column), eager=True).alias(column.name)
        return cells.texts(column) if column.name in mixed else column

    frames = [batch.frame.with_columns(map(alike, batch.frame)) for batch in batches]
    rows = list(chain.from_iterable(batch.rows for batch in batches))
    return replace(batches[0], frame=pl.concat(frames, how="diagonal_relaxed", rechunk=True), rows=rows)


def within_limits(table: Table, earlier_rows: int = 0) -> Table:
    if earlier_rows + table.frame.height > limits.MAX_ROWS:
        raise InputError(f"{table.source}: {limits.MANY_ROWS}.")
    for column in table.frame:
        if column.dtype == pl.List(pl.String):
            sizes = column.list.eval(pl.element().str.len_bytes()).list.sum()
            table.refuse(sizes > limits.MAX_CELL, lambda _: limits.LONG_CELL)
        elif column.dtype == pl.String:
            table.refuse(column.str.len_bytes() > limits.MAX_CELL, lambda _: limits.LONG_CELL)
    return table


def named_columns(source: str, headers: Sequence[str], columns: Sequence[pl.Series]) -> pl.DataFrame:
    """Name the columns. An unnamed one is dropped if it is empty, or is the row index that pandas and R write."""
    named: dict[str, pl.Series] = {}
    for position, (header, column) in enumerate(zip(headers, columns, strict=True), start=1):
        name = column_name(header)
        if re.fullmatch(r"|unnamed:_\d+|__index_level_\d+__", name):
            text = cells.texts(column)
            is_index = (position == 1 or name != "") and text.str.contains(r"^\d+$").all()
            if is_index or text.count() == 0:
                continue
            name = f"column_{position}"
        if name in named:
            raise InputError(f"{source} has two columns named {name!r}. Rename one.")
        named[name] = column
    return pl.DataFrame(named)


def verdicts(table: Table, name: str) -> pl.Series:
    """Float64, from numbers or from true/false, yes/no or pass/fail as 1 and 0. A blank is null."""
    column = table.column(name)
    values = cells.numbers(column, table.decimal_comma)
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        unread = values.is_infinite()
    else:
        values = values.fill_null(cells.labels(column).cast(pl.Float64))
        unread = cells.unread(column, values) | values.is_infinite()
    table.refuse_cells(column, unread, "is not a verdict. Write a number, true/false, yes/no or pass/fail")
    return values


def groups(table: Table, *names: str) -> pl.Series:
    """Each row's group, as text: its cells in these columns, or "all" when none is named."""
    if not names:
        return pl.repeat(ALL, table.frame.height, eager=True).alias("group")
    parts = [cells.stripped(table.column(name)).fill_null(BLANK) for name in names]
    parts = [cells.one_spelling(part) if part.name in _NAMES else part for part in parts]
    return pl.select(group=pl.concat_str(map(pl.lit, parts), separator=" / ")).to_series()


def column_names(by: str | Sequence[str] | None) -> list[str]:
    return [by] if isinstance(by, str) else list(by or [])
