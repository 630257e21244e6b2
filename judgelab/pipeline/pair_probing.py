"""`judgelab probe --pairs`: the biases of a judge of pairs, from its recorded verdicts or from new ones."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from judgelab.arena.biases import recorded_biases
from judgelab.arena.judges import pair_judges
from judgelab.arena.probes import probe_pairs
from judgelab.errors import InputError
from judgelab.graders.records import as_records
from judgelab.graders.settings import JudgeSettings
from judgelab.graders.support import missing_columns
from judgelab.pipeline.commands import new_run
from judgelab.pipeline.probing import Probing
from judgelab.statuses import OK
from judgelab.tables.reader import open_table
from judgelab.tables.records import read_records
from judgelab.worlds.judges import WORLD_JUDGES
from judgelab.worlds.pairwise import world_pair_judge


def pair_probes(
    source: Path | None,
    columns: Mapping[str, str],
    overrides: Sequence[str],
    target: str | None,
    limit: int,
    own: str | None,
) -> pl.DataFrame:
    """A file with verdicts in both orders is read as it is. Any other holds answers, which the judge is asked about."""
    if source and "a_shown_first" in (table := open_table(source).mapped(columns, known=columns)):
        if target or overrides:
            raise InputError(f"{source} holds recorded verdicts, so no judge is called. Name a file of answers.")
        system, _, judge = (own or "").rpartition("=")
        if own and not system:
            raise InputError(f"--own {own}: write SYSTEM=JUDGE, with the judge of that system's own family.")
        return recorded_biases(table, {system: judge} if own else {})
    if own:
        raise InputError("--own compares several judges, so it needs a jury's verdicts, such as data/battles.parquet.")
    return _live(Probing.of(source, columns, overrides, None, "correctness"), target, limit)


def _live(probing: Probing, target: str | None, limit: int) -> pl.DataFrame:
    records, config = read_records(probing.source, probing.columns).filter(status=OK), probing.config
    settings = config.arena
    metrics = [metric for metric in settings.metrics if metric not in missing_columns(records, settings.metrics)]
    own_judge = settings.judge.model_copy(update={"target": target or settings.judge.target})
    settings = settings.model_copy(update={"metrics": metrics, "judge": own_judge})
    assert isinstance(probing.judge, JudgeSettings)
    ((name, judge),) = pair_judges(
        {probing.judge.name: probing.judge},
        settings,
        None,
        lambda knobs: world_pair_judge(WORLD_JUDGES[config.world.name], knobs, config.seed),
    ).items()
    with new_run(config):
        return probe_pairs(as_records(records), judge, name, limit)
