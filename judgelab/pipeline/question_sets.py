"""Writing, reading and comparing sets of questions outside a run, with the stages' own code."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from judgelab.errors import InputError
from judgelab.evalsets.rank_agreement import RankAgreement, rank_agreement
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.pipeline import run_state
from judgelab.pipeline.combine import Tables
from judgelab.pipeline.config import Config
from judgelab.pipeline.outputs import Params
from judgelab.pipeline.params import STUDY_PARAMS
from judgelab.pipeline.plan import make_plan
from judgelab.pipeline.resolve import writing_backend
from judgelab.pipeline.runner import Runner
from judgelab.pipeline.stages import questions as questions_stage
from judgelab.pipeline.stages import world as world_stage
from judgelab.report.outcomes import choose_primary, outcomes_of
from judgelab.tables.sheets import require_new_table, write_table
from judgelab.tables.splits import in_split

SCORING = ("index", "retrieve", "generate", "judge")


def world_of(config: Config) -> Tables:
    return _tables(world_stage.run(STUDY_PARAMS["world"](config)))


def write_set(world: Tables, config: Config) -> Tables:
    """The outputs of the questions stage, as if the study had no questions of its own."""
    if world["documents"].is_empty():
        raise InputError("This study has no documents to write questions from. Name some: judgelab questions DOCUMENTS")
    write = {**config.questions.write.model_dump(), "backend": writing_backend(config)}
    endpoint = config.generate.model_dump(include=set(EndpointSettings.model_fields))
    return _stage({"write": write, "writer": endpoint, "seed": config.world.seed}, world)


def read_set(path: Path, world: Tables, config: Config, columns: Mapping[str, str]) -> Tables:
    is_the_studys = config.questions.file and Path(config.questions.file).resolve() == path.resolve()
    return _stage({"file": path, "columns": columns or (config.questions.columns if is_the_studys else {})}, world)


def rejections_file(path: Path) -> Path:
    return path.with_stem(f"{path.stem}_rejected")


def refuse_to_overwrite(path: Path) -> None:
    for table in (path, rejections_file(path)):
        require_new_table(table, "--out")


def save(written: Tables, path: Path) -> None:
    refuse_to_overwrite(path)
    write_table(written["questions"].drop("gold_grades"), path)
    write_table(written["rejected"], rejections_file(path))


def agreement(ours: Tables, people: Tables, world: Tables, config: Config) -> tuple[str, RankAgreement]:
    """Run every variant on both sets. The metric is the primary one, as people's questions settle it."""
    if config.has_logs or len(config.each_variant()) < 2:
        raise InputError("--against compares rankings, so it needs a study with at least two variants in params.yaml.")
    plan, runner, outcomes = make_plan(config, SCORING), Runner(), []
    for tables in (ours, people):
        ran = _tables(runner.run(plan, {**world, "questions": in_split(tables["questions"], config.split)}))
        outcomes.append(outcomes_of(ran["scores"], ran["records"]))
    run_state.end_run()
    metric = choose_primary(config.metrics.primary, outcomes[1], len(ran["records"]))
    return metric, rank_agreement(outcomes[0].filter(metric=metric), outcomes[1].filter(metric=metric))


def _stage(params: Params, world: Tables) -> Tables:
    return _tables(questions_stage.run(params, world["documents"], world["facts"]))


def _tables(outputs: Mapping[str, object]) -> Tables:
    return {name: output for name, output in outputs.items() if isinstance(output, pl.DataFrame)}
