"""Loading a function of the user's, as its files are now."""

import importlib
import importlib.util
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from judgelab.disk import path_digest
from judgelab.errors import InputError, did_you_mean
from judgelab.redaction import without_secrets
from judgelab.repository import absolute
from judgelab.user_sources import added_to_path, is_installed, packages_above, sources_of

_loaded_versions: dict[Path, str] = {}


def load_function(target: str) -> Callable[..., Any]:
    (file, modules, roots), (place, _, name) = sources_of(target), target.rpartition(":")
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
        added_to_path.update(set(sys.path) - before)
    function: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(function):
        functions = [key for key, value in vars(module).items() if callable(value)]
        raise InputError(f"{file} has no function {name!r}. {did_you_mean(name, functions)}")
    return function


def _run_file(path: Path) -> Any:
    """It is named as a member of its package, if it has one, so that its relative imports work."""
    name = ".".join([*packages_above(path), f"judgelab_user_{path.stem.replace('.', '_')}"])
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
