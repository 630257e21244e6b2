import os
import subprocess

import pytest

from tests.studies import environment


@pytest.mark.parametrize(("unbuffered", "status"), [("", 0), ("1", 141)])
def test_a_reader_that_stops_early_causes_no_message(here, unbuffered, status):
    reader, writer = os.pipe()
    os.close(reader)
    variables = environment(PYTHONUNBUFFERED=unbuffered)
    done = subprocess.run(["judgelab", "cache"], stdout=writer, stderr=subprocess.PIPE, env=variables)
    os.close(writer)
    assert (done.returncode, done.stderr) == (status, b"")
