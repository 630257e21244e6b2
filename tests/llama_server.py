"""A real llama.cpp server with SmolLM2-135M-Instruct, which `source .ci/llama.sh` prepares.

Put `from tests.llama_server import llama_url  # noqa: F401` in a conftest.py to get the fixture.
"""

import os
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.request
from contextlib import contextmanager

import pytest

MODEL = "smol"
START_SECONDS = 120


@pytest.fixture(scope="session")
def llama_url():
    with llama_server() as url:
        yield url


@contextmanager
def llama_server():
    """Yield its base_url, or skip the test when there is no server or model. It has 2 slots of 2,048 tokens."""
    gguf, program = os.environ.get("JUDGELAB_TEST_GGUF"), shutil.which("llama-server")
    if not gguf or not program:
        pytest.skip("no llama.cpp server: run `source .ci/llama.sh`")
    port = _free_port()
    options = f"--alias {MODEL} --host 127.0.0.1 --port {port} -c 4096 -np 2 --threads 1 --no-webui"
    with (
        tempfile.TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen([program, "-m", gguf, *options.split()], stdout=log, stderr=log) as process,
    ):
        try:
            if not _becomes_ready(process, f"http://127.0.0.1:{port}/health"):
                log.seek(0)
                pytest.fail(f"llama-server did not start:\n{log.read()[-2000:]}")
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _becomes_ready(process, health_url):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        try:
            with opener.open(health_url, timeout=5):
                return True
        except OSError:
            time.sleep(0.1)
    return False
