"""Paths in params.yaml are relative within a repository, so that each clone and worktree uses its own files."""

import os
from collections.abc import Callable, MutableMapping
from pathlib import Path
from typing import Any

from judgelab.core.paths import absolute, counterpart, repository_root
from judgelab.core.progress import say_once
from judgelab.models.local import is_model_folder

# Release 0.1.0 wrote absolute paths here. Anywhere else, a path into another checkout was typed on purpose.
_WRITTEN_BY_INIT = ("world.documents", "world.records", "questions.file", "app.target")
PATH_KEYS = (
    *_WRITTEN_BY_INIT,
    *("labels.file", "labels.sample", "retrieve.method", "generate.prompt", ".custom.target", "arena.judge.target"),
    *(".embedder", ".reranker", ".reader", ".cross_encoder", ".grounding.model"),
)


def make_portable(values: MutableMapping[str, Any], study: Path, upgrading: bool = False) -> list[str]:
    """Change the values in place, and describe each change.

    When `upgrading`, a path that does not exist here is also sought in this repository by its ending.
    """
    root = repository_root(study) or absolute(study)

    def relocated(key: str, path: Path) -> Path | None:
        if not path.is_absolute():
            return None
        top = next((folder for folder in (path, *path.parents) if folder.resolve() == root.resolve()), None)
        if top:
            return root / path.relative_to(top)
        if key not in _WRITTEN_BY_INIT:
            return None
        found = counterpart(path, root) if path.exists() else _by_ending(path, root)
        if found and found.exists() and not upgrading:
            whose = f"This checkout's {found} is used." if path.exists() else "It does not exist here."
            say_once(f"{key} is {path}, outside this checkout. {whose} To mend it, run: judgelab init . --upgrade")
        return found if found and found.exists() and (upgrading or path.exists()) else None

    return _rewrite(values, study, relocated)


def move_into_study(values: MutableMapping[str, Any], study: Path) -> None:
    """For `init`, whose paths are typed from the working directory. Outside a repository, that is the project."""
    root = repository_root(study) or (Path.cwd() if absolute(study).is_relative_to(Path.cwd()) else absolute(study))

    def located(key: str, path: Path) -> Path | None:
        """A word such as bm25 may be the name of a folder by chance."""
        is_input = path.is_file() or (path.is_dir() and key == "world.documents") or is_model_folder(str(path))
        return absolute(path) if is_input and not (key.startswith("labels.") or (study / path).exists()) else None

    def relative(_: str, path: Path) -> Path | None:
        return path if path.is_absolute() and absolute(path).is_relative_to(root) else None

    _rewrite(values, None, located)
    _rewrite(values, study, relative)
    make_portable(values, study)


def _by_ending(path: Path, root: Path) -> Path | None:
    return next(filter(Path.exists, (root / path.relative_to(top) for top in reversed(path.parents))), None)


def _rewrite(node: Any, study: Path | None, change: Callable[[str, Path], Path | None], prefix: str = "") -> list[str]:
    """A path that `change` gives is written relative to the study, if there is one."""
    changes = []
    if isinstance(node, list):
        changes += [line for item in node for line in _rewrite(item, study, change, prefix)]
    for name, value in node.items() if isinstance(node, MutableMapping) else ():
        key = f"{prefix}{name}"
        if not isinstance(value, str):
            changes += _rewrite(value, study, change, f"{key}.")
        elif key.endswith(PATH_KEYS):
            place, _, function = value.rpartition(":")
            place, function = (place, f":{function}") if place.endswith(".py") else (value, "")
            if new := change(key, Path(place)):
                node[name] = Path(os.path.relpath(new, absolute(study)) if study else new).as_posix() + function
                changes.append(f"{key}: {value} is now {node[name]}")
    return changes
