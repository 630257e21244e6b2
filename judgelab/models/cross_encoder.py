"""How well a passage answers a question, by a local cross-encoder."""

from collections.abc import Sequence

import numpy as np

from judgelab.models.local import batch_size, load_model, run_cached, token_windows
from judgelab.stats import Vector

ENGLISH = "cross-encoder/ms-marco-MiniLM-L6-v2@233902d25c440f23af6f7d6e94d2946bac0bee0a"
MULTILINGUAL = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1@1427fd652930e4ba29e8149678df786c240d8825"

# Half of what the models take: trained on short passages, they overlook an answer far into a longer one.
PAIR_TOKENS = 256


def relevance_logits(model: str, pairs: Sequence[tuple[str, str]]) -> Vector:
    """One logit for each (question, passage); above 0 means relevant. A long text scores as its best window."""

    def compute(batch: list[tuple[str, str]]) -> Vector:
        tokenizer, network = load_model(model, "AutoModelForSequenceClassification")
        windows = [
            (row, (asked, piece))
            for row, (question, passage) in enumerate(batch)
            for asked in token_windows(tokenizer, question, PAIR_TOKENS // 2)
            for piece in token_windows(tokenizer, passage, PAIR_TOKENS - len(tokenizer.tokenize(asked)))
        ]
        best = np.full((len(batch), 1), -np.inf, np.float32)
        for start in range(0, len(windows), batch_size()):
            rows, pieces = zip(*windows[start : start + batch_size()], strict=True)
            inputs = tokenizer(list(pieces), padding=True, truncation=True, max_length=PAIR_TOKENS, return_tensors="pt")
            logits = network(**inputs.to(network.device)).logits[:, -1:]
            np.maximum.at(best, list(rows), np.asarray(logits.cpu()))
        return best

    return np.array([logit[0] for logit in run_cached("cross-encode in windows", model, pairs, compute)], np.float32)
