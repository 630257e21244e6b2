"""Generated text whose words follow Zipf's law, with English stop words at the top."""

import itertools

import numpy as np

from judgelab.text.words import STOP_WORDS

STOPS = sorted(word for word in STOP_WORDS if len(word) > 1)
VOCABULARY = 100_000


class Prose:
    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        syllables = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]
        stems = self.rng.permutation(list(map("".join, itertools.product(syllables, repeat=3))))[:VOCABULARY]
        endings = self.rng.choice(["", "", "n", "s", "ted", "ring"], VOCABULARY)
        self.words = np.array([*STOPS, *map(str.__add__, stems.tolist(), endings.tolist())], object)
        chances = 1 / np.arange(1, len(self.words) + 1)
        self.chances = chances / chances.sum()

    def sentences(self, count: int, words: int) -> list[str]:
        drawn = self.rng.choice(self.words, (count, words), p=self.chances)
        return [" ".join(sentence).capitalize() + "." for sentence in drawn.tolist()]

    def passages(self, count: int, sentences: int = 5, words: int = 20) -> list[str]:
        drawn = self.sentences(count * sentences, words)
        return [" ".join(drawn[start : start + sentences]) for start in range(0, len(drawn), sentences)]
