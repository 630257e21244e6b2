"""Changing a study's YAML files while keeping their comments and order."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from judgelab.pipeline.config import Config, differences, parse_config
from judgelab.section import read_yaml
from judgelab.tables.parquet import write_whole


def load_for_editing(path: Path) -> Any:
    return _yaml().load(path)


@contextmanager
def editing(path: Path) -> Iterator[Any]:
    document, buffer = load_for_editing(path), io.BytesIO()
    yield document
    _yaml().dump(document, buffer)
    write_whole(path, buffer.getvalue())


def write_params(path: Path, config: Config) -> None:
    """Change just the values at which the file departs from the config."""
    before, after = parse_config(read_yaml(path), str(path)).model_dump(), config.model_dump()
    with editing(path) as document:
        if before.pop("variants") != after.pop("variants"):
            document["variants"] = config.variants or {"baseline": {}}
        for key, value in differences(before, after).items():
            *sections, last = key.split(".")
            place = document
            for section in sections:
                place = place.setdefault(section, {})
            place[last] = value


def _yaml() -> YAML:
    yaml = YAML()
    yaml.width = 120
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.representer.add_representer(
        type(None), lambda self, _: self.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    return yaml
