"""Counting what calls cost, and keeping to a budget."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field

from judgelab.core.errors import InputError, RunStopped


@dataclass
class Usage:
    paid_calls: int = 0
    cached_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0  # None once a model without prices is counted

    def add(self, other: "Usage") -> None:
        self.paid_calls += other.paid_calls
        self.cached_calls += other.cached_calls
        self.input_tokens += other.input_tokens
        self.output_tokens += other.output_tokens
        self.cost = total_cost([self, other])


def total_cost(usages: Iterable[Usage]) -> float | None:
    """None if any is of a model without prices."""
    costs = [usage.cost for usage in usages]
    return None if None in costs else sum(filter(None, costs), 0.0)


@dataclass
class Meter:
    """What this run pays, or in a dry run would pay: cached calls are counted, but add no tokens and no cost.

    Every reply that a server returns is a paid call, readable or not. An HTTP error is not.
    `spent_calls` and `spent_cost` start from what earlier processes of the run spent, and grow from there.
    """

    dry_run: bool = False
    max_calls: int | None = None
    max_cost: float | None = None
    spent_calls: int = 0
    spent_cost: float = 0.0
    by_label: defaultdict[str, Usage] = field(default_factory=lambda: defaultdict(Usage), init=False)
    _planned: set[str] = field(default_factory=set, init=False, repr=False)

    def require_prices(self, model: str | None, *prices: float | None) -> None:
        if self.max_cost is not None and None in prices:
            raise InputError(f"A cost budget needs the prices of {model!r}: set price_input and price_output.")

    @contextmanager
    def reserving(self) -> Iterator[None]:
        """Count a call before it is sent, so that a killed process leaves none uncounted. An error refunds it."""
        with self.ledger():
            if self.max_calls is not None and self.spent_calls >= self.max_calls:
                raise RunStopped(f"The budget of {self.max_calls:,} calls is spent. A rerun goes on from here.")
            if self.max_cost is not None and self.spent_cost >= self.max_cost:
                raise RunStopped(f"The cost budget of {self.max_cost:g} is spent. A rerun goes on from here.")
            self.spent_calls += 1
        try:
            yield
        except BaseException:
            with self.ledger():
                self.spent_calls -= 1
            raise

    def add(self, label: str, usage: Usage) -> None:
        self.by_label[label].add(usage)
        if self.dry_run:  # which reserves nothing
            self.spent_calls += usage.paid_calls
        if usage.cost:
            with self.ledger():
                self.spent_cost += usage.cost

    def ledger(self) -> AbstractContextManager[None]:
        """Held around each change to what is spent. A meter that processes share loads and saves it here."""
        return nullcontext()

    def plan(self, key: str) -> bool:
        """In a dry run: whether this is the first time that the call is needed."""
        first = key not in self._planned
        self._planned.add(key)
        return first


_meter: ContextVar[Meter | None] = ContextVar("meter", default=None)
_measures: ContextVar[tuple[Usage, ...]] = ContextVar("measures", default=())


@contextmanager
def metering(meter: Meter) -> Iterator[Meter]:
    """Put every call made inside the block on this meter."""
    token = _meter.set(meter)
    try:
        yield meter
    finally:
        _meter.reset(token)


def current_meter() -> Meter:
    return _meter.get() or Meter()


@contextmanager
def measuring() -> Iterator[Usage]:
    """The tokens and cost of the replies used inside the block, cached or not: a rerun gives the same figures."""
    usage = Usage()
    token = _measures.set((*_measures.get(), usage))
    try:
        yield usage
    finally:
        _measures.reset(token)


def attribute(usage: Usage) -> None:
    """Count a reply in every `measuring` block that is open."""
    for measure in _measures.get():
        measure.add(usage)
