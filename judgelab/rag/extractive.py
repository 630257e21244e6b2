"""Generators that need no key. They answer with a piece of the context, or abstain."""

import math
from collections import Counter
from collections.abc import Sequence

from judgelab.core.progress import say_once
from judgelab.models import cross_encoder, reader
from judgelab.rag.generation import ABSTENTION, Answer, Prompt
from judgelab.text.language import is_english
from judgelab.text.words import sentences, terms

# The score below which a generator abstains, by whether the prompt is the strict one.
COVERAGE_NEEDED = {False: 0.25, True: 0.5}
READER_MARGIN_NEEDED = {False: 0.0, True: 4.0}
SENTENCE_LOGIT_NEEDED = {False: -3.0, True: 0.0}

_Candidates = list[tuple[float, str]]


def best_sentences(prompts: Sequence[Prompt], strict: bool) -> list[Answer]:
    """The sentence that, with its passage's header, covers most of the question. Rarer words count for more."""
    return [_choose(sentences_by_coverage(prompt), COVERAGE_NEEDED[strict]) for prompt in prompts]


def read_answers(prompts: Sequence[Prompt], model: str, strict: bool) -> list[Answer]:
    """The span that an extractive reader prefers to giving no answer.

    The default reader knows only English, so other questions get the best sentence by a multilingual cross-encoder.
    """
    other = [prompt for prompt in prompts if model == "auto" and not _is_english(prompt)]
    if other:
        say_once(f"{len(other):,} questions are not in English: a multilingual model picks a sentence for each.")
    answers = _by_cross_encoder(other, SENTENCE_LOGIT_NEEDED[strict])
    english = [prompt for prompt in prompts if prompt not in answers]
    pairs = [(prompt.question, passage.text) for prompt in english for passage in prompt.passages]
    spans = iter(reader.read(reader.ENGLISH if model == "auto" else model, pairs))
    for prompt in english:
        answers[prompt] = _choose([next(spans) for _ in prompt.passages], READER_MARGIN_NEEDED[strict])
    return [answers[prompt] for prompt in prompts]


def _choose(candidates: _Candidates, needed: float) -> Answer:
    score, text = max(candidates, key=lambda candidate: candidate[0], default=(-math.inf, ""))
    return Answer(text if score >= needed else ABSTENTION)


def _is_english(prompt: Prompt) -> bool:
    return is_english(" ".join([prompt.question, *(passage.body for passage in prompt.passages[:1])]))


def sentences_by_coverage(prompt: Prompt) -> _Candidates:
    asked = dict.fromkeys(terms(prompt.question))
    found = [
        (sentence, asked.keys() & terms(f"{passage.header or ''} {sentence}"))
        for passage in prompt.passages
        for sentence in sentences(passage.body)
        if not sentence.startswith("#")
    ]
    frequency = Counter(term for _, shared in found for term in shared)
    weight = {term: math.log(1 + len(found) / max(frequency[term], 1)) for term in asked}
    total = math.fsum(weight.values()) or 1
    return [(math.fsum(weight[term] for term in shared) / total, sentence) for sentence, shared in found]


def _by_cross_encoder(prompts: list[Prompt], needed: float) -> dict[Prompt, Answer]:
    options = {p: [line for passage in p.passages for line in sentences(passage.body)] for p in prompts}
    pairs = [(prompt.question, line) for prompt, lines in options.items() for line in lines]
    logits = iter(cross_encoder.relevance_logits(cross_encoder.MULTILINGUAL, pairs).tolist())
    return {prompt: _choose([(next(logits), line) for line in lines], needed) for prompt, lines in options.items()}
