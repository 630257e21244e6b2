import json

import numpy as np
import pytest

from judgelab.core.errors import InputError
from judgelab.graders.base import Record
from judgelab.graders.judge import Judge
from judgelab.graders.registry import get_metric
from judgelab.graders.settings import JudgeSettings
from judgelab.models import cross_encoder, nli
from tests.mock_endpoint import MockEndpoint
from tests.mock_model import blocks

QUESTION = "What is the refund window?"
NEW, OLD = "The refund window is 30 days.", "The refund window is 14 days."
RECORD = Record(QUESTION, "", (f"Refunds\n{NEW} Cats purr.", f"Dogs bark. {OLD}"), context_dates=("2026-01-01", None))
LOCAL = JudgeSettings(backend="local")


def grade(*records, settings=LOCAL):
    return Judge(settings).grade("context_agreement", records)


@pytest.fixture
def models(monkeypatch):
    """In place of the models: only sentences on the window are relevant, and any two contradict each other."""

    def logits(model, pairs):
        return np.array([9.0 if "window" in passage else -9.0 for _, passage in pairs])

    monkeypatch.setattr(cross_encoder, "relevance_logits", logits)
    monkeypatch.setattr(nli, "contradiction", lambda model, pairs: np.ones(len(pairs)))


def test_the_local_models_find_a_conflict_on_what_was_asked():
    pytest.importorskip("torch")
    records = [
        RECORD,
        Record("Is the museum open on Sundays?", "", ("The museum is open on Sundays.", "It is closed on Sundays.")),
        Record(QUESTION, "", (NEW, "You can get a refund within 30 days.")),
        Record(QUESTION, "", (f"{NEW} Our office is in Leeds.", "Our office is in York.")),
    ]
    assert [verdict.score for verdict in grade(*records)] == [0, 0, 1, 1]


def test_the_reason_names_both_sentences_and_their_dates(models):
    (verdict,) = grade(RECORD)
    assert verdict.reason == f'The sources disagree: "{NEW}" (2026-01-01) against "{OLD}".'
    assert [(part.text, part.evidence) for part in verdict.parts] == [(NEW, OLD)]


def test_only_different_sentences_of_different_contexts_are_compared(models):
    records = [Record(QUESTION, "", contexts) for contexts in ((f"{NEW} {OLD}", "Cats purr."), (NEW, f"Hello. {NEW}"))]
    assert [verdict.score for verdict in grade(*records)] == [1, 1]


def test_the_model_must_be_sure_in_both_directions(models, monkeypatch):
    monkeypatch.setattr(nli, "contradiction", lambda _, pairs: np.array([0.99 if NEW in a else 0.5 for a, _ in pairs]))
    assert grade(RECORD)[0].score == 1


def test_a_model_that_has_no_label_for_contradiction_passes_nothing(models, monkeypatch):
    monkeypatch.setattr(nli, "contradiction", lambda _, pairs: np.zeros(len(pairs)))
    assert grade(RECORD)[0].status == "needs_model"


def test_a_custom_judge_leaves_it_to_the_local_models(models):
    assert grade(RECORD, settings=JudgeSettings(backend="custom"))[0].score == 0


def test_the_llm_judge_sees_dated_contexts_and_is_not_asked_about_fewer_than_two():
    with MockEndpoint() as mock:
        mock.script = lambda call: json.dumps({"reason": "30 against 14 days.", "verdict": "fail"})
        few = [Record(QUESTION, "", contexts) for contexts in ((NEW, NEW, " "), ("",))]
        verdicts = grade(RECORD, *few, settings=mock.settings(JudgeSettings, backend="llm"))
        (call,) = mock.calls
    assert [(verdict.score, verdict.status) for verdict in verdicts] == [(0, "ok"), (1, "ok"), (None, "no_contexts")]
    assert blocks(call.user, "context") == list(RECORD.contexts) and 'date="2026-01-01"' in call.user
    assert not blocks(call.user, "answer")


@pytest.mark.parametrize("values", [{"backend": "lexical"}, {"methods": {"context_agreement": "lexical"}}])
def test_lexical_opens_and_says_what_to_set(values, here):
    settings = JudgeSettings(**values)
    with pytest.raises(InputError, match="context_agreement to local or llm"):
        get_metric("context_agreement").check(settings)
    (here / "conf/rubrics").mkdir(parents=True)
    (here / "conf/rubrics/own.yaml").write_text("intercept: 0\nterms: [{metric: context_agreement}]")
    with pytest.raises(InputError, match="context_agreement to local or llm"):
        get_metric("own").files(settings)
    assert grade(RECORD, settings=settings)[0].status == "needs_model"
