"""The questions that every variant answers: the user's, a world's, or ones written from the documents."""

from pathlib import Path

import polars as pl

from judgelab.evalsets.checks import check_questions
from judgelab.evalsets.drafts import Writer
from judgelab.evalsets.lexical_writer import LexicalWriter
from judgelab.evalsets.llm_writer import LlmWriter
from judgelab.evalsets.local_writer import LocalWriter
from judgelab.evalsets.review import drop_rejected
from judgelab.evalsets.settings import WritingSettings
from judgelab.evalsets.writing import REJECTED, write_questions
from judgelab.labelling.store import LABELS
from judgelab.language import mostly_english
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.pipeline.outputs import Outputs, Params
from judgelab.tables.questions import read_questions
from judgelab.tables.sampling import sample_questions
from judgelab.tables.schemas import GENERATION, QUESTIONS, RECORDS, set_aside
from judgelab.worlds.orrin import corpus as orrin
from judgelab.worlds.varn.questions import build_questions
from judgelab.worlds.varn.writer import SimulatedWriter


def run(params: Params, documents: pl.DataFrame, facts: pl.DataFrame) -> Outputs:
    questions, rejected = QUESTIONS.to_frame(), REJECTED.to_frame()
    if "write" in params:
        settings = WritingSettings.model_validate(params["write"])
        questions, rejected = write_questions(documents, settings, _writer(params, documents), params["seed"])
    elif "file" in params:
        questions = read_questions(Path(params["file"]), documents if len(documents) else None, params["columns"])
    elif params.get("world") == "orrin":
        questions = orrin.build_questions(params["seed"])
    elif params:
        questions = build_questions(facts, params["comparisons"])
    questions = drop_rejected(questions, pl.DataFrame(params.get("reviews", []), LABELS))
    taken = {*RECORDS, *GENERATION} - {*QUESTIONS, "history"}
    questions = sample_questions(set_aside(questions, taken), params.get("limit"))
    return {"questions": questions, "rejected": rejected, "question_checks": check_questions(questions, documents)}


def _writer(params: Params, documents: pl.DataFrame) -> Writer:
    backend = params["write"]["backend"]
    if backend == "local" and mostly_english(documents["text"].to_list()):
        return LocalWriter()
    if backend == "llm":
        return LlmWriter(EndpointSettings.model_validate(params["writer"]))
    return SimulatedWriter() if backend == "simulated" else LexicalWriter()
