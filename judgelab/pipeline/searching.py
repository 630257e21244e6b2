"""A search for the failures of one variant, a few questions at a time through the ordinary stages."""

from collections.abc import Callable, Sequence
from pathlib import Path

import polars as pl

from judgelab.analysis.outcomes import choose_primary, outcomes_of, passes
from judgelab.core.errors import InputError, RunStopped, did_you_mean
from judgelab.core.progress import progress
from judgelab.evalsets.search import SEARCH_FILE, SEARCH_LOG, regions_for, search, write_search
from judgelab.evalsets.suites import add_to_regression_suite, regression_suite
from judgelab.pipeline import run_state
from judgelab.pipeline.config import Config
from judgelab.pipeline.runner import Runner
from judgelab.pipeline.study import Study


def search_study(config: Config, variant: str | None, budget: int) -> int:
    """Search the variant or else the baseline, write the log, and add the failures to the regression suite.

    Returns how many of them were new to it.
    """
    if config.has_logs:
        raise InputError("A search asks new questions, and logged answers cannot. Set app.target and questions.file.")
    name = variant or str(config.baseline)
    if name not in config.each_variant():
        raise InputError(f"There is no variant {name!r}. {did_you_mean(name, config.each_variant())}")
    SEARCH_FILE.check(SEARCH_LOG)
    regression_suite()  # a fault in it is reported before any call
    unlimited = config.questions.model_copy(update={"limit": None})
    config = config.model_copy(update={"variants": {name: (config.variants or {}).get(name)}, "questions": unlimited})
    study = Study(config)
    with study.spending():
        questions, index = study.run("questions"), study.run("index")
        given = {name.removesuffix(".parquet"): file for name, file in index.files.items()}
        pool = questions["questions"].filter(pl.col("split") != "held_out")
        if pool.is_empty():
            raise InputError("Every question is held out, and a search never uses those. Add questions for dev.")
        with progress(f"Searching {name}", min(budget, len(pool))) as advance:
            system = _System(Study(config, runner=Runner(stores=False)), given, pool, advance)
            asked = search(regions_for(pool, index["documents"], budget), system.ask, budget, config.seed)
    run_state.end_run()
    results = pl.concat(system.results).drop("error")
    write_search(asked.hstack(results).with_columns(system=pl.lit(name), metric=pl.lit(system.metric)))
    return add_to_regression_suite(pool[asked.filter(pl.col("error") > 0)["at"]])


class _System:
    """Answers and judges rounds of questions. The store is passed by: the caches of calls keep what was paid for."""

    def __init__(
        self, study: Study, given: dict[str, Path], pool: pl.DataFrame, advance: Callable[[float], None]
    ) -> None:
        self.study, self.given, self.pool = study, given, pool
        self.metric, self.advance = study.config.metrics.primary, advance
        self.results: list[pl.DataFrame] = []
        # A stage gives up when it can answer or score nothing, which in a small round of hard questions is no fault.
        # So a question that was scored goes along with each later round. Its calls are cached.
        self.scored: list[int] = []

    def ask(self, positions: Sequence[int]) -> pl.Series:
        run = self.study.run("judge", {**self.given, "questions": self.pool[[*positions, *self.scored]]})
        records, scores = run["records"], run["scores"]
        outcomes = outcomes_of(scores, records)
        if not self.results:
            self.metric = choose_primary(self.metric, outcomes, len(records))
        trials = outcomes.filter(metric=self.metric).join(records, on=["question_id", "trial"], maintain_order="left")
        failed = ~passes(self.metric)
        judged = trials.group_by("question_id").agg(pl.col("answer").filter(failed).first(), error=failed.mean())
        result = self.pool[list(positions)]["question_id", "question"]
        result = result.join(judged, on="question_id", how="left", maintain_order="left")
        self.scored = self.scored or [positions[at] for at in result["error"].is_not_null().arg_true()[:1]]
        if not self.scored:
            reason = scores.filter(metric=self.metric)["reason"].head(1).str.join().item()
            raise RunStopped(f"None of the first {len(result)} answers has a {self.metric} score. One reason: {reason}")
        self.results.append(result)
        self.advance(len(result))
        return result["error"]
