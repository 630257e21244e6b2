"""How numbers and metrics are written for people."""

_NAMES = {
    "triad": "passing the whole triad",
    "mrr": "MRR",
    "ndcg": "nDCG",
    "token_f1": "token F1",
    "rouge_l": "ROUGE-L",
    "bleu": "BLEU",
    "factual_f1": "F1@K",
    "right_abstention": "abstains when it should",
    "wrong_abstention": "abstains when it should not",
}


def metric_name(metric: str) -> str:
    return _NAMES.get(metric, metric.replace("_", " "))


def metric_title(metric: str) -> str:
    name = metric_name(metric)
    return name if name.startswith(("nDCG", "pass@", "pass^")) else name[:1].upper() + name[1:]


def percent(value: float | None) -> str:
    return "–" if value is None else f"{100 * value:.1f}%"


def points(value: float, signed: bool = False) -> str:
    return f"{round(100 * value, 1) + 0:{'+' * signed}.1f}"


def interval(lo: float, hi: float) -> str:
    return f"{points(lo)} to {points(hi)}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def listed(names: list[str], most: int = 3) -> str:
    shown = [*names[:most], *([counted(len(names) - most, "other")] if len(names) > most else [])]
    return shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} and {shown[-1]}"
