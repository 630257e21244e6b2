"""Settings of the labels stage. params.yaml explains each key."""

from pydantic import Field

from judgelab.section import Probability, Section


class Labellers(Section):
    count: int = Field(80, ge=0)
    annotators: int = Field(3, ge=1)
    flip: Probability = 0.05


class LabelsSettings(Section):
    file: str = "data/labels.jsonl"
    sample: str = "data/sample.csv"
    columns: dict[str, str] = Field(default_factory=dict)
    simulator: Labellers = Field(default_factory=Labellers)
