import pytest

from judgelab.core.errors import InputError
from judgelab.models import cross_encoder, nli

pytest.importorskip("torch")

PAIRS = [("The shop opens at nine.", "The shop opens."), ("The shop opens at nine.", "The shop never opens.")]


@pytest.mark.parametrize("model", [nli.ENGLISH, nli.MULTILINGUAL])
def test_entailment(model):
    follows, denies = nli.entailment(model, PAIRS)
    assert follows > 0.9 and denies < 0.1


def test_contradiction_needs_its_label():
    follows, denies = nli.contradiction(nli.MULTILINGUAL, PAIRS)
    assert follows < 0.1 and denies > 0.9
    assert nli.contradiction(nli.ENGLISH, PAIRS).tolist() == [0, 0]


def test_a_single_logit_model_reads_past_its_length_limit():
    filler = "Low hills shelter the lanes. " * 100
    pairs = [(filler + ending, "The shop opens at nine.") for ending in ("Each day the shop opens at nine.", "")]
    stated, not_stated = nli.entailment(cross_encoder.ENGLISH, pairs)
    assert 1 > stated > 0.5 > not_stated > 0


def test_labels_are_read_from_the_model():
    assert nli._entailment_labels("m", {"CONTRADICTION": 0, "NEUTRAL": 1, "ENTAILMENT": 2}) == [2]
    assert nli._entailment_labels("m", {"not_entailment": 0, "entailment": 1}) == [1]
    with pytest.raises(InputError, match="no label for entailment"):
        nli._entailment_labels("m", {"happy": 0, "sad": 1})


def test_a_repeated_pair_is_computed_once(monkeypatch):
    first = nli.entailment(cross_encoder.ENGLISH, PAIRS).tolist()
    monkeypatch.setattr(nli, "load_model", None)
    assert nli.entailment(cross_encoder.ENGLISH, PAIRS * 2).tolist() == first * 2
