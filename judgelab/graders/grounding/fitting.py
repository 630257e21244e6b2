"""Fitting a groundedness judge to a user's labels, with every labelled record cross-fitted."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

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
from judgelab.stats import Flags, Floats, Ints
from judgelab.stats.agreement import auc_of

Labelled = Sequence[tuple[Examination, bool]]
PRIOR_STRENGTH = 1.0  # the precision of a normal prior on each weight, against the likelihood of the labels
CROSS_FIT_FOLDS = 5
MIN_LABELS_TO_FIT = 30
MIN_PER_CLASS = 5
POWERS = sorted(np.geomspace(1 / 32, 32, 81).round(3).tolist(), key=lambda power: abs(np.log(power)))


def fit_combiner(sets: Sequence[Labelled], prior: Calibration) -> Calibration:
    """Weights near the prior's. Labellers differ in strictness, so each set has its own bias; their mean is kept."""
    usable = [answers for labelled in sets if (answers := list(_features(labelled, prior)))]
    if not usable:
        return prior
    rows, answer_of, passed, balance = [], [], list[bool](), []
    for indicator, answers in zip(np.eye(len(usable)), usable, strict=True):
        counts = Counter(label for _, label in answers)
        for claims, label in answers:
            rows += [(*indicator, *features) for features in claims]
            answer_of += [len(passed)] * len(claims)
            passed.append(label)
            balance.append(0.5 * len(answers) / counts[label])  # passes and failures weigh the same in all
    start = np.array([*[prior.bias] * len(usable), *prior.weights.values()])
    data = tuple(map(np.array, (start, rows, answer_of, passed, balance)))
    biases, weights = np.split(minimize(_loss, start, data, jac=True, method="L-BFGS-B").x, [len(usable)])
    return Calibration(bias=round(biases.mean(), 3), weights=dict(zip(prior.weights, weights.round(3), strict=True)))


def _features(labelled: Labelled, prior: Calibration) -> Iterator[tuple[list[tuple[float, ...]], bool]]:
    """Of each claim's best evidence. Evidence without features, such as a copy, says nothing about the weights."""
    for examination, label in labelled:
        best = [max(supports, key=prior.support) for _, supports in examination.claims if supports]
        if features := [support.features for support in best if support.features]:
            yield features, label


def _loss(
    weights: Floats, prior: Floats, claims: Floats, answer_of: Ints, passed: Flags, balance: Floats
) -> tuple[float, Floats]:
    """The negative log posterior and its gradient. An answer passes when all of its claims do."""
    logits, shift = claims @ weights, weights - prior
    log_pass = np.bincount(answer_of, log_expit(logits)).clip(max=-1e-9)
    fail = -np.expm1(log_pass)
    loss = -balance @ np.where(passed, log_pass, np.log(fail)) + PRIOR_STRENGTH / 2 * shift @ shift
    slope = balance * np.where(passed, -1, np.exp(log_pass) / fail)
    return float(loss), claims.T @ (slope[answer_of] * expit(-logits)) + PRIOR_STRENGTH * shift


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
        # The power with the best accuracy; of equals, the one nearest to no change.
        candidates = [start.model_copy(update={"power": power}) for power in POWERS]
        return max(candidates, key=lambda each: _quality([each] * len(examples), examples, settings).accuracy)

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
    if len(passed) < MIN_LABELS_TO_FIT or min(passes, failures) < MIN_PER_CLASS:
        raise InputError(
            f"Fitting needs {MIN_LABELS_TO_FIT} labelled answers that make claims, with at least {MIN_PER_CLASS} "
            f"passes and {MIN_PER_CLASS} failures. Found {passes} passes and {failures} failures."
        )


def _assign_folds(digests: Sequence[str], groups: Sequence[Hashable]) -> dict[str, int]:
    """Groups are dealt out in an order that their names fix. A repeated record has one fold, whatever its groups."""
    group_of = dict(zip(digests, (digest(str(group)) for group in groups), strict=True))
    order = {group: place for place, group in enumerate(sorted(set(group_of.values())))}
    if len(order) < CROSS_FIT_FOLDS:
        raise InputError(f"Fitting needs labels on at least {CROSS_FIT_FOLDS} different questions. Found {len(order)}.")
    return {key: order[group] % CROSS_FIT_FOLDS for key, group in group_of.items()}


def _quality(calibrations: Sequence[Calibration], labelled: Labelled, settings: GroundingSettings) -> FitQuality:
    pairs = zip(calibrations, labelled, strict=True)
    scores = np.array([calibration.verdict(found, settings).score for calibration, (found, _) in pairs])
    passed = np.array([label for _, label in labelled])
    area, accuracy = auc_of(scores, passed), np.mean((scores >= PASS_MARK) == passed)
    return FitQuality(auc=0.5 if area is None else round(area, 4), accuracy=round(accuracy, 4))
