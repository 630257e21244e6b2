"""Config files: reading them, and validating their sections."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from judgelab.core.errors import InputError, did_you_mean

Probability = Annotated[float, Field(ge=0, le=1)]


class Settings(BaseModel):
    """Validated, immutable settings. An unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True)

    def reset(self, *keys: str) -> Self:
        """A copy with these keys at their defaults."""
        fields = type(self).model_fields
        return self.model_copy(update={key: fields[key].get_default(call_default_factory=True) for key in keys})


S = TypeVar("S", bound=Settings)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        values = YAML(typ="safe").load(path) or {}
    except (OSError, YAMLError) as error:
        raise InputError(f"{path} cannot be read: {' '.join(str(error).split())}") from None
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold `key: value` lines.")
    return values


def validated(section: type[S], values: object, source: str) -> S:
    """Build the section, or raise an error that names the source, each bad key, and the nearest right one."""
    try:
        return section.model_validate(values)
    except ValidationError as error:
        raise InputError("\n".join(f"{source}: {_explain(section, item)}" for item in error.errors())) from None


def known_keys(annotation: Any, prefix: str = "") -> Iterator[str]:
    """Every dotted key of a section and of the sections inside it."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            key = prefix + (field.alias or name)
            yield key
            if not get_args(field.annotation) or annotation not in get_args(field.annotation):
                yield from known_keys(field.annotation, f"{key}.")
    for argument in get_args(annotation):
        yield from known_keys(argument, prefix)


def _explain(section: type[Settings], problem: Mapping[str, Any]) -> str:
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        names = [part for part in problem["loc"] if isinstance(part, str)]
        return f"unknown key {key!r}. {did_you_mean('.'.join(names), set(known_keys(section)))}"
    message = problem["msg"].removeprefix("Value error, ")
    # The value is left out: it may be a key that was pasted in the wrong place.
    return f"{key}: {message}" if key else str(message)
