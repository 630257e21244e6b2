"""The candidates for a composed metric: numeric columns, existing metrics, and criteria that a model writes."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

import numpy as np
import polars as pl

from judgelab.core.errors import InputError, did_you_mean
from judgelab.core.statuses import NOT_APPLICABLE
from judgelab.graders.base import Record, Verdict, as_records
from judgelab.graders.judge import Judge
from judgelab.graders.llm.pointwise import grade_by_rubric, record_blocks
from judgelab.graders.llm.prompting import TEXT, Fenced
from judgelab.graders.llm.rubric import Rubric
from judgelab.graders.metric import built_in
from judgelab.graders.own_metrics import Term, as_term
from judgelab.graders.registry import expand, get_metric, missing_columns
from judgelab.graders.settings import JudgeSettings
from judgelab.induction.common import array_schema, as_example, ask_model, excerpt, unused_name
from judgelab.models.endpoint.messages import object_schema
from judgelab.stats import Flags, Floats
from judgelab.tables.table import column_name

# The composed metric gives no score where one of its terms has none, so these bound the rows that it loses.
MAX_MISSING = 0.02
MAX_NOT_APPLICABLE = 0.2  # as groundedness is to an abstention
BINARY_CRITERIA = 10
SCALED_CRITERIA = 5
EXAMPLES = 4
REWRITES = 2
LEVELS = ("1", "2", "3", "4", "5")

_NEVER = re.compile(r"(.*[_.-])?(id|uuid|index)|qid|docid|row|trial|answerable|chosen|(true|sample)_.*")
_PEOPLE = re.compile(r"human|annotator|(?<![a-z])(rater|expert|crowd|reviewer)")
_MACHINE = re.compile(r"(?<![a-z])(judge|llm|gpt|model|auto)(?![a-z])")
_VERDICT = re.compile(r"(?<![a-z])(rating|label|gold|thumb|star|vote)s?(?![a-z])")
_CRITERIA = object_schema(
    single=array_schema(object_schema(name=TEXT, criterion=TEXT)),
    scaled=array_schema(object_schema(name=TEXT, criterion=TEXT, **dict.fromkeys(LEVELS, TEXT))),
    overall=TEXT,
)


class Candidates:
    def __init__(self, table: pl.DataFrame, ignore: Sequence[str]) -> None:
        self.table, self.ignore = table, ignore
        self.found: list[tuple[Term, Floats, Flags]] = []  # with its values (or NaN), and the rows that it applies to
        self.left_out: dict[str, str] = {}  # with the reason

    def add_verdicts(self, term: Term, verdicts: Sequence[Verdict]) -> None:
        applies = np.array([verdict.status not in NOT_APPLICABLE for verdict in verdicts])
        self.found.append((term, np.array([verdict.score for verdict in verdicts], float), applies))

    def add_metrics(self, settings: JudgeSettings) -> None:
        """Those of judge.metrics that the columns support, and each built-in one that is a default or costs no call."""
        usual = [name for name, metric in built_in().items() if metric.in_auto or not metric.methods]
        names = [name for name in expand([*usual, *settings.metrics]) if not _matches(name, self.ignore)]
        unsupported = missing_columns(self.table, names)
        metrics = [each for each in map(get_metric, names) if not each.table_formula and each.name not in unsupported]
        for metric in metrics:
            metric.files(settings)  # finds any error in them before a call is paid for
        judge = Judge(settings)
        records = as_records(self.table, sorted({column for metric in metrics for column in metric.columns()}))
        for name in (metric.name for metric in metrics):
            self.add_verdicts(Term(metric=name), as_term(name, records, judge.grade(name, records)))

    def add_columns(self, rating: pl.Series, use: Sequence[str]) -> None:
        """`use` names the columns to take. Without it, all are taken but those that people may have filled in."""
        numeric = [column for column in self.table if column.dtype.is_numeric() or column.dtype == pl.Boolean]
        columns = {c.name: c.cast(pl.Float64) for c in numeric if c.name != rating.name and c.count()}
        allowed = [name for name in columns if not _NEVER.fullmatch(name)]
        _check_patterns("--use", use, allowed)
        _check_patterns("--ignore", self.ignore, [*self.table.columns, *built_in()])
        for name in allowed:
            if _matches(name, self.ignore) or (use and not _matches(name, use)):
                continue
            if columns[name].equals(rating):
                self.left_out[name] = "a copy of the rating"
            elif not use and (reason := _possible_leak(columns[name], rating, [*columns, rating.name])):
                self.left_out[name] = reason
            else:
                self.found.append((Term(column=name), columns[name].to_numpy(), np.ones(len(rating), bool)))

    def usable(self) -> tuple[list[Term], Floats]:
        """The candidates that vary and have few gaps, and a column of values for each."""
        terms, columns = [], []
        unscored = missing = np.zeros(self.table.height, bool)
        for term, values, applies in sorted(self.found, key=lambda found: (~np.isfinite(found[1])).sum()):
            gaps = ~np.isfinite(values)
            if (missing | (gaps & applies)).mean() > MAX_MISSING or (unscored | gaps).mean() > MAX_NOT_APPLICABLE:
                self.left_out[term.name] = "missing on too many rows"
            elif np.ptp(values[~gaps]) == 0:
                self.left_out[term.name] = "the same on every row"
            else:
                unscored, missing = unscored | gaps, missing | (gaps & applies)
                terms.append(term)
                columns.append(values)
        if not terms:
            why = "".join(f" {name}: {reason}." for name, reason in self.left_out.items())
            raise InputError(f"There is nothing to compose from. The table needs answers, or numeric columns.{why}")
        return terms, np.column_stack(columns)


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, column_name(pattern)) for pattern in patterns)


def _check_patterns(option: str, patterns: Sequence[str], names: list[str]) -> None:
    for pattern in patterns:
        if not any(_matches(name, [pattern]) for name in names):
            hint = did_you_mean(pattern, names) if names else "It names numeric columns, and there are none."
            raise InputError(f"{option} {pattern} matches no candidate. {hint}")


def _possible_leak(column: pl.Series, rating: pl.Series, names: list[str]) -> str | None:
    """Other ratings by people would inflate the held-out tau, and new answers will not have them."""
    name = column.name
    if name.startswith("judge_") and name.removeprefix("judge_") in built_in():
        return "an exported score, which new answers will not have"
    if _MACHINE.search(name) and not _PEOPLE.search(name):
        return None
    stem = name.rstrip("0123456789")
    is_numbered = sum(other.rstrip("0123456789") == stem for other in names) > 1
    is_scale = column.drop_nulls().is_in([float(level) for level in range(11)]).all()
    has_same_ends = (column.min(), column.max()) == (rating.min(), rating.max()) and column.n_unique() > 2
    is_sibling = stem.rstrip("_") == rating.name.rstrip("0123456789").rstrip("_")
    if _PEOPLE.search(name) or _VERDICT.search(name) or is_sibling or (is_scale and (is_numbered or has_same_ends)):
        return "may be another rating by people (--use takes it)"
    return None


def write_criteria(records: list[Record], ratings: Floats, show: list[str], judge: JudgeSettings) -> Iterator[Rubric]:
    """Pass-or-fail criteria, rubrics with a scale, a judge with examples and an optimised one. Ratings are 0 to 1."""
    levels = [str(round(1 + 4 * rating)) for rating in ratings]
    cases = [
        [*(block._replace(text=excerpt(block.text)) for block in record_blocks(record, show)), Fenced("rating", level)]
        for record, level in zip(records, levels, strict=True)
    ]
    (reply,) = ask_model("criteria", [([block for case in cases for block in case], _CRITERIA)], judge)
    names: list[str] = []

    def rubric(name: str, criterion: str, **more: object) -> Rubric:
        names.append(unused_name(name, names))
        return Rubric.model_validate({"name": names[-1], "version": 1, "criterion": criterion, "show": show} | more)

    for entry in [*reply["single"][:BINARY_CRITERIA], *reply["scaled"][:SCALED_CRITERIA]]:
        if entry["criterion"].strip():
            yield rubric(entry["name"], entry["criterion"], scale={n: entry[n] for n in LEVELS if n in entry} or None)
    overall = reply["overall"].strip() or "How would people rate the answer?"
    scale = {1: "Among the worst.", 5: "Among the best."}
    spread = np.argsort(ratings)[np.linspace(0, len(ratings) - 1, EXAMPLES).astype(int)]
    examples = [as_example(records[row], show, "A person rated it so.", levels[row]) for row in spread]
    yield rubric("like_the_examples", overall, scale=scale, examples=examples)
    yield _optimised(rubric("optimised", overall, scale=scale), records, ratings, cases, judge)


def _optimised(
    rubric: Rubric, records: list[Record], ratings: Floats, cases: list[list[Fenced]], judge: JudgeSettings
) -> Rubric:
    """The model rewrites the criterion in view of its worst errors. The wording with the least error is kept."""
    tried = []
    for rewrites_left in range(REWRITES, -1, -1):
        verdicts = grade_by_rubric(records, rubric, judge)
        errors = np.nan_to_num(np.abs(np.array([verdict.score for verdict in verdicts], float) - ratings), nan=1)
        tried.append((errors.mean(), rubric))
        if rewrites_left:
            blocks = [Fenced("criterion", rubric.criterion)]
            for row in np.argsort(-errors)[:EXAMPLES]:
                judged = f"{1 + 4 * (verdicts[row].score or 0):g}: {verdicts[row].reason}"
                blocks += [*cases[row], Fenced("judged", judged)]
            (reply,) = ask_model("rewrite", [(blocks, object_schema(criterion=TEXT))], judge, max_failed=1)
            if reply and reply["criterion"].strip():
                rubric = rubric.model_copy(update={"criterion": reply["criterion"].strip()})
    return min(tried, key=lambda trial: trial[0])[1]
