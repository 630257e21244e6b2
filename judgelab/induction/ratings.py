"""One metric, composed so that it follows people's ratings: AutoMetrics (Ryan et al. 2026)."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from judgelab.core.errors import InputError, did_you_mean
from judgelab.core.statuses import OK
from judgelab.graders.base import as_records
from judgelab.graders.composed import Term
from judgelab.graders.own_metrics import grade_rubric
from judgelab.graders.settings import JudgeSettings
from judgelab.induction.bank import Bank
from judgelab.induction.common import (
    FOLDER,
    JudgeGiven,
    check_name,
    fields_of,
    free_name,
    judge_settings,
    question_groups,
    write_metric,
)
from judgelab.induction.criteria import write_criteria
from judgelab.labelling.sources import rated_records
from judgelab.labelling.store import LABELS_FILE
from judgelab.stats.arrays import Flags, Floats, Ints
from judgelab.stats.combiners import COMBINERS, CombinerFit, Rated, fit, held_out_taus
from judgelab.tables.dialects import ANSWER_NAMES, with_recorded_scores
from judgelab.tables.reader import Source, open_table
from judgelab.tables.records import read_records
from judgelab.tables.verdicts import column_names, verdicts

FEWEST_RATINGS = 10
SHOWN_TO_MODEL = 12
REPEATED_UP_TO = 500  # with more rows, one cross-validation is steady enough

Card = dict[str, Any]


def induce_from_ratings(
    table: Source | None,
    rating: str,
    *,
    name: str | None = None,
    use: str | Sequence[str] | None = None,
    ignore: str | Sequence[str] | None = None,
    combiner: str = "auto",
    judge: JudgeGiven = None,
    columns: Mapping[str, str] | None = None,
    seed: int = 0,
    labels: str | Path = LABELS_FILE,
) -> Card:
    """Write conf/rubrics/NAME.yaml, a weighted sum that follows the ratings, and return its card.

    With no table, `rating` is a metric of the study's `labels`. `use` and `ignore` are names or patterns of columns.
    `judge` holds keys of that section of params.yaml.
    """
    if combiner not in (choices := ["auto", *COMBINERS]):
        raise InputError(f"There is no combiner {combiner!r}. {did_you_mean(combiner, choices)}")
    name = name or free_name(f"{rating} composed")
    check_name(name)
    settings = judge_settings(judge)
    source, column = (rated_records(rating, Path(labels)), "human") if table is None else (table, rating)
    rows, ratings = rated_rows(source, column, columns or {})
    bank, data = candidates(rows, ratings, settings, column_names(use), column_names(ignore), seed)
    fitted = fit(data, combiner)
    terms = _weighted(bank.terms, fitted)
    card = {
        "name": name,
        "file": (FOLDER / f"{name}.yaml").as_posix(),
        "rating": rating,
        "scale": [ratings.min(), ratings.max()],
        "n": len(data.ratings),
        "judge": None if all(term.column for term in bank.terms) else settings.name,
        "combiner": fitted.combiner,
        **assess(data, combiner, seed),
        "best_single": bank.terms[np.abs(fit(data, "single").weights).argmax()].name,
        "candidates": [term.name for term in bank.terms],
        "left_out": bank.left_out,
    }
    card["statement"] = _statement(card)
    dumped = [term.model_dump(mode="json", exclude_defaults=True) for term in terms]
    intercept = _rounded(data.ratings.mean())
    write_metric(
        name, {"version": 1, "fitted_with": card["judge"], "intercept": intercept, "terms": dumped, "card": card}
    )
    return card | {"weights": [{"name": term.name, "kind": term.kind, "weight": term.weight} for term in terms]}


def rated_rows(source: Source, rating: str, columns: Mapping[str, str]) -> tuple[pl.DataFrame, pl.Series]:
    """The rows that have a rating, as records if the table has answers, and their ratings."""
    table = open_table(source)
    ratings = verdicts(table, rating).alias(table.column(rating).name)
    has_texts = columns or table.find("answer", *ANSWER_NAMES["answer"], "messages", "trace", "trajectory")
    rows = read_records(source, columns) if has_texts else pl.DataFrame(with_recorded_scores(table).typed())
    kept = ratings.is_not_null() & (rows["status"] == OK if has_texts else True)
    if kept.sum() < FEWEST_RATINGS:
        raise InputError(f"{table.source} has {kept.sum()} answers rated in {rating}. {FEWEST_RATINGS} are the fewest.")
    if ratings.filter(kept).n_unique() == 1:
        raise InputError(f"{table.source}: every {rating} is the same, so there is nothing to learn.")
    return rows.filter(kept), ratings.filter(kept)


def candidates(
    rows: pl.DataFrame, ratings: pl.Series, judge: JudgeSettings, use: list[str], ignore: list[str], seed: int = 0
) -> tuple[Bank, Rated]:
    """The usable candidates, and their values beside the ratings, which are put between 0 and 1."""
    key = next((name for name in ("question", "question_id") if name in rows.columns), None)
    questions = question_groups(rows[key]) if key else np.arange(rows.height)
    scaled = (ratings.to_numpy() - ratings.to_numpy().min()) / np.ptp(ratings.to_numpy())
    bank, unseen = Bank(), np.ones(rows.height, bool)
    bank.add_columns(rows, ratings, use, ignore)
    if "answer" in rows.columns:
        bank.add_metrics(rows, judge, ignore)
        if judge.backend == "llm":
            unseen = _add_criteria(bank, rows, scaled, questions, judge, seed)
    terms, values, complete = bank.usable()
    if not terms:
        why = "".join(f" {name}: {cause}." for name, cause in bank.left_out.items())
        raise InputError(f"There is nothing to compose from. The table needs answers, or numeric columns.{why}")
    generated = np.array([term.rubric is not None for term in terms])
    data = Rated(np.column_stack(values), scaled, questions, generated).rows(complete & unseen)
    return replace(bank, terms=terms, values=values), data


def assess(data: Rated, combiner: str, seed: int) -> Card:
    tau, lead = held_out_taus(data, combiner, 3 if len(data.ratings) <= REPEATED_UP_TO else 1, seed)
    figures = {"tau": tau.estimate, "tau_lo": tau.lo, "tau_hi": tau.hi, "tau_single": tau.estimate - lead.estimate}
    card: Card = {key: round(float(value), 4) for key, value in figures.items()}
    return card | {"learned": card["tau_lo"] > 0, "beats_single": bool(card["tau_lo"] > 0 and lead.lo > 0)}


def _add_criteria(
    bank: Bank, rows: pl.DataFrame, ratings: Floats, questions: Ints, judge: JudgeSettings, seed: int
) -> Flags:
    """Returns the rows whose questions the model was not shown. Only those can test its criteria."""
    order = np.argsort(np.random.default_rng(seed).permutation(questions.max() + 1)[questions], kind="stable")
    shown = order[: min(SHOWN_TO_MODEL, len(order) // 4)]
    records = as_records(rows)
    for rubric in write_criteria([records[row] for row in shown], ratings[shown], fields_of(records), judge):
        bank.add_verdicts(Term(rubric=rubric), grade_rubric(records, rubric, judge))
    return ~np.isin(questions, questions[shown])


def _weighted(terms: list[Term], fitted: CombinerFit) -> list[Term]:
    numbers = {"weight": fitted.weights, "mean": fitted.means, "sd": fitted.sds}
    return [
        terms[place].model_copy(update={key: _rounded(values[place]) for key, values in numbers.items()})
        for place in np.argsort(-np.abs(fitted.weights), kind="stable")
        if fitted.weights[place]
    ]


def _rounded(value: float) -> float:
    return float(f"{value:.8g}")


def _statement(card: Card) -> str:
    if not card["learned"]:
        return "Nothing was learned: on held-out ratings it is no better than chance. Do not rely on it."
    single = f"the best single metric ({card['best_single']})"
    if not card["beats_single"]:
        return f"It is better than chance, but on these ratings no better than {single}."
    return f"It is better than chance, and than {single}."
