"""A gate that fails on evidence: thresholds, regressions, unscored rows and the judge's fitness."""

from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import polars as pl
from pydantic import Field

from judgelab.analysis.compare import caveats
from judgelab.analysis.contrast import contrast
from judgelab.analysis.outcomes import passes
from judgelab.analysis.run import Run, counted_rows, matched
from judgelab.auditing.fitness import FIT, UNFIT
from judgelab.core.errors import InputError
from judgelab.core.ownership import Ownership, starts_with
from judgelab.core.printing import (
    Block,
    Grid,
    Theirs,
    as_markdown,
    as_text,
    counted,
    interval,
    listed,
    literal,
    one_line,
    percent,
    points,
)
from judgelab.core.settings import Probability, Settings
from judgelab.evalsets import suites
from judgelab.graders.metric import CODE
from judgelab.graders.registry import get_metric
from judgelab.stats.intervals import exact_mean
from judgelab.tables.table import ALL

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


class Hypothesis(NamedTuple):
    """That a system's score, or its change from `baseline`, is at least (`sign` 1) or at most (-1) the bar."""

    system: str
    name: str
    metric: str
    sign: int
    bar: float
    questions: pl.DataFrame
    baseline: pl.DataFrame | None = None

    def test(self, alpha: float, strict: bool = False) -> GateCheck:
        """One-sided at level `alpha`. An unscored row of the system has the worst score."""
        ours = self.questions.with_columns(value="floor" if self.sign > 0 else "ceiling")
        change = None if self.baseline is None else contrast(self.baseline, ours, self.metric, 1 - 2 * alpha)
        n = len(ours) if change is None else change.n
        if not n:
            return GateCheck(self.system, self.name, FAIL, n=0, note="A check with no scored question fails.")
        if change is None:
            value, lo, hi = map(float, exact_mean(ours["value"], 1 - 2 * alpha))
        else:  # with a continuity correction
            value, lo, hi = change.difference, max(change.lo - 1 / n, -1), min(change.hi + 1 / n, 1)
        worst, best = sorted(self.sign * (end - self.bar) for end in (lo, hi))
        # On a handful of questions the interval of a change can be too short, so the exact test has to agree.
        ruled_out = best < 0 and (change is None or change.p <= 2 * alpha)
        result = PASS if worst >= 0 else FAIL if ruled_out or strict else UNPROVEN
        unscored = ours["unscored"].sum()
        note = "Unscored rows are counted as the worst score. A rerun tries them again." if unscored else ""
        return GateCheck(self.system, self.name, result, value, lo, hi, n, change is not None, note)


class Rules(Settings):
    """The options of `judgelab.gate`, which has their defaults."""

    min: dict[str, Probability]
    max: dict[str, Probability]
    metrics: list[str]  # compared with the baseline; none means the primary metric
    margin: float = Field(ge=0, lt=1)
    max_unscored: Probability
    fit_judge: bool
    false_alarms: float = Field(gt=0, lt=0.5)
    strict: bool
    suite: Literal["regression", "capability"] | None
    graduate: bool


def check_run(after: Run, before: Run | None, rules: Rules) -> GateResult:
    """Check every system of a run.

    A check fails only when the data rule out that it holds, and is "unproven" when they leave that open. The checks
    share `false_alarms` equally (Bonferroni), so it bounds the chance that any fails on a system that meets them all.
    """
    if before is None and (rules.margin or rules.metrics):
        raise InputError("A margin, or a metric to compare, needs --baseline. For a threshold, use --min or --max.")
    with chdir(after.study):
        return _gate(rules, after, before)


