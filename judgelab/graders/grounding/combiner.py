"""Fitting the weights of claims' features to labels of whole answers.

An answer is grounded when all of its claims are, so its likelihood is the product of theirs: multiple-instance logistic
regression (Viola et al. 2005). No claim needs a label of its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from judgelab.graders.grounding.calibration import Calibration
from judgelab.graders.grounding.findings import Examination
from judgelab.stats.arrays import Flags, Floats, Ints

Labelled = Sequence[tuple[Examination, bool]]

PRIOR_STRENGTH = 1.0  # the precision of a normal prior on each weight, against the likelihood of the labels


@dataclass(frozen=True)
class _Design:
    features: Floats  # a row a claim, led by a 1
    answer: Ints  # of each claim
    passed: Flags  # of each answer

    def loss(self, weights: Floats) -> tuple[float, Floats]:
        """The negative log likelihood and its gradient, with passes and failures weighing the same in all."""
        logits = self.features @ weights
        log_pass = np.bincount(self.answer, log_expit(logits)).clip(max=-1e-9)
        fail = -np.expm1(log_pass)
        balance = 0.5 / np.where(self.passed, self.passed.mean(), 1 - self.passed.mean())
        slope = balance * np.where(self.passed, -1, np.exp(log_pass) / fail)
        loss = -balance @ np.where(self.passed, log_pass, np.log(fail))
        return float(loss), self.features.T @ (slope[self.answer] * expit(-logits))


def fit_combiner(sets: Sequence[Labelled], prior: Calibration) -> Calibration:
    """Weights near the prior's. Labellers differ in strictness, so each set has its own bias; their mean is kept."""
    designs = [design for labelled in sets if (design := _design(labelled, prior))]
    if not designs:
        return prior
    start = np.array([*[prior.bias] * len(designs), *prior.weights.values()])

    def objective(values: Floats) -> tuple[float, Floats]:
        total, gradient = PRIOR_STRENGTH / 2 * float(np.sum((values - start) ** 2)), PRIOR_STRENGTH * (values - start)
        for index, design in enumerate(designs):
            used = [index, *range(len(designs), len(values))]
            loss, slope = design.loss(values[used])
            total += loss
            gradient[used] += slope
        return total, gradient

    biases, weights = np.split(minimize(objective, start, jac=True, method="L-BFGS-B").x, [len(designs)])
    return Calibration(bias=round(biases.mean(), 3), weights=dict(zip(prior.weights, weights.round(3), strict=True)))


def _design(labelled: Labelled, prior: Calibration) -> _Design | None:
    """Each claim's best finding. Those without features, such as copies, say nothing about the weights."""
    rows: list[tuple[float, ...]] = []
    answers: list[int] = []
    passed: list[bool] = []
    for examination, label in labelled:
        best = [max(findings, key=prior.support) for _, findings in examination.claims if findings]
        if features := [(1.0, *finding.features) for finding in best if finding.features]:
            rows += features
            answers += [len(passed)] * len(features)
            passed.append(label)
    return _Design(np.array(rows), np.array(answers), np.array(passed, bool)) if rows else None
