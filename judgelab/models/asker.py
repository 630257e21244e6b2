"""A small model that asks a question about an English passage."""

from collections.abc import Sequence

import numpy as np

from judgelab.models.local import load_model, run_cached
from judgelab.stats.arrays import Vector

ENGLISH = "google/flan-t5-small@0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab"
PROMPT = "Generate a question about this passage.\n\n{passage}"
MAX_NEW_TOKENS = 32


def questions_about(passages: Sequence[str]) -> list[str]:
    prompts = [PROMPT.format(passage=passage) for passage in passages]
    return ["".join(map(chr, codes.astype(int))) for codes in run_cached("ask", ENGLISH, prompts, _ask_batch)]


def _ask_batch(prompts: list[str]) -> list[Vector]:
    """Each question as its code points, since the cache holds vectors."""
    tokenizer, network = load_model(ENGLISH, "AutoModelForSeq2SeqLM")
    inputs = tokenizer(prompts, padding=True, truncation=True, return_tensors="pt").to(network.device)
    questions = tokenizer.batch_decode(
        network.generate(**inputs, max_new_tokens=MAX_NEW_TOKENS), skip_special_tokens=True
    )
    return [np.fromiter(map(ord, question), np.float32) for question in questions]
