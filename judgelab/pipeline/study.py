"""A study: a config, and the one way to run it. Every command that computes goes through here."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import polars as pl

from judgelab.analysis.run import Run
from judgelab.analysis.summary import overall
from judgelab.core.errors import InputError, RunStopped
from judgelab.core.paths import DATA, PARAMS, is_study
from judgelab.core.progress import say
from judgelab.core.statuses import NO_FAILURE
from judgelab.evalsets.held_out import record_use, use_sentence, uses
from judgelab.graders.registry import get_metric
from judgelab.graders.settings import JudgeSettings
from judgelab.models.endpoint.spend import Meter, metering, total_cost
from judgelab.pipeline import run_state
from judgelab.pipeline.budget import resources, spending_lines
from judgelab.pipeline.config import Config, parse_config, read_params
from judgelab.pipeline.overrides import merged, nested
from judgelab.pipeline.past_runs import record_state
from judgelab.pipeline.publish import check_outputs, inputs_of, publish
from judgelab.pipeline.runner import WHOLE_STUDY, Runner, make_plan
from judgelab.pipeline.simulation import WorldChoice
from judgelab.pipeline.stage import stages_needed
from judgelab.tables.batches import distinct
from judgelab.tables.parquet import Content
from judgelab.tables.schemas import SCORES

if TYPE_CHECKING:
    from judgelab.pipeline.simulation import World

Printer = Callable[[str], None]


@dataclass(frozen=True)
class Study:
    config: Config
    out: Path | None = None  # the folder for its results; by default data/ and reports/
    runner: Runner = field(default_factory=Runner)

    @classmethod
    def open(
        cls,
        records: str | Path | None = None,
        overrides: Sequence[str] | None = None,
        *,
        columns: Mapping[str, str] = {},
        settings: Mapping[str, Any] = {},
        out: Path | None = None,
        required: bool = True,
    ) -> Self:
        """The study of a file of logged answers, or else the one in the working directory.

        `overrides` are as on the command line, and `settings` are sections of params.yaml for `records`. Unless a
        params.yaml is `required`, the defaults stand in for it.
        """
        if records is None:
            config = read_params() if required or PARAMS.is_file() else parse_config({}, "defaults")
        else:
            values = {
                "world": {"records": str(records), "columns": dict(columns)},
                "metrics": {"track": "all"},
                # In a study's folder, the only setting taken from it is where `label` keeps labels.
                "labels": {"file": read_params().labels.file} if is_study(Path()) else {},
            }
            given = {key: value for key, value in settings.items() if value is not None}
            config = parse_config(merged(values, nested(given)), "score")
        return cls(config, out).overridden(overrides)

    def overridden(self, overrides: Sequence[str] | None) -> Self:
        """Hydra is slow to load, so it is left alone when the command line changes nothing."""
        if not overrides:
            return self
        from judgelab.pipeline.composing import compose_config

        return replace(self, config=compose_config(self.config, overrides))

    @cached_property
    def judge(self) -> JudgeSettings:
        """The judge section as it stands before any variant overrides it."""
        (variant,) = self.config.model_copy(update={"variants": None}).resolved_variants().values()
        if variant.judge.jury:
            raise InputError("This takes one judge at a time: add 'judge.jury=[]', and one member's keys.")
        return variant.judge

    def judge_world(self) -> "World | None":
        """The world that simulates that judge, if one does."""
        config, judge = self.config, self.judge
        return WorldChoice.of(config.world, config.seed, judge=judge).open() if judge.backend == "simulated" else None

    @contextmanager
    def spending(self) -> Iterator[None]:
        """Begin a run under the study's budget and on its cluster, for a command that writes no report."""
        run_state.begin_run()
        with resources(self.config.budget, self.config.cluster):
            yield

    def run(self, until: str = "report", given: Mapping[str, Content] = {}) -> Run:
        """Run that stage and those that it needs. `given` tables stand in for the stages that would make them."""
        return self.runner.run(make_plan(self.config, stages_needed(until, set(given))), given)

    def complete(self, given: Mapping[str, Content] = {}, saves: bool = True, show: Printer = print) -> Run:
        """Run every stage, write the results unless `saves` is false, and conclude."""
        if saves:
            self.check()
        plan = make_plan(self.config, stages_needed("report", set(given)))
        plan["report"].jobs[WHOLE_STUDY]["text_only"] = not saves
        with resources(self.config.budget, self.config.cluster):
            run = self.runner.run(plan, given)
        if saves:
            record_state(self.out or DATA, "started")
            publish(run.files, self.out)
            record_state(self.out or DATA, "finished")
        self.conclude(run, show)
        return run

    def check(self) -> None:
        """Refuse, before any work, a run whose results could not be written."""
        if self.out and self.out.exists() and not self.out.is_dir():
            raise InputError(f"{self.out} is a file. --out takes a folder.")
        check_outputs(self.out, inputs_of(self.config))
        self.check_held_out_log()

    def check_held_out_log(self) -> None:
        if self.config.opens_held_out:
            uses()  # refuses a file of the user's in its place

    def conclude(self, run: Run, show: Printer = print) -> None:
        """Show the report's first screen and end the run. The run fails if too many rows went unscored."""
        text = run.files["answer.txt"].read_text(encoding="utf-8")
        page = (self.out or Path("reports")).absolute() / "index.html"
        show(f"\n{text}\nReport: {page}" if "index.html" in run.files else f"\n{text}")
        summary, settings = run["summary"], self.config.metrics
        if self.config.opens_held_out:
            systems = summary["system"].unique(maintain_order=True).to_list()
            say(use_sentence(record_use("run", systems, settings.primary)))
        shares = overall(summary).with_columns(share=pl.col("unscored") / pl.col("rows"))
        for row in shares.filter(pl.col("share") > settings.max_unscored).top_k(1, by="share").iter_rows(named=True):
            run_state.offer_to_resume()
            own = run.scan("scores").filter(system=row["system"], metric=get_metric(row["metric"]).source)
            causes = distinct(own.filter(~pl.col("status").is_in(NO_FAILURE)), "status")
            raise RunStopped(
                f"{row['unscored']:,} of {row['rows']:,} rows of {row['system']} have no {row['metric']} score "
                f"({', '.join(causes) or 'see the report'}), more than metrics.max_unscored "
                f"({settings.max_unscored:.0%}) allows. A rerun tries again those that failed with a transient error."
            )
        run_state.end_run()

    def dry_run(self) -> str:
        """What a run would spend. Nothing is sent, and nothing is kept but the results of local models."""
        plan = make_plan(self.config, stages_needed("arena", set()))
        judging, arena = plan.pop("judge"), plan.pop("arena")
        if paid := {name: params for name, params in judging.jobs.items() if _pays(params["judges"])}:
            plan["judge"] = replace(judging, jobs=paid)
        if self.config.judge.backend == "llm" or self.config.arena.judge.target:
            plan["arena"] = arena
        with metering(Meter(dry_run=True)) as meter:
            Runner(stores=False).run(plan, {"scores": SCORES.to_frame()})
        usages = meter.by_label.values()
        calls, tokens = sum(u.paid_calls for u in usages), sum(u.input_tokens + u.output_tokens for u in usages)
        total = total_cost(usages)
        cost = "" if total is None or not tokens else f", at a cost of about {total:.4g}"
        summary = f"This run would make {calls:,} calls of about {tokens:,} tokens{cost}."
        return "\n".join([*spending_lines(meter), summary])


def _pays(judges: Mapping[str, Any]) -> bool:
    return any(
        judge.calls_endpoint or judge.custom.target for judge in map(JudgeSettings.model_validate, judges.values())
    )
