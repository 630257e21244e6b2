import random
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import check_grad

from judgelab.core.errors import InputError
from judgelab.graders.base import Record
from judgelab.graders.grounding import calibration as methods
from judgelab.graders.grounding.fitting import _loss, fit_groundedness
from judgelab.graders.settings import GroundingSettings
from judgelab.stats.agreement import auc_of

DEFAULT = GroundingSettings()
FITTED = GroundingSettings(fitted="ours")
FACTS = "boats bring herring, cod and kelp to the stone harbour each morning before the fish market opens"


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def strict_labeller(count=60):
    """Half of the answers add one word, which the shipped judge forgives and this labeller does not."""
    labels = [index % 2 for index in range(count)]
    answers = [f"Each morning {'' if label else 'rusty '}{FACTS}." for label in labels]
    return [Record(f"Question {index}?", answer, (FACTS,)) for index, answer in enumerate(answers)], labels


def saved(*arguments, **options):
    fitted = fit_groundedness(*arguments, **options)
    fitted.save(Path("conf/fitted/ours.yaml"))
    return fitted


@pytest.mark.parametrize(
    ("method", "target"), [("lexical", "combiner"), ("lexical", "threshold"), ("overlap", "threshold")]
)
def test_fitting_learns_the_labellers_standard(method, target):
    fitted = saved(*strict_labeller(), DEFAULT, method, target)
    assert (fitted.before.accuracy, fitted.after.accuracy) == (0.5, 1)
    unseen = [Record("New?", record.answer, record.contexts) for record in strict_labeller(2)[0]]
    assert [verdict.score >= 0.5 for verdict in methods.grade(method, unseen, FITTED)] == [False, True]


def test_a_records_own_label_never_reaches_its_score():
    records, labels = strict_labeller()
    scores = []
    for first in (0, 1):
        saved(records, [first, *labels[1:]], DEFAULT, "lexical")
        scores.append([verdict.score for verdict in methods.grade("lexical", records, FITTED)])
    assert scores[0][0] == scores[1][0]
    assert scores[0] != scores[1]


def test_a_later_audit_finds_the_cross_validated_figure():
    records, labels = strict_labeller()
    random.Random(0).shuffle(labels)
    fitted = saved(records, labels, DEFAULT, "lexical")
    scores = [verdict.score for verdict in methods.grade("lexical", records, FITTED)]
    assert auc_of(scores, labels) == pytest.approx(fitted.after.auc, abs=1e-4)


def test_a_group_shares_a_fold():
    fitted = saved(*strict_labeller(), DEFAULT, "lexical", groups=[0] * 40 + [1, 2, 3, 4] * 5)
    assert sorted(len(fold.held_out) for fold in fitted.folds) == [5, 5, 5, 5, 40]


def test_the_file_holds_no_text_of_the_records():
    saved(*strict_labeller(), DEFAULT, "lexical")
    text = Path("conf/fitted/ours.yaml").read_text()
    assert text.startswith("version: 1") and "herring" not in text and "Question" not in text


def test_unusable_labels_are_refused():
    records, labels = strict_labeller()
    with pytest.raises(InputError, match="Found 5 passes and 5 failures"):
        fit_groundedness(records[:10], labels[:10], DEFAULT, "lexical")
    with pytest.raises(InputError, match="Found 60 passes and 0 failures"):
        fit_groundedness(records, [1] * 60, DEFAULT, "lexical")
    with pytest.raises(InputError, match="different questions"):
        fit_groundedness(records, labels, DEFAULT, "lexical", groups=["one"] * 60)
    with pytest.raises(InputError, match="no combiner"):
        fit_groundedness(records, labels, DEFAULT, "overlap")


def test_a_file_fitted_to_another_judge_is_refused():
    records, labels = strict_labeller()
    saved(records, labels, DEFAULT, "lexical")
    with pytest.raises(InputError, match="fitted with method lexical, not overlap"):
        methods.grade("overlap", records, FITTED)
    with pytest.raises(InputError, match="fitted with over_claims min, not mean"):
        methods.grade("lexical", records, GroundingSettings(fitted="ours", over_claims="mean"))


def test_the_gradient_is_that_of_the_loss():
    rng = np.random.default_rng(0)
    data = rng.normal(size=3), rng.normal(size=(30, 3)), np.arange(30) // 3, np.arange(10) < 7, rng.random(10)
    assert check_grad(lambda w: _loss(w, *data)[0], lambda w: _loss(w, *data)[1], rng.normal(size=3)) < 1e-4
