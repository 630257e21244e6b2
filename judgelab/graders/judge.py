"""One judge's verdicts, on any metric and any back end."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from judgelab.graders.base import Record, Verdict, grade_rest
from judgelab.graders.custom import grade_by_custom
from judgelab.graders.metric import Metric
from judgelab.graders.plain import plain_record
from judgelab.graders.registry import get_metric
from judgelab.graders.settings import JudgeSettings

Grade = Callable[[str, Sequence[Record]], list[Verdict]]  # from a metric's name and records


@dataclass
class Judge:
    settings: JudgeSettings
    repeat: int = 0
    backend: Grade | None = None  # one that is supplied from outside, as a simulated world's is
    token: str | None = None  # judges with one token share the replies of a custom endpoint that has no version
    _known: dict[str, dict[Record, Verdict]] = field(default_factory=dict)

    def grade(self, name: str, records: Sequence[Record]) -> list[Verdict]:
        """A record is graded once, however often it comes and whichever metrics build on it."""
        metric, known = get_metric(name), self._known.setdefault(name, {})
        new = [record for record in dict.fromkeys(records) if record not in known]
        verdicts = grade_rest(new, list(map(metric.settled, new)), lambda rest: self._grade(metric, rest))
        known.update(zip(new, verdicts, strict=True))
        return [known[record] for record in records]

    def ask_backend(self, name: str, records: Sequence[Record]) -> list[Verdict]:
        """For back ends that take any metric by its name."""
        if self.backend:
            return self.backend(name, records)
        return grade_by_custom(name, records, self.settings.custom, self.repeat, self.token)

    def _grade(self, metric: Metric, records: list[Record]) -> list[Verdict]:
        if not records:
            return []
        if metric.formula:
            return [Verdict(metric.formula(record)) for record in records]
        if metric.derive:
            return metric.derive(records, self)
        if not self.settings.strip_style:
            return metric.grade(records, self)
        verdicts = metric.grade(list(map(plain_record, records)), self)
        # Offsets into the stripped answer would mark the wrong words of the real one.
        return [replace(v, parts=tuple(replace(part, start=None, end=None) for part in v.parts)) for v in verdicts]
