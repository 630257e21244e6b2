"""A stage's table holds all variants. A job sees only its own variant's rows, without the variant's name."""

from collections import defaultdict
from collections.abc import Mapping

import polars as pl

from judgelab.tables.batches import Frame
from judgelab.tables.parquet import Content

Tables = dict[str, pl.DataFrame]


def as_files(outputs: Mapping[str, pl.DataFrame | pl.LazyFrame | bytes]) -> dict[str, Content]:
    return {name if isinstance(output, bytes) else f"{name}.parquet": output for name, output in outputs.items()}


def rows_of(table: pl.LazyFrame, variant: str) -> pl.LazyFrame:
    if "systems" in table.collect_schema():
        return table.filter(pl.col("systems").list.contains(variant)).drop("systems")
    return table.filter(pl.col("system") == variant).drop("system")


def by_variant(tables: Mapping[str, Frame]) -> Frame:
    return pl.concat(table.select(pl.lit(name).alias("system"), pl.all()) for name, table in tables.items())


def shared_by_variants(tables: Mapping[str, pl.LazyFrame]) -> pl.LazyFrame:
    """For large tables that many variants share, such as an index: each stands once, with a list of its `systems`."""
    users = defaultdict(list)
    for name, table in tables.items():
        users[id(table)].append(name)
    return pl.concat(
        tables[names[0]].with_columns(systems=pl.lit(names, pl.List(pl.String))) for names in users.values()
    )
