"""Writing a new metric into conf/rubrics/."""

import io
from collections.abc import Collection, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import regex
from ruamel.yaml import YAML

from judgelab.errors import InputError
from judgelab.graders.catalogue import NEEDS, has_rubric
from judgelab.text import words

FOLDER = Path("conf/rubrics")
LONGEST_NAME = 48


def free_name(wanted: str, taken: Collection[str] = ()) -> str:
    """A name that is safe as a file's and on a command line, and that no metric has."""
    stem = regex.sub(r"[^a-z0-9]+", "_", " ".join(words(wanted)))[:LONGEST_NAME].strip("_")
    stem = stem if stem[:1].isalpha() else f"induced_{stem}".strip("_")
    names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
    return next(name for name in names if name not in taken and not _exists(name))


def check_name(name: str) -> None:
    if not regex.fullmatch(r"[A-Za-z][\w-]{0,99}", name, regex.ASCII):
        raise InputError(f"--name {name!r}: start with a letter, and use only letters, digits, _ and -.")
    if _exists(name):
        raise InputError(f"There is already a metric named {name}. Choose another name, such as {free_name(name)}.")


def write_metric(name: str, values: Mapping[str, Any]) -> Path:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 4096  # folded lines are harder to edit
    yaml.dump({"format": 1, **values}, text)
    FOLDER.mkdir(parents=True, exist_ok=True)
    path = FOLDER / f"{name}.yaml"
    with path.open("x", encoding="utf-8") as file:
        file.write(f"# From `judgelab induce`. Read and edit it, then run it with judge.metrics=[{name}].\n")
        file.write(text.getvalue())
    return path


def _exists(name: str) -> bool:
    return name in (*NEEDS, "auto") or has_rubric(name)
