"""The entry point of the scripts in stages/, which DVC runs."""

import json
from dataclasses import asdict
from pathlib import Path

from judgelab.disk import write_bytes
from judgelab.errors import whole_process
from judgelab.evalsets.held_out import uses
from judgelab.hashing import digest
from judgelab.pipeline import run_state
from judgelab.pipeline.commands import resources
from judgelab.pipeline.completion import record_start, record_state
from judgelab.pipeline.config import Config, read_params
from judgelab.pipeline.graph import PLAN_FOLDER, Stage, check_study_graph, stages
from judgelab.pipeline.outputs import Outputs
from judgelab.pipeline.plan import StagePlan, make_plan
from judgelab.pipeline.publish import inputs_of, publish, results_in, study_outputs
from judgelab.pipeline.revisions import dvc_is_behind
from judgelab.pipeline.runner import Runner, has_transient_errors
from judgelab.pipeline.runs import answer_text, conclude
from judgelab.pipeline.stored import Stored
from judgelab.study import DATA
from judgelab.tables.parquet import is_ours, scan_table

_OPERATIONS_FILE = PLAN_FOLDER / "operations.json"  # in no stage's key: its sections change no result


def run_stage(name: str) -> None:
    """Run one stage of the study in the working directory. A fault ends the process with a message."""
    with whole_process():
        if name == "plan":
            _write_plan()
        else:
            _run(name)


def _write_plan() -> None:
    record_start(DATA)
    config = read_params()
    check_study_graph()
    # DVC deletes a stage's outputs before it runs, and every other stage waits for this one.
    results_in(None).check(*study_outputs(Path()), inputs=inputs_of(config))
    if config.opens_held_out:
        uses()
    run_state.begin_run(_run_name())
    for stage in stages().values():  # as after `dvc pull`, where no run here has seen the errors
        if not run_state.retry_token(stage.name) and has_transient_errors(_present_tables(stage)):
            run_state.ask_for_retry(stage.name)
    for name, plan in make_plan(config).items():
        write_bytes(stages()[name].plan_file, json.dumps(asdict(plan), indent=1).encode())
    write_bytes(_OPERATIONS_FILE, config.model_dump_json(include={"budget", "cluster"}).encode())
    record_state(DATA, "with DVC" if dvc_is_behind(Path()) else "finished")


def _present_tables(stage: Stage) -> Outputs:
    return {path.stem: scan_table(path) for path in stage.outputs if is_ours(path)}


def _run_name() -> str:
    """DVC lets one run at a time work in a folder."""
    return digest(str(Path.cwd()))


def _run(name: str) -> None:
    stage = stages()[name]
    plan, inputs = _plan_of(stage), {path.name: path for path in stage.inputs}
    config = Config.model_validate_json(_OPERATIONS_FILE.read_bytes())
    sessions = (_plan_of(stages()["report"]).token or "").split()
    run_state.join_run(run_state.Run(_run_name(), sessions=set(sessions)))
    record_state(DATA, "with DVC")
    with resources(config):
        outputs = Runner().run_stage(stage, plan, inputs)
    publish(outputs)
    if name == "report":
        if not dvc_is_behind(Path()):
            record_state(DATA, "finished")
        print(answer_text(outputs, Path("reports")))
        conclude(Stored(inputs | outputs.files), plan)


def _plan_of(stage: Stage) -> StagePlan:
    return StagePlan(**json.loads(stage.plan_file.read_bytes()))
