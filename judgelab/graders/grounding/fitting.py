"""Fitting a groundedness judge to a user's labels, with every labelled record cross-fitted."""

from collections.abc import Hashable, Sequence

import numpy as np

from judgelab.errors import InputError
from judgelab.graders.base import PASS_MARK, Record
from judgelab.graders.grounding.calibration import Calibration, Fitted, Fold, Quality, Target, record_digest, shipped
from judgelab.graders.grounding.combiner import Labelled, fit_combiner
from judgelab.graders.grounding.findings import FEATURES, Method, examine
from judgelab.graders.settings import GroundingSettings
from judgelab.hashing import digest
from judgelab.stats.agreement import auc_of

FOLDS = 5
FEWEST_LABELS = 30
FEWEST_OF_A_CLASS = 5
POWERS = sorted(np.geomspace(1 / 32, 32, 81).round(3).tolist(), key=lambda power: abs(np.log(power)))


def fit_groundedness(
    records: Sequence[Record],
    labels: Sequence[float],
    settings: GroundingSettings,
    method: Method = "local",
    target: Target = "combiner",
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
        for fold in range(FOLDS)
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
    if len(passed) < FEWEST_LABELS or min(passes, failures) < FEWEST_OF_A_CLASS:
        raise InputError(
            f"Fitting needs {FEWEST_LABELS} labelled answers that make claims, with at least {FEWEST_OF_A_CLASS} "
            f"passes and {FEWEST_OF_A_CLASS} failures. Found {passes} passes and {failures} failures."
        )


def _assign_folds(digests: Sequence[str], groups: Sequence[Hashable]) -> dict[str, int]:
    """Groups are dealt out in an order that their names fix. A repeated record has one fold, whatever its groups."""
    group_of = dict(zip(digests, (digest(str(group)) for group in groups), strict=True))
    order = {group: place for place, group in enumerate(sorted(set(group_of.values())))}
    if len(order) < FOLDS:
        raise InputError(f"Fitting needs labels on at least {FOLDS} different questions. Found {len(order)}.")
    return {key: order[group] % FOLDS for key, group in group_of.items()}


def _fit_threshold(start: Calibration, labelled: Labelled, settings: GroundingSettings) -> Calibration:
    """The power with the best accuracy; of equals, the one nearest to no change."""
    candidates = [start.model_copy(update={"power": power}) for power in POWERS]
    return max(candidates, key=lambda each: _quality([each] * len(labelled), labelled, settings).accuracy)


def _quality(calibrations: Sequence[Calibration], labelled: Labelled, settings: GroundingSettings) -> Quality:
    pairs = zip(calibrations, labelled, strict=True)
    scores = np.array([calibration.verdict(found, settings).score for calibration, (found, _) in pairs])
    passed = np.array([label for _, label in labelled])
    area = auc_of(scores, passed)
    return Quality(
        auc=0.5 if area is None else round(area, 4), accuracy=round(np.mean((scores >= PASS_MARK) == passed), 4)
    )
