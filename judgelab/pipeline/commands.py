"""What the commands that do a study's work share: their config, their judge, and their budget and cluster."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from judgelab.errors import InputError, JudgelabError
from judgelab.graders.settings import JudgeSettings
from judgelab.models.cluster import using_cluster
from judgelab.pipeline import run_state
from judgelab.pipeline.budget import within_budget
from judgelab.pipeline.config import Config, merged, nested, parse_config, read_params
from judgelab.pipeline.resolve import resolve_variants
from judgelab.study import PARAMS, is_study


def study_or_default() -> Config:
    return read_params() if PARAMS.is_file() else Config()


def records_config(
    source: object, columns: Mapping[str, str], limit: int | None = None, settings: Mapping[str, Any] = {}
) -> Config:
    """For logged answers. In a study's folder, the only setting taken from it is where `label` keeps labels."""
    values = {
        "world": {"records": str(source), "columns": dict(columns)},
        "questions": {"limit": limit},
        "metrics": {"track": "all"},
        "labels": {"file": read_params().labels.file} if is_study(Path()) else {},
    }
    return parse_config(merged(values, nested(settings)), "score")


def overridden(base: Config, overrides: Sequence[str] | None) -> Config:
    """Hydra is slow to load, so it is left alone when the command line changes nothing."""
    if not overrides:
        return base
    from judgelab.pipeline.composing import compose_config

    return compose_config(base, overrides)


def only_judge(config: Config) -> JudgeSettings:
    """The judge section as it stands before any variant overrides it."""
    (variant,) = resolve_variants(config.model_copy(update={"variants": None})).values()
    if variant.judge.jury:
        raise InputError("This takes one judge at a time: add 'judge.jury=[]', and one member's keys.")
    return variant.judge


@contextmanager
def resources(config: Config) -> Iterator[None]:
    """The budget and the cluster, for a part of a run that has begun."""
    try:
        with within_budget(config.budget), using_cluster(config.cluster):
            yield
    except (JudgelabError, KeyboardInterrupt, OSError):
        run_state.offer_to_resume()
        raise


@contextmanager
def new_run(config: Config) -> Iterator[None]:
    run_state.begin_run()
    with resources(config):
        yield
