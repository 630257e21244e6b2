"""One record for each trial of each question: from a generator, from the user's application, or from logs."""

from __future__ import annotations

from typing import TYPE_CHECKING

import polars as pl

from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.pipeline import run_state
from judgelab.pipeline.simulation import WorldChoice
from judgelab.pipeline.stage import Outputs, StageParams, digests, model_digests
from judgelab.rag.app import AppSettings, call_app
from judgelab.rag.extractive import best_sentences, read_answers
from judgelab.rag.generation import Answer, GenerateSettings, Prompt, passages_by_question, to_records, within_limit
from judgelab.rag.llm import prompt_file, write_answers
from judgelab.tables.schemas import GENERATION, set_aside
from judgelab.tables.splits import sample_questions

if TYPE_CHECKING:
    from judgelab.pipeline.config import Config, Variant


class Params(StageParams):
    generate: GenerateSettings | None = None  # logs have none
    seed: int = 0
    app: AppSettings | None = None
    app_version: str = ""
    limit: int | None = None  # of logs


def plan(config: Config, variant: Variant) -> Params:
    generate, app = variant.generate, variant.app
    world = WorldChoice.of(config.world) if config.simulated else None
    if config.has_logs:
        return Params(limit=config.questions.limit, world=world)
    if app.target:
        version, code = app.version or run_state.session_of(app.target), digests(*app.source_files())
        trials = GenerateSettings(trials=generate.trials)
        return Params(generate=trials, app=app, app_version=version, inputs=code, world=world)
    if generate.backend == "simulated":
        world = WorldChoice.of(config.world, variant.seed, generate=generate)
    if generate.backend != "llm":
        generate = generate.reset(*EndpointSettings.model_fields)
    if generate.backend != "local":
        generate = generate.reset("reader")
    prompt = digests(prompt_file(generate.prompt) if generate.backend == "llm" else None)
    return Params(generate=generate, seed=variant.seed, inputs=prompt + model_digests(generate.reader), world=world)


def run(
    params: Params, questions: pl.DataFrame, retrieved: pl.DataFrame, facts: pl.DataFrame, logs: pl.LazyFrame
) -> Outputs:
    generation = params.world.open().generation if params.world else GENERATION
    if (settings := params.generate) is None:
        unknown = [pl.lit(None, dtype).alias(name) for name, dtype in generation.items()]
        return {"records": set_aside(sample_questions(logs, params.limit), generation).with_columns(unknown)}
    asked = questions.with_columns(trial=pl.int_ranges(settings.trials, dtype=pl.Int32)).explode("trial")
    by_question = passages_by_question(retrieved)
    found = [by_question.get(question_id, ()) for question_id in asked["question_id"]]
    prompts = [
        Prompt(question, within_limit(passages, settings), trial)
        for question, trial, passages in zip(asked["question"], asked["trial"], found, strict=True)
    ]
    if params.app:
        answers = call_app(prompts, params.app, params.app_version)
        return {"records": to_records(asked, [answer.passages for answer in answers], prompts, answers, generation)}
    return {"records": to_records(asked, found, prompts, _answers(prompts, facts, settings, params), generation)}


def _answers(prompts: list[Prompt], facts: pl.DataFrame, settings: GenerateSettings, params: Params) -> list[Answer]:
    strict = settings.prompt == "strict"
    match settings.backend:
        case "simulated" if params.world:
            return params.world.open().answers(prompts, facts, strict)
        case "lexical":
            return best_sentences(prompts, strict)
        case "local":
            return read_answers(prompts, settings.reader, strict)
        case "llm":
            return write_answers(prompts, settings, params.seed)
        case _:
            return [Answer(None)] * len(prompts)
