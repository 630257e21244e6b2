"""Digests of judgelab's own code, so that a change to it recomputes just what it can affect."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from judgelab.core.hashing import digest

_ROOT = Path(__file__).parents[2]
_ASSETS = (".json", ".html", ".css", ".js")
# A stage sees what these do only through its params, which are in its key already.
_PLANNING = ("judgelab.pipeline.config", "judgelab.pipeline.resolve", "judgelab.pipeline.simulation")

_IMPORT = re.compile(r"^\s*(?:from (judgelab[\w.]*) import (\([^)]*\)|.*)|import (judgelab[\w.]*))", re.MULTILINE)
_PLUGINS = re.compile(r'modules_in\("(judgelab[\w.]*)"\)')
# Python's own tokenizer would take a second over the library, on every run.
_STRING_OR_COMMENT = re.compile(
    r"""(?P<string>"{3}(?s:.*?)"{3} | '{3}(?s:.*?)'{3} | "(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)*') | \ *\#.*""",
    re.VERBOSE,
)
_DOCSTRING = re.compile(r'(?:\A|(?<=:\n)) *"{3}.*"{3}$', re.MULTILINE)


@cache
def code_fingerprint(*modules: str, skipping: str = "") -> str:
    """Covers the modules, all of judgelab that they import (late imports too), and the data files beside those.

    Comments, docstrings and blank lines do not count. Imports are not followed into the package `skipping`.
    """
    sources = library_files(*modules, skipping=skipping)
    folders = {folder for source in sources for folder in (source.parent, source.parent / "templates")}
    assets = {file for folder in folders for file in folder.glob("*") if file.suffix in _ASSETS}
    return digest({file.relative_to(_ROOT).as_posix(): content_digest(file) for file in sources | assets})


def library_files(*modules: str, skipping: str = "") -> set[Path]:
    found: set[Path] = set()
    waiting = [file for module in modules for file in _module_file(module)]
    while waiting:
        if (file := waiting.pop()) not in found and file.relative_to(_ROOT).parts[1] != skipping:
            found.add(file)
            waiting += _imported_by(file)
    return found


def without_comments(source: str) -> str:
    code = _STRING_OR_COMMENT.sub(lambda token: (token["string"] or "").replace("\n", "\\n"), source)
    return re.sub(r"\n\s*\n", "\n", _DOCSTRING.sub("", code)).strip()


@cache
def _code(file: Path) -> str:
    text = file.read_text(encoding="utf-8")
    return without_comments(text) if file.suffix == ".py" else text


@cache
def content_digest(file: Path) -> str:
    return digest(_code(file))


@cache
def _imported_by(file: Path) -> list[Path]:
    modules = []
    for package, names, module in _IMPORT.findall(_code(file)):
        modules += [module] if module else [package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))]
    folders = [_ROOT.joinpath(*package.split(".")) for package in _PLUGINS.findall(_code(file))]
    plugins = [plugin for folder in folders for plugin in folder.glob("*.py")]
    return plugins + [found for module in modules if module not in _PLANNING for found in _module_file(module)]


def _module_file(module: str) -> Iterator[Path]:
    """Nothing for a package, whose __init__ holds no logic, or for a name inside a module."""
    file = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    if file.is_file():
        yield file
