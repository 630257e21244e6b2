"""Fitting a groundedness judge to a user's labels, with every labelled record cross-fitted."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from judgelab.core.errors import InputError
from judgelab.core.hashing import digest
from judgelab.graders.base import PASS_MARK, Record
from judgelab.graders.grounding.calibration import (
    Calibration,
    FitQuality,
    FitTarget,
    Fitted,
    Fold,
    record_digest,
    shipped,
)
from judgelab.graders.grounding.findings import FEATURES, Examination, Method, examine
from judgelab.graders.settings import GroundingSettings
from judgelab.stats.agreement import auc_of
from judgelab.stats.arrays import Flags, Floats, Ints

Labelled = Sequence[tuple[Examination, bool]]
PRIOR_STRENGTH = 1.0  # the precision of a normal prior on each weight, against the likelihood of the labels
CROSS_FIT_FOLDS = 5
MIN_LABELS_TO_FIT = 30
FEWEST_OF_A_CLASS = 5
POWERS = sorted(np.geomspace(1 / 32, 32, 81).round(3).tolist(), key=lambda power: abs(np.log(power)))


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


def fit_groundedness(
    records: Sequence[Record],
    labels: Sequence[float],
    settings: GroundingSettings,
    method: Method = "local",
    target: FitTarget = "combiner",
    groups: Sequence[Hashable] | None = None,
) -> Fitted:
    """Fit the threshold, or the combiner and then the threshold. A label passes from PASS_MARK up.

    Records of one group (by default, of one question) share a fold. Answers without claims are left out.
    """
    if target == "combiner" and method not in FEATURES:
        raise InputError(f"The {method} method has no combiner. Fit its threshold, or use {' or '.join(FEATURES)}.")
    settings = settings.model_copy(update={"fitted": None})
    _check_labels([label >= PASS_MARK for label in labels])
    examined = list(examine(method, records, settings))
    kept = [index for index, found in enumerate(examined) if found.claims]
    labelled = [(examined[index], bool(labels[index] >= PASS_MARK)) for index in kept]
    _check_labels([label for _, label in labelled])
    digests = [record_digest(records[index]) for index in kept]
    fold_of = _assign_folds(digests, [records[index].question if groups is None else groups[index] for index in kept])

    def fit(examples: Labelled) -> Calibration:
        start = fit_combiner([examples], shipped(method)) if target == "combiner" else shipped(method)
        return _fit_threshold(start, examples, settings)

    folds = [
        Fold(
            calibration=fit([pair for key, pair in zip(digests, labelled, strict=True) if fold_of[key] != fold]),
            held_out=sorted(key for key in fold_of if fold_of[key] == fold),
        )
        for fold in range(CROSS_FIT_FOLDS)
    ]
    return Fitted(
        method=method,
        target=target,
        settings=settings,
        labelled=len(labelled),
        before=_quality([shipped(method)] * len(labelled), labelled, settings),
        after=_quality([folds[fold_of[key]].calibration for key in digests], labelled, settings),
        calibration=fit(labelled),
        folds=folds,
    )


def _check_labels(passed: Sequence[bool]) -> None:
    passes, failures = sum(passed), len(passed) - sum(passed)
    if len(passed) < MIN_LABELS_TO_FIT or min(passes, failures) < FEWEST_OF_A_CLASS:
        raise InputError(
            f"Fitting needs {MIN_LABELS_TO_FIT} labelled answers that make claims, with at least {FEWEST_OF_A_CLASS} "
            f"passes and {FEWEST_OF_A_CLASS} failures. Found {passes} passes and {failures} failures."
        )


def _assign_folds(digests: Sequence[str], groups: Sequence[Hashable]) -> dict[str, int]:
    """Groups are dealt out in an order that their names fix. A repeated record has one fold, whatever its groups."""
    group_of = dict(zip(digests, (digest(str(group)) for group in groups), strict=True))
    order = {group: place for place, group in enumerate(sorted(set(group_of.values())))}
    if len(order) < CROSS_FIT_FOLDS:
        raise InputError(f"Fitting needs labels on at least {CROSS_FIT_FOLDS} different questions. Found {len(order)}.")
    return {key: order[group] % CROSS_FIT_FOLDS for key, group in group_of.items()}


def _fit_threshold(start: Calibration, labelled: Labelled, settings: GroundingSettings) -> Calibration:
    """The power with the best accuracy; of equals, the one nearest to no change."""
    candidates = [start.model_copy(update={"power": power}) for power in POWERS]
    return max(candidates, key=lambda each: _quality([each] * len(labelled), labelled, settings).accuracy)


def _quality(calibrations: Sequence[Calibration], labelled: Labelled, settings: GroundingSettings) -> FitQuality:
    pairs = zip(calibrations, labelled, strict=True)
    scores = np.array([calibration.verdict(found, settings).score for calibration, (found, _) in pairs])
    passed = np.array([label for _, label in labelled])
    area = auc_of(scores, passed)
    return FitQuality(
        auc=0.5 if area is None else round(area, 4), accuracy=round(np.mean((scores >= PASS_MARK) == passed), 4)
    )
