"""The judges and endpoints that a config names, and refusing settings that cannot work together before any work."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from judgelab.core.errors import InputError
from judgelab.core.paths import conf_file, conf_files
from judgelab.core.settings import validated
from judgelab.graders.metric import built_in
from judgelab.graders.registry import expand, get_metric
from judgelab.graders.settings import JudgeSettings
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.pipeline.overrides import with_overrides
from judgelab.pipeline.simulation import without_knobs
from judgelab.rag.llm import read_prompt
from judgelab.tables.cells import name_key

if TYPE_CHECKING:
    from judgelab.pipeline.config import Config, Variant


def check_variants(variants: dict[str, Variant], config: Config) -> None:
    if config.has_logs and len(variants) > 1:
        raise InputError(
            "A study of records has no variants: its systems are the values of the file's `system` column. "
            "To use several judges, list them in judge.jury."
        )
    if len(set(map(name_key, variants))) < len(variants):
        raise InputError(f"Two variants' names differ only in case or spacing. Rename one of: {', '.join(variants)}.")
    for name, variant in variants.items():
        try:
            _check(variant, config)
        except InputError as error:
            raise InputError(f"variant {name!r}: {error}" if len(variants) > 1 else str(error)) from None


def check_writer(backend: str, config: Config) -> None:
    _needs_world("questions.write.backend", backend, config)
    if backend == "llm":
        _needs_endpoint("generate", config.generate, "Writing questions with a language model")


def judges_of(judge: JudgeSettings) -> dict[str, JudgeSettings]:
    """The jury by name, or the one judge. Each member is the judge section with its own overrides."""
    jury = with_overrides(judge.model_dump(exclude={"jury"}), judge.jury)
    if type(judge) is JudgeSettings:
        jury = [without_knobs({"judge": member})["judge"] for member in jury]
    members = [validated(type(judge), member, "judge.jury") for member in jury] or [judge]
    seen: Counter[str] = Counter()
    named = {}
    for member in members:
        seen[member.name] += 1
        named[member.name if seen[member.name] == 1 else f"{member.name} #{seen[member.name]}"] = member
    return named


def chat_endpoints(config: Config) -> list[EndpointSettings]:
    """Each distinct model and address that a variant's generator or judges name."""
    found = {}
    for variant in config.each_variant().values():
        for section, endpoint in [
            ("generate", variant.generate),
            *(("judge", j) for j in judges_of(variant.judge).values()),
        ]:
            if endpoint.base_url or endpoint.model:
                _needs_endpoint(section, endpoint, "An endpoint")
                found[endpoint.model, endpoint.base_url] = endpoint
    return list(found.values())


def judge_files(judge: JudgeSettings) -> list[Path]:
    """The prompts, rubrics, functions and fitted weights that this judge reads."""
    files = []
    if judge.calls_endpoint:
        files += conf_files("prompts/judge_*")
        files += [file for file in conf_files("rubrics/*.yaml") if file.stem in built_in()]
    if judge.grounding.fitted:
        files.append(conf_file(f"fitted/{judge.grounding.fitted}.yaml"))
    files += judge.custom.source_files()
    return files + [file for metric in expand(judge.metrics) for file in get_metric(metric).files(judge)]


def _check(variant: Variant, config: Config) -> None:
    judges = judges_of(variant.judge).values()
    if variant.judge.base_url and not any(judge.calls_endpoint for judge in judges):
        raise InputError("judge.base_url is set, but the judge would not use it. Set judge.backend to llm.")
    own = [judge for judge in judges if judge.backend == "custom"]
    if not all(judge.custom.target for judge in own) or (not own and any(judge.custom.target for judge in judges)):
        raise InputError("Your own judge needs both judge.backend=custom and judge.custom.target.")
    for judge in judges:
        _needs_world("judge.backend", judge.backend, config)
        if judge.calls_endpoint:
            _needs_endpoint("judge", judge, "An LLM judge")
    if not config.has_logs and not variant.app.target:
        _check_rag(variant, config)


def _check_rag(variant: Variant, config: Config) -> None:
    index, generate = variant.index, variant.generate
    if not config.simulated and not config.world.documents and variant.retrieve.method != "none":
        raise InputError("These questions need world.documents to retrieve from, or app.target to answer them.")
    retrieve = variant.retrieve
    if retrieve.is_run_file and (index.chunk != "document" or retrieve.rerank or retrieve.rewrite != "none"):
        raise InputError(
            f"{retrieve.method} ranks whole documents. Set index.chunk=document, with no rerank or rewrite."
        )
    _needs_world("generate.backend", generate.backend, config)
    if variant.retrieve.embeds:
        _needs_world("index.embedder", index.embedder, config)
        if index.embedder == "llm":
            _needs_endpoint("index.endpoint", index.endpoint, "index.embedder=llm")
    if index.header == "context" or variant.retrieve.rewrite != "none":
        _needs_endpoint("generate", generate, "Writing chunk contexts or rewriting queries")
    if generate.backend == "llm":
        _needs_endpoint("generate", generate, "An LLM generator")
        read_prompt(generate.prompt)
    elif generate.prompt not in ("plain", "strict"):
        raise InputError(f"generate.prompt must be plain or strict on the {generate.backend} back end; files need llm.")


def _needs_world(key: str, value: str, config: Config) -> None:
    if value == "simulated" and not config.simulated:
        raise InputError(f"{key} is simulated, which works only on a simulated world. Set it to auto.")


def _needs_endpoint(section: str, endpoint: EndpointSettings, who: str) -> None:
    if not (endpoint.model and endpoint.base_url):
        raise InputError(
            f"{who} needs {section}.model and {section}.base_url (such as http://localhost:11434/v1 or "
            "https://api.openai.com/v1). No text leaves this machine until you name an endpoint."
        )
