"""One metric, composed so that it follows people's ratings: AutoMetrics (Ryan et al. 2026)."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from judgelab.core.errors import InputError, did_you_mean
from judgelab.core.settings import validated
from judgelab.core.statuses import OK
from judgelab.graders.base import as_records
from judgelab.graders.llm.pointwise import grade_by_rubric
from judgelab.graders.own_metrics import Term
from judgelab.graders.settings import JudgeSettings
from judgelab.induction.candidates import Candidates, write_criteria
from judgelab.induction.common import (
    metric_exists,
    metric_file,
    question_groups,
    shared_fields,
    unused_name,
    write_metric,
)
from judgelab.labelling.sources import rated_records
from judgelab.labelling.store import LABELS_FILE
from judgelab.stats.combiners import COMBINERS, CombinerFit, Rated, fit, held_out_taus
from judgelab.tables.dialects import ANSWER_NAMES, with_recorded_scores
from judgelab.tables.reader import Source, open_table
from judgelab.tables.records import read_records
from judgelab.tables.table import column_names, verdicts

MIN_RATINGS = 10
SHOWN_TO_MODEL = 12
REPEATED_UP_TO = 500  # with more rows, one cross-validation is steady enough
# A simulated judge knows only its own world's metrics, so the lexical one stands in for it.
_BACKENDS = {"auto": "local", "simulated": "lexical"}


def induce_from_ratings(
    table: Source | None,
    rating: str,
    *,
    name: str | None = None,
    use: str | Sequence[str] | None = None,
    ignore: str | Sequence[str] | None = None,
    combiner: str = "auto",
    judge: JudgeSettings | Mapping[str, object] | None = None,
    columns: Mapping[str, str] | None = None,
    seed: int = 0,
    labels: str | Path = LABELS_FILE,
) -> dict[str, Any]:
    """Write conf/rubrics/NAME.yaml, a weighted sum that follows the ratings, and return its card.

    With no table, `rating` is a metric of the study's `labels`. `use` and `ignore` are names or patterns of columns.
    `judge` holds keys of that section of params.yaml.
    """
    if combiner not in (choices := ["auto", *COMBINERS]):
        raise InputError(f"There is no combiner {combiner!r}. {did_you_mean(combiner, choices)}")
    name = name or unused_name(f"{rating} composed")
    if not re.fullmatch(r"[A-Za-z][\w-]{0,99}", name, re.ASCII):
        raise InputError(f"--name {name!r}: start with a letter, and use only letters, digits, _ and -.")
    if metric_exists(name):
        raise InputError(f"There is already a metric named {name}. Choose another name, such as {unused_name(name)}.")
    settings = validated(JudgeSettings, judge or {}, "judge")
    settings = settings.model_copy(update={"backend": _BACKENDS.get(settings.backend, settings.backend)})
    source, column = (rated_records(rating, Path(labels)), "human") if table is None else (table, rating)
    rows, ratings = rated_rows(source, column, columns or {})
    terms, data, left_out = score_candidates(rows, ratings, settings, column_names(use), column_names(ignore), seed)
    fitted = fit(data, combiner)
    card = {
        "name": name,
        "file": metric_file(name),
        "rating": rating,
        "scale": [ratings.min(), ratings.max()],
        "n": len(data.ratings),
        "judge": None if all(term.column for term in terms) else settings.name,
        "combiner": fitted.combiner,
        **cross_validate(data, combiner, seed),
        "best_single": terms[np.abs(fit(data, "single").weights).argmax()].name,
        "candidates": [term.name for term in terms],
        "left_out": left_out,
    }
    card["statement"] = _statement(card)
    weighted, intercept = _weighted(terms, fitted), _rounded(data.ratings.mean())
    saved = [term.model_dump(mode="json", exclude_defaults=True) for term in weighted]
    values = {"version": 1, "fitted_with": card["judge"], "intercept": intercept, "terms": saved, "card": card}
    write_metric(name, values)
    return card | {"weights": [{"name": term.name, "kind": term.kind, "weight": term.weight} for term in weighted]}


def rated_rows(source: Source, rating: str, columns: Mapping[str, str]) -> tuple[pl.DataFrame, pl.Series]:
    """The rows that have a rating, as records if the table has answers, and their ratings."""
    table = open_table(source)
    ratings = verdicts(table, rating).alias(table.column(rating).name)
    has_texts = columns or table.find("answer", *ANSWER_NAMES["answer"], "messages", "trace", "trajectory")
    rows = read_records(source, columns) if has_texts else pl.DataFrame(with_recorded_scores(table).typed())
    kept = ratings.is_not_null() & (rows["status"] == OK if has_texts else True)
    if kept.sum() < MIN_RATINGS:
        raise InputError(f"{table.source} has {kept.sum()} answers rated in {rating}. It needs {MIN_RATINGS}.")
    if ratings.filter(kept).n_unique() == 1:
        raise InputError(f"{table.source}: every {rating} is the same, so there is nothing to learn.")
    return rows.filter(kept), ratings.filter(kept)


def score_candidates(
    rows: pl.DataFrame, ratings: pl.Series, judge: JudgeSettings, use: list[str], ignore: list[str], seed: int = 0
) -> tuple[list[Term], Rated, dict[str, str]]:
    """The usable candidates, their values beside the ratings (scaled to 0 to 1), and why the others are left out."""
    key = next((name for name in ("question", "question_id") if name in rows.columns), None)
    questions = question_groups(rows[key]) if key else np.arange(rows.height)
    scaled = (ratings.to_numpy() - ratings.to_numpy().min()) / np.ptp(ratings.to_numpy())
    candidates, unseen = Candidates(rows, ignore), np.ones(rows.height, bool)
    candidates.add_columns(ratings, use)
    if "answer" in rows.columns:
        candidates.add_metrics(judge)
    if "answer" in rows.columns and judge.backend == "llm":
        order = np.argsort(np.random.default_rng(seed).permutation(questions.max() + 1)[questions], kind="stable")
        shown, records = order[: min(SHOWN_TO_MODEL, len(order) // 4)], as_records(rows)
        for rubric in write_criteria([records[row] for row in shown], scaled[shown], shared_fields(records), judge):
            candidates.add_verdicts(Term(rubric=rubric), grade_by_rubric(records, rubric, judge))
        unseen = ~np.isin(questions, questions[shown])  # only these can test the model's criteria
    terms, values = candidates.usable()
    data = Rated(values, scaled, questions, generated=np.array([term.rubric is not None for term in terms]))
    return terms, data.rows(unseen & np.isfinite(values).all(axis=1)), candidates.left_out


def cross_validate(data: Rated, combiner: str, seed: int) -> dict[str, Any]:
    tau, lead = held_out_taus(data, combiner, 3 if len(data.ratings) <= REPEATED_UP_TO else 1, seed)
    figures = {"tau": tau.estimate, "tau_lo": tau.lo, "tau_hi": tau.hi, "tau_single": tau.estimate - lead.estimate}
    card = {key: round(float(value), 4) for key, value in figures.items()}
    return card | {"learned": card["tau_lo"] > 0, "beats_single": bool(card["tau_lo"] > 0 and lead.lo > 0)}


def _weighted(terms: list[Term], fitted: CombinerFit) -> list[Term]:
    numbers = {"weight": fitted.weights, "mean": fitted.means, "sd": fitted.sds}
    return [
        terms[index].model_copy(update={key: _rounded(values[index]) for key, values in numbers.items()})
        for index in np.argsort(-np.abs(fitted.weights), kind="stable")
        if fitted.weights[index]
    ]


def _rounded(value: float) -> float:
    return float(f"{value:.8g}")


def _statement(card: dict[str, Any]) -> str:
    if not card["learned"]:
        return "Nothing was learned: on held-out ratings it is no better than chance. Do not rely on it."
    single = f"the best single metric ({card['best_single']})"
    if not card["beats_single"]:
        return f"It is better than chance, but on these ratings no better than {single}."
    return f"It is better than chance, and than {single}."
