"""Field paths, which go on into the YAML, JSON and base64 that strings hold."""

import base64
import json
import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import zip_longest
from typing import Any

from bot.kube import documents
from bot.kube.objects import dig
from bot.plumbing import limits
from bot.plumbing.errors import BadInput

FieldPath = tuple[str | int, ...]

MISSING: Any = type("Missing", (), {"__repr__": lambda _: "(absent)"})()

_LARGE = 20_000  # characters
_PART = re.compile(r'\[(?P<index>\d+)\]|\.?\[(?P<quoted>"(?:[^"\\]|\\.)*")\]|(?:^|\.)(?P<key>[^.\[\]]+)')
_PLAIN_KEY = re.compile(r'[^.\[\]"\s]+')
_STRUCTURED = re.compile(r"\s*[\[{]|(?!#!)(?:\s*(?:#.*|---)\n)*\s*(?:- |[^\s:]+:(?:\s|$))")


def parse(text: str) -> FieldPath:
    """`a.b[0]["c.d"]` as a path."""
    path: list[str | int] = []
    position = 0
    while position < len(text):
        part = _PART.match(text, position)
        if not part:
            raise ValueError(f'not a field path from character {position + 1} on; write a.b[0]["c.d"]')
        path.append(int(part["index"]) if part["index"] else part["key"] or json.loads(part["quoted"]))
        position = part.end()
    return tuple(path)


def spell(path: FieldPath) -> str:
    return "".join(
        f".{part}" if isinstance(part, str) and _PLAIN_KEY.fullmatch(part) else f"[{json.dumps(part)}]"
        for part in path
    ).removeprefix(".")


def decoded(value: Any) -> Any:
    """The text that a base64 string holds, else the value itself."""
    if not isinstance(value, str):
        return value
    return (_decode_large if len(value) > _LARGE else _decode)(value)


def _decode(text: str) -> str:
    try:
        return base64.b64decode("".join(text.split()), validate=True).decode()
    except ValueError:
        return text


_decode_large = lru_cache(maxsize=8)(_decode)


def opened(value: Any) -> Any:
    """The mapping or list that a string holds as YAML or JSON, else the value itself."""
    if not isinstance(value, str) or not _STRUCTURED.match(value):
        return value
    return (_open_large if len(value) > _LARGE else _open_small)(value)


def _open(text: str) -> Any:
    try:
        found = documents.load_all(text)
    except BadInput:
        return text
    if not found or not all(isinstance(document, dict | list) for document in found):
        return text
    return found[0] if len(found) == 1 else found


_open_small = lru_cache(maxsize=2048)(_open)
_open_large = lru_cache(maxsize=8)(_open)


def readable(body: dict[str, Any]) -> dict[str, Any]:
    """An object with a Secret's `data` decoded, ready for `leaves` and `differences`."""
    if body.get("kind") == "Secret" and isinstance(body.get("data"), dict):
        return body | {"data": {key: decoded(value) for key, value in body["data"].items()}}
    return body


def get(value: Any, path: FieldPath) -> Any:
    """The value at a path, or MISSING."""
    for part in path:
        if isinstance(value, str):
            value = opened(decoded(value))
        if isinstance(value, dict) and part in value:  # noqa: SIM114
            value = value[part]
        elif isinstance(value, list) and isinstance(part, int) and part < len(value):
            value = value[part]
        else:
            return MISSING
    return value


def leaves(
    value: Any, enter: Callable[[str], object] = lambda _: True, path: FieldPath = ()
) -> Iterator[tuple[FieldPath, Any]]:
    """Every scalar with its path. Parsing is costly, so a string is opened only if `enter` accepts it."""
    stack = [(path, value)]
    while stack:
        path, value = stack.pop()
        if isinstance(value, str) and len(path) < limits.YAML_NESTING and enter(value):
            value = opened(value)
        if isinstance(value, dict):
            stack.extend(((*path, key), value[key]) for key in reversed(value))
        elif isinstance(value, list):
            stack.extend(((*path, index), value[index]) for index in reversed(range(len(value))))
        else:
            yield path, value


def differences(old: Any, new: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any, Any]]:
    """The deepest places where two values differ, each with both sides; one may be MISSING.

    Texts that hold the same data in another layout or order differ as texts, at their own path.
    """
    if is_same(old, new):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from differences(old.get(key, MISSING), new.get(key, MISSING), (*path, key))
    elif isinstance(old, list) and isinstance(new, list):
        for index, before, after in _aligned(old, new):
            yield from differences(before, after, (*path, index))
    elif isinstance(old, str) and isinstance(new, str) and len(path) < limits.YAML_NESTING:
        before, after = opened(old), opened(new)
        if type(before) is type(after) is not str and before != after:
            yield from differences(before, after, path)
        else:
            yield path, old, new
    else:
        yield path, old, new


def counterparts(old: list[Any], new: list[Any]) -> Iterator[tuple[int, Any]]:
    """Each new item's index, with the old item of its name. Others pair up only if the length is the same."""
    by_name = {str(item["name"]): item for item in old if dig(item, "name")}
    for index, item in enumerate(new):
        if name := dig(item, "name"):
            if str(name) in by_name:
                yield index, by_name[str(name)]
        elif len(old) == len(new) and not (item in (None, "") and item in old):
            yield index, old[index]


def _aligned(old: list[Any], new: list[Any]) -> Iterator[tuple[int, Any, Any]]:
    """Items side by side, so that one insertion does not show as a change to all that follow."""
    if len(old) == len(new):
        yield from zip(range(len(new)), old, new, strict=True)
        return
    old_names, new_names = (
        [repr(item.get("name", item) if isinstance(item, dict) else item) for item in side]
        for side in (old, new)
    )
    matcher = SequenceMatcher(None, old_names, new_names)
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        pairs = zip_longest(old[old_start:old_end], new[new_start:new_end], fillvalue=MISSING)
        for offset, (before, after) in enumerate(pairs):
            yield (old_start if after is MISSING else new_start) + offset, before, after


def is_same(one: Any, other: Any) -> bool:
    """As `==`, which takes true for 1."""
    if one is other or one != other:
        return one is other
    if isinstance(one, dict):
        return all(is_same(value, other[key]) for key, value in one.items())
    if isinstance(one, list | tuple):
        return all(map(is_same, one, other))
    return isinstance(one, bool) == isinstance(other, bool)
