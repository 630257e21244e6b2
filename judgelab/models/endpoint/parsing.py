"""Reading a model's reply against a schema: as JSON, else JSON inside prose, else a mark such as [[pass]].

The reply's last verdict counts. If that one is broken or out of range the reply is unreadable, whatever came before.
"""

import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from judgelab.tables.cells import whole_characters

FALLBACK = "fallback"
IN_PROSE, FROM_MARK = f"{FALLBACK}: JSON in prose", f"{FALLBACK}: mark"

_INVISIBLE = re.compile("[\u200b\u2060\ufeff]")
_OBJECT_START = re.compile(r"""\{\s*["']([^"'\n]{0,80})""")
_BROKEN = object()


class Unreadable(ValueError):
    """The message says what is wrong with the reply."""


class Parsed(NamedTuple):
    value: Any
    fallback: str  # that it took to find the value, if any


class _Found(NamedTuple):
    start: int
    end: int
    value: Any


def parse_reply(text: str, schema: Mapping[str, Any], shown: str = "") -> Parsed:
    """The object that the schema describes. `shown` is the text under test: nothing copied from it is a verdict."""
    text = _INVISIBLE.sub("", text).strip()
    objects = list(_objects(text))
    own = [found for found in objects if _is_attempt(found, schema) and not _is_copied(found, text, shown)]
    last = own[-1] if own else None
    if last and last.value is _BROKEN:
        raise Unreadable("its JSON is broken or cut off")
    if marked := _last_mark(_prose_after(last, objects, text), schema, shown):
        return Parsed(_conform({**dict.fromkeys(schema["properties"], text), **marked}, schema), FROM_MARK)
    if last is None:
        raise Unreadable(f"it has no JSON object of its own with the keys {list(schema['properties'])}")
    return Parsed(_conform(last.value, schema), "" if last.end - last.start == len(text) else IN_PROSE)


def without_thinking(text: str) -> str:
    """Remove inline reasoning, whose opening tag some servers leave out."""
    text = text.strip()
    thinking, closed, rest = text.partition("</think>")
    if not closed:
        return "" if text.startswith("<think>") else text
    first = next(_objects(text), None)
    inside_json = first and first.value is not _BROKEN and first.start < len(thinking) < first.end
    return text if inside_json else rest.strip()


def _objects(text: str) -> Iterator[_Found]:
    position = 0
    while match := _OBJECT_START.search(text, position):
        try:
            value, position = _DECODER.raw_decode(text, match.start())
        except (ValueError, RecursionError):
            value, position = _BROKEN, match.end()
        yield _Found(match.start(), position, value)


def _without_conflicts(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = {_plain(key): value for key, value in pairs}
    if len(found) < len(pairs) and any(found[_plain(key)] != value for key, value in pairs):
        raise ValueError("a key has two values")
    return dict(pairs)


def _no_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


_DECODER = json.JSONDecoder(object_pairs_hook=_without_conflicts, parse_constant=_no_constant, strict=False)


def _is_attempt(found: _Found, schema: Mapping[str, Any]) -> bool:
    """Whether the object is meant as the reply, rather than being some other JSON that the reply mentions."""
    return found.value is _BROKEN or not set(map(_plain, schema["properties"])).isdisjoint(map(_plain, found.value))


def _is_copied(found: _Found, text: str, shown: str) -> bool:
    if found.value is _BROKEN or "{" not in shown:
        return False
    return _squeezed(text[found.start : found.end]) in _squeezed(_INVISIBLE.sub("", shown))


def _prose_after(last: _Found | None, objects: list[_Found], text: str) -> str:
    position, pieces = last.end if last else 0, []
    for found in objects:
        if found.start >= position:
            pieces.append(text[position : found.start])
            position = found.end
    return "\n".join([*pieces, text[position:]])


def _last_mark(prose: str, schema: Mapping[str, Any], shown: str) -> dict[str, str]:
    """A mark can stand for the schema's last property, when that is a choice."""
    key, described = list(schema["properties"].items())[-1]
    if "enum" not in described or not (marks := _marks(prose, key)):
        return {}
    if marks[-1] in _marks(_INVISIBLE.sub("", shown), key, first_word=True):
        raise Unreadable("its verdict may be a quotation from the text under test")
    return {key: marks[-1]}


def _marks(text: str, key: str, first_word: bool = False) -> list[str]:
    rest = r"\W{0,8}\w+" if first_word else r"\s{0,8}.*"
    pattern = (
        rf"\[\[([^\[\]\n]{{1,40}})\]\]|\b(?:verdict|grade|score|rating|{re.escape(key)})[*_\"' ]{{0,4}}[:：]({rest})"
    )
    found = re.findall(pattern, text, re.IGNORECASE)
    return [_plain(re.sub(r"^[\s*_`\"'\[]+", "", a or b).rstrip(" \r*_`\"'].。!")) for a, b in found]


def _conform(value: Any, schema: Mapping[str, Any]) -> Any:
    validator = _validator(json.dumps(schema))
    value = _respelled(value, validator.schema)
    if error := next(validator.iter_errors(value), None):
        place = ".".join(map(str, error.path))
        raise Unreadable(whole_characters(f"{place}: {error.message[:200]}".removeprefix(": ")))
    return value


@lru_cache(maxsize=256)
def _validator(schema: str) -> Any:
    """With each $ref written out, since resolving one takes longer than the check that it stands for."""
    from jsonschema import Draft202012Validator

    definitions = json.loads(schema).get("$defs", {})

    def written_out(node: dict[str, Any]) -> Any:
        return definitions[node["$ref"].removeprefix("#/$defs/")] if "$ref" in node else node

    return Draft202012Validator(json.loads(schema, object_hook=written_out))


def _respelled(value: Any, schema: Mapping[str, Any]) -> Any:
    """Spell keys and choices as the schema does, so that case, and 2 for "2", do not matter."""
    if isinstance(value, dict) and "properties" in schema:
        keys = {_plain(key): key for key in schema["properties"]}
        renamed = {keys.get(_plain(key), key): item for key, item in value.items()}
        return {key: _respelled(item, schema["properties"].get(key, {})) for key, item in renamed.items()}
    if isinstance(value, list) and "items" in schema:
        return [_respelled(item, schema["items"]) for item in value]
    if "enum" in schema and isinstance(value, str | int | float):
        spelled = int(value) if isinstance(value, float) and value.is_integer() else value
        return next((choice for choice in schema["enum"] if _plain(str(choice)) == _plain(str(spelled))), value)
    return whole_characters(value) if isinstance(value, str) else value


@lru_cache(maxsize=1024)
def _plain(word: str) -> str:
    return _INVISIBLE.sub("", word).strip().casefold()


def _squeezed(text: str) -> str:
    """Without what a model may change as it copies JSON: spacing, quotes and case."""
    return re.sub(r"""[\s"'\\]""", "", text).casefold()
