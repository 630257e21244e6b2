"""Files of the current study, which is the working directory."""

import os
from pathlib import Path

from judgelab.core.errors import InputError, did_you_mean
from judgelab.core.repository import absolute

_PACKAGE = Path(__file__).parents[1]
# The wheel carries the default study; in a clone, the repository itself is that study.
TEMPLATE = _PACKAGE / "template" if (_PACKAGE / "template").is_dir() else _PACKAGE.parent
PARAMS, DATA = Path("params.yaml"), Path("data")
REPORT = Path("report")  # of `judgelab score`
RECORDS_FILE = DATA / "records.parquet"


def study_file(relative: str) -> Path:
    """The study's own copy of a file, or else the one that judgelab ships."""
    return Path(relative) if Path(relative).exists() else TEMPLATE / relative


def conf_file(relative: str) -> Path:
    """A file under conf/, such as `prompts/plain.md`."""
    path = study_file(f"conf/{relative}")
    if not path.is_file():
        folder = Path(relative).parent.as_posix()
        choices = [file.name for file in conf_files(f"{folder}/*")]
        hint = did_you_mean(path.name, choices) if choices else ""
        raise InputError(f"conf/{relative} does not exist. {hint}".strip())
    return path


def conf_files(pattern: str) -> list[Path]:
    """The files under conf/ that match, the study's in place of shipped ones of the same name."""
    found = {file.name: file for root in (TEMPLATE, Path()) for file in (root / "conf").glob(pattern)}
    return [found[name] for name in sorted(found)]


def last_run() -> Path:
    """A study's tables; outside a study, those that `judgelab score` wrote."""
    in_study = PARAMS.exists() or RECORDS_FILE.exists()
    return REPORT if not in_study and (REPORT / RECORDS_FILE.name).is_file() else DATA


def is_study(folder: Path) -> bool:
    """Other projects that use DVC have a params.yaml too."""
    return (folder / PARAMS).is_file() and (folder / "stages" / "plan.py").is_file()


def study_of(results: Path) -> Path:
    """The study that a folder of results belongs to, or else the working directory, where `score` looks for labels."""
    results = absolute(results)
    for folder in (results, *results.parents):
        is_its_data = (folder / PARAMS).is_file() and folder / DATA == results
        if is_its_data or (is_study(folder) and folder not in Path.cwd().parents):
            return Path(os.path.relpath(folder))
    return Path()
