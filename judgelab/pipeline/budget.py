"""One budget over all the stages and jobs of a run."""

from collections.abc import Iterator
from contextlib import contextmanager

from judgelab.models.endpoint.spend import Meter, metering
from judgelab.pipeline import run_state
from judgelab.pipeline.config import Budget
from judgelab.progress import say


@contextmanager
def within_budget(budget: Budget) -> Iterator[None]:
    calls, cost = run_state.spent()
    meter = Meter(max_calls=budget.calls, max_cost=budget.cost, spent_calls=calls, spent_cost=cost)
    try:
        with metering(meter):
            yield
    finally:
        if meter.by_label:
            run_state.record_spent(meter.spent_calls, meter.spent_cost)
            say("\n".join(spending_lines(meter)))


def spending_lines(meter: Meter) -> list[str]:
    lines = []
    for label, usage in meter.by_label.items():
        line = f"{label}: {usage.paid_calls:,} calls {'to make' if meter.dry_run else 'made'}"
        if usage.input_tokens:
            line += f", {'about ' * meter.dry_run}{usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"
            line += ", no prices set" if usage.cost is None else f", cost {usage.cost:.4g}"
        lines.append(f"{line}; {usage.cached_calls:,} reused")
    return lines
