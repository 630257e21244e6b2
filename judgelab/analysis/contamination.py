"""Whether a system does better on questions that it may have seen in training than a clean system does."""

from collections import Counter
from datetime import date
from typing import Annotated, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from pydantic import Field, StringConstraints, field_serializer, field_validator, model_validator

from judgelab.analysis.outcomes import questions_by_system
from judgelab.core.errors import InputError, did_you_mean
from judgelab.core.printing import counted, points
from judgelab.core.settings import Settings
from judgelab.evalsets import canaries
from judgelab.evalsets.duplicates import DUPLICATE_KINDS, duplicate_questions
from judgelab.evalsets.search import find_regions
from judgelab.stats import Floats
from judgelab.stats.intervals import unpaired_difference, z_value
from judgelab.stats.significance import ALPHA
from judgelab.tables import cells
from judgelab.tables.schemas import DOCUMENTS, Row

# A shorter string could turn up in an answer by chance.
Canary = Annotated[str, StringConstraints(strip_whitespace=True, min_length=8)]
# Two pseudo-questions, shared among the four outcomes of a pair, keep rates off 0 and 1 (Agresti and Min 2005).
_PADDING, _PADDING_WEIGHTS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], float), np.full(4, 0.5)
CONTAMINATION = pl.Schema(
    {"system": str, "closed_book": bool, "reference": str, "verdict": str, "finding": str}
    | dict.fromkeys(["n_public", "n_private", "n_repeats", "canaries"], int)
    | dict.fromkeys(["public", "private", "repeats", "gap", "gap_lo", "gap_hi"], float)
    | dict.fromkeys(["excess", "excess_lo", "excess_hi"], float)  # the difference in differences
    | {f"same_{kind}": int for kind in DUPLICATE_KINDS}  # private questions that repeat a public one
)
MOST_REGIONS, SMALLEST_TOPIC = 40, 10
_PUBLICITY = {"public": True, "private": False}


