"""Whether an answer is JSON that fits a schema. Nothing is ever fetched."""

import json
from collections.abc import Iterator
from typing import Any

import jsonschema
import referencing
import regex
from referencing.exceptions import Unresolvable

from judgelab.core.errors import InputError
from judgelab.graders.base import Record, Verdict
from judgelab.graders.code.checks import PATTERN_SECONDS, SHOWN_CHARACTERS, CheckFunction

_FENCED = regex.compile(r"\s*+```\w*+(.*)```\s*+", regex.DOTALL)


def json_check(schema: dict[str, Any]) -> CheckFunction:
    draft = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
    try:
        draft.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise InputError(f"json_schema is not a valid schema: at {error.json_path}, {error.message}") from None
    # An empty registry resolves references within the schema alone. With `$schema` kept, one to the root would
    # switch back to the stock validator, whose patterns have no time limit.
    validator = jsonschema.validators.extend(draft, {"pattern": _timed_pattern})(
        {key: value for key, value in schema.items() if key != "$schema"},
        registry=referencing.Registry(),
        format_checker=draft.FORMAT_CHECKER,
    )

    def run(record: Record) -> Verdict:
        fenced = _FENCED.fullmatch(record.answer)
        try:
            value = json.loads(fenced[1] if fenced else record.answer, parse_constant=_refuse)
            problem = jsonschema.exceptions.best_match(validator.iter_errors(value))
        except (ValueError, RecursionError) as error:
            return Verdict(0.0, reason=f"is not JSON: {error}")
        except Unresolvable as error:
            raise InputError(
                f"json_schema: the $ref {error.ref!r} is not in the schema, and is never fetched."
            ) from None
        return (
            Verdict(0.0, reason=f"{problem.json_path}: {problem.message}"[:SHOWN_CHARACTERS])
            if problem
            else Verdict(1.0)
        )

    return run


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not a JSON number")


def _timed_pattern(validator: Any, pattern: str, value: object, schema: object) -> Iterator[Exception]:
    if isinstance(value, str) and not regex.search(pattern, value, timeout=PATTERN_SECONDS):
        yield jsonschema.ValidationError(f"{value!r} does not match {pattern!r}")
