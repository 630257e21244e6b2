"""Check a judge against people, choose what they label, and correct what is left."""

import sys
from types import ModuleType
from typing import Any


class _Callable(ModuleType):
    """`judgelab.audit` names both this package and the function that users call, so the package forwards the call."""

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        from judgelab.audit.agreement import audit

        return audit(*arguments, **options)


sys.modules[__name__].__class__ = _Callable
