"""Running a tool in a process of its own, and setting its figure beside the others'."""

import json
import math
import os
import pickle
import resource
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from benchmarks.peers.environments import Peer

ROOT = Path(__file__).parent.parent
TIMEOUT_SECONDS = 900
NO_TELEMETRY = {"RAGAS_DO_NOT_TRACK": "true", "DEEPEVAL_TELEMETRY_OPT_OUT": "1", "DVC_NO_ANALYTICS": "1"}


class Timing(NamedTuple):
    wall: float
    cpu: float
    values: Sequence[float] = ()


Outcome = Timing | str  # or why there is none


def run(command: Sequence[object], folder: Path, peer: Peer | None = None) -> Outcome:
    """Time a whole process. It is given none of the user's keys, proxies or caches."""
    if peer and not peer.installed:
        return "could not be installed"
    programs = (peer.python if peer else Path(sys.executable)).parent
    variables = {"PATH": f"{programs}:{os.environ['PATH']}", "PYTHONPATH": str(ROOT), "LANG": "C.UTF-8"}
    variables |= NO_TELEMETRY | {"HOME": str(folder if peer else Path.home())}
    options = {"cwd": folder, "env": variables, "stdin": subprocess.DEVNULL, "timeout": TIMEOUT_SECONDS}
    wall, cpu = time.perf_counter(), _cpu_of_children()
    try:
        subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True, **options)
    except subprocess.TimeoutExpired:
        return f"did not finish in {TIMEOUT_SECONDS} s"
    except subprocess.CalledProcessError as failure:
        print(failure.stderr[-3000:], file=sys.stderr)
        return f"failed with status {failure.returncode}"
    return Timing(time.perf_counter() - wall, _cpu_of_children() - cpu)


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(
    driver: Callable, data: object, peer: Peer | None = None, calls: tuple[int, int] = (1, 20)
) -> Mapping[str, Outcome]:
    """The best time of each of a driver's steps, given the least and the most calls to make."""
    with tempfile.TemporaryDirectory() as name:
        job, result = Path(name) / "job.pickle", Path(name) / "result.json"
        job.write_bytes(pickle.dumps((f"{driver.__module__}:{driver.__name__}", data, calls)))
        one_thread = ["env", "OPENBLAS_NUM_THREADS=1"]  # its idle threads spin, which would count as CPU
        outcome = run([*one_thread, "python", "-m", "benchmarks.peers.worker", job, result], Path(name), peer)
        if isinstance(outcome, str):
            return defaultdict(lambda: outcome)
        return {step: Timing(**timing) for step, timing in json.loads(result.read_text()).items()}


def figure(outcome: Outcome, read: Callable[[Timing], float]) -> float | str:
    return outcome if isinstance(outcome, str) else read(outcome)


@dataclass(frozen=True)
class Row:
    """Our figure over the best of the others'. A figure that could not be measured is the reason why not."""

    work: str
    ours: float | str
    others: Mapping[object, float | str]
    target: float | None = None
    more_is_better: bool = False
    beside: Mapping[object, float | str] = field(default_factory=dict)  # shown, but not compared

    def cells(self) -> list[str]:
        others = "; ".join(f"{name}: {shown(value)}" for name, value in {**self.others, **self.beside}.items())
        target = "" if self.target is None else f"{'≥' if self.more_is_better else '≤'} {_fraction(self.target)}"
        measured = [value for value in self.others.values() if not isinstance(value, str)]
        if isinstance(self.ours, str) or not measured:
            return [self.work, shown(self.ours), others, "", target, "not measured"]
        ratio = self.ours / (max(measured) if self.more_is_better else min(measured))
        return [self.work, shown(self.ours), others, _fraction(ratio), target, self._verdict(ratio, len(measured))]

    def _verdict(self, ratio: float, measured: int) -> str:
        if self.target is None:
            return ""
        if ratio < self.target if self.more_is_better else ratio > self.target:
            return "**no**"
        return "yes" if measured == len(self.others) else "against those that ran"


def cpu_row(work: str, ours: Outcome, peers: Mapping[object, Outcome], target: float | None, tolerance: float) -> Row:
    """A peer's time counts only if it came to our result, wherever we give one."""

    def checked(theirs: Timing) -> float | str:
        pairs = () if isinstance(ours, str) else zip(ours.values, theirs.values, strict=True)
        agreed = [abs(own - other) <= tolerance for own, other in pairs if not math.isnan(own)]
        return theirs.cpu if all(agreed) else "gave another result"

    others = {name: figure(outcome, checked) for name, outcome in peers.items()}
    return Row(f"{work}, CPU s", figure(ours, lambda timing: timing.cpu), others, target)


def shown(value: float | str) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _fraction(ratio: float) -> str:
    return f"1/{shown(1 / ratio)}" if ratio < 0.5 else shown(ratio)
