"""The one place that picks a simulated `World`. A real study has none, and imports nothing from worlds/."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar, cast

from pydantic import Field, create_model

from judgelab.core.settings import Settings, validated
from judgelab.pipeline.fingerprint import code_fingerprint

if TYPE_CHECKING:
    from judgelab.worlds.world import World as World

S = TypeVar("S", bound=Settings)

# Only a simulated study has these. A real one ignores them: overlays may bring them, and release 0.1.0 wrote them.
KNOBS = {
    "world": {"name", "towns"},
    "questions": {"comparisons"},
    "generate": {"simulator", "desk"},
    "judge": {"simulator"},
    "labels": {"simulator"},
}
# The files in conf/ that are about the worlds.
OVERLAYS = ("world/*", "experiment/*", "rubrics/orrin_*")


class WorldChoice(Settings):
    """A world, with just the knobs that one stage uses."""

    knobs: dict[str, dict[str, Any]]
    seed: int
    code: str

    @classmethod
    def of(cls, source: Settings, seed: int = 0, **sections: Settings) -> WorldChoice:
        """`source` is the config's `world` section."""
        knobs = {name: section.model_dump(include=KNOBS[name]) for name, section in sections.items()}
        # The graders are left out, since the stages that use them fingerprint them already.
        code = code_fingerprint("judgelab.worlds.world", skipping="graders")
        return cls(knobs={"world": source.model_dump(include={"name"})} | knobs, seed=seed, code=code)

    @property
    def title(self) -> str:
        return str(self.knobs["world"]["name"]).replace("_", " ").capitalize()

    def open(self) -> World:
        from judgelab.worlds.settings import Knobs
        from judgelab.worlds.world import WORLDS

        knobs = Knobs.model_validate(self.knobs)
        return WORLDS[knobs.world.name](knobs, self.seed)


def is_simulated(values: Mapping[str, Any]) -> bool:
    """Whether these settings name no input of the user's."""
    inputs = ("world", "documents"), ("world", "records"), ("questions", "file")
    return not any(isinstance(values.get(name), Mapping) and values[name].get(key) for name, key in inputs)


def logs_answers(source: Settings) -> bool:
    """Whether the `world` section picks a world that brings its own answers."""
    return bool(getattr(source, "logs_answers", False))


def validated_study(settings: type[S], values: Mapping[str, Any], source: str, simulated: bool) -> S:
    """A `Config` or a `Variant`, whose sections take the simulator's keys only in a simulated study."""
    if simulated:
        return validated(cast(type[S], _with_knobs(settings)), values, source)
    return validated(settings, without_knobs(values), source)


@cache
def _with_knobs(settings: type[Settings]) -> type[Settings]:
    from judgelab.worlds.settings import Knobs

    sections: dict[str, Any] = {}
    for name in KNOBS.keys() & settings.model_fields.keys():
        bases = cast(Any, (Knobs.model_fields[name].annotation, settings.model_fields[name].annotation))
        section = create_model(bases[1].__name__, __base__=bases)
        sections[name] = section, Field(default_factory=section)
    return create_model(settings.__name__, __base__=settings, **sections)


def without_knobs(values: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: {key: value for key, value in section.items() if key not in KNOBS[name]}
        if name in KNOBS and isinstance(section, Mapping)
        else section
        for name, section in values.items()
    }
