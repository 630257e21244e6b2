"""The page, its figures, and its answer as text."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from judgelab.analysis.run import Run
from judgelab.evalsets.search import SEARCH_LOG
from judgelab.models import cross_encoder, embedder, reader
from judgelab.pipeline.overrides import differences
from judgelab.pipeline.resolve import judge_files, judges_of
from judgelab.pipeline.simulation import WorldChoice
from judgelab.pipeline.stage import Outputs, StageParams, digests, has_column
from judgelab.rag.llm import prompt_file
from judgelab.report.settings import ReportSettings, StudyInfo

if TYPE_CHECKING:
    from judgelab.pipeline.config import Config, Variant

READS_RUN = True


class Params(StageParams):
    report: ReportSettings
    study: StudyInfo
    text_only: bool = False


def plan(config: Config) -> Params:
    base, variants = config.base_values(), config.resolved_variants()
    # Logs and the user's own application bring their answers, so no retriever or generator of ours runs for them.
    ours = {name: variant for name, variant in variants.items() if not (variant.app.target or config.has_logs)}
    llms = {name: variant.generate for name, variant in ours.items() if variant.generate.backend == "llm"}
    judges = {name: judges_of(variant.judge).values() for name, variant in variants.items()}
    files = [prompt_file(generator.prompt) for generator in llms.values()]
    files += [file for jury in judges.values() for judge in jury for file in judge_files(judge)]
    source = config.world.records or config.world.documents or config.questions.file
    changes = {name: differences(base, variant.model_dump()) for name, variant in config.each_variant().items()}
    study = StudyInfo(
        source=Path(source).name if source else WorldChoice.of(config.world).title,
        simulated=config.simulated,
        split=config.split,
        limit=config.questions.limit,
        has_search=not config.has_logs and has_column(SEARCH_LOG, "region_size"),
        style=config.arena.style,
        asked_for=config.judge.metrics,
        params=config.model_dump(mode="json", exclude={"variants", "budget", "cluster"}),
        settings=differences(type(config)().base_values(), base),
        changes={} if config.has_logs else changes,
        models=dict(_models(config, list(ours.values()))),
        generators={name: str(generator.model) for name, generator in llms.items()},
        judges={name: [str(judge.model) for judge in jury if judge.calls_endpoint] for name, jury in judges.items()},
        files={file.name: digests(file)[0][:8] for file in files},
        extractive=[name for name, variant in ours.items() if variant.generate.backend in ("local", "lexical")],
    )
    return Params(report=config.report, study=study, inputs=digests(SEARCH_LOG if study.has_search else None))


def run(params: Params, run: Run) -> Outputs:
    from judgelab.report.page import report_files  # here, so that planning need not load it
    from judgelab.report.section import Report

    return {**report_files(Report(run.files, info=params.study, settings=params.report), params.text_only)}


def _models(config: Config, variants: list[Variant]) -> Iterator[tuple[str, str]]:
    """Each model that asks, retrieves or answers, with its job. The judge's verdicts name their own."""

    def named(setting: str, english: str, other: str) -> str:
        return f"{english}, or for other languages {other}" if setting == "auto" else setting

    if not (config.has_logs or config.simulated or config.own_questions()) and config.writing_backend() == "local":
        yield f"{reader.ASKER} and {reader.ENGLISH}, for English", "Writer of questions"
    for variant in variants:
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
