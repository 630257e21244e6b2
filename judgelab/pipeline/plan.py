"""From a config to jobs: for each stage and variant, only the params and files that can change its result."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from judgelab.errors import InputError
from judgelab.graders.settings import JudgeSettings
from judgelab.hashing import digest
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.pipeline import run_state
from judgelab.pipeline.config import Config, Values, Variant, differences
from judgelab.pipeline.fingerprint import code_fingerprint, path_digest
from judgelab.pipeline.graph import PER_VARIANT, stages
from judgelab.pipeline.resolve import check_inputs_are_safe, judge_files, judges_of, resolve_variants
from judgelab.rag.prompts import prompt_file
from judgelab.study import function_file

WHOLE_STUDY = ""  # the name of a job that is not one variant's
ENDPOINT_KEYS = set(EndpointSettings.model_fields)
_CHUNK_KEYS = {"sentences": {"sentences"}, "size": {"size", "overlap"}}
_GENERATOR_KEYS = {"simulated": {"simulator"}, "local": {"reader"}, "llm": ENDPOINT_KEYS}


@dataclass(frozen=True)
class StagePlan:
    code: str
    jobs: dict[str, Values]  # params, by variant
    token: str | None  # changes when DVC must run the stage again though nothing else did


Plan = dict[str, StagePlan]


def make_plan(config: Config, names: Iterable[str] | None = None) -> Plan:
    """For the named stages; by default for all."""
    variants = resolve_variants(config)
    check_inputs_are_safe(config)
    plan = {}
    for name in names or stages():
        token = run_state.retry_token(name)
        if name == "report" and any(variant.app.target and not variant.app.version for variant in variants.values()):
            token = run_state.app_session()  # the report ends the session, so it must run
        code = code_fingerprint(stages()[name].module, "judgelab.pipeline.combine")
        plan[name] = StagePlan(code, _jobs(name, config, variants), token)
    return plan


def _jobs(stage: str, config: Config, variants: dict[str, Variant]) -> dict[str, Values]:
    if stage not in PER_VARIANT:
        study = {"world": _world, "questions": _questions, "metrics": _metrics, "report": _report}
        return {WHOLE_STUDY: study[stage](config)}
    params = {"index": _index, "retrieve": _retrieve, "generate": _generate, "judge": _judge}[stage]
    if not config.world.records:
        return {name: params(variant) for name, variant in variants.items()}
    # Logs bring their own systems, so they pass through as one job.
    (only,) = variants.values()
    if stage == "judge":
        return {WHOLE_STUDY: params(only)}
    return {WHOLE_STUDY: {"limit": config.questions.limit} if stage == "generate" else {}}


def key_params(params: Any) -> Any:
    """Without the keys, such as concurrency, that cannot change a result."""
    if not isinstance(params, dict):
        return params
    is_connection = "timeout" in params and "retries" in params
    skipped = EndpointSettings.OPERATIONAL if is_connection else frozenset()
    return {key: key_params(value) for key, value in params.items() if key not in skipped}


def _world(config: Config) -> Values:
    world = config.world
    if config.simulated:
        return world.model_dump(include={"towns", "seed"})
    return {**world.model_dump(exclude={"towns", "seed"}), "files": _digests(world.documents, world.records)}


def _questions(config: Config) -> Values:
    questions, documents = config.questions, config.world.documents
    if config.world.records:
        return {}
    if config.simulated:
        return questions.model_dump(include={"comparisons", "limit"})
    values = questions.model_dump(exclude={"comparisons"})
    return {**values, "documents": documents, "files": _digests(questions.file or documents)}


def _index(variant: Variant) -> Values:
    if variant.app.target:
        return {}
    index = variant.index
    keys = {"chunk", "header", *_CHUNK_KEYS.get(index.chunk, ())}
    params: Values = {}
    if variant.retrieve.method != "bm25":
        keys |= {"embedder", "endpoint"} if index.embedder == "llm" else {"embedder"}
        params["models"] = _folder_digests(index.embedder)
    if index.header == "context":
        params |= _writer(variant, "chunk_context")
    return {"index": index.model_dump(include=keys), **params}


def _retrieve(variant: Variant) -> Values:
    if variant.app.target:
        return {}
    retrieve = variant.retrieve
    params: Values = {"retrieve": retrieve.model_dump(exclude=None if retrieve.rerank else {"reranker", "candidates"})}
    if retrieve.rerank:
        params["models"] = _folder_digests(retrieve.reranker)
    if retrieve.method != "bm25" and variant.index.embedder == "llm":
        params["endpoint"] = variant.index.endpoint.model_dump()
    if retrieve.rewrite != "none":
        params |= _writer(variant, retrieve.rewrite)
    return params


def _writer(variant: Variant, prompt: str) -> Values:
    """The generator's endpoint also writes chunk contexts and rewrites queries."""
    endpoint = variant.generate.model_dump(include=ENDPOINT_KEYS)
    return {"writer": endpoint, "seed": variant.seed, "files": _digests(prompt_file(prompt))}


