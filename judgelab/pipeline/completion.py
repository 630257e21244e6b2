"""Whether the last run into a folder came to its end. If not, the folder still holds the results of an earlier one."""

from pathlib import Path
from typing import Literal

from judgelab.disk import PRIVATE, read_bytes, untracked_folder, write_bytes
from judgelab.errors import InputError
from judgelab.pipeline.graph import PLAN_FOLDER
from judgelab.pipeline.revisions import dvc_is_behind
from judgelab.section import read_yaml
from judgelab.study import DATA, PARAMS
from judgelab.tables.parquet import is_ours

# DVC may skip any stage, the last one too. So of a run that it has in hand, dvc.lock tells whether it ended.
State = Literal["started", "with DVC", "finished"]
_FILE = Path(PRIVATE, "run.v1")


def record_state(folder: Path, state: State) -> None:
    untracked_folder(folder / PRIVATE)
    write_bytes(folder / _FILE, state.encode())


def record_start(folder: Path) -> None:
    """Call it before anything can fail. A folder that holds no run is left as it is."""
    if has_started(folder) or is_ours(folder / "scores.parquet"):
        record_state(folder, "started")


def has_started(folder: Path) -> bool:
    return (folder / _FILE).exists()


def require_finished(folder: Path) -> None:
    state, study = read_bytes(folder / _FILE).decode(), folder.parent
    if in_study := folder.name == DATA.name and (study / PARAMS).is_file():
        read_yaml(study / PARAMS)  # DVC gives up on a broken one before any stage of ours can record that
    by_dvc = in_study and state != "finished" and (study / PLAN_FOLDER).is_dir()
    if state == "started" or (by_dvc and dvc_is_behind(study)):
        raise InputError(
            f"The last run into {folder} failed, was stopped or is still going, so any results there are from an "
            "earlier one. Run it to its end first."
        )
