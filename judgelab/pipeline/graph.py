"""The stages and the files between them, as dvc.yaml declares them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from judgelab.errors import InputError
from judgelab.section import read_yaml
from judgelab.study import TEMPLATE

PLAN_FOLDER = Path("data/plan")
PER_VARIANT = ("index", "retrieve", "generate", "judge")


@dataclass(frozen=True)
class Stage:
    name: str
    inputs: tuple[Path, ...]
    outputs: tuple[Path, ...]

    @property
    def module(self) -> str:
        return f"judgelab.pipeline.stages.{self.name}"

    @property
    def plan_file(self) -> Path:
        return PLAN_FOLDER / f"{self.name}.json"


@cache
def stages() -> dict[str, Stage]:
    """Every stage after `plan`, in running order."""
    return {name: stage for name, stage in _read(TEMPLATE / "dvc.yaml").items() if name != "plan"}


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
        outputs = [*stage.get("outs", []), *stage.get("metrics", [])]
        paths = [Path(path_of(output)) for output in outputs]
        graph[name] = Stage(name, tuple(inputs), tuple(paths))
    return graph
