"""A scenario's values, merged as Helm merges them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from bot.kube import documents
from bot.kube.objects import Body
from bot.plumbing.errors import BadInput
from bot.plumbing.memoize import by_content

_PART = re.compile(r"\[(\d{1,4})\]|((?:\\.|[^.\[\\])+)")
_ASSIGNMENT = re.compile(r"((?:[^=,\\]|\\.)+)=((?:\{[^}]*\}|[^,\\]|\\.)*)")


def merged(layers: Iterable[Any]) -> Body:
    """Later layers win, mapping by mapping."""
    result: Body = {}
    for layer in layers:
        if isinstance(layer, dict):
            for key, value in layer.items():
                both = isinstance(value, dict) and isinstance(result.get(key), dict)
                result[key] = merged([result[key], value]) if both else value
    return result


def leaves(values: Body, under: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """What a later layer replaces as a whole, with its keys: scalars, lists and empty mappings."""
    for key, value in values.items():
        if isinstance(value, dict) and value:
            yield from leaves(value, (*under, key))
        else:
            yield (*under, key), value


def of_file(content: bytes) -> Body:
    """Nothing if the file is broken: Helm will say so."""
    try:
        return merged(documents.load_all(content))
    except BadInput:
        return {}


@by_content
def parsed(content: bytes, name: str) -> Body:
    """BadInput, which calls the file `name`, if it holds no values. The result is shared: never change it."""
    try:
        layers = documents.load_all(content)
    except BadInput as error:
        raise BadInput(f"{name} is not YAML: {error}") from None
    if not all(isinstance(layer, dict) for layer in layers):
        raise BadInput(f"{name} is not a mapping of values")
    return merged(layers)


def of_set(assignments: Iterable[str]) -> Body:
    """What `--set` gives. Helm itself refuses a path that leads nowhere."""
    given: Body = {}
    for path, text in (pair for assignment in assignments for pair in _ASSIGNMENT.findall(assignment)):
        with suppress(BadInput):
            given = with_value(given, path, typed(text))
    return given


def typed(text: str, is_text: bool = False) -> Any:
    """One value of `--set`, or of `--set-string`."""
    if text.startswith("{") and text.endswith("}"):
        return [typed(item, is_text) for item in text[1:-1].split(",")]
    text = text.replace("\\,", ",")
    if is_text:
        return text
    if re.fullmatch(r"0|-?[1-9]\d{0,17}", text):
        return int(text)
    return {"true": True, "false": False, "null": None}.get(text.lower(), text)


def assignment(path: Iterable[str], value: bool | int | str) -> str:
    keys = (re.sub(r"([.,=\[\\])", r"\\\1", key) for key in path)
    return f"{'.'.join(keys)}={value if isinstance(value, str) else str(value).lower()}"


def with_value(tree: Body, path: str, value: Any) -> Body:
    """With the value at a path as `--set` spells it."""

    def placed(node: Any, parts: list[tuple[str, str]]) -> Any:
        if not parts:
            return value
        index, name = parts[0]
        if index:
            items = list(node) if isinstance(node, list) else []
            items += [None] * (int(index) + 1 - len(items))
            items[int(index)] = placed(items[int(index)], parts[1:])
            return items
        mapping, name = node if isinstance(node, dict) else {}, re.sub(r"\\(.)", r"\1", name)
        return mapping | {name: placed(mapping.get(name), parts[1:])}

    result = placed(tree, _PART.findall(path)[:100])
    if not isinstance(result, dict):
        raise BadInput(f"the value's path {path} does not begin with a key")
    return result
