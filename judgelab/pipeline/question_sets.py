"""Writing, reading and comparing sets of questions outside a run, with the stages' own code."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from judgelab.analysis.outcomes import choose_primary, outcomes_of
from judgelab.core.errors import InputError
from judgelab.evalsets.rank_agreement import RankAgreement, rank_agreement
from judgelab.pipeline import run_state
from judgelab.pipeline.stages import questions
from judgelab.pipeline.study import Study
from judgelab.tables.sheets import require_new_table, write_table
from judgelab.tables.splits import in_split

Tables = dict[str, pl.DataFrame]


def write_set(study: Study) -> Tables:
    """The outputs of the questions stage, as if the study had no questions of its own."""
    if study.run("world")["documents"].is_empty():
        raise InputError("This study has no documents to write questions from. Name some: judgelab questions DOCUMENTS")
    return _stage(study, questions.plan_writing(study.config, study.config.questions.reset("limit")))


def read_set(study: Study, path: Path, columns: Mapping[str, str]) -> Tables:
    own = study.config.questions
    is_the_studys = own.file and Path(own.file).resolve() == path.resolve()
    settings = questions.QuestionsSettings(
        file=str(path), columns=dict(columns or (own.columns if is_the_studys else {}))
    )
    return _stage(study, questions.Params(questions=settings))


def rejections_file(path: Path) -> Path:
    return path.with_stem(f"{path.stem}_rejected")


def refuse_to_overwrite(path: Path) -> None:
    for table in (path, rejections_file(path)):
        require_new_table(table, "--out")


def save(written: Tables, path: Path) -> None:
    refuse_to_overwrite(path)
    write_table(written["questions"].drop("gold_grades"), path)
    write_table(written["rejected"], rejections_file(path))


def compare_rankings(study: Study, ours: Tables, people: Tables) -> tuple[str, RankAgreement]:
    """Run every variant on both sets. The metric is the primary one, as people's questions settle it."""
    config = study.config
    if config.has_logs or len(config.each_variant()) < 2:
        raise InputError("--against compares rankings, so it needs a study with at least two variants in params.yaml.")
    runs = [study.run("judge", {"questions": in_split(tables["questions"], config.split)}) for tables in (ours, people)]
    outcomes = [outcomes_of(run["scores"], run["records"]) for run in runs]
    run_state.end_run()
    metric = choose_primary(config.metrics.primary, outcomes[1], len(runs[1]["records"]))
    return metric, rank_agreement(outcomes[0].filter(metric=metric), outcomes[1].filter(metric=metric))


def _stage(study: Study, params: questions.Params) -> Tables:
    world = study.run("world")
    outputs = questions.run(params, world["documents"], world["facts"])
    return {name: output for name, output in outputs.items() if isinstance(output, pl.DataFrame)}
