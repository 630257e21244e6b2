"""The questions that every variant answers: the user's, a world's, or ones written from the documents."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl
from pydantic import Field

from judgelab.core.paths import conf_files
from judgelab.core.settings import Settings
from judgelab.evalsets.checks import check_questions
from judgelab.evalsets.tasks import Writer, WritingSettings
from judgelab.evalsets.writers import LexicalWriter, LlmWriter, LocalWriter
from judgelab.evalsets.writing import REJECTED, write_questions
from judgelab.labelling.criteria import QUESTION_METRIC
from judgelab.labelling.store import LABELS, drop_rejected, latest_labels
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.pipeline.simulation import WorldChoice
from judgelab.pipeline.stage import Outputs, StageParams, digests, has_column
from judgelab.tables.questions import read_questions
from judgelab.tables.schemas import GENERATION, QUESTIONS, RECORDS, set_aside
from judgelab.tables.splits import sample_questions
from judgelab.text.language import mostly_english

if TYPE_CHECKING:
    from judgelab.pipeline.config import Config


class QuestionsSettings(Settings):
    file: str | None = None
    columns: dict[str, str] = Field(default_factory=dict)
    limit: int | None = Field(None, ge=1)
    write: WritingSettings = Field(default_factory=WritingSettings)


class Params(StageParams):
    questions: QuestionsSettings
    writes: bool = False
    writer: EndpointSettings = Field(default_factory=EndpointSettings)
    seed: int = 0
    reviews: list[dict[str, Any]] = Field(default_factory=list)


def plan(config: Config) -> Params | None:
    if config.has_logs:
        return None
    settings, reviews = config.questions, _reviews(Path(config.labels.file))
    if config.simulated and settings.write.backend == "auto":
        world = WorldChoice.of(config.world, config.world.seed, questions=settings)
        return Params(questions=settings.reset("write"), reviews=reviews, world=world)
    if file := config.own_questions():
        settings = settings.reset("write").model_copy(update={"file": str(file)})
        return Params(questions=settings, reviews=reviews, inputs=digests(file))
    return plan_writing(config, settings).model_copy(update={"reviews": reviews})


def plan_writing(config: Config, settings: QuestionsSettings) -> Params:
    backend = config.writing_backend()
    return Params(
        questions=settings.model_copy(update={"write": settings.write.model_copy(update={"backend": backend})}),
        writes=True,
        writer=config.generate if backend == "llm" else EndpointSettings(),
        seed=config.world.seed,
        inputs=digests(*conf_files("prompts/questions_*")) if backend == "llm" else (),
        world=WorldChoice.of(config.world) if backend == "simulated" else None,
    )


def _reviews(labels_file: Path) -> list[dict[str, Any]]:
    """Only verdicts on questions, so that a label on an answer reruns nothing before the labels stage."""
    labels = latest_labels(labels_file) if has_column(labels_file, "record_hash") else []
    reviews = [label for label in labels if label.metric == QUESTION_METRIC]
    return [label.model_dump(include={"record_hash", "metric", "value"}) for label in reviews]


def run(params: Params | None, documents: pl.DataFrame, facts: pl.DataFrame) -> Outputs:
    params = params or Params(questions=QuestionsSettings())
    settings, questions, rejected = params.questions, QUESTIONS.to_frame(), REJECTED.to_frame()
    if params.writes:
        questions, rejected = write_questions(documents, settings.write, _writer(params, documents), params.seed)
    elif settings.file:
        questions = read_questions(Path(settings.file), documents if len(documents) else None, settings.columns)
    elif params.world:
        questions = params.world.open().questions(facts)
    questions = drop_rejected(questions, pl.DataFrame(params.reviews, LABELS))
    taken = {*RECORDS, *GENERATION} - {*QUESTIONS, "history"}
    questions = sample_questions(set_aside(questions, taken), settings.limit)
    return {"questions": questions, "rejected": rejected, "question_checks": check_questions(questions, documents)}


def _writer(params: Params, documents: pl.DataFrame) -> Writer:
    backend = params.questions.write.backend
    if params.world:
        return params.world.open().writer()
    if backend == "local" and mostly_english(documents["text"].to_list()):
        return LocalWriter()
    return LlmWriter(params.writer) if backend == "llm" else LexicalWriter()
