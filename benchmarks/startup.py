"""How long one waits: for an import, for help, and for the default study."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import Outcome, Row, figure, run
from benchmarks.peers.environments import DEEPEVAL, INSPECT, RAGAS, TRULENS, Peer

PEERS = {RAGAS: "ragas", DEEPEVAL: "deepeval", TRULENS: "trulens.core", INSPECT: "inspect_ai"}
SWEEP = ("retrieve.method=bm25,dense,hybrid", "retrieve.k=2,3,4,5", "generate.prompt=plain,strict")
COLD_SECONDS, RERUN_SECONDS = 30, 3


def seconds(outcome: Outcome) -> float | str:
    return figure(outcome, lambda timing: timing.wall)


def best_of(runs: int, command: list[str], folder: Path, peer: Peer | None = None) -> float | str:
    times = [seconds(run(command, folder, peer)) for _ in range(runs)]
    return next((time for time in times if isinstance(time, str)), None) or min(times)


def in_new_study(study: Path, command: list[str]) -> float | str:
    made = run(["judgelab", "init", study], study.parent)
    return made if isinstance(made, str) else seconds(run(command, study))


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        peers = {peer: best_of(2, ["python", "-c", f"import {module}"], folder, peer) for peer, module in PEERS.items()}
        yield Row("`import judgelab`, s", best_of(2, ["python", "-c", "import judgelab"], folder), peers, 1 / 4)
        yield Row("`judgelab --help`, s", best_of(2, ["judgelab", "--help"], folder), peers, 1 / 4)

        cold = in_new_study(folder / "default", ["dvc", "repro"])
        yield Row("The default study's cold `dvc repro`, s", cold, {"the aim": COLD_SECONDS}, 1)
        rerun = cold if isinstance(cold, str) else best_of(2, ["dvc", "repro"], folder / "default")
        yield Row("A rerun with nothing changed, s", rerun, {"the aim": RERUN_SECONDS}, 1)
        sweep = in_new_study(folder / "swept", ["judgelab", "run", "-m", *SWEEP])
        yield Row("A cold sweep of 24 variants, s", sweep, {"the cold `dvc repro`": cold}, 2)
