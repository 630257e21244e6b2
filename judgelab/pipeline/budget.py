"""One budget over all the stages and jobs of a run, also when they run at the same time."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock
from pydantic import Field

from judgelab.core.disk import write_bytes
from judgelab.core.errors import JudgelabError
from judgelab.core.progress import say
from judgelab.core.settings import Settings
from judgelab.models.cluster import ClusterSettings, using_cluster
from judgelab.models.endpoint.spend import Meter, metering
from judgelab.pipeline import run_state


class Budget(Settings):
    calls: int | None = Field(None, ge=0)
    cost: float | None = Field(None, ge=0)


class SharedMeter(Meter):
    """Keeps what is spent in a file that all processes of the run share."""

    def __init__(self, budget: Budget) -> None:
        super().__init__(max_calls=budget.calls, max_cost=budget.cost)
        self._file = run_state.ledger_file()
        self._lock = FileLock(self._file.with_name("spent.lock"))

    @contextmanager
    def ledger(self) -> Iterator[None]:
        with self._lock:
            self.spent_calls, self.spent_cost = json.loads(self._file.read_bytes()) if self._file.exists() else (0, 0)
            yield
            write_bytes(self._file, json.dumps([self.spent_calls, self.spent_cost]).encode())


@contextmanager
def resources(budget: Budget, cluster: ClusterSettings) -> Iterator[None]:
    """The budget and the cluster, for a part of a run that has begun. Says at the end what was spent."""
    meter = Meter() if budget == Budget() else SharedMeter(budget)
    try:
        try:
            with metering(meter), using_cluster(cluster):
                yield
        finally:
            for line in spending_lines(meter):
                say(line)
    except (JudgelabError, KeyboardInterrupt, OSError):
        run_state.offer_to_resume()
        raise


def spending_lines(meter: Meter) -> list[str]:
    lines = []
    for label, usage in meter.by_label.items():
        line = f"{label}: {usage.paid_calls:,} calls {'to make' if meter.dry_run else 'made'}"
        if usage.input_tokens:
            about = "about " if meter.dry_run else ""
            line += f", {about}{usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"
            line += ", no prices set" if usage.cost is None else f", cost {usage.cost:.4g}"
        lines.append(f"{line}; {usage.cached_calls:,} reused")
    return lines
