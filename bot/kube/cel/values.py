"""The values of CEL beyond JSON's, its errors, and what it takes to compare values."""

from collections.abc import Callable, Iterable
from typing import Any

from bot.kube.cel.budget import Budget


class Failure(ValueError):
    """An expression's error, in words that follow "the expression". They never quote a value."""


class Absent(Failure):
    def __init__(self, key: Any) -> None:
        super().__init__("reads a key, which is absent")
        self.key = key


class Unknown(Exception):
    """Stands where a placeholder does, and is raised when the result depends on it."""


class Optional(list[Any]):
    """Holds one value or none."""


class Record(dict[str, Any]):
    """An object with named fields, which a rule spells with escapes."""


class Unordered(list[Any]):
    """A set, or a list whose items are told apart by `keys`."""

    keys: list[str]


TYPES: dict[str, type] = {"string": str, "double": float, "map": dict, "null_type": type(None)}
TYPES |= {kind.__name__: kind for kind in (int, bool, bytes, list, type)} | {"optional_type": Optional}
_TYPE_NAMES = {kind: name for name, kind in TYPES.items()}


def type_of(value: Any) -> type:
    kind = type(value)
    return dict if kind is Record else list if kind is Unordered else kind


def type_name(value: Any) -> str:
    return _TYPE_NAMES.get(type_of(value)) or type(value).__name__.lower()


def of_type(value: Any, *kinds: type) -> Any:
    if type(value) not in kinds and type_of(value) not in kinds:
        raise TypeError
    return value


def sure(is_sure: object, value: Any) -> Any:
    if not is_sure:
        raise ValueError
    return value


def known(value: Any) -> Any:
    """A list, a map or a variable may hold an error, which counts only once it is read."""
    if isinstance(value, Exception):
        raise value.with_traceback(None)
    return value


def without_nulls(value: Any, budget: Budget) -> Any:
    """As an API server would read it: a null field is absent, and a huge number is a float."""
    if type(value) is dict:
        budget.spend(len(value))
        return {key: without_nulls(item, budget) for key, item in value.items() if item is not None}
    if type(value) is list:
        budget.spend(len(value))
        return [without_nulls(item, budget) for item in value]
    return float(value) if type(value) is int and abs(value) >= 1 << 63 else value


def reaches(outcome: bool, test: Callable[[Any], bool], items: Iterable[Any]) -> bool:
    """Whether the test has that outcome for any item. If so, what could not be told of the others is moot."""
    doubt: Exception | None = None
    for item in items:
        try:
            if test(item) is outcome:
                return True
        except Unknown as unknown:
            doubt = unknown
        except Failure as failure:
            doubt = doubt or failure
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
    if len(one) != len(other) or type_of(one) is not type_of(other):
        return False
    if isinstance(one, Unordered):
        return contains_all(budget, one, other)
    return not reaches(False, lambda pair: equal(budget, *pair), zip(one, other, strict=True))


def contains(budget: Budget, items: Any, wanted: Any) -> bool:
    if isinstance(of_type(items, list, dict), dict):
        budget.read(wanted)
        return wanted in items
    return reaches(True, lambda item: equal(budget, wanted, item), items)


def contains_all(budget: Budget, items: list[Any], wanted: list[Any]) -> bool:
    return not reaches(False, lambda item: contains(budget, items, item), of_type(wanted, list))
