"""The Bradley-Terry (1952) model with covariates: P(a beats b) = logistic(s[a] - s[b] + coefficients . style)."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import scipy  # its subpackages, which are slow to load, come on first use

from judgelab.stats import Flags, Floats, Ints
from judgelab.stats.intervals import Interval, confidence_against_best, z_value

ELO_CENTRE, ELO_SCALE = 1000.0, 400 / np.log(10)
# A weak normal prior keeps a coefficient finite when style alone decides every battle, or never varies within a pair.
STYLE_PRECISION = 0.1
_LONGEST_STEP, _TOLERANCE, _MOST_STEPS = 2.0, 1e-4, 500
SHUFFLES = 30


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
        """The number of battles between each pair of systems."""
        return np.asarray(self.wins + self.wins.T).round()

    @cached_property
    def wins(self) -> Floats:
        """How much each row's system won from each column's, on either side."""
        won = self.by_pair(self.score)
        return won + (self.by_pair() - won).T

    def every(self, step: int) -> Self:
        return replace(self, first=self.first[::step], second=self.second[::step], score=self.score[::step])


class BradleyTerryFit(NamedTuple):
    strengths: Floats  # in log odds, with a mean of 0
    coefficients: Floats
    inverse_information: Floats  # of the strengths, then the coefficients

    def chances(self, battles: Battles, style: Floats) -> Floats:
        leads = np.subtract.outer(self.strengths, self.strengths).ravel()
        if not len(style):
            return np.asarray(scipy.special.expit(leads)[battles.pairs])
        return np.asarray(scipy.special.expit(leads[battles.pairs] + self.coefficients @ style))


def fit_bradley_terry(
    battles: Battles, style: Floats | None = None, start: BradleyTerryFit | None = None
) -> BradleyTerryFit:
    """Maximum likelihood by Newton's method. `style` has a row a covariate. Chains of battles must link all systems.

    Where the likelihood has no maximum, because some systems never lost to the rest, `_virtual_ties` gives it one.
    """
    count, wins = battles.systems, battles.wins
    style = np.empty((0, len(battles.score))) if style is None else style
    virtual = _virtual_ties(wins)
    # Without covariates each pair's totals are sufficient statistics, so no step reads the battles themselves.
    pooled = virtual if len(style) else virtual + wins
    values = np.append(start.strengths, start.coefficients) if start else np.zeros(count + len(style))
    is_strength = np.arange(len(values)) < count
    prior, shift = np.where(is_strength, 0.0, STYLE_PRECISION), np.outer(is_strength, is_strength) / count
    for _ in range(_MOST_STEPS):
        slope, information = -prior * values, np.diag(prior)
        chance = scipy.special.expit(values[:count, None] - values[:count])
        slope[:count] += (pooled - (pooled + pooled.T) * chance).sum(axis=1)
        information[:count, :count] += _laplacian(pooled * chance * chance.T)
        if len(style):
            chance = BradleyTerryFit(values[:count], values[count:], information).chances(battles, style)
            slope += _design_sums(battles, style, battles.score - chance)
            information += _design_products(battles, style, chance * (1 - chance))
        # The information is singular, as adding a constant to all strengths changes nothing: take its pseudo-inverse.
        inverse = np.linalg.inv(information + shift) - shift
        step = inverse @ slope
        values = values + step / max(1, np.abs(step).max() / _LONGEST_STEP)
        if np.abs(step).max() < _TOLERANCE:  # the error that this step leaves is about its square
            break
    return BradleyTerryFit(values[:count], values[count:], inverse)


def _design_sums(battles: Battles, style: Floats, weights: Floats) -> Floats:
    """X'w, where a battle's row of X is +1 at its first system, -1 at its second, and then its style."""
    totals = battles.by_pair(weights)
    return np.append(totals.sum(axis=1) - totals.sum(axis=0), style @ weights)


def _design_products(battles: Battles, style: Floats, weights: Floats) -> Floats:
    """X' diag(w) X."""
    count = battles.systems
    products = np.zeros((count + len(style),) * 2)
    products[:count, :count] = _laplacian(battles.by_pair(weights))
    for place, covariate in enumerate(style, count):
        products[place] = products[:, place] = _design_sums(battles, style, covariate * weights)
    return products


def linked_groups(edges: Flags) -> Ints:
    """Each system's strongly connected component, numbered from 0."""
    return np.asarray(scipy.sparse.csgraph.connected_components(edges, connection="strong")[1])


def _virtual_ties(wins: Floats) -> Floats:
    """Wins to add: at most one tie a system, shared among its opponents across a gap that was only ever won one way."""
    group = linked_groups(wins > 0)
    across = (wins + wins.T > 0) & (group[:, None] != group)
    opponents = across.sum(axis=1).clip(1)
    return np.asarray(across / np.maximum.outer(opponents, opponents) / 2)


def _laplacian(weights: Floats) -> Floats:
    both_ways = weights + weights.T
    return np.asarray(np.diag(both_ways.sum(axis=1)) - both_ways)


def on_elo_scale(strengths: Floats) -> Floats:
    return np.asarray(ELO_CENTRE + ELO_SCALE * strengths)


def online_elo(battles: Battles, k: float) -> tuple[Floats, Floats]:
    """The ratings after the battles in their given order, and their standard deviation over shuffled orders."""
    given = np.arange(len(battles.score), dtype=np.int32)
    rng = np.random.default_rng(0)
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


