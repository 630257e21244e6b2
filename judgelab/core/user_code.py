"""Loading the user's function as its files are now, and finding the files that it depends on."""

import ast
import importlib
import importlib.util
import os
import signal
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from judgelab.core.disk import path_digest
from judgelab.core.errors import InputError, did_you_mean
from judgelab.core.paths import absolute, counterpart, repository_root
from judgelab.core.redaction import without_secrets

Module = tuple[Path, str]  # its file and its name
# What loading one function added to sys.path must not change the sources of the next.
_added_to_path: set[str] = set()
_DYNAMIC_IMPORTS = ("import_module", "__import__", "spec_from_file_location", "run_path", "run_module")
_loaded_versions: dict[Path, str] = {}


def function_file(target: str) -> Path:
    place, _, name = target.rpartition(":")
    if not place or not name.isidentifier():
        raise InputError(f"{target!r} does not name a function. Write file.py:function or module:function.")
    path = Path(place)
    if not place.endswith(".py"):
        with _searching(roots := _project_roots(Path.cwd())):
            path = next((file for file, module in _module_files(place, roots) if module == place), path)
    if not path.is_file():
        raise InputError(f"{target}: there is no such file or module as {place!r}.")
    return path


def source_files(target: str) -> list[Path]:
    """The function's file, and then the project's modules that it imports. A cache key must cover them all."""
    file = function_file(target)
    modules, _ = _dependencies(file, target.rpartition(":")[0])
    return [file, *sorted(modules, key=lambda path: (modules[path], path_digest(path)))]


def _dependencies(file: Path, place: str) -> tuple[dict[Path, str], list[str]]:
    """The project's other modules that it imports, directly or not, and the folders to put first on sys.path."""
    start, roots = absolute(file), _project_roots(Path.cwd())
    if place.endswith(".py"):
        roots = _roots_above(start) + roots
    with _searching(roots):
        first = [(start, _module_name(start, start.stem))] if place.endswith(".py") else _module_files(place, roots)
        modules = _import_closure(list(first), roots)
    return {path: name for path, name in modules.items() if path != start}, roots


def _module_name(path: Path, name: str) -> str:
    """The name, after those of the packages that hold the path."""
    return _module_name(path.parent, f"{path.parent.name}.{name}") if _is_package(path.parent) else name


def is_installed(path: Path) -> bool:
    in_library = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return in_library or path.is_relative_to(sysconfig.get_path("stdlib"))


def _import_closure(waiting: list[Module], roots: list[str]) -> dict[Path, str]:
    """Installed libraries are left out, but for the function's own package."""
    (start, own), modules = waiting[0], {}
    unfound: set[str] = set()
    changes_path = False
    while waiting:
        file, name = waiting.pop()
        if file not in modules and (not is_installed(file) or name.partition(".")[0] == own):
            modules[file] = name
            source = file.read_bytes() if file.suffix == ".py" else b""
            changes_path |= b"sys.path" in source
            for imported in _imports(source, name if file.stem == "__init__" else name.rpartition(".")[0]):
                # A name that is computed may be that of any module nearby.
                found = list(_module_files(imported, roots) if imported else _modules_under(file.parent))
                waiting += found
                unfound.update([] if found else [imported.partition(".")[0]])
        if changes_path and not waiting and (unfound := unfound - {"judgelab", *sys.stdlib_module_names}):
            waiting += _modules_named(unfound, repository_root(start) or start.parent.parent)
            unfound = set()
    return modules


