"""`judgelab probe --pairs`: the biases of a judge of pairs, from its recorded verdicts or from new ones."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from judgelab.arena.judges import PairJudge, pair_judges
from judgelab.auditing.pair_probes import probe_given_pairs, probe_pairs, recorded_biases
from judgelab.core.errors import InputError
from judgelab.core.paths import RECORDS_FILE
from judgelab.core.settings import validated
from judgelab.graders.base import as_records
from judgelab.graders.registry import missing_columns
from judgelab.pipeline.overrides import with_overrides
from judgelab.pipeline.probing import answered
from judgelab.pipeline.study import Study
from judgelab.tables.battles import BATTLE_ALIASES
from judgelab.tables.reader import open_table


def pair_probes(
    source: Path | None,
    columns: Mapping[str, str],
    overrides: Sequence[str],
    target: str | None,
    limit: int,
    own: str | None,
) -> pl.DataFrame:
    """A file with verdicts in both orders is read as it is. Otherwise the judge is asked about its pairs or answers."""
    table = open_table(source).mapped(columns, known=columns) if source else None
    if table and "a_shown_first" in table:
        if target or overrides:
            raise InputError(f"{source} holds recorded verdicts, so no judge is called. Name a file of answers.")
        system, _, judge = (own or "").rpartition("=")
        if own and not system:
            raise InputError(f"--own {own}: write SYSTEM=JUDGE, with the judge of that system's own family.")
        return recorded_biases(table, {system: judge} if own else {})
    if own:
        raise InputError("--own compares several judges, so it needs a jury's verdicts, such as data/battles.parquet.")
    study = Study.open(source, overrides, columns=columns)
    config = study.config
    with study.spending():
        if table and "answer_b" in (table := table.renamed(BATTLE_ALIASES)):
            name, pair_judge = _pair_judge(study, target, ["answer_relevance"])  # pairs come with no evidence
            return probe_given_pairs(table, pair_judge, name, limit)
        records = answered(source or RECORDS_FILE, columns)
        missing = missing_columns(records, config.arena.metrics)
        name, pair_judge = _pair_judge(study, target, [each for each in config.arena.metrics if each not in missing])
        return probe_pairs(as_records(records), pair_judge, name, limit)


def _pair_judge(study: Study, target: str | None, metrics: list[str]) -> tuple[str, PairJudge]:
    arena, judge, world = study.config.arena, study.judge, study.judge_world()
    (own,) = with_overrides(arena.judge.model_dump(), [{"target": target or arena.judge.target}])
    arena = arena.model_copy(update={"metrics": metrics, "judge": validated(type(arena.judge), own, "--judge")})
    simulated = {judge.name: world.pair_judge(judge)} if world else {}
    return pair_judges({judge.name: judge}, arena, None, simulated).popitem()
