"""Whether a premise entails a hypothesis, by a local natural-language-inference model or cross-encoder."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from judgelab.errors import InputError
from judgelab.models.local import Vector, load_transformer, run_cached

ENGLISH = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli@6f5cf0a2b59cabb106aca4c287eed12e357e90eb"
MULTILINGUAL = "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli@8adb042d524ecd5c26d3e3ba0e3fbcf7e2d0864c"


def entailment(model: str, pairs: Sequence[tuple[str, str]]) -> Vector:
    """The probability of entailment for each (premise, hypothesis)."""

    def compute(batch: list[tuple[str, str]]) -> Vector:
        tokenizer, network = load_transformer(model, "AutoModelForSequenceClassification")
        premises, hypotheses = map(list, zip(*batch, strict=True))
        inputs = tokenizer(premises, hypotheses, padding=True, truncation=True, max_length=512, return_tensors="pt")
        logits = network(**inputs.to(network.device)).logits
        if logits.shape[1] == 1:
            return np.asarray(logits.sigmoid().cpu())
        return np.asarray(logits.softmax(1)[:, [_label(model, network.config)]].cpu())

    return np.array([row[0] for row in run_cached("entail", model, pairs, compute)], np.float32)


def _label(model: str, config: Any) -> int:
    for name, index in config.label2id.items():
        if name.lower().startswith("entail"):
            return int(index)
    raise InputError(f"The model {model!r} has no label for entailment.")
