"""The questions that every variant answers: the user's, a world's, or ones written from the documents."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
from pydantic import Field

from judgelab.core.paths import conf_files
from judgelab.core.settings import Settings
from judgelab.evalsets.checks import check_questions
from judgelab.evalsets.tasks import Writer, WritingSettings
from judgelab.evalsets.writers import LexicalWriter, LlmWriter, LocalWriter
from judgelab.evalsets.writing import REJECTED, write_questions
from judgelab.labelling.store import drop_rejected, rejected_questions
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.pipeline.simulation import WorldChoice
from judgelab.pipeline.stage import StageParams, digests, has_column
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
    dropped: list[str] = Field(default_factory=list)  # hashes of the questions that reviewers rejected


def plan(config: Config) -> Params | None:
    if config.has_logs:
        return None
    settings, labels = config.questions, Path(config.labels.file)
    if config.simulated and settings.write.backend == "auto":
        world = WorldChoice.of(config.world, config.world.seed, questions=settings)
        params = Params(questions=settings.reset("write"), world=world)
    elif file := config.own_questions():
        params = Params(questions=settings.reset("write").model_copy(update={"file": str(file)}), inputs=digests(file))
    else:
        params = plan_writing(config, settings)
    # Only the outcome of the reviews, so that a label on an answer reruns nothing before the labels stage.
    dropped = rejected_questions(labels) if has_column(labels, "record_hash") else []
    return params.model_copy(update={"dropped": dropped})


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


def run(params: Params | None, documents: pl.DataFrame, facts: pl.DataFrame) -> dict[str, pl.DataFrame]:
    params = params or Params(questions=QuestionsSettings())
    settings, questions, rejected = params.questions, QUESTIONS.to_frame(), REJECTED.to_frame()
    if params.writes:
        questions, rejected = write_questions(documents, settings.write, _writer(params, documents), params.seed)
    elif settings.file:
        questions = read_questions(Path(settings.file), documents if len(documents) else None, settings.columns)
    elif params.world:
        questions = params.world.open().questions(facts)
    questions = drop_rejected(questions, set(params.dropped))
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
