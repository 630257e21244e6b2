"""Finding a past run by the name that a user gives it, and knowing whether it came to its end."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

from judgelab.analysis.run import Run
from judgelab.core.disk import PRIVATE, read_bytes, untracked_folder, write_bytes
from judgelab.core.errors import InputError, did_you_mean
from judgelab.core.paths import DATA, PARAMS, last_run, repository_root
from judgelab.core.settings import read_yaml
from judgelab.pipeline.revisions import RevisionFiles, commit_of, dvc_is_behind
from judgelab.pipeline.stage import PLAN_FOLDER
from judgelab.tables.parquet import is_ours

# DVC may skip any stage, the last one too. So of a run that it has in hand, dvc.lock tells whether it ended.
State = Literal["started", "with DVC", "finished"]
_FILE = Path(PRIVATE, "run.v1")
RunName = str | Path | None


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


def open_run(name: RunName = None) -> Run:
    """A variant of the last run, a run's or a study's folder, or a git revision; the last two may end in `:variant`."""
    if not isinstance(name, str | Path | None):
        raise InputError(
            f"A run is named by its folder, a variant or a git revision, and not by a {type(name).__name__}. "
            'Write one first: judgelab.score(table, "folder")'
        )
    if name == "":  # an unset variable in CI must not make a run its own baseline
        raise InputError("The name of a run is empty.")
    run = _find(name)
    if run.folder:
        require_finished(run.folder)
    return run


def _find(name: RunName) -> Run:
    text = "" if name is None else str(name)
    found = list(_places(text))
    last = _folder("", last_run())
    variants = last.systems if last and "records" in last else []
    if last and not isinstance(name, Path) and text in variants:
        found.append(replace(last, only=text))
    if len(found) > 1 and not isinstance(name, Path):
        raise InputError(
            f"{text!r} names more than one thing. Write :{text} for a variant, ./{text} for a folder, "
            f"or {text}~0 for a git revision."
        )
    if found:
        return found[0]
    for colon in (at for at, character in enumerate(text) if character == ":"):
        if any(_places(text[:colon])):
            run, system = open_run(text[:colon] if colon else None), text[colon + 1 :]
            if system not in run.systems:
                raise InputError(f"{run} has no variant {system!r}. {did_you_mean(system, run.systems)}")
            return replace(run, only=system)
    if not text:
        raise InputError(
            "There is no run in data/ or report/. Run `dvc repro` or `judgelab score`, or name a run's folder."
        )
    if last and not variants:
        require_finished(last_run())
    hint = did_you_mean(text, variants) if variants else "In CI, fetch the revision first."
    raise InputError(f"{text!r} is no variant of the last run, no folder with a run, and no git revision. {hint}")


def _places(text: str) -> Iterator[Run]:
    # Another checkout holds its study at the same place as this one.
    within = Path.cwd().relative_to(repository_root(Path()) or Path.cwd())
    folders = [Path(text), Path(text, DATA), Path(text, within, DATA)] if text else [last_run()]
    if run := next(filter(None, (_folder(text, folder) for folder in folders)), None):
        yield run
    if text and ":" not in text and commit_of(text):
        yield Run(RevisionFiles(text), text)


def _folder(place: str, folder: Path) -> Run | None:
    return Run.in_folder(folder, place) if (folder / "scores.parquet").is_file() or has_started(folder) else None
