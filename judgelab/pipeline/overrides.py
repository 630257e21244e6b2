"""Merging overrides into settings.

A key or a header belongs to the address that it was named with, so an override of the address does not inherit it.
Before a merge, each credential is tagged with its address. Afterwards, one whose tag is not the address that now
stands beside it is dropped.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

from judgelab.core.errors import InputError
from judgelab.core.progress import say_once

Values = dict[str, Any]
Change = Callable[[str, str], str | None]  # from a variable's name and the address in force
CREDENTIAL_OF = {"base_url": "api_key_env", "target": "headers_env"}
_TAG = " for "


def with_overrides(base: Mapping[str, Any], overrides: Iterable[Mapping[str, Any]]) -> list[Values]:
    """The base under each set of overrides. Its keys and headers go only to the address that it names."""
    base = tagged(base)
    results = [merged(base, nested(own)) for own in overrides]
    require_one_address(results)
    return list(map(untagged, results))


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Values:
    result = dict(base)
    for key, value in changes.items():
        both_sections = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = merged(result[key], value) if both_sections else value
    return result


def nested(values: Mapping[str, Any]) -> Values:
    """`retrieve.k: 5` means the same as `retrieve: {k: 5}`."""
    result: Values = {}
    for key, value in values.items():
        first, _, rest = str(key).partition(".")
        inner = {rest: value} if rest else value
        result = merged(result, {first: nested(inner) if isinstance(inner, Mapping) else inner})
    return result


def flattened(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping) and value:
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def differences(base: Mapping[str, Any], other: Mapping[str, Any]) -> Values:
    """The dotted keys at which `other` departs from `base`, with its values."""
    before = dict(flattened(base))
    return {key: value for key, value in flattened(other) if key not in before or before[key] != value}


def tagged(values: Mapping[str, Any]) -> Values:
    return _changed(values, lambda variable, origin: variable + _TAG + origin)


def untagged(values: Mapping[str, Any]) -> Values:
    def keep(tagged_variable: str, origin: str) -> str | None:
        variable, _, owner = tagged_variable.partition(_TAG)
        if owner and origin and owner != origin:
            say_once(
                f"{variable} is named for {owner}, so {origin} is not sent it. If it should be, name it there too."
            )
            return None
        return variable

    return _changed(values, keep)


def require_one_address(merged: Iterable[Mapping[str, Any]]) -> None:
    """A credential that was named with no address goes to the one that an override gives. It cannot go to two."""
    origins: dict[str, set[str]] = {}

    def note(variable: str, origin: str) -> str:
        if origin and variable.endswith(_TAG):
            origins.setdefault(variable.removesuffix(_TAG), set()).add(origin)
        return variable

    for values in merged:
        _changed(values, note)
    for variable, found in origins.items():
        if len(found) > 1:
            raise InputError(
                f"{variable} is named with no address, and would go to {' and '.join(sorted(found))}. "
                "Name it beside each address that should have it, and not above them."
            )


def _changed(values: Mapping[str, Any], change: Change, above: Mapping[str, Any] = {}) -> Values:
    """`above` is the section whose address a variant or a member of a jury takes, if it has none of its own."""
    section, result = {**above, **values}, dict(values)
    origin = _origin(section.get("base_url") or section.get("target"))
    for key, value in values.items():
        if key == "api_key_env" and isinstance(value, str):
            result[key] = change(value, origin)
        elif key == "headers_env" and isinstance(value, Mapping):
            headers = {header: change(str(variable), origin) for header, variable in value.items()}
            result[key] = {header: variable for header, variable in headers.items() if variable}
        elif key == "jury" and isinstance(value, list):
            result[key] = [_changed(one, change, section) if isinstance(one, Mapping) else one for one in value]
        elif key == "variants" and isinstance(value, Mapping):
            result[key] = {name: own and _changed(own, change, section) for name, own in value.items()}
        elif isinstance(value, Mapping):
            result[key] = _changed(value, change, above[key] if isinstance(above.get(key), Mapping) else {})
    return result


def _origin(address: object) -> str:
    """Scheme, host and port. A function has none, and is sent no header."""
    try:
        url = urlsplit(str(address).strip())
        port = url.port or {"http": 80, "https": 443}[url.scheme]
    except (ValueError, KeyError):
        return ""
    return f"{url.scheme}://{url.hostname}:{port}"
