"""What a stage is. dvc.yaml declares the files between the stages, and each has a module in stages/ with:

- `Params`, all that it may depend on beside its input tables;
- `plan(config)`, or `plan(config, variant)` for a stage that runs once for each variant. It gives the Params, or None
  where the study has nothing for the stage to do;
- `run(params, **tables)`, which gives its outputs. With `READS_RUN = True` it is `run(params, run)`. Only the
  last stages do that: importing `Run` puts every grader in a stage's fingerprint.
"""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType

import polars as pl

from judgelab.core.disk import path_digest
from judgelab.core.errors import InputError
from judgelab.core.hashing import digest
from judgelab.core.paths import TEMPLATE
from judgelab.core.settings import Settings, read_yaml
from judgelab.pipeline.simulation import WorldChoice

PLAN_FOLDER = Path("data/plan")
PER_VARIANT = ("index", "retrieve", "generate", "judge")
# These grow with the number of answers, and need not fit in memory. A stage is handed them as LazyFrames.
LAZY_INPUTS = ("logs", "records", "scores", "evidence")

# By file name. A table named "scores" is written as scores.parquet.
Outputs = dict[str, pl.DataFrame | pl.LazyFrame | bytes]


class StageParams(Settings):
    """Hold whole sections of the config, so that a new key reaches the stage by itself."""

    inputs: tuple[str, ...] = ()  # digests of the files and model folders that the stage reads
    world: WorldChoice | None = None


@dataclass(frozen=True)
class Stage:
    name: str
    inputs: tuple[Path, ...]
    outputs: tuple[Path, ...]

    @property
    def module_name(self) -> str:
        return f"judgelab.pipeline.stages.{self.name}"

    @property
    def module(self) -> ModuleType:
        return importlib.import_module(self.module_name)

    @property
    def plan_file(self) -> Path:
        return PLAN_FOLDER / f"{self.name}.json"


@cache
def stages() -> dict[str, Stage]:
    """Every stage after `plan`, in running order."""
    return {name: stage for name, stage in _read(TEMPLATE / "dvc.yaml").items() if name != "plan"}


def stages_needed(until: str, given: set[str]) -> list[str]:
    """That stage and those before it whose outputs it needs, unless these are among the `given` tables."""
    needed, wanted = [until], set(stages()[until].inputs)
    for stage in reversed(stages().values()):
        if any(path in wanted and path.stem not in given for path in stage.outputs):
            needed.insert(0, stage.name)
            wanted |= set(stage.inputs)
    return needed


def check_study_graph() -> None:
    """The study may add stages and files of its own, but must have all that this release expects."""
    declared = _read(Path("dvc.yaml"))
    for name, stage in stages().items():
        own = declared.get(name, Stage(name, (), ()))
        if not (set(stage.inputs) <= set(own.inputs) and set(stage.outputs) <= set(own.outputs)):
            raise InputError(f"dvc.yaml lacks files that the {name} stage needs. Mend it: judgelab init . --upgrade")


def path_of(entry: str | Mapping[str, object]) -> str:
    """dvc.yaml names a file alone, or as the key of its options."""
    return entry if isinstance(entry, str) else next(iter(entry))


def _read(path: Path) -> dict[str, Stage]:
    graph = {}
    for name, stage in read_yaml(path).get("stages", {}).items():
        inputs = [Path(dep) for dep in stage.get("deps", []) if str(dep).endswith(".parquet")]
        outputs = [Path(path_of(output)) for output in [*stage.get("outs", []), *stage.get("metrics", [])]]
        graph[name] = Stage(name, tuple(inputs), tuple(outputs))
    return graph


def digests(*files: str | Path | None) -> tuple[str, ...]:
    """Of a YAML file's values, so that its comments do not count, and of any other's bytes."""
    paths = [Path(file) for file in files if file]
    if missing := [path for path in paths if not path.exists()]:
        raise InputError(f"{missing[0]} does not exist.")
    return tuple(digest(repr(read_yaml(path))) if path.suffix == ".yaml" else path_digest(path) for path in paths)


def model_digests(*models: str) -> tuple[str, ...]:
    """A model in a folder can change under the same name. One from a hub is pinned as name@revision."""
    from judgelab.models.local import weights_version

    return tuple(filter(None, map(weights_version, models)))


def has_column(path: str | Path, column: str) -> bool:
    """Whether the file is ours. `score` runs in any folder, where a data/sample.csv may well be something else."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return column.encode() in file.read(100_000)
