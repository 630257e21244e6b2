"""What each stage is handed: only the params, and the digests of the files, that can change its result."""

from pathlib import Path

from judgelab.disk import path_digest
from judgelab.errors import InputError
from judgelab.evalsets.search_log import SEARCH_LOG
from judgelab.graders.catalogue import scored_as
from judgelab.graders.settings import JudgeSettings
from judgelab.labelling.criteria import QUESTION_METRIC
from judgelab.labelling.store import latest_labels
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.models.local import weights_version
from judgelab.models.settings import TargetSettings
from judgelab.pipeline import provenance, run_state
from judgelab.pipeline.config import Config, Values, Variant, differences
from judgelab.pipeline.resolve import (
    base_variant,
    judge_files,
    judges_of,
    own_questions,
    resolve_variants,
    writing_backend,
)
from judgelab.rag.prompts import prompt_file
from judgelab.study import conf_files
from judgelab.user_sources import source_files

ENDPOINT_KEYS = set(EndpointSettings.model_fields)
_CHUNK_KEYS = {"sentences": {"sentences"}, "size": {"size", "overlap"}}
_GENERATOR_KEYS = {"simulated": {"simulator", "desk"}, "local": {"reader"}, "llm": ENDPOINT_KEYS}


def _world(config: Config) -> Values:
    world = config.world
    if config.simulated:
        return world.model_dump(include={"name", "towns", "seed"})
    return {**world.model_dump(exclude={"name", "towns", "seed"}), "files": _digests(world.documents, world.records)}


def _questions(config: Config) -> Values:
    if config.has_logs:
        return {}
    questions = config.questions
    params: Values = {
        "limit": questions.limit,
        "seed": config.world.seed,
        "reviews": _reviews(Path(config.labels.file)),
    }
    if config.simulated and questions.write.backend == "auto":
        return {**params, "world": config.world.name, "comparisons": questions.comparisons}
    if file := own_questions(config):
        return {**params, "file": str(file), "columns": questions.columns, "files": _digests(file)}
    backend = writing_backend(config)
    if backend == "llm":
        params["writer"] = config.generate.model_dump(include=ENDPOINT_KEYS)
        params["files"] = _digests(*conf_files("prompts/questions_*"))
    return {**params, "write": {**questions.write.model_dump(), "backend": backend}}


def _reviews(labels_file: Path) -> list[Values]:
    """Only verdicts on questions, so that a label on an answer reruns nothing before the labels stage."""
    labels = latest_labels(labels_file) if _is_ours(labels_file) else []
    reviews = [label for label in labels if label.metric == QUESTION_METRIC]
    return [label.model_dump(include={"record_hash", "metric", "value"}) for label in reviews]


def _index(variant: Variant, config: Config) -> Values:
    if variant.app.target or variant.retrieve.method == "none":
        return {}
    index = variant.index
    keys = {"chunk", "header", *_CHUNK_KEYS.get(index.chunk, ())}
    params: Values = {}
    if variant.retrieve.embeds:
        keys |= {"embedder", "endpoint"} if index.embedder == "llm" else {"embedder"}
        params["models"] = _folder_digests(index.embedder)
    if index.header == "context":
        params |= _writer(variant, "chunk_context")
    return {"index": index.model_dump(include=keys), **params}


def _retrieve(variant: Variant, config: Config) -> Values:
    if variant.app.target or variant.retrieve.method == "none":
        return {}
    retrieve = variant.retrieve
    params: Values = {"retrieve": retrieve.model_dump(exclude=None if retrieve.rerank else {"reranker", "candidates"})}
    if retrieve.is_run_file:
        params["run"] = _digests(retrieve.method)
    elif ":" in retrieve.method:
        params["code"] = _digests(*source_files(retrieve.method))
    if retrieve.rerank:
        params["models"] = _folder_digests(retrieve.reranker)
    if retrieve.embeds and variant.index.embedder == "llm":
        params["endpoint"] = variant.index.endpoint.model_dump()
    if retrieve.rewrite != "none":
        params |= _writer(variant, retrieve.rewrite)
    return params


def _writer(variant: Variant, prompt: str) -> Values:
    """The generator's endpoint also writes chunk contexts and rewrites queries."""
    endpoint = variant.generate.model_dump(include=ENDPOINT_KEYS)
    return {"writer": endpoint, "seed": variant.seed, "files": _digests(prompt_file(prompt))}


def _generate(variant: Variant, config: Config) -> Values:
    generate, app = variant.generate, variant.app
    if app.target:
        version, code = app.version or run_state.session_of(app.target), _digests(*app.source_files())
        return {"generate": {"trials": generate.trials}, "app": app.model_dump(), "version": version, "code": code}
    keys = {"backend", "prompt", "trials", "context_limit", *_GENERATOR_KEYS.get(generate.backend, ())}
    return {
        "generate": generate.model_dump(include=keys),
        "world": config.world.name,
        "seed": variant.seed,
        "files": _digests(prompt_file(generate.prompt) if generate.backend == "llm" else None),
        "models": _folder_digests(generate.reader),
    }


