"""The models and files that a study uses, for its report to name."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from judgelab.models import asker, cross_encoder, embedder, reader
from judgelab.pipeline.config import Config, Variant
from judgelab.pipeline.resolve import judge_files, judges_of, own_questions, writing_backend
from judgelab.rag.prompts import prompt_file


def models_used(variants: Iterable[Variant], config: Config) -> Iterator[tuple[str, str]]:
    """Each model that asks, retrieves or answers, with its job. The judge's verdicts name their own."""
    if config.has_logs:
        return
    if not (config.simulated or own_questions(config)) and writing_backend(config) == "local":
        yield f"{asker.ENGLISH} and {reader.ENGLISH}, for English", "Writer of questions"
    for variant in variants:
        if not variant.app.target:
            yield from _rag_models(variant)


def _rag_models(variant: Variant) -> Iterator[tuple[str, str]]:
    def named(setting: str, english: str, other: str) -> str:
        return f"{english}, or for other languages {other}" if setting == "auto" else setting

    index, generate = variant.index, variant.generate
    if variant.retrieve.embeds:
        local = named(index.embedder, embedder.ENGLISH, embedder.MULTILINGUAL)
        yield str(index.endpoint.model) if index.embedder == "llm" else local, "Embedder"
    if variant.retrieve.rerank:
        yield named(variant.retrieve.reranker, cross_encoder.ENGLISH, cross_encoder.MULTILINGUAL), "Reranker"
    if generate.backend == "local":
        yield named(generate.reader, reader.ENGLISH, cross_encoder.MULTILINGUAL), "Reader"
    if generate.backend == "llm":
        yield f"{generate.model} at {generate.base_url}", "Generator"


def files_used(variants: Iterable[Variant], config: Config) -> Iterator[Path]:
    for variant in variants:
        if variant.generate.backend == "llm" and not (variant.app.target or config.has_logs):
            yield prompt_file(variant.generate.prompt)
        for judge in judges_of(variant.judge).values():
            yield from judge_files(judge)


def models_of(variant: Variant) -> dict[str, list[str]]:
    """The language models that write the answers, and those that judge them."""
    writes = variant.generate.backend == "llm" and not variant.app.target
    judges = [str(judge.model) for judge in judges_of(variant.judge).values() if judge.calls_endpoint]
    return {"generators": [str(variant.generate.model)] * writes, "judges": judges}


def extracts(variant: Variant, config: Config) -> bool:
    """Whether its answers are copied from the passages, and not written."""
    return variant.generate.backend in ("local", "lexical") and not (variant.app.target or config.has_logs)
