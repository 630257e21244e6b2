"""Pairwise verdicts, in our columns or those of Arena, MT-Bench, evalica or AlpacaEval."""

from collections.abc import Mapping

import polars as pl

from judgelab.core.errors import InputError
from judgelab.core.progress import say_once
from judgelab.tables import cells
from judgelab.tables.reader import Source, open_table
from judgelab.tables.table import Aliases, Table

TIE = 0.5  # a battle's score, between a win and a loss
BATTLE_ALIASES: Aliases = {
    "model_a": ["left", "generator_1", "model_1", "system_a"],
    "model_b": ["right", "generator_2", "model_2", "system_b"],
    "winner": [],
    "score_a": ["p_a_wins"],
    "preference": [],
    "question_id": [],
    "question": ["instruction"],
    "answer_a": ["output_1", "answer_1", "response_a"],
    "answer_b": ["output_2", "answer_2", "response_b"],
}

WINNERS = {
    **dict.fromkeys(["modela", "a", "left", "model1"], 1.0),
    **dict.fromkeys(["modelb", "b", "right", "model2"], 0.0),
    **dict.fromkeys(["tie", "draw", "tiebothbad", "bothbad", "tieinconsistent"], 0.5),
}


def winner_of(score_a: pl.Expr) -> pl.Expr:
    return (score_a - 0.5).sign().replace_strict({1: "model_a", 0: "tie", -1: "model_b"}, default=None)


def read_battles(source: Source, columns: Mapping[str, str] = {}) -> pl.DataFrame:
    """model_a, model_b and score_a (1 where a wins, 0.5 for a tie), then the other columns."""
    table = open_table(source).non_empty("battles").mapped(columns, known=BATTLE_ALIASES).renamed(BATTLE_ALIASES)
    table.require("model_a", "model_b")
    table = table.with_columns(table.names("model_a"), table.names("model_b"), *_answers(table))
    scores = _scores(table).alias("score_a")
    models = cells.one_spelling(pl.concat([table.column("model_a"), table.column("model_b")]).alias("model"))
    if scores.count() == 0:
        raise InputError(f"{table.source} holds no battle with a verdict.")
    if scores.has_nulls():
        first = table.place(scores.is_null().arg_true()[0])
        say_once(f"{table.source}: left out {scores.null_count():,} battles with no verdict, first in {first}.")
    ours = [models[: len(scores)].alias("model_a"), models[len(scores) :].alias("model_b"), scores]
    return pl.DataFrame(ours + table.typed(without=["model_a", "model_b", "score_a"])).drop_nulls("score_a")


def _answers(table: Table) -> list[pl.Series]:
    """Arena keeps whole conversations. A side's answer is all that its model said."""
    said = pl.element().filter(pl.element().str.starts_with("assistant: ")).str.strip_prefix("assistant: ")
    sides = [side for side in "ab" if f"conversation_{side}" in table and f"answer_{side}" not in table]
    return [
        table.lists(f"conversation_{side}").list.eval(said).list.join("\n\n").alias(f"answer_{side}") for side in sides
    ]


def _scores(table: Table) -> pl.Series:
    if "winner" in table:
        return winner_scores(table, "winner")
    if "g1_winner" in table and "g2_winner" in table:
        return _both_orders(table)
    if "score_a" in table:
        return _between(table, table.numbers("score_a"), 0, 1)
    if "preference" not in table:
        table.require("winner")
    return 2 - _between(table, table.numbers("preference").replace(0, 1.5), 1, 2)


def winner_scores(table: Table, name: str) -> pl.Series:
    """Side a's score for each verdict, which names a side, a tie or the winning model. A blank is null."""
    column = table.column(name)
    column = column if column.dtype == pl.String else cells.texts(column)
    spellings = column.unique()  # a million verdicts are spelled in a few ways
    tidy = cells.stripped(spellings)
    meanings = cells.keywords(tidy).replace_strict(WINNERS, default=None, return_dtype=pl.Float64)
    written, scores = (column.replace_strict(spellings, values) for values in (tidy, meanings))
    first, second = (table.optional(side).cast(pl.String) for side in ("model_a", "model_b"))
    named = pl.select(pl.when(written == first).then(1.0).when(written == second).then(0.0)).to_series()
    unclear = "names one side and the other's model. Write model_a or model_b"
    table.refuse_cells(written, (named != scores) & (first != second), unclear)
    scores = scores.fill_null(named)
    unknown = written.is_not_null() & scores.is_null()
    table.refuse_cells(written, unknown, "is not a verdict. Write model_a, model_b or tie")
    return scores


def _both_orders(table: Table) -> pl.Series:
    """MT-Bench asks in both orders. Verdicts that differ are a tie, and "error" is a call that failed."""
    games = [cells.texts(table.column(name)).replace("error", None) for name in ("g1_winner", "g2_winner")]
    first, second = (winner_scores(table.with_columns(game), game.name) for game in games)
    return first.set((first != second).fill_null(False), 0.5).set(second.is_null(), None)


def _between(table: Table, values: pl.Series, low: int, high: int) -> pl.Series:
    table.refuse(~values.is_between(low, high), lambda at: f"{values.name} is {values[at]}, not from {low} to {high}")
    return values
