"""A sweep: its jobs, here or on other machines, and the one leaderboard that they make."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from operator import getitem
from pathlib import Path
from platform import node
from typing import Any, TypeVar

from hydra import compose
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Override
from hydra.core.utils import JobReturn
from omegaconf import DictConfig, OmegaConf

from judgelab.core.errors import InputError, JudgelabError, RunStopped
from judgelab.models.cache import cache_root, recomputing
from judgelab.models.cluster import ClusterSettings, connected
from judgelab.pipeline import run_state
from judgelab.pipeline.budget import resources
from judgelab.pipeline.composing import SOURCE, composing_on, hydra_quoted, lines_of, parse_overrides, to_config
from judgelab.pipeline.config import Config, Variant, parse_config
from judgelab.pipeline.overrides import CREDENTIAL_OF, Values, differences, flattened, merged, nested, with_overrides
from judgelab.pipeline.runner import Runner
from judgelab.pipeline.study import Study

T = TypeVar("T")
_NOT_SWEPT = ("hydra", *(Config.model_fields.keys() - Variant.model_fields.keys() - {"variants"}))


@dataclass(frozen=True)
class Launch:
    """What a worker takes from the process that began the sweep. Keys are not among it: each node has its own."""

    scratch: Path  # a folder that all workers see
    study: Path = field(default_factory=Path.cwd)
    cache: Path = field(default_factory=cache_root)
    recompute: bool = field(default_factory=recomputing)
    run: run_state.RunState = field(default_factory=run_state.current_run)

    def attempt(self, job: Callable[[], T]) -> T | Exception | None:
        """The job's result or its error, which Hydra would wrap in text of its own. None once another has failed."""
        failed = self.scratch / "failed"
        if failed.exists():
            return None
        try:
            if run_state.current_run() != self.run:
                self._move_in()
            return job()
        except (JudgelabError, OSError) as error:
            failed.touch()
            return error

    def _move_in(self) -> None:
        # Hydra makes the scratch folder on any node, but wrote that file only where the sweep began.
        for folder, sign in ((self.study, self.study), (self.cache, self.scratch / "multirun.yaml")):
            if not sign.exists():
                raise InputError(f"The node {node()} does not see {folder}. All nodes must share it, at this path.")
        os.chdir(self.study)
        os.environ.update(JUDGELAB_CACHE=str(self.cache), JUDGELAB_RECOMPUTE=str(int(self.recompute)))
        run_state.join_run(self.run)


@contextmanager
def launching(launcher: Mapping[str, Any], address: str | None) -> Iterator[None]:
    """Around a launch with these settings of Hydra's. A worker's death ends it with a message."""
    if "ray" in launcher:
        # Hydra's launcher keeps a connection that it finds. Its own would set a memory size, which a cluster refuses.
        options = dict(launcher["ray"]["init"])
        with connected(options.pop("address", None) or address, **options):
            yield
        return
    try:
        yield
    except BrokenExecutor:
        raise RunStopped(
            "A job's process was killed, and what finished is kept. If memory ran out, lower hydra.launcher.n_jobs."
        ) from None


def run_sweep(study: Study, overrides: Sequence[str]) -> Study:
    """Each job fills the store up to the judge. The study of all of them then finds everything there."""
    runner, out, here = study.runner, study.out, (node(), os.getpid())

    def job(config: Config) -> None:
        # A worker computes its own rows: shards would wait for the very cores that the jobs hold.
        is_worker = (node(), os.getpid()) != here
        own = Study(config, out, Runner() if is_worker else runner)
        own.check()
        with resources(config.budget, ClusterSettings() if is_worker else config.cluster):
            own.run("judge")

    return replace(study, config=sweep(study.config, overrides, job))


def sweep(base: Config, overrides: Sequence[str], work: Callable[[Config], None] | None = None) -> Config:
    """Launch `work`, if any, on each job's config, and return one config that has every job as a variant."""
    with composing_on(base):
        parsed = [override for override in parse_overrides(base, overrides) if work or not override.is_hydra_override()]
        lines = [*_swept_by_overlays(base, parsed), *parsed]
        swept = list(dict.fromkeys(override.key_or_group for override in lines if override.is_sweep_override()))
        for key in swept:
            if key.startswith(_NOT_SWEPT):
                raise InputError(f"{key} cannot be swept: all variants of one leaderboard share it.")
        _check_credentials(base, lines)
        done = _launch(parsed, work)
    for job in done:
        if isinstance(job.return_value, Exception):
            raise job.return_value
    return _as_variants([(_job_name(job.overrides or (), swept), job.return_value) for job in done], base, swept)


