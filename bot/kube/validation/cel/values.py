"""An object's values as a rule sees them, and what it takes to compare them."""

import base64
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Any

from bot.kube.objects import dig, mapping_at, texts_at
from bot.kube.validation import strings
from bot.kube.validation.budget import Budget
from bot.kube.validation.walk import is_placeholder

# What a rule's error comes to in Python, be it the rule's own or one of something that daytwo lacks.
ERRORS = (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError)

_CONVERSIONS: dict[tuple[Any, Any], Callable[[Any], Any]] = {
    ("integer", float): int,
    ("number", int): float,
    ("byte", str): base64.b64decode,
    ("duration", str): strings.duration,
    ("date", str): lambda text: datetime.fromisoformat(text).replace(tzinfo=UTC),
    ("date-time", str): strings.timestamp,
}


class Unknown(Exception):
    """Stands where a placeholder does, and is raised when the result depends on it."""


class Optional(list[Any]):
    """Holds one value or none."""


class Record(dict[str, Any]):
    """An object with named fields, which a rule spells with escapes."""


class Unordered(list[Any]):
    """A set, or a list whose items are told apart by `keys`."""

    keys: list[str]


def typed(value: Any, schema: Any, budget: Budget) -> Any:
    budget.spend(2 + len(value) // 256 if type(value) is str else 2)
    if is_placeholder(value) or (isinstance(value, dict) and any(map(is_placeholder, value))):
        return Unknown()
    if isinstance(value, dict):
        fields, others = mapping_at(schema, "properties"), dig(schema, "additionalProperties")
        entries = {key: typed(item, fields.get(key, others), budget) for key, item in value.items()}
        return Record({key: item for key, item in entries.items() if item is not None}) if fields else entries
    if isinstance(value, list):
        items = [typed(item, dig(schema, "items"), budget) for item in value]
        if dig(schema, "x-kubernetes-list-type") in ("set", "map"):
            items = Unordered(items)
            items.keys = texts_at(schema, "x-kubernetes-list-map-keys")
        return items
    try:
        convert = _CONVERSIONS.get((dig(schema, "format" if type(value) is str else "type"), type(value)))
        return convert(value) if convert else value
    except ERRORS:
        return ValueError()


def known(value: Any) -> Any:
    if isinstance(value, Exception):
        raise type(value)
    return value


def reaches(outcome: bool, test: Callable[[Any], bool], items: Iterable[Any]) -> bool:
    """Whether the test has that outcome for any item. If so, what could not be told of the others is moot."""
    doubt: type[Exception] | None = None
    for item in items:
        try:
            if test(item) is outcome:
                return True
        except Unknown:
            doubt = Unknown
        except ERRORS:
            doubt = doubt or ValueError
    if doubt:
        raise doubt
    return False


def equal(budget: Budget, one: Any, other: Any) -> bool:
    budget.spend(2 + len(one) // 256 if type(one) in (str, bytes) else 2)
    one, other = known(one), known(other)
    if isinstance(one, dict) and isinstance(other, dict):
        budget.spend(len(one) + len(other))
        return not reaches(
            False, lambda key: equal(budget, one.get(key, ...), other.get(key, ...)), one | other
        )
    if not isinstance(one, list) or not isinstance(other, list):
        return bool(one == other) and (type(one) is bool) == (type(other) is bool)
    if len(one) != len(other):
        return False
    if isinstance(one, Unordered):
        return contains_all(budget, one, other)
    return not reaches(False, lambda pair: equal(budget, *pair), zip(one, other, strict=True))


def contains(budget: Budget, items: Any, wanted: Any) -> bool:
    if isinstance(items, dict):
        return wanted in items
    return reaches(True, lambda item: equal(budget, wanted, item), items)


def contains_all(budget: Budget, items: list[Any], wanted: list[Any]) -> bool:
    return not reaches(False, lambda item: contains(budget, items, item), wanted)