def _judge(variant: Variant, config: Config) -> Values:
    judges = judges_of(variant.judge)
    return {
        "judges": {name: _used_by(judge) for name, judge in judges.items()},
        "world": config.world.name,
        "seed": variant.seed,
        "files": _digests(*dict.fromkeys(file for judge in judges.values() for file in judge_files(judge))),
        "models": [_folder_digests(j.grounding.model, *j.relevance.model_dump().values()) for j in judges.values()],
    }


def _used_by(judge: JudgeSettings) -> Values:
    unused = {"jury"} if judge.backend == "simulated" else {"jury", "simulator"}
    values = judge.model_dump(exclude=unused if judge.calls_endpoint else unused | ENDPOINT_KEYS)
    return {**values, "custom": _versioned(judge.custom)}


def _versioned(judge: TargetSettings) -> Values:
    """A judge behind a URL may change at any time, so without a version its verdicts last for one run."""
    version = run_state.session_of(str(judge.target)) if judge.is_http and not judge.version else judge.version
    return {**judge.model_dump(mode="json"), "version": version}


def _arena(config: Config) -> Values:
    arena = config.arena
    if arena.pairs == "none":
        return {}
    return {
        **_judge(base_variant(config), config),
        **_audit(config),
        "arena": {**arena.model_dump(), "judge": _versioned(arena.judge)},
        "code": _digests(*arena.judge.source_files()),
    }


def _labels(config: Config) -> Values:
    files = {path: path_digest(Path(path)) for path in (config.labels.file, config.labels.sample) if _is_ours(path)}
    simulated = {"primary": config.metrics.primary, "split": config.split, "seed": config.seed}
    return {"labels": config.labels.model_dump(), "files": files, **simulated}


def _is_ours(path: str | Path, mark: bytes = b"record_hash") -> bool:
    """`score` runs in any folder, where a data/sample.csv may well be something else."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return mark in file.read(100_000)


def _audit(config: Config) -> Values:
    return {"baseline": config.baseline, "split": config.split}


def _metrics(config: Config) -> Values:
    variants = config.each_variant()
    priced = {"price_input", "price_output"}
    first, *others = config.judge.metrics
    primary = first if config.metrics.primary == "auto" and scored_as(first) != first and not others else None
    return {
        "metrics": {**config.metrics.model_dump(), **_audit(config), "primary": primary or config.metrics.primary},
        "prices": {name: variant.generate.model_dump(include=priced) for name, variant in variants.items()},
    }


def _report(config: Config) -> Values:
    base, variants, resolved = config.base_values(), config.each_variant(), resolve_variants(config)
    world = config.world.name.replace("_", " ").capitalize()
    changes = {name: differences(base, variant.model_dump()) for name, variant in variants.items()}
    return {
        "report": config.report.model_dump(),
        "metrics": {**config.metrics.model_dump(), "split": config.split},
        "search": _digests(SEARCH_LOG if not config.has_logs and _is_ours(SEARCH_LOG, b"region_size") else None),
        "style": config.arena.style,
        "opens_held_out": config.opens_held_out,
        "params": config.model_dump(mode="json", exclude={"variants", "budget", "cluster"}),
        "models": dict(provenance.models_used(resolved.values(), config)),
        "files": {file.name: path_digest(file)[:8] for file in provenance.files_used(resolved.values(), config)},
        "asked_for": config.judge.metrics,
        "simulated": config.simulated,
        "source": Path(config.world.records or config.world.documents or config.questions.file or world).name,
        "limit": config.questions.limit,
        "changes": {} if config.has_logs else changes,
        "settings": differences(Config().base_values(), base),
        "extractive": [name for name, one in resolved.items() if provenance.extracts(one, config)],
        "models_of": {name: provenance.models_of(variant) for name, variant in variants.items()},
    }


def _digests(*paths: str | Path | None) -> list[str]:
    for path in paths:
        if path and not Path(path).exists():
            raise InputError(f"{path} does not exist.")
    return [path_digest(Path(path)) for path in paths if path]


def _folder_digests(*models: str) -> list[str]:
    """A model in a folder can change under the same name. One from a hub is pinned as name@revision."""
    return list(filter(None, map(weights_version, models)))


STUDY_PARAMS = {
    "world": _world,
    "questions": _questions,
    "arena": _arena,
    "labels": _labels,
    "audit": _audit,
    "metrics": _metrics,
    "report": _report,
}
VARIANT_PARAMS = {"index": _index, "retrieve": _retrieve, "generate": _generate, "judge": _judge}
