"""Running a study on other questions than its own: a new set, people's set, or the rounds of a search."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from judgelab.analysis.outcomes import choose_primary, outcomes_of, passes
from judgelab.core.errors import InputError, RunStopped, did_you_mean
from judgelab.core.progress import progress
from judgelab.evalsets.rank_agreement import RankAgreement, rank_agreement
from judgelab.evalsets.search import SEARCH_FILE, SEARCH_LOG, regions_for, search, write_search
from judgelab.evalsets.suites import add_to_regression_suite, regression_suite
from judgelab.pipeline import run_state
from judgelab.pipeline.runner import Runner
from judgelab.pipeline.stages import questions as stage
from judgelab.pipeline.study import Study
from judgelab.tables.splits import in_split

Tables = dict[str, pl.DataFrame]


def question_set(study: Study, file: Path | None, columns: Mapping[str, str]) -> Tables:
    """The outputs of the questions stage for that file, or else for a set written from the study's documents."""
    world, own = study.run("world"), study.config.questions
    if file:
        if not columns and own.file and Path(own.file).resolve() == file.resolve():
            columns = own.columns
        params = stage.Params(questions=stage.QuestionsSettings(file=str(file), columns=dict(columns)))
    elif len(world["documents"]):
        params = stage.plan_writing(study.config, own.reset("limit"))
    else:
        raise InputError("This study has no documents to write questions from. Name some: judgelab questions DOCUMENTS")
    return stage.run(params, world["documents"], world["facts"])


def compare_rankings(study: Study, ours: Tables, people: Tables) -> tuple[str, RankAgreement]:
    """Run every variant on both sets. The primary metric is chosen on people's questions."""
    config = study.config
    if config.has_logs or len(config.each_variant()) < 2:
        raise InputError("--against compares rankings, so it needs a study with at least two variants in params.yaml.")
    runs = [study.run("judge", {"questions": in_split(tables["questions"], config.split)}) for tables in (ours, people)]
    outcomes = [outcomes_of(run["scores"], run["records"]) for run in runs]
    run_state.end_run()
    metric = choose_primary(config.metrics.primary, outcomes[1], len(runs[1]["records"]))
    return metric, rank_agreement(outcomes[0].filter(metric=metric), outcomes[1].filter(metric=metric))


def search_study(study: Study, variant: str | None, budget: int) -> int:
    """Search the variant, or else the baseline. Returns how many failures were new to the regression suite."""
    config, name = study.config, variant or str(study.config.baseline)
    if config.has_logs:
        raise InputError("A search asks new questions, and logged answers cannot. Set app.target and questions.file.")
    if name not in config.each_variant():
        raise InputError(f"There is no variant {name!r}. {did_you_mean(name, config.each_variant())}")
    SEARCH_FILE.check(SEARCH_LOG)
    regression_suite()  # an error in it is reported before any call
    only = {name: (config.variants or {}).get(name)}
    study = Study(config.model_copy(update={"variants": only, "questions": config.questions.reset("limit")}))
    with study.spending():
        pool, index = study.run("questions")["questions"].filter(pl.col("split") != "held_out"), study.run("index")
        if pool.is_empty():
            raise InputError("Every question is held out, and a search never uses those. Add questions for dev.")
        given = {Path(table).stem: file for table, file in index.files.items()}
        with progress(f"Searching {name}", min(budget, len(pool))) as advance:
            unstored = Study(study.config, runner=Runner(stores=False))
            rounds = _Rounds(unstored, given, pool, advance, config.metrics.primary)
            asked = search(regions_for(pool, index["documents"], budget), rounds.ask, budget, config.seed)
    run_state.end_run()
    results = pl.concat(rounds.results).drop("error")
    write_search(asked.hstack(results).with_columns(system=pl.lit(name), metric=pl.lit(rounds.metric)))
    return add_to_regression_suite(pool[asked.filter(pl.col("error") > 0)["at"]])


@dataclass
class _Rounds:
    """Answers and judges the rounds of a search. They bypass the store, but the call cache keeps what was paid for."""

    study: Study
    given: dict[str, Path]
    pool: pl.DataFrame
    advance: Callable[[float], None]
    metric: str  # `auto` is settled by the first round
    results: list[pl.DataFrame] = field(default_factory=list)
    # A stage gives up when it can answer or score nothing, which in a small round of hard questions is no error.
    # So one question that was scored goes along with each later round. Its calls are cached.
    scored: list[int] = field(default_factory=list)

    def ask(self, positions: Sequence[int]) -> pl.Series:
        run = self.study.run("judge", {**self.given, "questions": self.pool[[*positions, *self.scored]]})
        records, outcomes = run["records"], outcomes_of(run["scores"], run["records"])
        if not self.results:
            self.metric = choose_primary(self.metric, outcomes, len(records))
        trials = outcomes.filter(metric=self.metric).join(records, on=["question_id", "trial"], maintain_order="left")
        failed = ~passes(self.metric)
        judged = trials.group_by("question_id").agg(pl.col("answer").filter(failed).first(), error=failed.mean())
        result = self.pool[list(positions)]["question_id", "question"]
        result = result.join(judged, on="question_id", how="left", maintain_order="left")
        self.scored = self.scored or [positions[at] for at in result["error"].is_not_null().arg_true()[:1]]
        if not self.scored:
            reason = run["scores"].filter(metric=self.metric)["reason"].head(1).str.join().item()
            raise RunStopped(f"None of the first {len(result)} answers has a {self.metric} score. One reason: {reason}")
        self.results.append(result)
        self.advance(len(result))
        return result["error"]
