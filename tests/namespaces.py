"""Running tests in Linux namespaces of their own, which need no privileges and take every process with them."""

import shutil
import subprocess
import sys

import pytest

from tests.studies import ROOT, environment

_UNSHARE = ["unshare", "--map-root-user", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]


def run_isolated(test_file, basetemp, **variables):
    """Run a file's tests where loopback is the only network, and where they may mount file systems."""
    if not shutil.which("unshare") or _isolated("mount", "-t", "tmpfs", "none", "/mnt").returncode:
        pytest.skip("this machine cannot make namespaces")
    done = _isolated(sys.executable, "-m", "pytest", "-q", f"--basetemp={basetemp}", test_file, **variables)
    assert done.returncode == 0, done.stdout + done.stderr


def _isolated(*command, **variables):
    script = 'ip link set lo up && "$@"'
    variables = environment(IN_TEST_NAMESPACE="1", **variables)
    command = [*_UNSHARE, "sh", "-c", script, "sh", *command]
    return subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)
