"""The page, its figures, and its answer as text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from judgelab.evalsets.search import FINDINGS, SEARCH_LOG, read_findings
from judgelab.models import asker, cross_encoder, embedder, reader
from judgelab.pipeline.overrides import differences
from judgelab.pipeline.resolve import judge_files, judges_of
from judgelab.pipeline.simulation import WorldChoice
from judgelab.pipeline.stage import Outputs, StageParams, digests, has_column
from judgelab.rag.llm import prompt_file
from judgelab.report.settings import ReportSettings, StudyInfo
from judgelab.tables.batches import distinct
from judgelab.tables.splits import in_split

if TYPE_CHECKING:
    from judgelab.pipeline.config import Config, Variant


class Params(StageParams):
    report: ReportSettings
    study: StudyInfo
    has_search: bool
    text_only: bool = False


def plan(config: Config) -> Params:
    base, variants, resolved = config.base_values(), config.each_variant(), config.resolved_variants()
    has_search = not config.has_logs and has_column(SEARCH_LOG, "region_size")
    source = config.world.records or config.world.documents or config.questions.file
    changes = {name: differences(base, variant.model_dump()) for name, variant in variants.items()}
    study = StudyInfo(
        source=Path(source).name if source else WorldChoice.of(config.world).title,
        simulated=config.simulated,
        split=config.split,
        limit=config.questions.limit,
        style=config.arena.style,
        asked_for=config.judge.metrics,
        params=config.model_dump(mode="json", exclude={"variants", "budget", "cluster"}),
        settings=differences(type(config)().base_values(), base),
        changes={} if config.has_logs else changes,
        models=dict(models_used(resolved.values(), config)),
        models_of={name: models_of(variant) for name, variant in variants.items()},
        files={file.name: digests(file)[0][:8] for file in files_used(resolved.values(), config)},
        extractive=[name for name, variant in resolved.items() if extracts(variant, config)],
    )
    return Params(
        report=config.report, study=study, has_search=has_search, inputs=digests(SEARCH_LOG if has_search else None)
    )


def run(params: Params, **tables: Any) -> Outputs:
    # Here, since `plan` loads this module, and matplotlib is slow to load.
    from judgelab.report.answer import answer_as_text, findings_of
    from judgelab.report.figures.gallery import draw_figures
    from judgelab.report.notes import notes_on
    from judgelab.report.page import write_page
    from judgelab.report.results import Results

    counted = in_split(tables["records"], params.study.split)
    left_out = len(distinct(tables["records"], "question_id")) - len(distinct(counted, "question_id"))
    search = read_findings() if params.has_search else FINDINGS.to_frame()
    results = Results(params.study, left_out, search=search, **{**tables, "records": counted})
    findings, notes = findings_of(results), list(notes_on(results))
    answer = answer_as_text(results, findings, notes).encode()
    if params.text_only:
        return {"answer.txt": answer}
    figures = draw_figures(results)
    return {
        "index.html": write_page(results, findings, notes, figures, params.report),
        "answer.txt": answer,
        **{f"figures/{name}.svg": svg for name, svg in figures.items()},
    }


def models_used(variants: Iterable[Variant], config: Config) -> Iterator[tuple[str, str]]:
    """Each model that asks, retrieves or answers, with its job. The judge's verdicts name their own."""
    if config.has_logs:
        return
    if not (config.simulated or config.own_questions()) and config.writing_backend() == "local":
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
