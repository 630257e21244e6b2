"""One record for each trial of each question: from a generator, from the user's application, or from logs."""

import polars as pl

from judgelab.pipeline.outputs import Outputs, Params
from judgelab.rag.answers import Answer, Prompt
from judgelab.rag.app import call_app
from judgelab.rag.extractive import best_sentences, read_answers
from judgelab.rag.generation import passages_by_question, to_records, within_limit
from judgelab.rag.llm import write_answers
from judgelab.rag.settings import AppSettings, GenerateSettings
from judgelab.tables.sampling import sample_questions
from judgelab.tables.schemas import GENERATION, set_aside
from judgelab.worlds.orrin import generator as orrin
from judgelab.worlds.varn.generator import simulate_answers


def run(
    params: Params, questions: pl.DataFrame, retrieved: pl.DataFrame, facts: pl.DataFrame, logs: pl.LazyFrame
) -> Outputs:
    if "generate" not in params:
        unknown = [pl.lit(None, dtype).alias(name) for name, dtype in GENERATION.items()]
        return {"records": set_aside(sample_questions(logs, params["limit"]), GENERATION).with_columns(unknown)}

    settings = GenerateSettings.model_validate(params["generate"])
    asked = questions.with_columns(trial=pl.int_ranges(settings.trials, dtype=pl.Int32)).explode("trial")
    by_question = passages_by_question(retrieved)
    found = [by_question.get(question_id, ()) for question_id in asked["question_id"]]
    prompts = [
        Prompt(question, within_limit(passages, settings), trial)
        for question, trial, passages in zip(asked["question"], asked["trial"], found, strict=True)
    ]
    if "app" in params:
        answers = call_app(prompts, AppSettings.model_validate(params["app"]), params["version"])
        return {"records": to_records(asked, [answer.passages for answer in answers], prompts, answers)}
    return {
        "records": to_records(
            asked, found, prompts, _answers(prompts, facts, settings, params["world"], params["seed"])
        )
    }


def _answers(
    prompts: list[Prompt], facts: pl.DataFrame, settings: GenerateSettings, world: str, seed: int
) -> list[Answer]:
    strict = settings.prompt == "strict"
    match settings.backend:
        case "simulated" if world == "orrin":
            return orrin.simulate_answers(prompts, settings.desk, seed)
        case "simulated":
            return simulate_answers(prompts, facts, settings.simulator, strict, seed)
        case "lexical":
            return best_sentences(prompts, strict)
        case "local":
            return read_answers(prompts, settings.reader, strict)
        case "llm":
            return write_answers(prompts, settings, seed)
        case _:
            return [Answer(None)] * len(prompts)
