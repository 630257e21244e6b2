"""The result of a gate, as a table, Markdown and JUnit XML."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import polars as pl

from judgelab.core.ownership import Ownership, starts_with
from judgelab.core.printing import (
    Block,
    Grid,
    Theirs,
    as_markdown,
    as_text,
    counted,
    interval,
    one_line,
    percent,
    points,
)

PASS, UNPROVEN, FAIL, REPORTED = "pass", "unproven", "fail", "reported"
JUNIT_FILE = Ownership(
    "junit", "Give --junit another name.", starts_with(rb'[^\n]*\n<testsuites>\s*<testsuite [^>]*name="judgelab gate"')
)


class GateCheck(NamedTuple):
    system: str
    check: str
    result: str
    value: float | None = None
    lo: float | None = None
    hi: float | None = None
    n: int | None = None
    is_change: bool = False
    note: str = ""

    @property
    def figures(self) -> tuple[str, str, str]:
        value = points(self.value, signed=True) if self.is_change and self.value is not None else percent(self.value)
        ends = "" if self.lo is None or self.hi is None else interval(self.lo, self.hi)
        return value, ends, "" if self.n is None else f"{self.n:,}"


@dataclass(frozen=True, repr=False)
class GateResult:
    checks: list[GateCheck]
    notes: list[str]

    @property
    def failures(self) -> list[GateCheck]:
        return [check for check in self.checks if check.result == FAIL]

    @property
    def passed(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        """So that `assert gate(...)` can fail."""
        return self.passed

    def __repr__(self) -> str:
        return as_text(self._blocks())

    def markdown(self) -> str:
        return as_markdown(self._blocks())

    def table(self) -> pl.DataFrame:
        return pl.DataFrame(self.checks, GateCheck._fields, orient="row", infer_schema_length=None)

    def junit(self) -> bytes:
        root = Element("testsuites")
        counts = {"tests": str(len(self.checks)), "failures": str(len(self.failures)), "errors": "0"}
        suite = SubElement(root, "testsuite", counts, name="judgelab gate")
        for check in self.checks:
            case = SubElement(suite, "testcase", classname=one_line(check.system), name=one_line(check.check))
            shown = as_text(_grid([check]))
            if check.result == FAIL:
                SubElement(case, "failure", message=one_line(f"{check.check}: {check.figures[0]}")).text = shown
            else:
                SubElement(case, "system-out").text = shown
        SubElement(suite, "system-out").text = "\n".join(self.notes)
        indent(root)
        return bytes(tostring(root, encoding="utf-8", xml_declaration=True))

    def _blocks(self) -> Iterator[Block]:
        total = counted(sum(check.result != REPORTED for check in self.checks), "check")
        if self.failures:
            yield f"The gate failed {len(self.failures)} of {total}."
        elif unproven := sum(check.result == UNPROVEN for check in self.checks):
            yield f"The gate passed, but left {unproven} of {total} unproven."
        else:
            yield f"The gate passed its {total}."
        yield from _grid(self.checks)
        yield from self.notes


def _grid(checks: list[GateCheck]) -> Iterator[Block]:
    rows = [("FAIL" if c.result == FAIL else c.result, Theirs(c.system), Theirs(c.check), *c.figures) for c in checks]
    yield Grid(("result", "system", "check", "value", "interval", "n"), rows)
    yield from dict.fromkeys(check.note for check in checks if check.note)
