"""How the run was made: its versions, settings, models and costs."""

import polars as pl

from judgelab.report.blocks import Blocks, Heading, Layout
from judgelab.report.section import Report, Section


def _build(report: Report) -> Blocks:
    tokens = (pl.col("input_tokens") + pl.col("output_tokens")).sum()
    used = report.records.select("system", "input_tokens", "output_tokens").collect()
    priced = used.group_by("system").agg(tokens=tokens, answers=pl.len()).join(report["leaderboard"], on="system")
    cost = (pl.col("answers") * pl.col("cost_per_1000")).sum() / 1000
    generation = priced.select(pl.sum("tokens"), cost=cost).row(0, named=True)
    by_judge = report["judging"].group_by("judge", "metric", maintain_order=True)
    judging = by_judge.agg(
        pl.col("method").str.split("; ").explode().unique(maintain_order=True).str.join("; "),
        pl.sum("fallbacks"),
        tokens=tokens,
        cost=pl.when(pl.col("cost").null_count() == 0).then(pl.col("cost").sum()),
    )
    yield Heading("How this was made", link="Provenance")
    yield Layout("provenance.html", {"info": report.info, "generation": generation, "judging": judging.to_dicts()})


SECTION = Section(140, _build)
