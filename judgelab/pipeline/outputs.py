"""What a stage is handed, and what it gives back."""

from collections.abc import Mapping
from typing import Any

import polars as pl

Params = Mapping[str, Any]
# By file name. A table named "scores" is written as scores.parquet.
Outputs = dict[str, pl.DataFrame | pl.LazyFrame | bytes]
# These grow with the number of answers, and need not fit in memory. A stage is handed them as LazyFrames.
LAZY_INPUTS = ("logs", "records", "scores", "evidence")
