"""The Bradley-Terry (1952) model with covariates: P(a beats b) = logistic(s[a] - s[b] + coefficients . style)."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from judgelab.stats.arrays import Flags, Floats, Ints

ELO_CENTRE, ELO_SCALE = 1000.0, 400 / np.log(10)
# A weak normal prior keeps a coefficient finite when style alone decides every battle, or never varies within a pair.
STYLE_PRECISION = 0.1
_LONGEST_STEP, _TOLERANCE, _MOST_STEPS = 2.0, 1e-4, 500


@dataclass(frozen=True)
class Battles:
    """Systems and questions are numbered from 0. Without `questions`, every battle has its own."""

    systems: int
    first: Ints
    second: Ints
    score: Floats  # the first system's: 1 for a win, 0.5 for a tie, or any fraction
    questions: Ints | None = None

    @cached_property
    def pairs(self) -> Ints:
        return self.first * self.systems + self.second

    def by_pair(self, values: Floats | None = None) -> Floats:
        """Totals of `values`, or counts, with a row for each first system and a column for each second."""
        totals = np.bincount(self.pairs, values, self.systems**2)
        return totals.reshape(self.systems, self.systems).astype(float)

    @cached_property
    def met(self) -> Floats:
        """How many battles each two systems fought."""
        return np.asarray(self.wins + self.wins.T).round()

    @cached_property
    def wins(self) -> Floats:
        """How much each row's system won from each column's, on either side."""
        won = self.by_pair(self.score)
        return won + (self.by_pair() - won).T

    def every(self, step: int) -> Self:
        return replace(self, first=self.first[::step], second=self.second[::step], score=self.score[::step])


class Fit(NamedTuple):
    strengths: Floats  # in log odds, with a mean of 0
    coefficients: Floats
    inverse_information: Floats  # of the strengths, then the coefficients

    def chances(self, battles: Battles, style: Floats) -> Floats:
        leads = np.subtract.outer(self.strengths, self.strengths).ravel()
        if not len(style):
            return np.asarray(expit(leads)[battles.pairs])
        return np.asarray(expit(leads[battles.pairs] + self.coefficients @ style))


def fit_bradley_terry(battles: Battles, style: Floats | None = None, start: Fit | None = None) -> Fit:
    """Maximum likelihood by Newton's method. `style` has a row a covariate. Chains of battles must link all systems.

    Where the likelihood has no maximum, because some systems never lost to the rest, `virtual_ties` gives it one.
    """
    count, wins = battles.systems, battles.wins
    style = np.empty((0, len(battles.score))) if style is None else style
    virtual = virtual_ties(wins)
    # Without covariates the totals of each pair say everything, so no step touches the battles themselves.
    pooled = virtual if len(style) else virtual + wins
    values = np.append(start.strengths, start.coefficients) if start else np.zeros(count + len(style))
    is_strength = np.arange(len(values)) < count
    prior, shift = np.where(is_strength, 0.0, STYLE_PRECISION), np.outer(is_strength, is_strength) / count
    for _ in range(_MOST_STEPS):
        slope, information = -prior * values, np.diag(prior)
        chance = expit(values[:count, None] - values[:count])
        slope[:count] += (pooled - (pooled + pooled.T) * chance).sum(axis=1)
        information[:count, :count] += _laplacian(pooled * chance * chance.T)
        if len(style):
            chance = Fit(values[:count], values[count:], information).chances(battles, style)
            slope += design_sums(battles, style, battles.score - chance)
            information += design_products(battles, style, chance * (1 - chance))
        # Adding one number to every strength changes nothing, so that direction is filled in, and then taken out.
        inverse = np.linalg.inv(information + shift) - shift
        step = inverse @ slope
        values = values + step / max(1, np.abs(step).max() / _LONGEST_STEP)
        if np.abs(step).max() < _TOLERANCE:  # the error that this step leaves is about its square
            break
    return Fit(values[:count], values[count:], inverse)


def design_sums(battles: Battles, style: Floats, weights: Floats) -> Floats:
    """X'w, where a battle's row of X is +1 at its first system, -1 at its second, and then its style."""
    totals = battles.by_pair(weights)
    return np.append(totals.sum(axis=1) - totals.sum(axis=0), style @ weights)


def design_products(battles: Battles, style: Floats, weights: Floats) -> Floats:
    """X' diag(w) X."""
    count = battles.systems
    products = np.zeros((count + len(style),) * 2)
    products[:count, :count] = _laplacian(battles.by_pair(weights))
    for place, covariate in enumerate(style, count):
        products[place] = products[:, place] = design_sums(battles, style, covariate * weights)
    return products


def linked_groups(edges: Flags) -> Ints:
    """A number from 0 for each system. Those that can reach each other along the edges share one."""
    return np.asarray(connected_components(edges, connection="strong")[1])


def virtual_ties(wins: Floats) -> Floats:
    """Wins to add: at most one tie a system, shared among its opponents across a gap that was only ever won one way."""
    group = linked_groups(wins > 0)
    across = (wins + wins.T > 0) & (group[:, None] != group)
    opponents = across.sum(axis=1).clip(1)
    return np.asarray(across / np.maximum.outer(opponents, opponents) / 2)


def _laplacian(weights: Floats) -> Floats:
    both_ways = weights + weights.T
    return np.asarray(np.diag(both_ways.sum(axis=1)) - both_ways)
