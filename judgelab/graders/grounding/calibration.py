"""The weights that turn evidence into scores: those that judgelab ships, and those fitted to a user's labels."""

import io
import json
import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, model_validator
from ruamel.yaml import YAML

from judgelab.core.errors import InputError
from judgelab.core.hashing import digest
from judgelab.core.ownership import Ownership, starts_with
from judgelab.core.paths import conf_file
from judgelab.core.settings import Settings, read_yaml, validated
from judgelab.graders.base import Part, Record, Verdict
from judgelab.graders.claims import combine, noisy_or
from judgelab.graders.grounding.findings import FEATURES, Examination, Method, Support, examine
from judgelab.graders.settings import GroundingSettings

SHIPPED_FILE = Path(__file__).with_name("weights.json")
FITTED_FILE = Ownership("fitted", "Give another --name.", starts_with(rb"version: 1\s+method: \w+\s+target: "))
FitTarget = Literal["combiner", "threshold"]


class Calibration(Settings):
    """A claim scores sigmoid(bias + weights . features) ** power. The power moves the threshold and keeps the order."""

    bias: float = 0.0
    weights: dict[str, float] = Field(default_factory=dict)
    power: Annotated[float, Field(gt=0)] = 1.0

    def support(self, finding: Support) -> float:
        if not finding.features:
            return finding.ceiling
        logit = self.bias + sum(map(float.__mul__, self.weights.values(), finding.features))
        return finding.ceiling * (1 + math.tanh(logit / 2)) / 2

    def verdict(self, examination: Examination, settings: GroundingSettings) -> Verdict:
        parts = []
        for claim, findings in examination.claims:
            scores = [self.support(finding) for finding in findings]
            evidence = findings[scores.index(max(scores))].evidence if findings else ""
            score = max(scores, default=0.0) if settings.over_evidence == "max" else noisy_or(scores)
            parts.append(Part(claim.text, score**self.power, claim.start, claim.end, evidence))
        return combine(parts, settings, examination.method)


class FitQuality(Settings):
    auc: float
    accuracy: float


class Fold(Settings):
    calibration: Calibration
    held_out: list[str]  # digests of the labelled records that this calibration never saw


class Fitted(Settings):
    """What `judgelab fit` saves. It holds no text of the records."""

    version: Literal[1] = 1
    method: Method
    target: FitTarget
    settings: GroundingSettings
    labelled: int
    before: FitQuality
    after: FitQuality  # cross-validated
    calibration: Calibration
    folds: list[Fold]

    @model_validator(mode="after")
    def _has_every_weight(self) -> "Fitted":
        expected = FEATURES.get(self.method, ())
        if any(tuple(each.weights) != expected for each in (self.calibration, *(f.calibration for f in self.folds))):
            raise ValueError("its weights are not those of this version of the method. Run `judgelab fit` again")
        return self

    def save(self, path: Path) -> None:
        YAML().dump(self.model_dump(), buffer := io.BytesIO())
        FITTED_FILE.write(path, buffer.getvalue())


def record_digest(record: Record) -> str:
    return digest(record.question, record.answer, record.contexts, record.history)


@cache
def shipped(method: Method) -> Calibration:
    return Calibration.model_validate(json.loads(SHIPPED_FILE.read_bytes()).get(method, {}))


def _load_fitted(method: Method, settings: GroundingSettings) -> Fitted:
    """The file that the settings name, if it was fitted to this very judge."""
    path = conf_file(f"fitted/{settings.fitted}.yaml")
    fitted = validated(Fitted, read_yaml(path), str(path))
    then = {"method": fitted.method, **fitted.settings.model_dump(exclude={"fitted"})}
    now = {"method": method, **settings.model_dump()}
    for key, value in then.items():
        if now[key] != value:
            raise InputError(f"{path} was fitted with {key} {value}, not {now[key]}. Run `judgelab fit` again.")
    return fitted


def grade(method: Method, records: Sequence[Record], settings: GroundingSettings) -> list[Verdict]:
    """A record whose label was fitted on is scored by the fold that left it out, so an audit on it stays honest."""
    if settings.fitted is None:
        return [shipped(method).verdict(found, settings) for found in examine(method, records, settings)]
    fitted = _load_fitted(method, settings)
    held_out = {key: fold.calibration for fold in fitted.folds for key in fold.held_out}
    return [
        held_out.get(record_digest(record), fitted.calibration).verdict(found, settings)
        for record, found in zip(records, examine(method, records, settings), strict=True)
    ]
