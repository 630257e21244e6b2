"""Running a stage's jobs through the store. `dvc repro`, `judgelab run` and `judgelab score` all come here."""

import importlib
from dataclasses import dataclass, field

import polars as pl

from judgelab.hashing import digest
from judgelab.models.cache import recomputing
from judgelab.models.endpoint.messages import TRANSIENT
from judgelab.pipeline import run_state
from judgelab.pipeline.combine import Tables, as_files, by_variant, rows_of, shared_by_variants
from judgelab.pipeline.config import Values
from judgelab.pipeline.graph import PER_VARIANT, Stage, stages
from judgelab.pipeline.outputs import Outputs
from judgelab.pipeline.plan import WHOLE_STUDY, Plan, StagePlan, key_params
from judgelab.pipeline.store import Files, locked_entry
from judgelab.progress import say
from judgelab.tables.parquet import table_digest


@dataclass
class Runner:
    dry_run: bool = False
    computed: list[tuple[str, str]] = field(default_factory=list)  # (stage, variant) of each job that really ran
    _results: dict[str, Outputs] = field(default_factory=dict)

    def run(self, plan: Plan, given: Outputs | None = None) -> Outputs:
        """Every output of the plan's stages. `given` holds those of stages that the plan leaves out."""
        outputs = dict(given or {})
        for name in plan:
            tables = {key: output for key, output in outputs.items() if isinstance(output, pl.DataFrame)}
            outputs |= self.run_stage(stages()[name], plan[name], tables)
        return outputs

    def run_stage(self, stage: Stage, plan: StagePlan, tables: Tables) -> Outputs:
        inputs = {path.stem: tables[path.stem] for path in stage.inputs}
        sliced = set() if WHOLE_STUDY in plan.jobs else inputs.keys() & _per_variant_tables()
        digests = {name: table_digest(table) for name, table in inputs.items() if name not in sliced}
        results = {}
        for variant, params in plan.jobs.items():
            own = {name: rows_of(inputs[name], variant) for name in sliced}
            own_digests = {name: table_digest(table) for name, table in own.items()}
            key = digest(stage.name, plan.code, key_params(params), digests | own_digests)
            if key not in self._results:
                self._results[key] = self._fetch(stage, variant, key, params, inputs | own)
            results[variant] = self._results[key]
        return results[WHOLE_STUDY] if WHOLE_STUDY in results else _combined(stage, results)

    def _fetch(self, stage: Stage, variant: str, key: str, params: Values, inputs: Tables) -> Outputs:
        with locked_entry(stage.name, key) as entry:
            if not recomputing() and (files := entry.read()) is not None:
                return _opened(files)
            if not self.dry_run:
                say(f"{stage.name}: computing {variant}".rstrip())
            outputs = importlib.import_module(stage.module).run(params, **inputs)
            self.computed.append((stage.name, variant))
            files = as_files(outputs)
            if self.dry_run:
                pass  # its results rest on stand-ins
            elif _may_pass_next_time(outputs):
                run_state.ask_for_retry(stage.name)
            else:
                entry.write(files)
        # Read back, so that a result is the same whether it was just computed or found in the store.
        return _opened(files)


def _per_variant_tables() -> set[str]:
    return {path.stem for name in PER_VARIANT for path in stages()[name].outputs}


def _opened(files: Files) -> Outputs:
    return {
        name.removesuffix(".parquet"): pl.read_parquet(content) if name.endswith(".parquet") else content
        for name, content in files.items()
    }


def _combined(stage: Stage, results: dict[str, Outputs]) -> Outputs:
    combine = shared_by_variants if stage.name == "index" else by_variant
    combined: Outputs = {}
    for name in (path.stem for path in stage.outputs):
        tables = {variant: outputs[name] for variant, outputs in results.items()}
        combined[name] = combine({key: table for key, table in tables.items() if isinstance(table, pl.DataFrame)})
    return combined


def _may_pass_next_time(outputs: Outputs) -> bool:
    """Whether calls failed for a passing reason. Such a result is used, but not kept, so a rerun tries those again."""
    tables = [outputs.get(name) for name in ("records", "scores", "battles")]
    return any(isinstance(table, pl.DataFrame) and table["status"].is_in(TRANSIENT).any() for table in tables)
