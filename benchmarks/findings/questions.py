"""Findings about which questions are asked, and which are counted."""

import numpy as np
import polars as pl

from benchmarks.findings.finding import finding, means, outcomes
from judgelab.analysis.summary import summarise
from judgelab.evalsets.checks import cannot_stand_alone
from judgelab.evalsets.search import regions_for, search
from judgelab.worlds.varn.reading import read_question

NAIVE, VARNS_OWN = "experiment=naive_questions", "experiment=naive_questions questions.write.backend=auto"
DRAWS = 20
IS_HARD = pl.col("slice").is_in(["paraphrase", "stale"])
HARD_ERRORS, EASY_ERRORS = 0.3, 0.05


@finding(
    "Most questions written from bare chunks cannot stand alone, and those that pass the filter are all alike.",
    "{dependent:.0%} cannot; {kept:.0%} are kept, and {commonest:.0%} of those ask for one attribute",
    NAIVE,
)
def naive_recipe(_, tables):
    kept = tables["questions"].select("question")
    drafts = pl.concat([kept, tables["rejected"].select("question")])
    dependent = drafts.select(cannot_stand_alone(pl.col("question")).mean()).item()
    attributes = pl.Series([read_question(question).attribute for question in kept["question"]])
    commonest = attributes.unique_counts().max() / len(kept)
    figures = {"dependent": dependent, "kept": len(kept) / len(drafts), "commonest": commonest}
    return figures, dependent > 0.5 and commonest > 0.9


@finding(
    "Such a set can reverse a ranking.",
    "Dense retrieval of untitled chunks leads BM25 on whole pages by {naive:+.2f} in recall at 1; on Varn's own "
    "questions, by {own:+.2f}",
    NAIVE,
    VARNS_OWN,
)
def reversal(_, *sets):
    recalls = (means(tables, "recall") for tables in sets)
    naive, own = (recall["untitled_chunks"] - recall["whole_pages"] for recall in recalls)
    return {"naive": naive, "own": own}, naive > 0 > own


@finding(
    "A targeted search finds more failures than random questions do.",
    "{at_120:.1f} times as many in 120 questions and {at_200:.1f} in 200, where {failing:.0%} of all fail",
    "experiment=failures",
    then="evalsets.search.search",
)
def targeted_search(rng, tables):
    pool = tables["questions"].filter(split="dev").join(outcomes(tables), on="question_id", maintain_order="left")
    errors = 1 - pool["value"].to_numpy()
    ratios = {}
    for budget in (120, 200):
        regions = regions_for(pool, tables["documents"], budget)
        found = [search(regions, errors.take, budget, seed)["error"].sum() for seed in rng.integers(2**32, size=DRAWS)]
        ratios[f"at_{budget}"] = np.mean(found) / (budget * errors.mean())
    return ratios | {"failing": errors.mean()}, min(ratios.values()) > 1


@finding(
    "Matching strings misses a leak that was reworded.",
    "It finds {same_string:.0f} private questions that repeat a public one; matching facts finds {same_fact:.0f} more",
    "experiment=contamination",
)
def reworded_leaks(_, tables):
    found = tables["contamination"]["same_string", "same_fact"].row(0, named=True)
    return found, found["same_fact"] > found["same_string"]


@finding(
    "Retrieval hides most of a leak.",
    "The leaked model's excess on public questions is {leaked_closed_book:.2f} closed-book, and {leaked:.2f} with "
    "retrieval",
    "experiment=contamination",
)
def hidden_leaks(_, tables):
    excess = dict(tables["contamination"]["system", "excess"].drop_nulls().iter_rows())
    return excess, excess["leaked"] < excess["leaked_closed_book"] / 2


@finding(
    "When hard questions time out more often, counting errors as failures lowers the score, and dropping them "
    "raises it.",
    "With {lost:.0%} lost, by {counted:.3f} and {dropped:.3f}; hard questions go from {hard:.0%} of the set to "
    "{hard_left:.0%}",
    "experiment=failures",
    then="summarise",
)
def infrastructure_errors(rng, tables):
    whole = outcomes(tables).join(tables["questions"].select("question_id", is_hard=IS_HARD), on="question_id")
    whole = whole.sort("question_id")
    score, rows = whole["value"].mean(), []
    for _ in range(DRAWS):
        is_answered = pl.Series(rng.random(len(whole)) >= np.where(whole["is_hard"], HARD_ERRORS, EASY_ERRORS))
        partly = whole.with_columns(value=pl.when(is_answered).then("value"))
        summary = summarise(partly, partly, []).row(0, named=True)
        shifts = {"counted": score - summary["floor"], "dropped": summary["estimate"] - score}
        mix = {"hard": whole["is_hard"].mean(), "hard_left": whole["is_hard"].filter(is_answered).mean()}
        rows.append(shifts | mix | {"lost": 1 - is_answered.mean()})
    figures = pl.DataFrame(rows).mean().row(0, named=True)
    return figures, figures["counted"] > 0 and figures["dropped"] > 0
