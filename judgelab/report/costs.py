"""What each system's answers cost, and which systems are the best for their cost."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from judgelab.graders.catalogue import direction
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.stats.selection import on_frontier

# In order of preference.
_COSTS = {
    "cost of 1,000 answers": pl.col("cost_per_1000"),
    "tokens per answer": pl.col("input_tokens") + pl.col("output_tokens"),
    "characters of context per answer": pl.col("context_characters"),
}


def costs(records: pl.DataFrame | pl.LazyFrame, prices: Mapping[str, Mapping[str, Any]]) -> pl.DataFrame:
    """For each system: what an answer takes in context, tokens, seconds and money."""
    characters = pl.col("contexts").list.eval(pl.element().str.len_chars()).list.sum()
    sizes = records.lazy().select("system", characters, "input_tokens", "output_tokens", "seconds").collect()
    table = sizes.group_by("system", maintain_order=True).agg(
        context_characters=pl.col("contexts").mean(),
        input_tokens=pl.col("input_tokens").mean(),
        output_tokens=pl.col("output_tokens").mean(),
        median_seconds=pl.col("seconds").median(),
    )
    per_thousand = [
        None if tokens_in is None else EndpointSettings(**prices[system]).cost(1000 * tokens_in, 1000 * tokens_out)
        for system, tokens_in, tokens_out in table["system", "input_tokens", "output_tokens"].iter_rows()
    ]
    return table.with_columns(cost_per_1000=pl.Series(per_thousand, dtype=pl.Float64))


def with_frontier(board: pl.DataFrame) -> pl.DataFrame:
    """Add `cost`, `cost_unit` and `frontier`: whether no other system is both as good and as cheap.

    The cost is the first of money, tokens and context that is known for every system and differs between them.
    """
    for unit, cost in _COSTS.items():
        priced = board.with_columns(cost=cost, cost_unit=pl.lit(unit))
        if not priced["cost"].has_nulls() and priced["cost"].n_unique() > 1:
            quality = direction(board["metric"][0]) * priced["estimate"].to_numpy()
            return priced.with_columns(
                frontier=pl.Series(on_frontier(quality, priced["cost"].to_numpy()) & np.isfinite(quality))
            )
    return board.with_columns(
        cost=pl.lit(None, pl.Float64), cost_unit=pl.lit(None, pl.String), frontier=pl.lit(None, pl.Boolean)
    )
