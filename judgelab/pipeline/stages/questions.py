"""The questions that every variant answers."""

from pathlib import Path

import polars as pl

from judgelab.errors import InputError
from judgelab.pipeline.outputs import Outputs, Params
from judgelab.tables.questions import brings_questions, read_questions
from judgelab.tables.sampling import sample_questions
from judgelab.tables.schemas import GENERATION, QUESTIONS, RECORDS, set_aside
from judgelab.worlds.orrin import corpus as orrin
from judgelab.worlds.varn.questions import build_questions


def run(params: Params, documents: pl.DataFrame, facts: pl.DataFrame) -> Outputs:
    if not params:
        return {"questions": QUESTIONS.to_frame()}
    if params.get("world") == "orrin":
        questions = orrin.build_questions(params["seed"])
    elif "world" in params:
        questions = build_questions(facts, params["comparisons"])
    elif params["file"] or brings_questions(Path(params["documents"])):
        path = Path(params["file"] or params["documents"])
        questions = read_questions(path, documents if len(documents) else None, params["columns"])
    else:
        raise InputError(f"{params['documents']} brings no questions. Name a table of them in questions.file.")
    taken = {*RECORDS, *GENERATION} - {*QUESTIONS, "history"}
    return {"questions": sample_questions(set_aside(questions, taken), params["limit"])}