def _check_credentials(base: Config, overrides: Sequence[Override]) -> None:
    """Before any job runs: a key of the base's that has no address must not go to each address of a sweep."""
    given = {each.key_or_group: each.value() for each in overrides if not each.is_sweep_override()}
    for swept in overrides:
        if swept.is_sweep_override() and swept.key_or_group.endswith(tuple(CREDENTIAL_OF)):
            with_overrides(base.model_dump(), [given | {swept.key_or_group: value} for value in swept.sweep_iterator()])


def _swept_by_overlays(base: Config, parsed: Sequence[Override]) -> list[Override]:
    """An overlay may carry a sweep of its own, as hydra.sweeper.params."""
    fixed = [override for override in parsed if not override.is_sweep_override()]
    params = compose("config", lines_of(fixed), return_hydra_config=True).hydra.sweeper.get("params") or {}
    return parse_overrides(base, [f"{key}={values}" for key, values in params.items()])


def _launch(parsed: Sequence[Override], work: Callable[[Config], None] | None) -> list[JobReturn]:
    def job(composed: DictConfig) -> Values:
        config = to_config(composed)
        if work:
            work(config)
        return config.model_dump()

    hydra = GlobalHydra.instance().hydra
    assert hydra is not None
    where = [override for override in parsed if override.key_or_group.startswith(("hydra", "cluster"))]
    settings = compose("config", lines_of(where), return_hydra_config=True)
    launcher: Any = OmegaConf.to_container(settings.hydra.launcher)
    with (
        tempfile.TemporaryDirectory(prefix="sweep-", dir=cache_root(), ignore_cleanup_errors=True) as scratch,
        launching(launcher, settings.cluster.address),
    ):
        launch = Launch(Path(scratch))
        batches = hydra.multirun(
            "config",
            lambda composed: launch.attempt(partial(job, composed)),
            [*lines_of(parsed), "hydra.mode=MULTIRUN", f"hydra.sweep.dir={hydra_quoted(scratch)}"],
            with_log_configuration=False,
        )
    return [done for batch in batches for done in batch]


def _as_variants(jobs: list[tuple[str, Values]], base: Config, swept: list[str]) -> Config:
    """What all jobs agree on becomes the base, and the rest each job's overrides."""
    first, before = jobs[0][1], dict(flattened(base.model_dump()))
    varying = {key for _, values in jobs for key in differences(first, values)} | set(swept)
    common = merged(first, nested({key: before[key] for key in varying if key in before and "variants" not in key}))
    common["variants"] = None
    # Where the address varies, the base keeps its own credentials, and each job states those that it had.
    addresses = [key.split(".") for key in varying if key.endswith(tuple(CREDENTIAL_OF)) and "variants" not in key]
    keys = [(path, CREDENTIAL_OF[last]) for *path, last in addresses]
    for path, name in keys:
        reduce(getitem, path, common)[name] = reduce(getitem, path, base.model_dump())[name]
    variants = {}
    for name, values in jobs:
        stated = {".".join([*path, key]): reduce(getitem, path, values)[key] for path, key in keys}
        own = nested(differences(common, {**values, "variants": None}) | {k: v for k, v in stated.items() if v})
        for inner, overrides in (values["variants"] or {"": {}}).items():
            variants[" ".join(filter(None, [name, inner])) or "baseline"] = merged(own, nested(overrides or {}))
    return parse_config({**common, "variants": variants}, SOURCE)


def _job_name(overrides: Sequence[str], swept: list[str]) -> str:
    """Such as `method=dense k=3`. A key keeps its section only where two swept keys end alike."""
    ends = [key.rpartition(".")[2] for key in swept]
    names = {key: end if ends.count(end) == 1 else key for key, end in zip(swept, ends, strict=True)}
    pairs = (line.lstrip("+").partition("=") for line in overrides)
    return " ".join(f"{names[key]}={value}" for key, _, value in pairs if key in names)
