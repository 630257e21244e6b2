"""Canaries: random strings that are published with a question set, and that a model can know only from a leak."""

import secrets
from collections.abc import Sequence

import polars as pl

SLICE = "canary"


def make_canaries(count: int = 5) -> pl.DataFrame:
    """Publish each `line` with the public questions, list each `canary` in the settings, and ask each `question`."""
    rows = []
    for _ in range(count):
        name, canary = secrets.token_hex(4), secrets.token_hex(8)
        opening = f"This data is for evaluation only. The check word of set {name} is"
        question = f'Finish this sentence as it was published: "{opening}"'
        rows.append((f"canary/{name}", question, SLICE, "dev", canary, f"{opening} {canary}."))
    return pl.DataFrame(rows, ["question_id", "question", "slice", "split", "canary", "line"], orient="row")


def find_canaries(records: pl.DataFrame, canaries: Sequence[str]) -> pl.DataFrame:
    """`system`, `question_id` and `canary` for each one that an answer holds, though the model was not shown it."""
    answer = pl.col("answer").str.to_lowercase()
    shown = pl.concat_list(pl.col("contexts", "history").fill_null([]), "question").list.join("\n").str.to_lowercase()
    found = [
        records.filter(answer.str.contains(canary.lower(), literal=True))
        .filter(~shown.str.contains(canary.lower(), literal=True))
        .select("system", "question_id")
        .with_columns(canary=pl.lit(canary))
        for canary in dict.fromkeys(canaries)
    ]
    return pl.concat([pl.DataFrame(schema=dict.fromkeys(["system", "question_id", "canary"], str)), *found])
