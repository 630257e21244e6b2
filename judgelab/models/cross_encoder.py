"""How well a passage answers a question, by a local cross-encoder."""

from collections.abc import Sequence

import numpy as np

from judgelab.models.local import Vector, load_transformer, run_cached

ENGLISH = "cross-encoder/ms-marco-MiniLM-L6-v2@233902d25c440f23af6f7d6e94d2946bac0bee0a"
MULTILINGUAL = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1@1427fd652930e4ba29e8149678df786c240d8825"


def relevance_logits(model: str, pairs: Sequence[tuple[str, str]]) -> Vector:
    """One logit for each (question, passage); above 0 means relevant."""

    def compute(batch: list[tuple[str, str]]) -> Vector:
        tokenizer, network = load_transformer(model, "AutoModelForSequenceClassification")
        questions, passages = map(list, zip(*batch, strict=True))
        inputs = tokenizer(questions, passages, padding=True, truncation=True, max_length=512, return_tensors="pt")
        return np.asarray(network(**inputs.to(network.device)).logits[:, -1:].cpu())

    return np.array([logit[0] for logit in run_cached("cross-encode", model, pairs, compute)], np.float32)
