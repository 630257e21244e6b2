"""From a config to jobs: one for each stage and variant."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.pipeline import run_state
from judgelab.pipeline.config import Config, Values, Variant
from judgelab.pipeline.fingerprint import code_fingerprint
from judgelab.pipeline.graph import PER_VARIANT, stages
from judgelab.pipeline.params import STUDY_PARAMS, VARIANT_PARAMS
from judgelab.pipeline.resolve import check_inputs_are_safe, judges_of, resolve_variants

WHOLE_STUDY = ""  # the name of a job that is not one variant's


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
        if name == "report" and _calls_afresh(config, variants):
            token = run_state.app_session()  # the report ends the session, so it must run
        code = code_fingerprint(stages()[name].module, "judgelab.pipeline.combine")
        plan[name] = StagePlan(code, _jobs(name, config, variants), token)
    return plan


def _jobs(stage: str, config: Config, variants: dict[str, Variant]) -> dict[str, Values]:
    if stage not in PER_VARIANT:
        return {WHOLE_STUDY: STUDY_PARAMS[stage](config)}
    params = VARIANT_PARAMS[stage]
    if not config.has_logs:
        return {name: params(variant, config) for name, variant in variants.items()}
    # Logs bring their own systems, so they pass through as one job.
    (only,) = variants.values()
    if stage == "judge":
        return {WHOLE_STUDY: params(only, config)}
    return {WHOLE_STUDY: {"limit": config.questions.limit} if stage == "generate" else {}}


def key_params(params: Any) -> Any:
    """Without the keys, such as concurrency, that cannot change a result."""
    if not isinstance(params, dict):
        return params
    is_connection = "timeout" in params and "retries" in params
    skipped = EndpointSettings.OPERATIONAL if is_connection else frozenset()
    return {key: key_params(value) for key, value in params.items() if key not in skipped}


def _calls_afresh(config: Config, variants: dict[str, Variant]) -> bool:
    """Whether the user's own code is called with no version, so that no earlier run's results may stand in."""
    judges = [config.arena.judge, *(j.custom for v in variants.values() for j in judges_of(v.judge).values())]
    apps = [variant.app for variant in variants.values() if variant.app.target]
    return any(not target.version for target in [*apps, *(judge for judge in judges if judge.is_http)])
