"""Devices and batches, with fakes in place of torch and the models."""

import sys
from unittest.mock import MagicMock

import numpy as np
import pytest

from judgelab.models import embedder, local
from judgelab.models.cluster import SHARD_ROWS
from tests.studies import LEXICAL, run, write_lines


@pytest.fixture
def fake(monkeypatch):
    """Stands for all three libraries. `embedded` lists the batches of documents."""

    def encode(texts, **_):
        return np.array([[len(text), 1.0] for text in texts])

    fake = MagicMock(embedded=[])
    fake.cuda.is_available.return_value = fake.backends.mps.is_available.return_value = False
    fake.SentenceTransformer().encode_query = encode
    fake.SentenceTransformer().encode_document = lambda texts, **_: fake.embedded.append(texts) or encode(texts)
    monkeypatch.setattr(embedder, "token_windows", lambda _, text, most: [text])
    for module in ("torch", "transformers", "sentence_transformers"):
        monkeypatch.setitem(sys.modules, module, fake)
    yield fake
    local._load.cache_clear()


@pytest.mark.parametrize(("device", "batch"), [("cpu", 16), ("cuda", 64), ("mps", 64)])
def test_models_go_to_a_gpu_and_get_larger_batches_there(fake, device, batch):
    fake.cuda.is_available.return_value = device == "cuda"
    fake.backends.mps.is_available.return_value = device == "mps"
    embedder.embed("fake", [str(number) for number in range(128)])
    local.load_model("fake", "Head")
    assert fake.SentenceTransformer.call_args.kwargs["device"] == device
    fake.Head.from_pretrained().to.assert_called_once_with(device)
    assert set(map(len, fake.embedded)) == {batch}
    assert SHARD_ROWS % batch == 0


def test_one_percent_more_documents_embeds_only_those(fake, here):
    write_lines("questions.jsonl", [{"question": "Where is mill 7?"}])
    study = {"world.documents": "docs.jsonl", "questions.file": "questions.jsonl", "index.embedder": "fake"}
    for numbers, expected in ((range(3, 303), 300), (range(303), 3)):
        write_lines("docs.jsonl", [{"doc_id": str(number), "text": f"Mill {number} is old."} for number in numbers])
        fake.embedded.clear()
        run(study | LEXICAL | {"retrieve.method": "dense"}, until="index")
        assert sum(map(len, fake.embedded)) == expected
