"""Digests of judgelab's own code, so that a change to it recomputes just what it can affect."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from judgelab.hashing import digest

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^\s*(?:from (judgelab[\w.]*) import (\([^)]*\)|.*)|import (judgelab[\w.]*))", re.MULTILINE)
_ASSETS = (".json", ".html", ".css", ".js")


def code_fingerprint(*modules: str) -> str:
    """Covers the modules, all of judgelab that they import (late imports too), and the data files beside those."""
    sources = source_files(*modules)
    folders = {folder for source in sources for folder in (source.parent, source.parent / "templates")}
    assets = {file for folder in folders for file in folder.glob("*") if file.suffix in _ASSETS}
    return digest({file.relative_to(_ROOT).as_posix(): _source_digest(file) for file in sources | assets})


def source_files(*modules: str) -> set[Path]:
    found: set[Path] = set()
    waiting = [file for module in modules for file in _module_file(module)]
    while waiting:
        if (file := waiting.pop()) not in found:
            found.add(file)
            waiting += _imported_by(file)
    return found


@cache
def _source_digest(file: Path) -> str:
    return digest(file.read_text(encoding="utf-8"))


@cache
def _imported_by(file: Path) -> list[Path]:
    modules = []
    for package, names, module in _IMPORT.findall(file.read_text(encoding="utf-8")):
        modules += [module] if module else [package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))]
    return [file for module in modules for file in _module_file(module)]


def _module_file(module: str) -> Iterator[Path]:
    """Nothing for a package, whose __init__ holds no logic, or for a name inside a module."""
    file = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    if file.is_file():
        yield file
