"""Whether a system does better on questions that it may have seen in training than a clean system does."""

from collections import Counter

import polars as pl

from judgelab.errors import InputError, did_you_mean
from judgelab.evalsets import canaries
from judgelab.evalsets.duplicates import KINDS, duplicate_questions
from judgelab.evalsets.excess import excess_gap
from judgelab.evalsets.regions import find_regions
from judgelab.evalsets.settings import ContaminationSettings
from judgelab.report.leaderboard import question_values
from judgelab.stats.intervals import unpaired_difference
from judgelab.stats.significance import ALPHA
from judgelab.tables import cells
from judgelab.tables.schemas import DOCUMENTS, Row
from judgelab.wording import counted, points

CONTAMINATION = pl.Schema(
    {
        "system": pl.String(),
        "closed_book": pl.Boolean(),
        "reference": pl.String(),
        "verdict": pl.String(),  # leak, unclear, no sign, reference or not compared
        "finding": pl.String(),
        **dict.fromkeys(["n_public", "n_private", "n_repeats", "canaries"], pl.Int64()),
        **dict.fromkeys(["public", "private", "repeats", "gap", "gap_lo", "gap_hi"], pl.Float64()),
        **dict.fromkeys(["excess", "excess_lo", "excess_hi"], pl.Float64()),  # the difference in differences
        **{f"same_{kind}": pl.Int64() for kind in KINDS},  # private questions that repeat a public one
    }
)
MOST_REGIONS, SMALLEST_TOPIC = 40, 10
_SETS = ("public", "private", "repeats")
_PUBLICITY = {"public": True, "private": False}


def contamination(
    outcomes: pl.DataFrame, records: pl.DataFrame | pl.LazyFrame, primary: str, settings: ContaminationSettings
) -> pl.DataFrame:
    """One row a system; none unless the settings name public questions or canaries.

    `gap` is the score on public questions less that on private ones, and `excess` is that gap less the reference's.
    The intervals of all excesses hold together (Bonferroni).
    """
    if not (settings.public or settings.dated or settings.canaries):
        return CONTAMINATION.to_frame()
    records = records.lazy().collect()
    questions = question_sets(records, settings)
    repeats = Counter(questions["repeat"])
    scored = {
        system: values.join(questions, on="question_id", maintain_order="left")
        for system, values in question_values(outcomes, primary).items()
    }
    no_context = (pl.col("contexts").list.len() == 0).fill_null(False).all()
    closed_book = dict(records.group_by("system", maintain_order=True).agg(no_context).iter_rows())
    references = _references(closed_book, settings.reference)
    recited = canaries.find_canaries(records, settings.canaries)
    rows = []
    for system, closed in closed_book.items():
        row: Row = {"system": system, "closed_book": closed, "reference": references.get(system)}
        row["canaries"] = recited.filter(system=system)["canary"].n_unique() if settings.canaries else None
        row |= {f"same_{kind}": repeats[kind] for kind in KINDS}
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
    pairs = duplicate_questions(private, public).group_by("first").agg(pl.col("kind").cast(pl.Enum(KINDS)).min())
    kinds = dict(pairs.iter_rows())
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
    values = {name: scored.filter(set=name)["value"] for name in _SETS}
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
    if "excess" not in row:
        return "not compared", _why_not_compared(row, settings)
    lead = f"Public questions lift it {points(row['excess'])} points more than they lift {row['reference']}"
    if row["suspect"]:
        return "leak", f"{lead}. Its strength and the mix of topics do not explain that: trust its private score."
    if row["excess_lo"] > 0:
        return "unclear", f"{lead}, but its strength or the mix of topics could explain that."
    return "no sign", f"Public questions cannot be shown to lift it more than they lift {row['reference']}."


def _why_not_compared(row: Row, settings: ContaminationSettings) -> str:
    if not (settings.public or settings.dated):
        return "It recited no canary. That does not show it to be clean."
    if row["reference"] is None:
        kind = "closed-book variant" if row["closed_book"] else "variant with contexts"
        return f"A gap alone shows no leak. Name a clean {kind} in metrics.contamination.reference."
    return "It and its reference need scores on both public and private questions."
