"""A study's validated config, and its variants."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import Field

from judgelab.arena.settings import ArenaSettings
from judgelab.errors import InputError
from judgelab.graders.settings import JudgeSettings
from judgelab.labelling.settings import LabelsSettings
from judgelab.models.settings import ClusterSettings
from judgelab.pipeline import credentials
from judgelab.pipeline.portable import make_portable
from judgelab.rag.settings import AppSettings, GenerateSettings, IndexSettings, RetrieveSettings
from judgelab.report.settings import MetricsSettings, ReportSettings
from judgelab.section import Section, read_yaml, validated
from judgelab.study import PARAMS
from judgelab.worlds.settings import QuestionsSettings, WorldSettings

FORMAT_VERSION = 1

Values = dict[str, Any]


class Budget(Section):
    calls: int | None = Field(None, ge=0)
    cost: float | None = Field(None, ge=0)


class Variant(Section):
    """The sections in which variants may differ. They share the rest, so that they answer the same questions."""

    seed: int = 0
    index: IndexSettings = Field(default_factory=IndexSettings)
    retrieve: RetrieveSettings = Field(default_factory=RetrieveSettings)
    generate: GenerateSettings = Field(default_factory=GenerateSettings)
    app: AppSettings = Field(default_factory=AppSettings)
    judge: JudgeSettings = Field(default_factory=JudgeSettings)


class Config(Variant):
    format: int = FORMAT_VERSION
    world: WorldSettings = Field(default_factory=WorldSettings)
    questions: QuestionsSettings = Field(default_factory=QuestionsSettings)
    arena: ArenaSettings = Field(default_factory=ArenaSettings)
    labels: LabelsSettings = Field(default_factory=LabelsSettings)
    metrics: MetricsSettings = Field(default_factory=MetricsSettings)
    report: ReportSettings = Field(default_factory=ReportSettings)
    budget: Budget = Field(default_factory=Budget)
    cluster: ClusterSettings = Field(default_factory=ClusterSettings)
    variants: dict[str, Values | None] | None = None

    @property
    def simulated(self) -> bool:
        return not (self.world.documents or self.world.records or self.questions.file)

    @property
    def has_logs(self) -> bool:
        """Whether the answers are given, so that nothing is retrieved or generated."""
        return bool(self.world.records) or (self.simulated and self.world.name == "orrin_agents")

    @property
    def split(self) -> str:
        """Choosing among variants sees only the dev split. Where nothing is chosen, every question counts."""
        is_choice = len(self.variants or ()) > 1 and not self.has_logs
        return "all" if self.metrics.split == "auto" and not is_choice else self.metrics.split

    @property
    def opens_held_out(self) -> bool:
        return len(self.variants or ()) > 1 and self.split in ("all", "held_out")

    @property
    def baseline(self) -> str | None:
        """By default the variant that changes nothing, or else the first. Logs have no variants to take it from."""
        if self.metrics.baseline is not None or self.has_logs:
            return self.metrics.baseline
        variants, base = self.each_variant(), self.base_values()
        unchanged = [name for name, variant in variants.items() if variant.model_dump() == base]
        return next(iter([*unchanged, *variants]))

    def base_values(self) -> Values:
        return self.model_dump(include=set(Variant.model_fields))

    def each_variant(self) -> dict[str, Variant]:
        overrides = {name: nested(own or {}) for name, own in (self.variants or {"baseline": {}}).items()}
        for name, changes in overrides.items():
            if shared := sorted(changes.keys() & Config.model_fields.keys() - Variant.model_fields.keys()):
                raise InputError(
                    f"variant {name!r} changes {shared[0]!r}, which all variants of one leaderboard share. "
                    f"Variants may differ in: {', '.join(Variant.model_fields)}."
                )
        values = zip(overrides, with_overrides(self.base_values(), overrides.values()), strict=True)
        return {name: validated(Variant, own, f"variant {name!r}") for name, own in values}


def read_params(study: Path = Path()) -> Config:
    if not (study / PARAMS).is_file():
        raise InputError("There is no params.yaml here. Go to a study's folder, or make one: judgelab init DIR")
    make_portable(values := read_yaml(study / PARAMS), study)
    return parse_config(values, str(study / PARAMS))


def parse_config(values: Mapping[str, Any], source: str) -> Config:
    """Keys that are left out take their defaults, so a study outlives the release that made it."""
    if isinstance(values.get("format"), int) and values["format"] > FORMAT_VERSION:
        raise InputError(f"{source} was written for a newer judgelab (format {values['format']}). Upgrade judgelab.")
    for key, value in flattened(values):
        if "${" in str(value):
            raise InputError(
                f"{source}: {key} holds '${{'. DVC does not track such a value, and can write what it resolves to "
                "into git. Write the value itself; prompts are files, and keys come from the environment."
            )
    return validated(Config, values, source)


def with_overrides(base: Mapping[str, Any], overrides: Iterable[Mapping[str, Any]]) -> list[Values]:
    """The base under each set of overrides. Its keys and headers go only to the address that it names."""
    tagged = credentials.tagged(base)
    results = [merged(tagged, nested(own)) for own in overrides]
    credentials.require_one_address(results)
    return list(map(credentials.untagged, results))


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Values:
    result = dict(base)
    for key, value in changes.items():
        both_sections = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = merged(result[key], value) if both_sections else value
    return result


def nested(values: Mapping[str, Any]) -> Values:
    """`retrieve.k: 5` means the same as `retrieve: {k: 5}`."""
    result: Values = {}
    for key, value in values.items():
        first, _, rest = str(key).partition(".")
        inner = {rest: value} if rest else value
        result = merged(result, {first: nested(inner) if isinstance(inner, Mapping) else inner})
    return result


def flattened(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping) and value:
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def differences(base: Mapping[str, Any], other: Mapping[str, Any]) -> Values:
    """The dotted keys at which `other` departs from `base`, with its values."""
    before = dict(flattened(base))
    return {key: value for key, value in flattened(other) if key not in before or before[key] != value}
