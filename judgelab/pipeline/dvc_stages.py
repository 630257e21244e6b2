"""The entry point of the scripts in stages/, which DVC runs."""

import json
from dataclasses import asdict
from pathlib import Path

from judgelab.core.disk import write_bytes
from judgelab.core.errors import whole_process
from judgelab.core.hashing import digest
from judgelab.core.paths import DATA
from judgelab.pipeline import run_state
from judgelab.pipeline.budget import resources
from judgelab.pipeline.config import parse_config, read_params
from judgelab.pipeline.past_runs import record_start, record_state
from judgelab.pipeline.publish import inputs_of, publish, results_in, study_outputs
from judgelab.pipeline.revisions import dvc_is_behind
from judgelab.pipeline.runner import StagePlan, has_transient_errors, make_plan
from judgelab.pipeline.stage import PLAN_FOLDER, Stage, check_study_graph, stages
from judgelab.pipeline.study import Study
from judgelab.tables.parquet import is_ours, scan_table

# The config as `plan` read it. It is in no stage's key, and gives only what changes no result, such as the budget.
_CONFIG_FILE = PLAN_FOLDER / "config.json"


def run_stage(name: str) -> None:
    """Run one stage of the study in the working directory. An error ends the process with a message."""
    with whole_process():
        if name == "plan":
            _write_plan()
        else:
            _run(stages()[name])


def _write_plan() -> None:
    record_start(DATA)
    config = read_params()
    check_study_graph()
    # DVC deletes a stage's outputs before it runs, and every other stage waits for this one.
    results_in(None).check(*study_outputs(Path()), inputs=inputs_of(config))
    Study(config).check_held_out_log()
    run_state.begin_run(_run_name())
    for stage in stages().values():  # as after `dvc pull`, where no run here has seen the errors
        present = {path.stem: scan_table(path) for path in stage.outputs if is_ours(path)}
        if not run_state.retry_token(stage.name) and has_transient_errors(present):
            run_state.ask_for_retry(stage.name)
    for name, plan in make_plan(config).items():
        write_bytes(stages()[name].plan_file, json.dumps(asdict(plan), indent=1).encode())
    write_bytes(_CONFIG_FILE, json.dumps(config.model_dump(), default=str).encode())
    record_state(DATA, "with DVC" if dvc_is_behind(Path()) else "finished")


def _run_name() -> str:
    """DVC lets one run at a time work in a folder."""
    return digest(str(Path.cwd()))


def _run(stage: Stage) -> None:
    study = Study(parse_config(json.loads(_CONFIG_FILE.read_bytes()), str(_CONFIG_FILE)))
    sessions = (_plan_of(stages()["report"]).token or "").split()
    run_state.join_run(run_state.RunState(_run_name(), sessions=set(sessions)))
    record_state(DATA, "with DVC")
    with resources(study.config.budget, study.config.cluster):
        run = study.runner.run({stage.name: _plan_of(stage)}, {path.stem: path for path in stage.inputs})
    publish({name: file for name, file in run.files.items() if file not in stage.inputs})
    if stage.name == "report":
        if not dvc_is_behind(Path()):
            record_state(DATA, "finished")
        study.conclude(run)


def _plan_of(stage: Stage) -> StagePlan:
    return StagePlan(**json.loads(stage.plan_file.read_bytes()))