class ContaminationSettings(Settings):
    public: str | None = None
    dated: str | None = None
    cutoff: date | None = None
    reference: list[str] = Field(default_factory=list)
    canaries: list[Canary] = Field(default_factory=list)

    @field_validator("reference", "canaries", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return [value] if isinstance(value, str | int | float) else value or []

    @field_serializer("cutoff")
    def _as_text(self, cutoff: date | None) -> str | None:
        """Params are hashed and stored as JSON."""
        return cutoff.isoformat() if cutoff else None

    @model_validator(mode="after")
    def _one_way_to_split(self) -> Self:
        if bool(self.dated) != bool(self.cutoff):
            raise ValueError("set both dated (a column of dates) and cutoff (such as 2025-06-30), or neither")
        if self.public and self.dated:
            raise ValueError("set public or dated, not both")
        if self.reference and not (self.public or self.dated):
            raise ValueError("reference needs public, or dated and cutoff, to say which questions are public")
        return self


class Excess(NamedTuple):
    """The system's public-private gap less the reference's, in points, with its interval."""

    estimate: float
    lo: float
    hi: float
    suspect: bool  # neither the systems' strength nor the mix of regions explains it


def excess_gap(values: ArrayLike, public: ArrayLike, regions: ArrayLike, confidence: float = 0.95) -> Excess:
    """`values` has a row for each question: the system's score in [0, 1], then the reference's.

    A gap in points depends on strength. If easy questions double a clean model's passes, one at 20% gains twice the
    points of one at 10%; if they halve its failures, the weaker one gains more. So a system is suspect only when its
    gap is also the larger as a ratio of passes and as a ratio of failures. Points and odds lie between these two.
    Systems also differ in which regions they find hard, so all this must hold again with the two sets weighted to the
    same mix of regions. Every test must agree, so together they err no more often than one (Berger 1982).
    """
    values, public = np.asarray(values, float), np.asarray(public, bool)
    region, z = np.unique(np.asarray(regions), return_inverse=True)[1], z_value(confidence)
    # Overlap weights (Li, Morgan and Zaslavsky 2018): a question counts by the other set's share of its region.
    share = (np.bincount(region, public) / np.bincount(region))[region]
    overlap = np.where(public, 1 - share, share)
    tests: list[tuple[float, float]] = []
    for weights in (np.ones(len(public)), overlap):
        if weights.any():
            first, first_variance = _leads(values[public], weights[public])
            second, second_variance = _leads(values[~public], weights[~public])
            tests += zip(first - second, z * np.sqrt(first_variance + second_variance), strict=True)
    centre, margin = tests[0]  # unweighted, in points
    leads = values[:, 0] - values[:, 1]
    estimate = float(leads[public].mean() - leads[~public].mean())
    lo, hi = min(centre - margin, estimate), max(centre + margin, estimate)
    return Excess(estimate, lo, hi, all(size > needed for size, needed in tests))


def _leads(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The system's lead over the reference in points, log passes and log failures, and the delta method's variances."""
    weights = weights * weights.sum() / (weights**2).sum()  # they now add up to the effective number of questions
    values, total = np.vstack([values, _PADDING]), weights.sum() + _PADDING_WEIGHTS.sum()
    rates = np.append(weights, _PADDING_WEIGHTS) @ values / total
    levels = np.array([rates, np.log(rates), -np.log1p(-rates)])
    slopes = np.array([np.ones(2), 1 / rates, 1 / (1 - rates)])
    influence = (values - rates) @ (slopes * [1, -1]).T
    return levels[:, 0] - levels[:, 1], np.append(weights**2, _PADDING_WEIGHTS) @ influence**2 / total**2


def contamination(
    outcomes: pl.DataFrame, records: pl.DataFrame | pl.LazyFrame, primary: str, settings: ContaminationSettings
) -> pl.DataFrame:
    """One row a system; none unless the settings name public questions or canaries.

    `gap` is the score on public questions less that on private ones, and `excess` is that gap less the reference's.
    The excesses' intervals hold together (Bonferroni). `verdict` is leak, unclear, no sign, reference or not compared.
    """
    if not (settings.public or settings.dated or settings.canaries):
        return CONTAMINATION.to_frame()
    records = records.lazy().collect()
    questions = question_sets(records, settings)
    repeats = Counter(questions["repeat"])
    scored = {
        system: values.join(questions, on="question_id", maintain_order="left")
        for system, values in questions_by_system(outcomes.drop_nulls("value"), primary).items()
    }
    no_context = (pl.col("contexts").list.len() == 0).fill_null(False).all()
    closed_book = dict(records.group_by("system", maintain_order=True).agg(no_context).iter_rows())
    references = _references(closed_book, settings.reference)
    recited = canaries.find_canaries(records, settings.canaries)
    rows = []
    for system, closed in closed_book.items():
        row: Row = {"system": system, "closed_book": closed, "reference": references.get(system)}
        row["canaries"] = recited.filter(system=system)["canary"].n_unique() if settings.canaries else None
        row |= {f"same_{kind}": repeats[kind] for kind in DUPLICATE_KINDS}
        if system in scored:
            row |= _gap(scored[system])
        if system in scored and row["reference"] in scored:
            row |= _excess(scored[system], scored[row["reference"]], 1 - ALPHA / len(references))
        row["verdict"], row["finding"] = _verdict(row, settings)
        rows.append(row)
    return pl.DataFrame(rows, CONTAMINATION)


def question_sets(records: pl.DataFrame, settings: ContaminationSettings) -> pl.DataFrame:
    """Each question's `set`: public, private, or `repeats` for a private one that a public one gives away, and how.

    Its `region` is its slice and topic. A question with no answer has none to leak, so it is in no set.
    """
    questions = records.unique("question_id", keep="first", maintain_order=True)
    questions = questions.filter(pl.col("answerable").fill_null(True), pl.col("slice").ne_missing(canaries.SLICE))
    is_public = _is_public(questions, settings)
    public, private = questions.filter(is_public), questions.filter(~is_public)
    strongest = pl.col("kind").cast(pl.Enum(DUPLICATE_KINDS)).min()
    kinds = dict(duplicate_questions(private, public).group_by("first").agg(strongest).iter_rows())
    repeat = pl.Series([kinds.get(at) for at in range(len(private))], dtype=pl.String)
    name = pl.when(pl.col("repeat").is_null()).then(pl.lit("private")).otherwise(pl.lit("repeats"))
    private = private.with_columns(repeat=repeat).with_columns(set=name)
    both = pl.concat([private, public.with_columns(repeat=pl.lit(None, pl.String), set=pl.lit("public"))])
    regions = find_regions(both, DOCUMENTS.to_frame(), MOST_REGIONS, SMALLEST_TOPIC)
    return both["question_id", "set", "repeat"].hstack(regions.select(region=pl.struct(pl.all()).rank("dense")))


def _is_public(questions: pl.DataFrame, settings: ContaminationSettings) -> pl.Series:
    """Null where it is not known."""
    key, name = ("public", settings.public) if settings.public else ("dated", settings.dated)
    if name is None:
        return pl.repeat(None, len(questions), dtype=pl.Boolean, eager=True)
    if name not in questions.columns:
        hint = did_you_mean(name, questions.columns)
        raise InputError(f"metrics.contamination.{key} is {name!r}, which is no column of the questions. {hint}")
    column = questions[name]
    if settings.cutoff:
        day = cells.texts(column).str.extract(r"^\s*(\d{4}[-/.]\d\d?[-/.]\d\d?)").str.replace_all(r"[/.]", "-")
        public, wanted = day.str.to_date("%Y-%m-%d", strict=False) <= settings.cutoff, "a date such as 2025-06-30"
    else:
        in_words = cells.keywords(column).replace_strict(_PUBLICITY, default=None, return_dtype=pl.Boolean)
        public, wanted = cells.labels(column).fill_null(in_words), "yes or no, or public or private"
    for at in cells.unread(column, public).arg_true():
        raise InputError(f"Question {questions['question_id'][at]!r}: {name} is {column[at]!r}. Write {wanted}.")
    # Where only the public questions are marked, a blank means private.
    return public.fill_null(False) if settings.public and public.all() else public


def _references(closed_book: dict[str, bool], clean: list[str]) -> dict[str, str]:
    """Each other system's reference: the first clean one that, like it, has contexts or has none."""
    for name in clean:
        if name not in closed_book:
            hint = did_you_mean(name, closed_book)
            raise InputError(f"metrics.contamination.reference names {name!r}, which is no variant. {hint}")
    alike = {closed_book[name]: name for name in reversed(clean)}
    return {system: alike[closed] for system, closed in closed_book.items() if closed in alike and system not in clean}


def _gap(scored: pl.DataFrame) -> Row:
    values = {name: scored.filter(set=name)["value"] for name in ("public", "private", "repeats")}
    row: Row = {name: part.mean() for name, part in values.items()}
    row |= {f"n_{name}": len(part) for name, part in values.items()}
    if row["n_public"] and row["n_private"]:
        row["gap"], row["gap_lo"], row["gap_hi"] = map(float, unpaired_difference(values["public"], values["private"]))
    return row


def _excess(scored: pl.DataFrame, reference: pl.DataFrame, confidence: float) -> Row:
    both = scored.filter(pl.col("set") != "repeats").join(reference, on="question_id", maintain_order="left")
    if both["set"].n_unique() < 2:
        return {}
    excess = excess_gap(both["value", "value_right"].to_numpy(), both["set"] == "public", both["region"], confidence)
    return dict(zip(("excess", "excess_lo", "excess_hi", "suspect"), excess, strict=True))


def _verdict(row: Row, settings: ContaminationSettings) -> tuple[str, str]:
    if row["canaries"]:
        return "leak", f"It recited {counted(row['canaries'], 'canary string')} that it was not shown."
    if row["system"] in settings.reference:
        return "reference", "It is taken to be clean: its gap shows how much easier the public questions are."
    if not (settings.public or settings.dated):
        return "not compared", "It recited no canary. That does not show it to be clean."
    if row["reference"] is None:
        kind = "closed-book variant" if row["closed_book"] else "variant with contexts"
        return "not compared", f"A gap alone shows no leak. Name a clean {kind} in metrics.contamination.reference."
    if "excess" not in row:
        return "not compared", "It and its reference need scores on both public and private questions."
    lead = f"Public questions lift it {points(row['excess'])} points more than they lift {row['reference']}"
    if row["suspect"]:
        return "leak", f"{lead}. Its strength and the mix of topics do not explain that: trust its private score."
    if row["excess_lo"] > 0:
        return "unclear", f"{lead}, but its strength or the mix of topics could explain that."
    return "no sign", f"Public questions cannot be shown to lift it more than they lift {row['reference']}."
