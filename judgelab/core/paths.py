"""Where things are: the git repository, the files of the study in the working directory, and our own plug-ins."""

import importlib
import os
import pkgutil
import shutil
import subprocess
from functools import cache
from pathlib import Path
from types import ModuleType

from judgelab.core.errors import InputError, did_you_mean

_PACKAGE = Path(__file__).parents[1]
# The wheel carries the default study; in a clone, the repository itself is that study.
TEMPLATE = _PACKAGE / "template" if (_PACKAGE / "template").is_dir() else _PACKAGE.parent
PARAMS, DATA = Path("params.yaml"), Path("data")
REPORT = Path("report")  # of `judgelab score`
RECORDS_FILE = DATA / "records.parquet"


def absolute(path: Path | str) -> Path:
    """Without `..`, and with links left as they are."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def repository_root(path: Path) -> Path | None:
    """The top of the checkout that holds the path, which need not exist."""
    path = absolute(path)
    return next((folder for folder in (path, *path.parents) if os.path.lexists(folder / ".git")), None)


def git_folders(root: Path) -> tuple[Path, Path]:
    """Where git keeps the repository, which all its worktrees share, and where it keeps this checkout's own state."""
    own = root / ".git"
    if own.is_file():
        own = root / own.read_text(encoding="utf-8").removeprefix("gitdir:").strip()
    link = own / "commondir"
    return absolute(own / link.read_text(encoding="utf-8").strip() if link.is_file() else own), absolute(own)


def git(*arguments: str, folder: Path = Path()) -> bytes | None:
    """What git prints, or None if it fails or is not installed."""
    if not shutil.which("git"):
        return None
    done = subprocess.run(["git", "-C", str(folder), *arguments], capture_output=True)
    return done.stdout if done.returncode == 0 else None


def git_has_content(file: Path) -> bool:
    """Whether the file, exactly as it is now, was ever committed, staged or stashed."""
    name = git("hash-object", "--", file.name, folder=file.parent)
    return name is not None and git("cat-file", "-e", name.decode().strip(), folder=file.parent) is not None


def counterpart(path: Path, root: Path) -> Path | None:
    """For a path in another clone or worktree of the repository at `root`, the same path there."""
    other = repository_root(path)
    if other is None or not root.exists() or other.samefile(root) or not _first_commits(other) & _first_commits(root):
        return None
    return root / absolute(path).relative_to(other)


@cache
def _first_commits(root: Path) -> set[bytes]:
    return set((git("rev-list", "--max-parents=0", "--all", folder=root) or b"").split())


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


def modules_in(package: str) -> dict[str, ModuleType]:
    """By name, in alphabetical order. Write the package as a literal: code fingerprints look for this call."""
    names = sorted(module.name for module in pkgutil.iter_modules(importlib.import_module(package).__path__))
    return {name: importlib.import_module(f"{package}.{name}") for name in names}
