"""From a config to jobs, one for each stage and variant, and running them through the store."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import polars as pl

from judgelab.analysis.run import Run
from judgelab.core.backups import protect_labels, restore_plan
from judgelab.core.disk import path_digest
from judgelab.core.hashing import digest
from judgelab.core.progress import say
from judgelab.core.statuses import TRANSIENT
from judgelab.models.cache import recomputing
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.pipeline import run_state
from judgelab.pipeline.fingerprint import code_fingerprint, content_digest
from judgelab.pipeline.stage import LAZY_INPUTS, PER_VARIANT, Outputs, Stage, stages
from judgelab.pipeline.store import Files, Scratch, StoreEntry, locked_entry, store_root
from judgelab.tables.parquet import Content, scan_table

if TYPE_CHECKING:
    from judgelab.pipeline.config import Config

WHOLE_STUDY = ""  # the name of a job that is not one variant's


@dataclass(frozen=True)
class StagePlan:
    code: str
    jobs: dict[str, Any]  # each job's Params as JSON, by variant
    token: str | None  # changes when DVC must run the stage again though nothing else did


Plan = dict[str, StagePlan]


def make_plan(config: "Config", names: Iterable[str] | None = None) -> Plan:
    """For the named stages; by default for all."""
    wanted = [stages()[name] for name in names or stages()]
    variants = config.resolved_variants() if any(stage.name in PER_VARIANT for stage in wanted) else {}
    if config.has_logs:  # they bring their own systems, so they pass through as one job
        variants = dict(zip([WHOLE_STUDY], variants.values(), strict=False))
    protect_labels(Path(config.labels.file))
    restore_plan(Path(config.labels.sample))
    plan = {}
    for stage in wanted:
        if stage.name in PER_VARIANT:
            jobs = {name: stage.module.plan(config, variant) for name, variant in variants.items()}
        else:
            jobs = {WHOLE_STUDY: stage.module.plan(config)}
        token = run_state.retry_token(stage.name)
        if stage.name == "report":  # it ends the sessions, so it must run whenever there are any
            token = " ".join(sorted(run_state.current_run().sessions)) or None
        code = digest(code_fingerprint(stage.module_name), content_digest(Path(__file__)))
        plan[stage.name] = StagePlan(code, {n: job and job.model_dump(mode="json") for n, job in jobs.items()}, token)
    return plan


@dataclass
class Runner:
    """Tables pass between stages as Parquet files. Equal tables have equal bytes, so a file's digest is its table's."""

    stores: bool = True  # if not, it reads the store, but computes in silence and keeps nothing
    computed: list[tuple[str, str]] = field(default_factory=list)  # (stage, variant) of each job that really ran
    _results: dict[str, Files] = field(default_factory=dict)
    _scratch: Scratch = field(default_factory=Scratch)

    def run(self, plan: Plan, given: Mapping[str, Content] = {}) -> Run:
        """Every output of the plan's stages. `given` holds the tables of stages that the plan leaves out."""
        paths = {f"{name}.parquet": table for name, table in given.items() if isinstance(table, Path)}
        files = paths | self._scratch.keep(_as_files({n: t for n, t in given.items() if not isinstance(t, Path)}))
        for name in plan:
            files |= self._run_stage(stages()[name], plan[name], files)
        return Run(files, keep_alive=self._scratch)

    def _run_stage(self, stage: Stage, plan: StagePlan, files: Files) -> Files:
        """A variant's job sees only its own rows of the tables, without its name, so equal variants share results."""
        inputs = {path.name: files[path.name] for path in stage.inputs}
        per_variant = {path.name for name in PER_VARIANT for path in stages()[name].outputs}
        sliced = set() if WHOLE_STUDY in plan.jobs else inputs.keys() & per_variant
        digests = {name: path_digest(path) for name, path in inputs.items() if name not in sliced}
        results = {}
        for variant, params in plan.jobs.items():
            for_this_job = Scratch()
            own = for_this_job.keep({name: _rows_of(scan_table(inputs[name]), variant) for name in sliced})
            own_digests = {name: path_digest(path) for name, path in own.items()}
            key = digest(stage.name, plan.code, _without_operations(params), digests | own_digests)
            if key not in self._results:
                self._results[key] = self._fetch(stage, variant, key, params, inputs | own)
            results[variant] = self._results[key]
        return results[WHOLE_STUDY] if WHOLE_STUDY in results else self._scratch.keep(_combined(stage, results))

    def _fetch(self, stage: Stage, variant: str, key: str, params: Any, inputs: Files) -> Files:
        with (
            locked_entry(stage.name, key)
            if self.stores
            else nullcontext(StoreEntry(store_root() / stage.name / key)) as entry
        ):
            if not recomputing() and entry.folder.is_dir():
                return entry.files()
            if params and self.stores:
                say(f"{stage.name}: computing {variant}".rstrip())
            outputs = _compute(stage, params, Run(inputs))
            self.computed.append((stage.name, variant))
            if self.stores and has_transient_errors(outputs):
                run_state.ask_for_retry(stage.name)
            elif self.stores:
                entry.write(_as_files(outputs))
                return entry.files()
        return self._scratch.keep(_as_files(outputs))


