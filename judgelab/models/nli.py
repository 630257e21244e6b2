"""Whether a premise entails or contradicts a hypothesis, by a local natural-language-inference model."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from judgelab.core.errors import InputError
from judgelab.models.local import load_model, run_cached
from judgelab.stats import Vector

Pairs = Sequence[tuple[str, str]]

ENGLISH = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0@8e7e5af5983a0ddb1a5b45a38b129ab69e2258e8"
# ENGLISH is the better judge of entailment, but cannot tell a contradiction from an unrelated sentence.
ENGLISH_THREE_WAY = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli@6f5cf0a2b59cabb106aca4c287eed12e357e90eb"
MULTILINGUAL = "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli@8adb042d524ecd5c26d3e3ba0e3fbcf7e2d0864c"

MAX_TOKENS = 512
STRIDE_TOKENS = 32


def entailment(model: str, pairs: Pairs) -> Vector:
    """The probability for each (premise, hypothesis). A cross-encoder's single logit is read as entailment."""
    return _infer("entail", model, pairs, _entailment_labels)


def contradiction(model: str, pairs: Pairs) -> Vector:
    """The probability for each (premise, hypothesis); 0 from a model that has no such label."""
    return _infer("contradict", model, pairs, lambda _, labels: _named(labels, "contradict", "refute"))


def by_model(infer: Callable[[str, Pairs], Vector], asked: Sequence[tuple[str, str, str]]) -> Iterator[float]:
    """A probability for each (model, premise, hypothesis), in order, with each model's pairs batched together."""
    pairs = defaultdict(list)
    for model, premise, hypothesis in asked:
        pairs[model].append((premise, hypothesis))
    found = {model: iter(infer(model, its_pairs).tolist()) for model, its_pairs in pairs.items()}
    return (next(found[model]) for model, _, _ in asked)


def _infer(task: str, model: str, pairs: Pairs, wanted: Callable[[str, dict[str, int]], list[int]]) -> Vector:
    """A pair too long for the model is read in windows, and the highest probability counts."""

    def compute(batch: list[tuple[str, str]]) -> Vector:
        tokenizer, network = load_model(model, "AutoModelForSequenceClassification")
        columns = wanted(model, network.config.label2id)
        premises, hypotheses = map(list, zip(*batch, strict=True))
        inputs = tokenizer(
            # Models with one logit are rerankers, which expect the query first.
            *((hypotheses, premises) if network.config.num_labels == 1 else (premises, hypotheses)),
            padding=True,
            truncation=True,
            max_length=min(tokenizer.model_max_length, MAX_TOKENS),
            stride=STRIDE_TOKENS,
            return_overflowing_tokens=True,
            return_tensors="pt",
        )
        pair_of_window = inputs.pop("overflow_to_sample_mapping").numpy()
        best = np.zeros(len(batch), np.float32)
        np.maximum.at(best, pair_of_window, _probabilities(network, inputs)[:, columns].sum(axis=1))
        return best[:, None]

    return np.array([row[0] for row in run_cached(task, model, pairs, compute)], np.float32)


def _probabilities(network: Any, inputs: Any) -> Vector:
    import torch

    # A CPU with bfloat16 is over twice as fast in it, and a probability moves by about 0.01.
    fast = network.device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    with torch.autocast("cpu", torch.bfloat16, enabled=fast):
        logits = network(**inputs.to(network.device)).logits.float().cpu()
    return np.asarray(logits.sigmoid() if logits.shape[1] == 1 else logits.softmax(1))


def _entailment_labels(model: str, labels: dict[str, int]) -> list[int]:
    if named := _named(labels, "entail", "support", "consistent"):
        return named
    if len(labels) == 1 or set(labels) == {"LABEL_0", "LABEL_1"}:  # of two unnamed classes, the second is yes
        return [len(labels) - 1]
    raise InputError(f"The model {model!r} has no label for entailment. Its labels are {', '.join(labels)}.")


def _named(labels: dict[str, int], *beginnings: str) -> list[int]:
    return [int(index) for name, index in labels.items() if name.lower().startswith(beginnings)]
