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
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.models.endpoint.spend import Meter, metering
from judgelab.pipeline import run_state


class Budget(Settings):
    calls: int | None = Field(None, ge=0)
    cost: float | None = Field(None, ge=0)


class SharedMeter(Meter):
    """Counts in a ledger that all processes of the run share. A call is entered before it is sent, so that even a
    process that is killed leaves none uncounted.
    """

    def __init__(self, budget: Budget) -> None:
        super().__init__(max_calls=budget.calls, max_cost=budget.cost)
        self._file = run_state.ledger_file()
        self._lock = FileLock(self._file.with_name("spent.lock"))

    @contextmanager
    def reserving(self) -> Iterator[None]:
        with self._ledger(), super().reserving():
            self.spent_calls += 1
        try:
            yield
        except BaseException:
            with self._ledger():
                self.spent_calls -= 1
            raise

    def pay(self, label: str, settings: EndpointSettings, input_tokens: int, output_tokens: int) -> None:
        with self._ledger():
            self.spent_calls -= 1  # its reservation
            super().pay(label, settings, input_tokens, output_tokens)

    @contextmanager
    def _ledger(self) -> Iterator[None]:
        with self._lock:
            self.spent_calls, self.spent_cost = json.loads(self._file.read_bytes()) if self._file.exists() else (0, 0)
            yield
            write_bytes(self._file, json.dumps([self.spent_calls, self.spent_cost]).encode())


@contextmanager
def within_budget(budget: Budget) -> Iterator[None]:
    meter = Meter() if budget == Budget() else SharedMeter(budget)
    try:
        with metering(meter):
            yield
    finally:
        if meter.by_label:
            say("\n".join(spending_lines(meter)))


@contextmanager
def resources(budget: Budget, cluster: ClusterSettings) -> Iterator[None]:
    """Around a part of a run that has begun."""
    try:
        with within_budget(budget), using_cluster(cluster):
            yield
    except (JudgelabError, KeyboardInterrupt, OSError):
        run_state.offer_to_resume()
        raise


def spending_lines(meter: Meter) -> list[str]:
    lines = []
    for label, usage in meter.by_label.items():
        line = f"{label}: {usage.paid_calls:,} calls {'to make' if meter.dry_run else 'made'}"
        if usage.input_tokens:
            line += f", {'about ' * meter.dry_run}{usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"
            line += ", no prices set" if usage.cost is None else f", cost {usage.cost:.4g}"
        lines.append(f"{line}; {usage.cached_calls:,} reused")
    return lines
