"""Whole runs outside DVC: all stages in one process."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from judgelab.errors import InputError, RunStopped
from judgelab.evalsets.held_out import record_use, use_sentence, uses
from judgelab.graders.settings import JudgeSettings
from judgelab.models.endpoint.spend import Meter, metering, total_cost
from judgelab.pipeline import run_state
from judgelab.pipeline.budget import spending_lines
from judgelab.pipeline.commands import resources
from judgelab.pipeline.completion import record_state
from judgelab.pipeline.config import Config
from judgelab.pipeline.plan import WHOLE_STUDY, StagePlan, make_plan
from judgelab.pipeline.publish import check_outputs, inputs_of, publish
from judgelab.pipeline.runner import Runner
from judgelab.pipeline.stored import Stored
from judgelab.progress import say
from judgelab.report.summary import overall
from judgelab.study import DATA
from judgelab.tables.schemas import SCORES

UP_TO_JUDGE = ("world", "questions", "index", "retrieve", "generate", "judge")


def run_study(config: Config, out: Path | None, runner: Runner | None = None) -> Stored:
    """Run every stage, write the outputs, and print the answer."""
    check_run(config, out)
    plan = make_plan(config)
    with resources(config):
        outputs = (runner or Runner()).run(plan)
    save_run(outputs, out)
    print(answer_text(outputs, out or Path("reports")))
    conclude(outputs, plan["report"])
    return outputs


def check_run(config: Config, out: Path | None) -> None:
    """What can be refused before any work."""
    if out and out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. --out takes a folder.")
    check_outputs(out, inputs_of(config))
    if config.opens_held_out:
        uses()  # the log that the run will add to must be ours


def save_run(outputs: Stored, out: Path | None) -> None:
    record_state(out or DATA, "started")
    publish(outputs, out)
    record_state(out or DATA, "finished")


def dry_run(config: Config) -> str:
    """What a run would spend. Nothing is sent, and nothing is kept but the results of local models."""
    plan = make_plan(config, [*UP_TO_JUDGE, "arena"])
    judging, arena = plan.pop("judge"), plan.pop("arena")
    paid = {
        name: params
        for name, params in judging.jobs.items()
        if any(
            judge.calls_endpoint or judge.custom.target
            for judge in map(JudgeSettings.model_validate, params["judges"].values())
        )
    }
    if paid:
        plan["judge"] = replace(judging, jobs=paid)
    if config.judge.backend == "llm" or config.arena.judge.target:
        plan["arena"] = arena
    with metering(Meter(dry_run=True)) as meter:
        Runner(dry_run=True).run(plan, {"scores": SCORES.to_frame()})
    usages = meter.by_label.values()
    calls, tokens = sum(u.paid_calls for u in usages), sum(u.input_tokens + u.output_tokens for u in usages)
    total = total_cost(usages)
    cost = "" if total is None or not tokens else f", at a cost of about {total:.4g}"
    return "\n".join([*spending_lines(meter), f"This run would make {calls:,} calls of about {tokens:,} tokens{cost}."])


def answer_text(outputs: Stored, folder: Path | None) -> str:
    answer = outputs.files["answer.txt"].read_text(encoding="utf-8")
    return f"\n{answer}" + (f"\nReport: {folder.absolute() / 'index.html'}" if folder else "")


def conclude(outputs: Stored, report_plan: StagePlan) -> None:
    """End the run. It fails, with its report written, when too many rows went unscored."""
    summary, study = outputs.table("summary"), report_plan.jobs[WHOLE_STUDY]
    if study["opens_held_out"]:
        systems = summary["system"].unique(maintain_order=True).to_list()
        say(use_sentence(record_use("run", systems, study["metrics"]["primary"])))
    allowed = study["metrics"]["max_unscored"]
    shares = overall(summary).with_columns(share=pl.col("unscored") / pl.col("rows"))
    for row in shares.filter(pl.col("share") > allowed).top_k(1, by="share").iter_rows(named=True):
        run_state.offer_to_resume()
        raise RunStopped(
            f"{row['unscored']:,} of {row['rows']:,} rows of {row['system']} have no {row['metric']} score, more than "
            f"metrics.max_unscored ({allowed:.0%}) allows. The report gives the causes. A rerun tries again those that "
            "failed with a transient error."
        )
    run_state.end_run()
