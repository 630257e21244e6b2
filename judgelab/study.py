"""Files of the current study, which is the working directory: its conf/ folder and the user's own Python."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from judgelab.errors import InputError, did_you_mean
from judgelab.redaction import without_secrets

_PACKAGE = Path(__file__).parent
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


def function_file(target: str) -> Path:
    """The file that defines `file.py:function` or `module:function`."""
    place, _, name = target.rpartition(":")
    if not place or not name.isidentifier():
        raise InputError(f"{target!r} does not name a function. Write file.py:function or module:function.")
    if place.endswith(".py"):
        path = Path(place)
    else:
        _make_importable(Path())
        spec = importlib.util.find_spec(place) if importlib.util.find_spec(place.partition(".")[0]) else None
        path = Path(spec.origin if spec and spec.origin else place)
    if not path.is_file():
        raise InputError(f"{target}: there is no such file or module as {place!r}.")
    return path


def load_function(target: str) -> Callable[..., Any]:
    path = function_file(target)
    place, _, name = target.rpartition(":")
    try:
        module = _run_file(path) if place.endswith(".py") else importlib.import_module(place)
    except Exception as error:  # noqa: BLE001  (the user's code may raise anything)
        raise InputError(f"{path} failed on import: {type(error).__name__}: {without_secrets(str(error))}") from None
    function: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(function):
        functions = [key for key, value in vars(module).items() if callable(value)]
        raise InputError(f"{path} has no function {name!r}. {did_you_mean(name, functions)}")
    return function


def _run_file(path: Path) -> Any:
    _make_importable(path.parent)
    spec = importlib.util.spec_from_file_location(f"judgelab_user_{path.stem}", path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _make_importable(folder: Path) -> None:
    if str(folder.absolute()) not in sys.path:
        sys.path.insert(0, str(folder.absolute()))


def last_run() -> Path:
    """A study's tables; outside a study, those that `judgelab score` wrote."""
    in_study = PARAMS.exists() or RECORDS_FILE.exists()
    return REPORT if not in_study and (REPORT / RECORDS_FILE.name).is_file() else DATA