def _compute(stage: Stage, values: Any, inputs: Run) -> Outputs:
    params, run = values and stage.module.Params.model_validate(values), stage.module.run
    if getattr(stage.module, "READS_RUN", False):
        return cast(Outputs, run(params, inputs))
    names = [path.stem for path in stage.inputs]
    return cast(Outputs, run(params, **{n: inputs.scan(n) if n in LAZY_INPUTS else inputs[n] for n in names}))


def has_transient_errors(outputs: Mapping[str, Content]) -> bool:
    """Such a result is used, but not kept, so that a rerun tries the rows that failed again."""
    tables = [outputs.get(name) for name in ("records", "scores", "battles")]
    failed = pl.col("status").is_in(TRANSIENT).any()
    return any(t.lazy().select(failed).collect().item() for t in tables if isinstance(t, pl.DataFrame | pl.LazyFrame))


def _without_operations(params: Any) -> Any:
    """Without the keys, such as concurrency, that cannot change a result."""
    if not isinstance(params, dict):
        return params
    is_connection = "timeout" in params and "retries" in params
    skipped = EndpointSettings.OPERATIONAL if is_connection else frozenset()
    return {key: _without_operations(value) for key, value in params.items() if key not in skipped}


def _as_files(outputs: Mapping[str, Content]) -> dict[str, Content]:
    return {name if isinstance(output, bytes) else f"{name}.parquet": output for name, output in outputs.items()}


def _rows_of(table: pl.LazyFrame, variant: str) -> pl.LazyFrame:
    if "systems" in table.collect_schema():
        return table.filter(pl.col("systems").list.contains(variant)).drop("systems")
    return table.filter(pl.col("system") == variant).drop("system")


def _combined(stage: Stage, results: dict[str, Files]) -> dict[str, pl.LazyFrame]:
    combine = _shared_by_variants if stage.name == "index" else _by_variant
    return {path.name: combine({name: files[path.name] for name, files in results.items()}) for path in stage.outputs}


def _by_variant(files: Files) -> pl.LazyFrame:
    return pl.concat(scan_table(file).select(pl.lit(name).alias("system"), pl.all()) for name, file in files.items())


def _shared_by_variants(files: Files) -> pl.LazyFrame:
    """For large tables that many variants share, such as an index: each stands once, with a list of its `systems`."""
    users = defaultdict(list)
    for name, file in files.items():
        users[file].append(name)
    return pl.concat(
        scan_table(file).with_columns(systems=pl.lit(names, pl.List(pl.String))) for file, names in users.items()
    )
