"""Folders in which each module registers itself by being there, such as the metrics and the report's sections."""

import importlib
import pkgutil
from types import ModuleType


def modules_in(package: str) -> dict[str, ModuleType]:
    """By name, in alphabetical order. Write the package as a literal: code fingerprints look for this call."""
    names = sorted(module.name for module in pkgutil.iter_modules(importlib.import_module(package).__path__))
    return {name: importlib.import_module(f"{package}.{name}") for name in names}
