"""Running a sweep's job in another process, or on another machine, as if it ran here."""

import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from platform import node
from typing import Any, TypeVar

from judgelab.errors import InputError, JudgelabError, RunStopped
from judgelab.models.cache import cache_root, recomputing
from judgelab.models.cluster import connected
from judgelab.pipeline import run_state

T = TypeVar("T")


@dataclass(frozen=True)
class Launch:
    """What a worker takes from the process that began the sweep. Keys are not among it: each node has its own."""

    scratch: Path  # a folder that all workers see
    study: Path = field(default_factory=Path.cwd)
    cache: Path = field(default_factory=cache_root)
    recompute: bool = field(default_factory=recomputing)
    run: run_state.Run = field(default_factory=run_state.current_run)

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
