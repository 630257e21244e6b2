"""Intervals for Bradley-Terry strengths, style coefficients, win rates and ranks, clustered by question."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit, stdtrit

from judgelab.stats.arrays import Floats, Ints
from judgelab.stats.intervals import Interval, confidence_against_best, z_value
from judgelab.stats.ranking import Battles, Fit, design_products


class Uncertainty:
    """The sandwich variance of Liang and Zeger (1986), which a bootstrap of whole questions approaches.

    It runs low with few questions, so it departs in two ways. Each system gets Student's t, and the factor
    q / (q - 1), at its own effective number of questions q. And no interval is narrower than for independent battles.
    """

    def __init__(self, battles: Battles, style: Floats, fit: Fit, confidence: float = 0.95) -> None:
        self.fit, self.met, self.confidence = fit, battles.met, confidence
        chances = fit.chances(battles, style)
        residuals = battles.score - chances
        if battles.questions is None:
            spread, questions = design_products(battles, style, residuals**2), self.met.sum(axis=1)
        else:
            spread, questions = _between_questions(battles, battles.questions, style, residuals)
        self.questions = questions.clip(2)
        # Ties and fractions vary less than wins and losses. Pseudo-battles keep a width where nothing varied.
        prior = z_value(confidence) ** 2 / 4
        dispersion = (residuals @ residuals + prior) / (chances.sum() - chances @ chances + prior)
        inverse = fit.inverse_information
        self.covariances = np.array([inverse @ spread @ inverse, dispersion * inverse])

    def strengths(self) -> Interval:
        variances = self.covariances.diagonal(axis1=1, axis2=2)[:, : len(self.met)]
        return _around(self.fit.strengths, variances, self.questions, self.confidence)

    def coefficients(self) -> Interval:
        variances = self.covariances.diagonal(axis1=1, axis2=2)[:, len(self.met) :]
        return _around(self.fit.coefficients, variances, self.questions.max(keepdims=True), self.confidence)

    def win_rates(self) -> Interval:
        """Each system's chance against the opponents that it met, at equal style. The delta method, in log odds."""
        count, strengths = len(self.met), self.fit.strengths
        chances, shares = expit(strengths[:, None] - strengths), self.met / self.met.sum(axis=1, keepdims=True)
        wins, losses = (shares * chances).sum(axis=1), (shares * chances.T).sum(axis=1)
        slopes = shares * chances * chances.T / (wins * losses)[:, None]
        gradients = np.diag(slopes.sum(axis=1)) - slopes
        variances = (gradients @ self.covariances[:, :count, :count] * gradients).sum(axis=2)
        return Interval(*map(expit, _around(np.log(wins / losses), variances, self.questions, self.confidence)))

    def rank_ranges(self) -> tuple[Ints, Ints]:
        """The best and worst rank that each system may have: only a clear difference puts one ahead of another."""
        count, strengths = len(self.met), self.fit.strengths
        covariances = self.covariances[:, :count, :count]
        own = covariances.diagonal(axis1=1, axis2=2)
        variances = own[:, :, None] + own[:, None, :] - 2 * covariances
        confidence = confidence_against_best(count, self.confidence)
        leads = _around(strengths[:, None] - strengths, variances, self.questions, confidence)
        ahead = (leads.lo > 0) & (leads.hi.T < 0)  # by the questions of either system
        return 1 + ahead.sum(axis=0), count - ahead.sum(axis=1)


def _between_questions(battles: Battles, questions: Ints, style: Floats, residuals: Floats) -> tuple[Floats, Floats]:
    """The products of each question's total gradient, and each system's effective number of questions."""
    systems, played = _by_question(battles, questions, residuals)
    styles = np.array([np.bincount(questions, row * residuals) for row in style]).reshape(len(style), played.shape[0])
    among, across = systems.T @ systems, styles @ systems
    among = among.toarray() if sparse.issparse(among) else among
    # A few questions may hold most of a system's battles, or all of its upsets. The 3 is a normal's kurtosis.
    effective = np.minimum(_effective_count(played), 3 * _effective_count(systems * systems))
    return np.block([[among, across.T], [across, styles @ styles.T]]), effective


def _effective_count(weights: Any) -> Floats:
    """Kish's (1965) number of equal rows that each column is worth."""
    return np.asarray(weights.sum(axis=0) ** 2 / (weights * weights).sum(axis=0).clip(1e-300))


def _by_question(battles: Battles, questions: Ints, residuals: Floats) -> tuple[Any, Any]:
    """Each system's net residual and its battles, in a row a question. Sparse if most systems miss most questions."""
    rows, columns = int(questions.max()) + 1, battles.systems

    def totals(side: Ints) -> list[Any]:
        if rows * columns > 8 * len(questions):
            values = (residuals, np.ones_like(residuals))
            return [sparse.csr_array((each, (questions, side)), (rows, columns)) for each in values]
        cells = questions * columns + side
        return [np.bincount(cells, each, rows * columns).reshape(rows, columns) for each in (residuals, None)]

    (gained, as_first), (lost, as_second) = totals(battles.first), totals(battles.second)
    gained -= lost
    as_first += as_second
    return gained, as_first


def _around(estimate: Floats, variances: Floats, questions: Floats, confidence: float) -> Interval:
    clustered, independent = np.sqrt(variances.clip(0))
    student = stdtrit(questions - 1, (1 + confidence) / 2) * np.sqrt(questions / (questions - 1))
    half = np.maximum(student * clustered, z_value(confidence) * independent)
    return Interval(estimate, estimate - half, estimate + half)