@lru_cache(maxsize=4096)
def _imports(source: bytes, package: str) -> list[str]:
    """Every module that the source may import, also inside functions. A name that is computed is given as ""."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):  # loading it reports the error
        return []
    names: list[str] = []
    for node in nodes:
        match node:
            case ast.Import():
                names += [alias.name for alias in node.names]
            case ast.ImportFrom():
                start = "." * node.level + (f"{node.module}." if node.module else "")
                names += [start + alias.name for alias in node.names]
            case ast.Call(func=ast.Name(id=called) | ast.Attribute(attr=called)) if called in _DYNAMIC_IMPORTS:
                name = getattr(node.args[0], "value", None) if len(node.args) == 1 else None
                names.append(name if isinstance(name, str) and not name.endswith(".py") else "")
    resolved = []
    for name in names:
        with suppress(ImportError):
            resolved.append(importlib.util.resolve_name(name, package))
    return resolved


def _module_files(name: str, roots: list[str]) -> Iterator[Module]:
    """The files that importing the name runs. A folder that they need is added to `roots`."""
    top, *inner = name.rstrip(".").split(".")
    specs = (finder.find_spec(top, None) for finder in sys.meta_path if top not in ("", "judgelab", "__main__"))
    spec = next(filter(None, specs), None)
    if spec is None or not (spec.has_location or spec.submodule_search_locations):
        return
    folders = list(map(absolute, spec.submodule_search_locations or ()))
    place, root = folders[0] if folders else absolute(str(spec.origin)), repository_root(Path())
    # An editable install leads to the checkout that it was made from, which may not be this one.
    ours = root and str(place.parent) not in roots and not is_installed(place) and counterpart(place, root)
    if ours and ours.exists() and str(ours.parent) not in roots:
        sys.path.insert(len(roots), str(ours.parent))
        roots.append(str(ours.parent))
        yield from _module_files(name, roots)
        return
    if spec.has_location:
        yield absolute(str(spec.origin)), top
    for depth, part in enumerate(inner, 1):
        for file in (file for folder in folders for end in ("/__init__.py", ".py") for file in folder.glob(part + end)):
            found = file.parent.name if file.stem == "__init__" else file.stem  # `part` may be the * of `import *`
            if file.parent not in folders or file.stem != "__init__":
                yield file, ".".join([top, *inner[: depth - 1], found])
        folders = [folder / part for folder in folders]


def _modules_named(names: set[str], project: Path) -> Iterator[Module]:
    """For code that changes sys.path: the modules and packages with these names, anywhere in the project."""
    for file, _ in _modules_under(project):
        parts = file.relative_to(project).with_suffix("").parts
        for name in names.intersection(parts):
            yield file, ".".join(parts[parts.index(name) :]).removesuffix(".__init__")


def _modules_under(top: Path) -> Iterator[Module]:
    for folder, folders, files in os.walk(top):
        is_environment = "pyvenv.cfg" in files or "conda-meta" in folders
        folders[:] = [] if is_environment else [name for name in folders if name[0] != "." and name != "node_modules"]
        for file in (Path(folder, name) for name in files if name.endswith(".py")):
            yield file, _module_name(file, file.stem).removesuffix(".__init__")


def _project_roots(folder: Path) -> list[str]:
    root = repository_root(folder) or folder
    return [str(path) for path in (folder, root, root / "src") if path.is_dir()]


def _roots_above(file: Path) -> list[str]:
    """The file's folder, and each folder of its project from which it could be imported."""
    top = repository_root(file) or next(folder for folder in file.parents if not _is_package(folder))
    above = [folder for folder in file.parents[1:] if folder.is_relative_to(top) and not _is_package(folder)]
    return [*map(str, (file.parent, *above)), *_project_roots(top)]


@contextmanager
def _searching(roots: list[str]) -> Iterator[None]:
    before = sys.path[:]
    sys.path[:] = [*roots, *(entry for entry in before if entry not in _added_to_path)]
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path[:] = before


def _is_package(folder: Path) -> bool:
    return (folder / "__init__.py").is_file()


def load_function(target: str) -> Callable[..., Any]:
    file, (place, _, name) = function_file(target), target.rpartition(":")
    modules, roots = _dependencies(file, place)
    before = set(sys.path)
    sys.path[:] = dict.fromkeys([*roots, *sys.path])
    _forget_outdated({absolute(file): "" if place.endswith(".py") else place} | modules)
    if threading.current_thread() is threading.main_thread() and hasattr(signal, "siginterrupt"):
        signal.siginterrupt(signal.SIGINT, True)  # Polars turns this off, and Ctrl-C then cannot end a blocked call
    try:
        module = _run_file(absolute(file)) if place.endswith(".py") else importlib.import_module(place)
    except (Exception, SystemExit) as error:  # noqa: BLE001  (the user's code may raise anything)
        raise InputError(f"{file} failed on import: {type(error).__name__}: {without_secrets(str(error))}") from None
    finally:
        _added_to_path.update(set(sys.path) - before)
    function: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(function):
        functions = [key for key, value in vars(module).items() if callable(value)]
        raise InputError(f"{file} has no function {name!r}. {did_you_mean(name, functions)}")
    return function


def _run_file(path: Path) -> Any:
    """It is named as a member of its package, if it has one, so that its relative imports work."""
    name = _module_name(path, f"judgelab_user_{path.stem.replace('.', '_')}")
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _forget_outdated(modules: dict[Path, str]) -> None:
    """Python keeps a module once imported, though its file has changed, or another variant has its own of that name."""
    outdated = False
    for file, name in modules.items():
        loaded, version = getattr(sys.modules.get(name), "__file__", None), path_digest(file)
        changed = _loaded_versions[file] != version if file in _loaded_versions else loaded and _is_recent(file)
        _loaded_versions[file] = version
        if changed:
            with suppress(OSError):  # a compiled file knows the time of its source only to the second
                Path(importlib.util.cache_from_source(str(file))).unlink()
        if loaded and (changed or absolute(loaded) != file) and not is_installed(Path(loaded)):
            outdated = True
    if outdated:
        packages = {name.partition(".")[0] for name in modules.values()} - {"__main__", *sys.stdlib_module_names}
        for name in [name for name in sys.modules if name.partition(".")[0] in packages]:
            del sys.modules[name]


def _is_recent(file: Path) -> bool:
    """Whether it may have changed since this process imported it."""
    import psutil

    return bool(file.stat().st_mtime > psutil.Process().create_time())
