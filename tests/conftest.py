import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from tests.llama_server import llama_url  # noqa: F401

ROOT = Path(__file__).parent.parent

# A shell starts background jobs with Ctrl-C ignored, and the tests of Ctrl-C would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """Every test starts with empty caches of its own."""
    monkeypatch.setenv("JUDGELAB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def cases():
    return ROOT / "tests" / "cases"


@pytest.fixture(scope="session")
def public_data():
    folder = Path(os.environ.get("JUDGELAB_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no public data sets: set JUDGELAB_DATA to their folder")
    return folder


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working directory."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "work"
