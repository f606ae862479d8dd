"""Fields that hold more after each release."""

import json
from collections.abc import Iterator
from typing import Any

from bot.kube import fields
from bot.kube.fields import FieldPath
from bot.plumbing import limits


def growing(first: Any, second: Any, third: Any, path: FieldPath = ()) -> Iterator[FieldPath]:
    """The deepest places that gain something in the second release, and again in the third."""
    if first == second or second == third or len(path) > limits.YAML_NESTING:
        return
    one, two, three = map(fields.opened, (first, second, third))
    inner: list[FieldPath] = []
    # If a mapping began empty, report the mapping and not each new key in it.
    if isinstance(two, dict) and isinstance(three, dict) and isinstance(one, dict) and one:
        for key in two:
            inner += growing(one.get(key), two[key], three.get(key), (*path, key))
    elif all(isinstance(side, list) for side in (one, two, three)) and len(one) == len(two) == len(three):
        for index, items in enumerate(zip(one, two, three, strict=True)):
            inner += growing(items[0], items[1], items[2], (*path, index))
    if inner:
        yield from inner
    elif _extends(one, two) and _extends(two, three):
        yield path


def size(value: Any) -> int:
    if value is fields.MISSING or value is None:
        return 0
    return len(value if isinstance(value, str) else json.dumps(value))


def _extends(old: Any, new: Any) -> bool:
    """Length alone would not do: keys and timestamps vary in length by chance."""
    if isinstance(new, dict | list):
        return _count(new) > _count(old)
    if not isinstance(new, str) or size(new) <= size(old):
        return False
    rest = iter(new)
    return old is None or all(character in rest for character in str(old))


def _count(value: Any) -> int:
    return sum(leaf is not None for _, leaf in fields.leaves(value, enter=lambda _: False))
