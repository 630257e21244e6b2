"""Running a stage's jobs through the store. `dvc repro`, `judgelab run` and `judgelab score` all come here."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

import polars as pl

from judgelab.disk import path_digest
from judgelab.hashing import digest
from judgelab.models.cache import recomputing
from judgelab.pipeline import run_state
from judgelab.pipeline.combine import as_files, by_variant, rows_of, shared_by_variants
from judgelab.pipeline.config import Values
from judgelab.pipeline.graph import PER_VARIANT, Stage, stages
from judgelab.pipeline.outputs import LAZY_INPUTS, Outputs
from judgelab.pipeline.plan import WHOLE_STUDY, Plan, StagePlan, key_params
from judgelab.pipeline.store import Files, locked_entry
from judgelab.pipeline.stored import Scratch, Stored
from judgelab.progress import say
from judgelab.statuses import TRANSIENT
from judgelab.tables.parquet import scan_table


@dataclass
class Runner:
    """Tables pass between stages as Parquet files. Equal tables have equal bytes, so a file's digest is its table's."""

    dry_run: bool = False
    computed: list[tuple[str, str]] = field(default_factory=list)  # (stage, variant) of each job that really ran
    _results: dict[str, Files] = field(default_factory=dict)

    def run(self, plan: Plan, given: Mapping[str, pl.DataFrame | pl.LazyFrame | bytes] | None = None) -> Stored:
        """Every output of the plan's stages. `given` holds those of stages that the plan leaves out."""
        files = self._scratch.keep(as_files(given or {}))
        for name in plan:
            files |= self.run_stage(stages()[name], plan[name], files).files
        return Stored(files, self._scratch)

    def run_stage(self, stage: Stage, plan: StagePlan, files: Files) -> Stored:
        inputs = {path.name: files[path.name] for path in stage.inputs}
        sliced = set() if WHOLE_STUDY in plan.jobs else inputs.keys() & _per_variant_files()
        digests = {name: path_digest(path) for name, path in inputs.items() if name not in sliced}
        results = {}
        for variant, params in plan.jobs.items():
            for_this_job = Scratch()
            own = for_this_job.keep({name: rows_of(scan_table(inputs[name]), variant) for name in sliced})
            own_digests = {name: path_digest(path) for name, path in own.items()}
            key = digest(stage.name, plan.code, key_params(params), digests | own_digests)
            if key not in self._results:
                self._results[key] = self._fetch(stage, variant, key, params, inputs | own)
            results[variant] = self._results[key]
        outputs = results[WHOLE_STUDY] if WHOLE_STUDY in results else self._scratch.keep(_combined(stage, results))
        return Stored(outputs, self._scratch)

    def _fetch(self, stage: Stage, variant: str, key: str, params: Values, inputs: Files) -> Files:
        with locked_entry(stage.name, key) as entry:
            if not recomputing() and entry.folder.is_dir():
                return entry.files()
            if params and not self.dry_run:
                say(f"{stage.name}: computing {variant}".rstrip())
            tables = {path.stem: _as_input(path) for path in inputs.values()}
            outputs = importlib.import_module(stage.module).run(params, **tables)
            self.computed.append((stage.name, variant))
            if self.dry_run:
                pass  # its results rest on stand-ins
            elif has_transient_errors(outputs):
                run_state.ask_for_retry(stage.name)
            else:
                entry.write(as_files(outputs))
                return entry.files()
        return self._scratch.keep(as_files(outputs))

    @cached_property
    def _scratch(self) -> Scratch:
        return Scratch()


def _per_variant_files() -> set[str]:
    return {path.name for name in PER_VARIANT for path in stages()[name].outputs}


def _as_input(path: Path) -> pl.DataFrame | pl.LazyFrame:
    return scan_table(path) if path.stem in LAZY_INPUTS else scan_table(path).collect().rechunk()


def _combined(stage: Stage, results: dict[str, Files]) -> dict[str, pl.LazyFrame]:
    combine, scan = shared_by_variants if stage.name == "index" else by_variant, cache(scan_table)
    return {
        path.name: combine({variant: scan(files[path.name]) for variant, files in results.items()})
        for path in stage.outputs
    }


def has_transient_errors(outputs: Outputs) -> bool:
    """Such a result is used, but not kept, so that a rerun tries the rows that failed again."""
    tables = [outputs.get(name) for name in ("records", "scores", "battles")]
    failed = pl.col("status").is_in(TRANSIENT).any()
    return any(t.lazy().select(failed).collect().item() for t in tables if isinstance(t, pl.DataFrame | pl.LazyFrame))
