"""Settings of the application under test. params.yaml explains each key."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from judgelab.errors import did_you_mean
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.models.settings import TargetSettings
from judgelab.section import Probability, Section


class IndexSettings(Section):
    chunk: Literal["sentences", "size", "heading", "document"] = "sentences"
    sentences: int = Field(2, ge=1)
    size: int = Field(200, ge=1)
    overlap: int = Field(30, ge=0)
    header: Literal["none", "title", "context"] = "title"
    embedder: str = "auto"
    endpoint: EndpointSettings = Field(default_factory=EndpointSettings)

    @field_validator("header", mode="before")
    @classmethod
    def _switch(cls, header: object) -> object:
        return "title" if header is True else header or "none"

    @model_validator(mode="after")
    def _chunks_advance(self) -> Self:
        if self.chunk == "size" and self.overlap >= self.size:
            raise ValueError(f"overlap ({self.overlap}) must be less than size ({self.size})")
        return self


class RetrieveSettings(Section):
    method: str = "bm25"
    k: int = Field(3, ge=1)
    rerank: bool = False
    reranker: str = "auto"
    candidates: int = Field(20, ge=1)
    rewrite: Literal["none", "hyde", "subquestions"] = "none"

    @field_validator("method")
    @classmethod
    def _built_in_or_own(cls, method: str) -> str:
        built_in = ("bm25", "dense", "hybrid", "none")
        if method not in built_in and ":" not in method and "." not in method:
            raise ValueError(f"there is no retriever {method!r}. {did_you_mean(method, built_in)}")
        return method

    @property
    def is_run_file(self) -> bool:
        return "." in self.method and not self.method.rpartition(":")[2].isidentifier()

    @property
    def embeds(self) -> bool:
        return self.method in ("dense", "hybrid")


class GeneratorKnobs(Section):
    follows_context: Probability = 0.94
    memory: Probability = 0.15
    abstains: Probability = 0.85
    confuses: Probability = 0.35
    off_topic: Probability = 0.02
    prefers_stale: Probability = 0.3
    paraphrases: Probability = 0.3
    filler: Probability = 0.2
    extras: Probability = 0.04
    leak: Probability = 0.0
    family: Literal["plain", "eager"] = "plain"


class DeskKnobs(Section):
    """Orrin's assistant. Its true pass rate is accuracy x next_step."""

    accuracy: Probability = 0.66
    next_step: Probability = 0.8
    wordiness: Probability = 0.1
    spells_numbers: Probability = 0.0
    rewords: Probability = 0.0
    family: Literal["plain", "eager"] = "plain"


class GenerateSettings(EndpointSettings):
    backend: Literal["auto", "simulated", "lexical", "local", "llm", "none"] = "auto"
    prompt: str = "plain"
    trials: int = Field(1, ge=1)
    context_limit: int | None = Field(None, ge=1)
    reader: str = "auto"
    simulator: GeneratorKnobs = Field(default_factory=GeneratorKnobs)
    desk: DeskKnobs = Field(default_factory=DeskKnobs)


class AppFields(Section):
    question: str = "question"
    answer: str = "answer"
    contexts: str = "contexts"
    text: str = "text"
    doc_id: str = "doc_id"
    date: str = "date"


class AppSettings(TargetSettings):
    fields: AppFields = Field(default_factory=AppFields)
