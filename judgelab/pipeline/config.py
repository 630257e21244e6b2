"""A study's validated config, and its variants."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field

from judgelab.arena.judges import ArenaSettings
from judgelab.core.errors import InputError
from judgelab.core.paths import PARAMS
from judgelab.core.settings import Settings, read_yaml
from judgelab.graders.settings import JudgeSettings
from judgelab.labelling.store import LabelsSettings
from judgelab.models.cluster import ClusterSettings
from judgelab.pipeline.budget import Budget
from judgelab.pipeline.overrides import Values, flattened, nested, with_overrides
from judgelab.pipeline.portable import make_portable
from judgelab.pipeline.resolve import check_variants, check_writer
from judgelab.pipeline.simulation import is_simulated, logs_answers, validated_study
from judgelab.pipeline.stages.metrics import MetricsSettings
from judgelab.pipeline.stages.questions import QuestionsSettings
from judgelab.pipeline.stages.world import SourceSettings
from judgelab.rag.app import AppSettings
from judgelab.rag.chunking import IndexSettings
from judgelab.rag.generation import GenerateSettings
from judgelab.rag.retrieval import RetrieveSettings
from judgelab.report.settings import ReportSettings
from judgelab.tables.questions import brings_questions

FORMAT_VERSION = 1


class Variant(Settings):
    """The sections in which variants may differ. They share the rest, so that they answer the same questions."""

    seed: int = 0
    index: IndexSettings = Field(default_factory=IndexSettings)
    retrieve: RetrieveSettings = Field(default_factory=RetrieveSettings)
    generate: GenerateSettings = Field(default_factory=GenerateSettings)
    app: AppSettings = Field(default_factory=AppSettings)
    judge: JudgeSettings = Field(default_factory=JudgeSettings)


class Config(Variant):
    format: int = FORMAT_VERSION
    world: SourceSettings = Field(default_factory=SourceSettings)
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
        return is_simulated({"world": vars(self.world), "questions": vars(self.questions)})

    @property
    def has_logs(self) -> bool:
        """Whether the answers are given, so that nothing is retrieved or generated."""
        return bool(self.world.records) or logs_answers(self.world)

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
        return {name: validated_study(Variant, own, f"variant {name!r}", self.simulated) for name, own in values}

    def resolved_variants(self) -> dict[str, Variant]:
        """With each `auto` back end settled. Settings that cannot work together are refused."""
        variants = {name: self._with_backends(variant) for name, variant in self.each_variant().items()}
        check_variants(variants, self)
        return variants

    def base_variant(self) -> Variant:
        """The sections as they stand before any variant overrides them."""
        return self._with_backends(self)

    def retrieves(self, variant: Variant) -> bool:
        return not (self.has_logs or variant.app.target or variant.retrieve.method == "none")

    def own_questions(self) -> Path | None:
        """The file of questions that the study was given, which may be that of its documents."""
        if self.questions.file:
            return Path(self.questions.file)
        documents = self.world.documents
        return Path(documents) if documents and brings_questions(Path(documents)) else None

    def writing_backend(self) -> str:
        backend = self.questions.write.chosen_backend(self.simulated, self.generate.backend)
        check_writer(backend, self)
        return backend

    def _with_backends(self, variant: Variant) -> Variant:
        values = variant.model_dump(include=set(Variant.model_fields))
        for section, key, real in [
            ("generate", "backend", "local"),
            ("judge", "backend", "local"),
            ("index", "embedder", "auto"),
        ]:
            if values[section][key] == "auto":
                values[section][key] = "simulated" if self.simulated else real
        return validated_study(Variant, values, "params.yaml", self.simulated)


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
    return validated_study(Config, values, source, is_simulated(values))
