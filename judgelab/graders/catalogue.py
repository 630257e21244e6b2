"""The built-in metrics, and what each needs of a record. Any other name is a file in conf/rubrics/."""

from judgelab.study import study_file

CODE = "code"  # the `judge` of metrics that take no judgement

RETRIEVAL = ("hit", "precision", "recall", "mrr", "ndcg", "context_precision")
REFERENCE = ("exact_match", "contains", "token_f1", "rouge_l", "bleu")
EDGES = ("context_relevance", "groundedness", "answer_relevance")
FACTUALITY = ("factuality", "factual_f1")
ON_REQUEST = ("rouge_l", "bleu", *FACTUALITY, "context_agreement")

NEEDS = {
    "correctness": {"answer", "references"},
    "triad": {"answer", "contexts"},
    "context_relevance": {"answer", "contexts"},
    "groundedness": {"answer", "contexts"},
    "answer_relevance": {"answer"},
    "abstained": {"answer"},
    "context_agreement": {"contexts"},
    "context_recall": {"contexts", "references"},
    **{metric: {"answer", "contexts"} for metric in FACTUALITY},
    **{metric: {"answer", "references"} for metric in REFERENCE},
    **{metric: {"gold_doc_ids", "context_doc_ids"} for metric in RETRIEVAL},
}

# Their scores say how sure the judge is, so summaries give the share that passes and not the mean.
PASS_OR_FAIL = ("correctness", "groundedness", "answer_relevance", "context_agreement", "triad")


def direction(metric: str) -> int:
    """1 where a higher score is better, and -1 where a lower one is."""
    return -1 if metric in ("abstained", "wrong_abstention") else 1


def scored_as(metric: str) -> str:
    """The two rates of abstaining are worked out from one metric's scores."""
    return "abstained" if metric in ("right_abstention", "wrong_abstention") else metric


def has_rubric(metric: str) -> bool:
    return study_file(f"conf/rubrics/{metric}.yaml").is_file()


def expand(metrics: list[str]) -> list[str]:
    """The names, with `auto` replaced by the usual metrics."""
    usual = [metric for metric in NEEDS if metric not in ON_REQUEST]
    return list(
        dict.fromkeys(metric for name in metrics for metric in (usual if name == "auto" else [scored_as(name)]))
    )