def _gate(rules: Rules, after: Run, before: Run | None) -> GateResult:
    where, notes = _scope(rules, after, before)
    pairs, compared = matched(before, after) if before else [], rules.metrics or [after.primary]
    claims = list(_thresholds(after, rules, where, has_baseline=before is not None))
    if before:
        for metric in compared:
            claims += [_no_worse(before, after, pair, metric, rules.margin, where) for pair in pairs]
            notes += caveats(before, after, pairs, metric)
    checks = [claim.test(rules.false_alarms / len(claims), rules.strict) for claim in claims]
    notes.append(_how_decided(checks, rules))
    checks = checks or [_report(after, system, after.primary, where) for system in after.systems]
    gated = list(dict.fromkeys(claim.metric for claim in claims)) or [after.primary]
    sides = [(after, system, gated) for system in after.systems] + [(before, a, compared) for a, _ in pairs if before]
    checks += dict.fromkeys(_unscored(*side, where, rules.max_unscored) for side in sides)
    if after.primary in gated and rules.suite is None:
        checks += _corrected(after)
    if rules.fit_judge:
        checks += dict.fromkeys(check for metric in gated for check in _fitness(after, metric))
    else:
        notes += _unfit(after, gated)
    if rules.suite == "regression":
        checks += [check for system in after.systems for check in _suite(after, system, rules.max_unscored)]
    if rules.graduate:
        notes.append(_graduate(after))
    return GateResult(checks, list(dict.fromkeys(notes)))


def _scope(rules: Rules, after: Run, before: Run | None) -> tuple[pl.Expr, list[str]]:
    """The rows to check. The regression suite has been seen already, so it counts whatever its split."""
    split, where = counted_rows(after, before or after)
    notes = ["Only the dev split is counted, as on the leaderboard."] if split == "dev" else []
    if rules.suite is None:
        return where, notes
    steady = [case.question_id for case in suites.regression_suite() if case.steady]
    in_suite = pl.col("question_id").is_in(steady)
    if rules.suite == "capability":
        return where & ~in_suite, ["Only the questions that have not graduated are counted.", *notes]
    if not steady:
        raise InputError(f"No question has graduated to {suites.SUITE} yet. Record runs with: judgelab gate --graduate")
    return in_suite, []


def _thresholds(run: Run, rules: Rules, where: pl.Expr, has_baseline: bool) -> Iterator[Hypothesis]:
    bars = [(1, *bar) for bar in rules.min.items()] + [(-1, *bar) for bar in rules.max.items()]
    if rules.suite == "regression" and not (bars or has_baseline):
        sign, rate = get_metric(run.primary).direction, suites.regression_bar()
        bars = [(sign, run.primary, rate if sign > 0 else 1 - rate)]
    for system in run.systems:
        for sign, metric, bar in bars:
            name = f"{metric} {'>=' if sign > 0 else '<='} {points(bar)}%"
            yield Hypothesis(run.label(system), name, metric, sign, bar, run.questions(system, metric, where))


def _no_worse(before: Run, after: Run, pair: tuple[str, str], metric: str, margin: float, where: pl.Expr) -> Hypothesis:
    (a, b), sign = pair, get_metric(metric).direction
    within = f"within {points(margin)} of" if margin else "no worse than"
    name = f"{metric} {within} {before.label(a)}"
    old, new = before.questions(a, metric, where), after.questions(b, metric, where)
    return Hypothesis(after.label(b), name, metric, sign, -sign * margin, new, old)


def _how_decided(checks: list[GateCheck], rules: Rules) -> str:
    rate = f"{100 * rules.false_alarms:g}%"
    if not checks:
        return "No score was gated. Add --min, --max or --baseline."
    if rules.strict:
        return f"Strict: what is unproven fails. A system that misses a bar passes at most {rate} of the time."
    said = f"A fully scored system that meets every bar fails at most {rate} of the time, over all checks together."
    if any(check.result == UNPROVEN for check in checks):
        said += (
            " Unproven means that the bar is inside the interval, so these questions cannot tell: more would."
            " To fail it, give --strict, and with a baseline also the --margin that you can bear."
        )
    return said


def _report(run: Run, system: str, metric: str, where: pl.Expr, name: str = "") -> GateCheck:
    values = run.questions(system, metric, where)["value"].drop_nulls()
    value, lo, hi = map(float, exact_mean(values)) if len(values) else (None, None, None)
    return GateCheck(run.label(system), name or metric, REPORTED, value, lo, hi, len(values))