def _generate(variant: Variant) -> Values:
    generate, app = variant.generate, variant.app
    if app.target:
        code = _digests(None if app.is_http else function_file(app.target))
        version = digest(app.version or run_state.app_session(), code)
        return {"generate": {"trials": generate.trials}, "app": app.model_dump(), "version": version}
    keys = {"backend", "prompt", "trials", "context_limit", *_GENERATOR_KEYS.get(generate.backend, ())}
    return {
        "generate": generate.model_dump(include=keys),
        "seed": variant.seed,
        "files": _digests(prompt_file(generate.prompt) if generate.backend == "llm" else None),
        "models": _folder_digests(generate.reader),
    }


def _judge(variant: Variant) -> Values:
    judges = judges_of(variant.judge)
    return {
        "judges": {name: _used_by(judge) for name, judge in judges.items()},
        "seed": variant.seed,
        "files": _digests(*sorted({file for judge in judges.values() for file in judge_files(judge)})),
        "models": [_folder_digests(j.grounding.model, *j.relevance.model_dump().values()) for j in judges.values()],
    }


def _used_by(judge: JudgeSettings) -> Values:
    unused = {"jury"} if judge.backend == "simulated" else {"jury", "simulator"}
    return judge.model_dump(exclude=unused if judge.calls_endpoint else unused | ENDPOINT_KEYS)


def _metrics(config: Config) -> Values:
    variants = config.each_variant()
    baseline = config.metrics.baseline
    if baseline is None and not config.world.records:
        unchanged = [name for name, v in variants.items() if v.model_dump() == config.base_values()]
        baseline = next(iter([*unchanged, *variants]))
    priced = {"price_input", "price_output"}
    return {
        "metrics": {**config.metrics.model_dump(), "baseline": baseline},
        "prices": {name: variant.generate.model_dump(include=priced) for name, variant in variants.items()},
    }


def _report(config: Config) -> Values:
    base, variants = config.base_values(), config.each_variant()
    changes = {name: differences(base, variant.model_dump()) for name, variant in variants.items()}
    return {
        "report": config.report.model_dump(),
        "metrics": config.metrics.model_dump(),
        "asked_for": config.judge.metrics,
        "simulated": config.simulated,
        "source": Path(config.world.records or config.world.documents or config.questions.file or "Varn").name,
        "limit": config.questions.limit,
        "changes": {} if config.world.records else changes,
        "settings": differences(Config().base_values(), base),
        "own_judges": {name: judge for name, variant in variants.items() for judge in _judges_of_own_family(variant)},
    }


def _judges_of_own_family(variant: Variant) -> list[str]:
    """A family is the first word of a model's name, after any publisher: gpt, claude, llama."""

    def family(model: str | None) -> list[str]:
        return re.findall(r"[a-z]+", (model or "").rpartition("/")[2].lower())[:1]

    if variant.generate.backend != "llm" or variant.app.target:
        return []
    judges = judges_of(variant.judge).items()
    return [name for name, j in judges if j.calls_endpoint and family(j.model) == family(variant.generate.model)]


def _digests(*paths: str | Path | None) -> list[str]:
    for path in paths:
        if path and not Path(path).exists():
            raise InputError(f"{path} does not exist.")
    return [path_digest(Path(path)) for path in paths if path]


def _folder_digests(*models: str) -> list[str]:
    """A model in a folder can change under the same name. One from a hub is pinned as name@revision."""
    return [path_digest(Path(model)) for model in models if Path(model, "config.json").is_file()]
