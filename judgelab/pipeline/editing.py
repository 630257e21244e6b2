"""Changing a study's YAML files while keeping their comments and order."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.error import YAMLError

from judgelab.core.disk import write_bytes
from judgelab.core.errors import InputError
from judgelab.core.settings import read_yaml
from judgelab.pipeline.config import Config
from judgelab.pipeline.overrides import Values
from judgelab.pipeline.portable import make_portable
from judgelab.pipeline.simulation import validated_study


def load_for_editing(path: Path) -> Any:
    read_yaml(path)  # which words any error
    return _yaml().load(path) or {}


@contextmanager
def editing(path: Path) -> Iterator[Any]:
    """A file whose values stay the same is not touched."""
    document, buffer = load_for_editing(path), io.BytesIO()
    yield document
    if document != load_for_editing(path):
        _yaml().dump(document, buffer)
        try:
            _yaml().load(buffer.getvalue())
        except YAMLError:  # a comment in an unusual place can do that
            raise InputError(
                f"{path} cannot be changed without damage, and is left as it was. Edit it by hand."
            ) from None
        write_bytes(path, buffer.getvalue())


def write_params(path: Path, config: Config) -> None:
    """Change just the values at which the file departs from the config."""
    before, after = (
        validated_study(Config, read_yaml(path), str(path), config.simulated).model_dump(),
        config.model_dump(),
    )
    make_portable(after, path.parent)
    with editing(path) as document:
        if before.pop("variants") != (variants := after.pop("variants")):
            document["variants"] = variants or {"baseline": {}}
        _update(document, before, after)


def _update(section: Any, before: Values, after: Values) -> None:
    for key, value in after.items():
        old = before.get(key)
        if key in before and old == value:
            continue
        if isinstance(value, dict) and isinstance(old, dict) and old and old.keys() <= value.keys():
            _update(section.setdefault(key, {}), old, value)
        elif isinstance(value, dict):
            section[key] = CommentedMap(value)
            section[key].fa.set_flow_style()  # on one line, which any comment beside it can follow
        else:
            section[key] = value


def _yaml() -> YAML:
    yaml = YAML()
    yaml.width = 10_000  # no line is folded
    yaml.preserve_quotes = True
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.representer.add_representer(
        type(None), lambda self, _: self.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    return yaml
