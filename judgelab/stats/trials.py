"""Success over several trials of one question."""

from math import comb


def pass_at_k(trials: int, passes: int, k: int) -> float:
    """The chance that at least one of k trials passes: 1 - C(n - c, k) / C(n, k) (Chen et al. 2021)."""
    return 1 - comb(trials - passes, k) / comb(trials, k)


def pass_all_k(trials: int, passes: int, k: int) -> float:
    """pass^k, the chance that all of k trials pass: C(c, k) / C(n, k) (Yao et al. 2024)."""
    return comb(passes, k) / comb(trials, k)
