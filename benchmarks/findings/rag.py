"""Findings about retrieval, generation and the triad."""

import polars as pl

from benchmarks.findings.finding import finding, means, outcomes
from judgelab.analysis.leaderboard import rank_systems, selection
from judgelab.analysis.summary import summarise
from judgelab.graders.metric import EDGES

GRID = "-m experiment=grid retrieve.method=bm25,dense,hybrid retrieve.k=2,3,4,5 generate.prompt=plain,strict"
SMALL_SET = 60


def _falls(tables, fault: str, own: str, column: str = "estimate") -> tuple[float, float]:
    """The share of the baseline's score that a fault loses on its own edge, and on the worst of the others."""
    scores = {edge: means(tables, edge, column=column) for edge in EDGES}
    falls = {edge: 1 - score[fault] / score["baseline"] for edge, score in scores.items()}
    return falls.pop(own), max(*falls.values(), 0)


@finding(
    "An unfaithful generator lowers mainly groundedness, and an off-topic one mainly answer relevance.",
    "They fall by {grounded:.0%} and {relevant:.0%}; no other edge by more than {other:.0%}",
    "experiment=triad",
)
def faulty_generators(_, tables):
    grounded, beside_grounded = _falls(tables, "unfaithful", "groundedness")
    relevant, beside_relevant = _falls(tables, "off_topic", "answer_relevance")
    other = max(beside_grounded, beside_relevant)
    return {"grounded": grounded, "relevant": relevant, "other": other}, min(grounded, relevant) > other


@finding(
    "Broken retrieval lowers mainly context relevance.",
    "As judged it falls by {own:.0%}, and another edge by {other:.0%}; in truth by {true_own:.0%} and {true_other:.0%}",
    "experiment=triad",
)
def broken_retrieval(_, tables):
    own, other = _falls(tables, "broken_retrieval", "context_relevance")
    true_own, true_other = _falls(tables, "broken_retrieval", "context_relevance", "truth")
    return {"own": own, "other": other, "true_own": true_own, "true_other": true_other}, own > other


@finding(
    "A system that never abstains has the best answer relevance, and fails the unanswerable questions.",
    "Relevance {own:.2f}, against {next_best:.2f} for the next; correct on {unanswerable:.0%} of the unanswerable",
    "experiment=triad",
)
def never_abstaining(_, tables):
    relevance = means(tables, "answer_relevance")
    own, next_best = relevance.pop("never_abstains"), max(relevance.values())
    unanswerable = means(tables, "correctness", "unanswerable")["never_abstains"]
    return {"own": own, "next_best": next_best, "unanswerable": unanswerable}, own > next_best and unanswerable == 0


@finding(
    "Chunks without their page's title are seldom found.",
    "Recall at 3 is {bare:.2f}, against {titled:.2f} with it",
    "experiment=retrievers",
)
def titles(_, tables):
    bare, titled = (means(tables, "recall")[name] for name in ("bm25_no_header", "bm25"))
    return {"bare": bare, "titled": titled}, bare < titled / 2


@finding(
    "BM25 misses reworded questions, and facts that an old page also gives.",
    "Recall {paraphrase:.2f} and {stale:.2f}, against {simple:.2f} on simple questions",
    "experiment=retrievers",
)
def bm25(_, tables):
    recall = {name: means(tables, "recall", name)["bm25"] for name in ("simple", "paraphrase", "stale")}
    return recall, max(recall["paraphrase"], recall["stale"]) < recall["simple"]


@finding(
    "Dense retrieval mixes up like names.",
    "Where the town has a namesake, the first chunk is another town's for {dense:.0%}; under BM25 for {bm25:.0%}",
    "experiment=retrievers",
)
def names(_, tables):
    first = tables["retrieved"].filter(rank=1).join(tables["questions"].filter(slice="confusable"), on="question_id")
    is_other_town = pl.col("doc_id").str.strip_suffix("-2009") != pl.col("gold_doc_ids").list.first()
    shares = dict(first.group_by("system").agg(is_other_town.mean()).iter_rows())
    return shares, shares["dense"] > shares["bm25"]


@finding(
    "Dense retrieval does worse than BM25 on towns with a namesake.",
    "Recall at 3 is {dense:.2f}, against {bm25:.2f}",
    "experiment=retrievers",
)
def recall_of_names(_, tables):
    recall = means(tables, "recall", "confusable")
    return recall, recall["dense"] < recall["bm25"]


@finding(
    "Hybrid retrieval beats both of its parts.",
    "Recall {hybrid:.2f}, against {bm25:.2f} for BM25 and {dense:.2f} for dense",
    "experiment=retrievers",
)
def hybrid(_, tables):
    recall = means(tables, "recall")
    return recall, recall["hybrid"] > max(recall["bm25"], recall["dense"])


@finding(
    "Retriever, k and prompt alone move correctness a long way.",
    "From {worst:.2f} to {best:.2f} over 24 variants",
    GRID,
)
def spread(_, tables):
    best, worst = (tables["leaderboard"].row(at, named=True) for at in (0, -1))
    return {"worst": worst["estimate"], "best": best["estimate"]}, worst["hi"] < best["lo"]


@finding(
    f"On {SMALL_SET} questions, the winner of those 24 owes part of its score to luck.",
    "It scores {inflation:.3f} more than on the other questions; the noise floor is {floor:.3f}",
    GRID,
    then="selection",
)
def winners_curse(rng, tables):
    scored, rows = outcomes(tables), []
    for asked in rng.permutation(tables["questions"]["question_id"]).reshape(-1, SMALL_SET):
        is_asked = pl.col("question_id").is_in(asked.tolist())
        few = scored.filter(is_asked)
        winner = selection(few, rank_systems(few, summarise(few, few, []), "correctness", None)).row(0, named=True)
        elsewhere = scored.filter(~is_asked, system=winner["system"])["value"].mean()
        rows.append({"inflation": winner["observed"] - elsewhere, "floor": winner["noise_floor"]})
    figures = pl.DataFrame(rows).mean().row(0, named=True)
    return figures, figures["inflation"] > 0


def _wrong_answers_passed(tables, kind: pl.Expr) -> dict[str, float]:
    """By method, among the wrong answers that make one claim, on the point."""
    truth = pl.col("truth").struct
    wrong = tables["records"].filter(
        kind, truth["correctness"] == 0, truth["answer_relevance"] == 1, truth["claims"].list.len() == 1
    )
    judged = outcomes(tables, "groundedness").join(wrong, on=["system", "question_id"], how="semi")
    return dict(judged.group_by("system").agg(pl.mean("value")).iter_rows())


@finding(
    "Word overlap calls an answer grounded when its value is a neighbour's.",
    "It passes {overlap:.0%} of them; the lexical judge {lexical:.0%}, and the simulated one {simulated:.0%}",
    "experiment=groundedness",
)
def borrowed_values(_, tables):
    truth = pl.col("truth").struct
    is_shown = (
        pl.col("contexts").list.join(" ").str.contains(truth["claims"].list.first().struct["value"], literal=True)
    )
    passed = _wrong_answers_passed(tables, is_shown & (truth["groundedness"] == 0))
    return passed, passed["overlap"] > 0.5 > max(passed["lexical"], passed["simulated"])


@finding(
    "No check of groundedness catches an answer that was copied from an old page.",
    "Overlap passes {overlap:.0%} of them, the lexical judge {lexical:.0%}, and the simulated one {simulated:.0%}",
    "experiment=groundedness",
)
def stale_values(_, tables):
    passed = _wrong_answers_passed(tables, pl.col("truth").struct["groundedness"] == 1)
    return passed, min(passed.values()) > 0.5
