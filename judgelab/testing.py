"""A gate as an assertion, for pytest or any other test runner."""

from pathlib import Path
from typing import Any

from judgelab.analysis.gate_result import GateResult
from judgelab.api import gate


def assert_passes(run: str | Path | None = None, **options: Any) -> GateResult:
    """Fail with the gate's table unless the run passes: `assert_passes("out", min={"correctness": 0.8})`.

    The options are those of `judgelab gate`, such as `max`, `baseline`, `margin`, `metrics` and `suite`.
    """
    __tracebackhide__ = True
    result = gate(run, **options)
    if not result.passed:
        raise AssertionError(repr(result))
    return result
