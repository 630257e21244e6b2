"""From a config to jobs: one for each stage and variant."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from judgelab.backups import protect_labels, restore_plan
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.pipeline import run_state
from judgelab.pipeline.config import Config, Values, Variant
from judgelab.pipeline.fingerprint import code_fingerprint
from judgelab.pipeline.graph import PER_VARIANT, stages
from judgelab.pipeline.params import STUDY_PARAMS, VARIANT_PARAMS
from judgelab.pipeline.resolve import resolve_variants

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
    protect_labels(Path(config.labels.file))
    restore_plan(Path(config.labels.sample))
    plan = {}
    for name in names or stages():
        token = run_state.retry_token(name)
        if name == "report":  # it ends the sessions, so it must run whenever there are any
            token = " ".join(sorted(run_state.current_run().sessions)) or None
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
