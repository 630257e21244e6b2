"""Online Elo (1978) ratings: gradient ascent on the Bradley-Terry likelihood, one battle at a time."""

import numpy as np

from judgelab.stats.arrays import Floats
from judgelab.stats.ranking import ELO_CENTRE, ELO_SCALE, Battles

SHUFFLES = 30


def online_elo(battles: Battles, k: float, seed: int = 0) -> tuple[Floats, Floats]:
    """The ratings after the battles in their given order, and their standard deviation over shuffled orders."""
    given = np.arange(len(battles.score), dtype=np.int32)
    rng = np.random.default_rng(seed)
    orders = np.column_stack([given, *(rng.permutation(given) for _ in range(SHUFFLES))])
    ratings = np.full((SHUFFLES + 1) * battles.systems, ELO_CENTRE)
    offsets = np.arange(SHUFFLES + 1) * battles.systems
    for now in orders:
        first, second = offsets + battles.first[now], offsets + battles.second[now]
        expected = (1 + np.tanh((ratings[first] - ratings[second]) / (2 * ELO_SCALE))) / 2
        gain = k * (battles.score[now] - expected)
        ratings[first] += gain
        ratings[second] -= gain
    by_order = ratings.reshape(SHUFFLES + 1, battles.systems)
    return by_order[0], by_order[1:].std(axis=0, ddof=1)
