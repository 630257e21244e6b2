"""The speed of rating 100 systems from a million battles, with intervals."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from benchmarks.measuring import Row, cpu_row, measure
from benchmarks.peers.environments import ARENA_RANK, CHOIX
from benchmarks.peers.intervals import arena_rank_sandwich, choix_bootstrap, standardised
from judgelab.arena.ranking import rank
from judgelab.stats.ranking import Battles, Uncertainty, fit_bradley_terry
from judgelab.stats.style import saturating_difference

PEERS = (CHOIX, ARENA_RANK)
BATTLES, SYSTEMS, BATTLES_A_QUESTION = 1_000_000, 100, 100
FEATURES = {"length": 0.8, "headers": 0.2, "lists": 0.1, "bold": 0.1}


def simulate(battles: int, systems: int) -> dict:
    rng = np.random.default_rng(0)
    truth, wordiness = rng.normal(0, 0.6, (2, systems))
    first = rng.integers(systems, size=battles)
    second = (first + rng.integers(1, systems, battles)) % systems
    lead, counts, covariates = truth[first] - truth[second], {}, {}
    for name, weight in FEATURES.items():
        mean = 600 if name == "length" else 2
        sides = [rng.poisson(mean * np.exp(wordiness[side] + rng.normal(0, 0.5, battles))) for side in (first, second)]
        counts |= {f"{name}_a": sides[0], f"{name}_b": sides[1]}
        covariates[name] = saturating_difference(*sides)
        lead += weight * covariates[name]
    won = rng.random(battles) < 1 / (1 + np.exp(-lead))
    names = np.array([f"system-{number:03}" for number in range(systems)], object)
    winners = np.array(["model_b", "model_a"], object)[won.astype(int)]
    return {
        "systems": systems,
        "first": first,
        "second": second,
        "won": won,
        "question": rng.integers(battles // BATTLES_A_QUESTION, size=battles),
        "texts": {"model_a": names[first].tolist(), "model_b": names[second].tolist(), "winner": winners.tolist()},
        "counts": counts,
        "covariates": covariates,
    }


def battle_frame(data: dict) -> pl.DataFrame:
    return pl.DataFrame(data["texts"] | {"question_id": data["question"]})


def our_ratings(data):
    battles = Battles(data["systems"], data["first"], data["second"], data["won"].astype(float), data["question"])
    plain = battle_frame(data)
    styled = plain.with_columns(**data["counts"])

    def from_arrays():
        uncertainty = Uncertainty(battles, np.empty((0, len(battles.score))), fit_bradley_terry(battles))
        uncertainty.rank_ranges()
        return standardised(uncertainty.strengths().estimate)

    def from_frame(frame, style):
        return standardised(rank(frame, style=style).sort("system")["rating"].to_numpy())

    return {"arrays": from_arrays, "plain": lambda: from_frame(plain, False), "style": lambda: from_frame(styled, True)}


def rows() -> Iterator[Row]:
    data = simulate(BATTLES, SYSTEMS)
    ours, choix = measure(our_ratings, data), measure(choix_bootstrap, data, CHOIX)
    arena = measure(arena_rank_sandwich, data, ARENA_RANK, calls=(2, 20))  # its first call compiles
    limits = {"target": 1 / 10, "tolerance": 0.02}
    yield cpu_row(f"Bradley-Terry, {BATTLES:,} battles in arrays", ours["arrays"], {CHOIX: choix["plain"]}, **limits)
    yield cpu_row("The same, by `rank` on a frame of text", ours["plain"], {ARENA_RANK: arena["plain"]}, **limits)
    yield cpu_row("The same, with four style features", ours["style"], {ARENA_RANK: arena["style"]}, **limits)
