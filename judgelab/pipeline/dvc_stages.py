"""The entry point of the scripts in stages/, which DVC runs."""

import json
from dataclasses import asdict
from pathlib import Path

from judgelab.errors import clear_errors
from judgelab.hashing import digest
from judgelab.pipeline import run_state
from judgelab.pipeline.config import Config, read_params
from judgelab.pipeline.graph import PLAN_FOLDER, check_study_graph, stages
from judgelab.pipeline.plan import StagePlan, make_plan
from judgelab.tables.parquet import write_whole

_OPERATIONS_FILE = PLAN_FOLDER / "operations.json"  # no stage depends on it: its sections change no result


def run_stage(name: str) -> None:
    """Run one stage of the study in the working directory. A fault ends the process with a message."""
    with clear_errors():
        if name == "plan":
            _write_plan()
        else:
            _run(name)


def _write_plan() -> None:
    config = read_params()
    check_study_graph()
    run_state.begin_run(_run_name())
    for name, plan in make_plan(config).items():
        write_whole(stages()[name].plan_file, json.dumps(asdict(plan), indent=1).encode())
    write_whole(_OPERATIONS_FILE, config.model_dump_json(include={"budget", "cluster"}).encode())


def _run_name() -> str:
    """DVC lets one run at a time work in a folder."""
    return digest(str(Path.cwd()))


def _run(name: str) -> None:
    from judgelab.pipeline.commands import resources
    from judgelab.pipeline.publish import publish
    from judgelab.pipeline.runner import Runner
    from judgelab.pipeline.runs import answer_text, conclude
    from judgelab.pipeline.stored import Stored

    stage = stages()[name]
    plan = StagePlan(**json.loads(stage.plan_file.read_bytes()))
    inputs = {path.name: path for path in stage.inputs}
    config = Config.model_validate_json(_OPERATIONS_FILE.read_bytes())
    run_state.join_run(run_state.Run(_run_name()))
    with resources(config):
        outputs = Runner().run_stage(stage, plan, inputs)
    publish(outputs)
    if name == "report":
        print(answer_text(outputs, Path("reports")))
        conclude(Stored(inputs | outputs.files), plan)