def _corrected(run: Run) -> Iterator[GateCheck]:
    """The checks are on the judge's verdicts, so where labels say otherwise, that is shown beside them."""
    for row in run["leaderboard"].filter(pl.col("system").is_in(run.systems)).drop_nulls("corrected").to_dicts():
        figures = row["corrected"], row["corrected_lo"], row["corrected_hi"], row["n"]
        yield GateCheck(run.label(row["system"]), f"{run.primary}, corrected by labels", REPORTED, *figures)


def _unfit(run: Run, metrics: list[str]) -> Iterator[str]:
    if "audit" in run:
        for metric in run["audit"].filter(pl.col("metric").is_in(metrics), by=ALL, verdict=UNFIT)["metric"]:
            yield f"The labels show the judge to be unfit on {literal(metric)}. --fit-judge fails the gate on that."


def _unscored(run: Run, system: str, metrics: list[str], where: pl.Expr, most: float) -> GateCheck:
    """The share of unscored rows, on the metric where it is highest."""
    values = [run.rows(system, metric, where)["value"] for metric in metrics]
    share, n = max((column.null_count() / max(len(column), 1), len(column)) for column in values)
    return GateCheck(run.label(system), f"unscored <= {points(most)}%", PASS if share <= most else FAIL, share, n=n)


def _fitness(run: Run, metric: str) -> Iterator[GateCheck]:
    """Fitness has to be shown: a judge that too few labels have checked fails."""
    if metric not in run["scores"]["metric"]:  # it is derived: from its source, or as pass@k from the primary metric
        metric = get_metric(metric).scored_as or get_metric(run.primary).source
    name = f"fit to judge {metric}"
    rows = run["audit"].filter(by=ALL, metric=metric).to_dicts() if "audit" in run else []
    if run["scores"].filter(metric=metric)["judge"].unique().to_list() == [CODE]:
        yield GateCheck(CODE, name, PASS)
    elif not rows:
        note = f"No label has checked the judge on {literal(metric)}. Add some with `judgelab label`, and run again."
        yield GateCheck("judge", name, FAIL, n=0, note=note)
    for row in rows:
        note = "" if row["verdict"] == FIT else f"The audit's verdict is: {row['verdict']}. The report says why."
        yield GateCheck("judge", name, FAIL if note else PASS, row["agreement"], n=row["n"], note=note)


def _suite(run: Run, system: str, most_missing: float) -> Iterator[GateCheck]:
    """Dropping a question from the study must not be a way to pass it."""
    cases, asked = suites.regression_suite(), set(run["records"].filter(system=system)["question_id"])
    steady = {case.question_id: case.question for case in cases if case.steady}
    share = len(steady.keys() - asked) / len(steady)
    values = run.questions(system, run.primary, pl.col("question_id").is_in(list(steady)))
    failing = [literal(steady[question]) for question in values.filter(~passes(run.primary))["question_id"]]
    note = f"Regression questions that {literal(system)} fails: {listed(failing, 5)}." if failing else ""
    result = PASS if share <= most_missing else FAIL
    yield GateCheck(run.label(system), f"not asked <= {points(most_missing)}%", result, share, n=len(steady), note=note)
    if known := [case.question_id for case in cases if not case.steady]:
        name = f"{run.primary} on {counted(len(known), 'known failure')}"
        yield _report(run, system, run.primary, pl.col("question_id").is_in(known), name)


def _graduate(run: Run) -> str:
    """Held-out questions stay out, since the suite is there to be read."""
    listed_ids = [case.question_id for case in suites.regression_suite()]
    outcomes = run.rows(run.baseline, run.primary, counted_rows(run)[1] | pl.col("question_id").is_in(listed_ids))
    passed = outcomes.with_columns(value=passes(run.primary).cast(float))
    moved = suites.graduate(passed, run["records"].filter(system=run.baseline))
    if moved is None:
        return "These results were recorded before, so nothing graduates. Run again with another seed, or more trials."
    return (
        f"Recorded {literal(run.baseline)} in {suites.STREAKS}. {counted(moved, 'question')} reached "
        f"{suites.PASSES_TO_GRADUATE} passes in a row and graduated to {suites.SUITE}."
    )