class Uncertainty:
    """The sandwich variance of Liang and Zeger (1986), which a bootstrap of whole questions approaches.

    It is biased low with few questions, so we depart from it in two ways. Each system gets Student's t and the factor
    q / (q - 1), at its own effective number of questions q. And no interval is narrower than for independent battles.
    """

    def __init__(self, battles: Battles, style: Floats, fit: BradleyTerryFit) -> None:
        self.fit, self.met = fit, battles.met
        chances = fit.chances(battles, style)
        residuals = battles.score - chances
        if battles.questions is None:
            spread, questions = _design_products(battles, style, residuals**2), self.met.sum(axis=1)
        else:
            spread, questions = _between_questions(battles, battles.questions, style, residuals)
        self.questions = questions.clip(2)
        # Ties and fractions vary less than wins and losses. Pseudo-battles keep a width where nothing varied.
        prior = z_value(0.95) ** 2 / 4
        dispersion = (residuals @ residuals + prior) / (chances.sum() - chances @ chances + prior)
        inverse = fit.inverse_information
        self.covariances = np.array([inverse @ spread @ inverse, dispersion * inverse])

    def strengths(self) -> Interval:
        variances = self.covariances.diagonal(axis1=1, axis2=2)[:, : len(self.met)]
        return _around(self.fit.strengths, variances, self.questions)

    def coefficients(self) -> Interval:
        variances = self.covariances.diagonal(axis1=1, axis2=2)[:, len(self.met) :]
        return _around(self.fit.coefficients, variances, self.questions.max(keepdims=True))

    def win_rates(self) -> Interval:
        """Each system's chance against the opponents that it met, at equal style. The delta method, in log odds."""
        count, strengths = len(self.met), self.fit.strengths
        chances = scipy.special.expit(strengths[:, None] - strengths)
        shares = self.met / self.met.sum(axis=1, keepdims=True)
        wins, losses = (shares * chances).sum(axis=1), (shares * chances.T).sum(axis=1)
        slopes = shares * chances * chances.T / (wins * losses)[:, None]
        gradients = np.diag(slopes.sum(axis=1)) - slopes
        variances = (gradients @ self.covariances[:, :count, :count] * gradients).sum(axis=2)
        return Interval(*map(scipy.special.expit, _around(np.log(wins / losses), variances, self.questions)))

    def rank_ranges(self) -> tuple[Ints, Ints]:
        """The best and worst rank that each system may have: only a clear difference puts one ahead of another."""
        count, strengths = len(self.met), self.fit.strengths
        covariances = self.covariances[:, :count, :count]
        own = covariances.diagonal(axis1=1, axis2=2)
        variances = own[:, :, None] + own[:, None, :] - 2 * covariances
        leads = _around(strengths[:, None] - strengths, variances, self.questions, confidence_against_best(count))
        ahead = (leads.lo > 0) & (leads.hi.T < 0)  # by the questions of either system
        return 1 + ahead.sum(axis=0), count - ahead.sum(axis=1)


def _between_questions(battles: Battles, questions: Ints, style: Floats, residuals: Floats) -> tuple[Floats, Floats]:
    """The products of each question's total gradient, and each system's effective number of questions."""
    systems, played = _by_question(battles, questions, residuals)
    styles = np.array([np.bincount(questions, row * residuals) for row in style]).reshape(len(style), played.shape[0])
    among, across = systems.T @ systems, styles @ systems
    among = among.toarray() if scipy.sparse.issparse(among) else among
    # A few questions may hold most of a system's battles, or all of its upsets. The 3 is a normal's kurtosis.
    effective = np.minimum(_effective_count(played), 3 * _effective_count(systems * systems))
    return np.block([[among, across.T], [across, styles @ styles.T]]), effective


def _effective_count(weights: Any) -> Floats:
    """Kish's (1965) effective sample size of each column."""
    return np.asarray(weights.sum(axis=0) ** 2 / (weights * weights).sum(axis=0).clip(1e-300))


def _by_question(battles: Battles, questions: Ints, residuals: Floats) -> tuple[Any, Any]:
    """Each system's net residual and its battles, in a row a question. Sparse if most systems miss most questions."""
    rows, columns = int(questions.max()) + 1, battles.systems

    def totals(side: Ints) -> list[Any]:
        if rows * columns > 8 * len(questions):
            values = (residuals, np.ones_like(residuals))
            return [scipy.sparse.csr_array((each, (questions, side)), (rows, columns)) for each in values]
        cells = questions * columns + side
        return [np.bincount(cells, each, rows * columns).reshape(rows, columns) for each in (residuals, None)]

    (gained, as_first), (lost, as_second) = totals(battles.first), totals(battles.second)
    gained -= lost
    as_first += as_second
    return gained, as_first


def _around(estimate: Floats, variances: Floats, questions: Floats, confidence: float = 0.95) -> Interval:
    clustered, independent = np.sqrt(variances.clip(0))
    student = scipy.special.stdtrit(questions - 1, (1 + confidence) / 2) * np.sqrt(questions / (questions - 1))
    half = np.maximum(student * clustered, z_value(confidence) * independent)
    return Interval(estimate, estimate - half, estimate + half)
