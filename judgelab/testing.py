"""A gate as an assertion, for pytest or any other test runner."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

from judgelab.analysis.gate import GateResult
from judgelab.api import gate

P = ParamSpec("P")


def _as_assertion(check: Callable[P, GateResult]) -> Callable[P, GateResult]:
    @wraps(check, assigned=())  # so that editors and help() show the gate's own signature
    def assert_passes(*args: P.args, **options: P.kwargs) -> GateResult:
        """Fail with the gate's table unless the run passes: `assert_passes("out", min={"correctness": 0.8})`."""
        __tracebackhide__ = True
        result = check(*args, **options)
        if not result.passed:
            raise AssertionError(repr(result))
        return result

    return assert_passes


assert_passes = _as_assertion(gate)
