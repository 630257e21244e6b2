"""Two small models on an English passage: an extractive reader that answers a question, and one that asks it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from judgelab.models.local import batch_size, load_model, run_cached
from judgelab.stats import Vector

ENGLISH = "deepset/tinyroberta-squad2@12b287c9df677e28b07f0a023850dba68c997dbf"

WINDOW_TOKENS, OVERLAP_TOKENS, QUESTION_TOKENS, ANSWER_TOKENS = 384, 96, 128, 30

ASKER = "google/flan-t5-small@0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab"
ASKING_PROMPT = "Generate a question about this passage.\n\n{passage}"
MAX_NEW_TOKENS = 32


def read(model: str, pairs: Sequence[tuple[str, str]]) -> list[tuple[float, str]]:
    """For each (question, passage), the best span's margin in logits over abstaining, and its text."""
    found = run_cached("read", model, pairs, lambda batch: _read_batch(model, batch))
    return [
        (float(margin), passage[int(start) : int(end)].strip())
        for (_, passage), (margin, start, end) in zip(pairs, found, strict=True)
    ]


def _read_batch(model: str, pairs: list[tuple[str, str]]) -> Vector:
    tokenizer, network = load_model(model, "AutoModelForQuestionAnswering")
    questions, passages = map(list, zip(*pairs, strict=True))
    kept = tokenizer(questions, truncation=True, max_length=QUESTION_TOKENS, return_offsets_mapping=True)
    questions = [text[: max(end for _, end in at)] for text, at in zip(questions, kept.offset_mapping, strict=True)]
    windows = tokenizer(
        questions,
        passages,
        truncation="only_second",
        max_length=WINDOW_TOKENS,
        stride=OVERLAP_TOKENS,
        padding=True,
        return_overflowing_tokens=True,
        return_offsets_mapping=True,
        return_tensors="pt",
    )
    owners, offsets = windows.pop("overflow_to_sample_mapping").tolist(), windows.pop("offset_mapping").numpy()
    best = np.tile(np.array([-np.inf, 0, 0], np.float32), (len(pairs), 1))
    for first in range(0, len(owners), batch_size()):
        logits = network(
            **{key: value[first : first + batch_size()].to(network.device) for key, value in windows.items()}
        )
        edges = zip(logits.start_logits.cpu().numpy(), logits.end_logits.cpu().numpy(), strict=True)
        for window, (starts, ends) in enumerate(edges, first):
            in_passage = np.array([part == 1 for part in windows.sequence_ids(window)])
            margin, start, end = _best_span(starts, ends, in_passage)
            if margin > best[owners[window], 0]:
                best[owners[window]] = margin, offsets[window, start, 0], offsets[window, end, 1]
    return best


def _best_span(starts: Vector, ends: Vector, in_passage: NDArray[np.bool_]) -> tuple[float, int, int]:
    """The first token stands for "no answer", as in training on SQuAD 2.0."""
    allowed = np.tril(np.triu(np.outer(in_passage, in_passage)), ANSWER_TOKENS)
    scores = np.where(allowed, starts[:, None] + ends[None, :], -np.inf)
    start, end = np.unravel_index(scores.argmax(), scores.shape)
    return float(scores[start, end] - starts[0] - ends[0]), int(start), int(end)


def questions_about(passages: Sequence[str]) -> list[str]:
    prompts = [ASKING_PROMPT.format(passage=passage) for passage in passages]
    return ["".join(map(chr, codes.astype(int))) for codes in run_cached("ask", ASKER, prompts, _ask_batch)]


def _ask_batch(prompts: list[str]) -> list[Vector]:
    """Each question as its code points, since the cache holds vectors."""
    tokenizer, network = load_model(ASKER, "AutoModelForSeq2SeqLM")
    inputs = tokenizer(prompts, padding=True, truncation=True, return_tensors="pt").to(network.device)
    questions = tokenizer.batch_decode(
        network.generate(**inputs, max_new_tokens=MAX_NEW_TOKENS), skip_special_tokens=True
    )
    return [np.fromiter(map(ord, question), np.float32) for question in questions]
