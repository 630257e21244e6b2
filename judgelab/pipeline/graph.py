"""The stages and the files between them, as dvc.yaml declares them."""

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
    """The study may add stages of its own, but ours must be as this release expects them."""
    declared = _read(Path("dvc.yaml"))
    if any(declared.get(name) != stage for name, stage in stages().items()):
        raise InputError("dvc.yaml was written by another release of judgelab. Refresh it: judgelab init . --upgrade")


def _read(path: Path) -> dict[str, Stage]:
    graph = {}
    for name, stage in read_yaml(path).get("stages", {}).items():
        inputs = [Path(dep) for dep in stage.get("deps", []) if str(dep).endswith(".parquet")]
        outputs = [*stage.get("outs", []), *stage.get("metrics", [])]
        paths = [Path(output if isinstance(output, str) else next(iter(output))) for output in outputs]
        graph[name] = Stage(name, tuple(inputs), tuple(paths))
    return graph
