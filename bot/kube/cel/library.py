"""CEL's functions and its usual extensions. A method takes its target as its first argument.

Where the API server's result is not known for certain, they raise an error.
"""

import base64
import json
import math
import operator
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

from bot.kube import documents, string_formats
from bot.kube.cel import kubernetes, patterns
from bot.kube.cel.budget import Budget
from bot.kube.cel.values import (
    Failure,
    Optional,
    Unordered,
    contains,
    contains_all,
    equal,
    known,
    of_type,
    reaches,
    sure,
    type_name,
    type_of,
    without_nulls,
)
from bot.plumbing.errors import BadInput

Functions = dict[str, Callable[..., Any]]

_NUMBERS = (int, float)
_BOOLS = dict.fromkeys(("1", "t", "true", "TRUE", "True"), True)
_BOOLS |= dict.fromkeys(("0", "f", "false", "FALSE", "False"), False)


def call(budget: Budget, name: str, arguments: list[Any]) -> Any:
    if name not in NAMES:
        raise Failure(f"calls {name}, which is unknown")
    try:
        result = _METERED[name](budget, *arguments) if name in _METERED else _plain(budget, name, arguments)
    except Failure:
        raise
    except (AttributeError, TypeError):
        types = ", ".join(map(type_name, arguments))
        raise Failure(
            f"applies an operator or function to the wrong types: {name.strip('_')}({types})"
        ) from None
    except (ArithmeticError, LookupError, OSError, ValueError):  # their own words may quote the value
        raise Failure(f"fails: {name.strip('_')} does not take the value that it was given") from None
    if type(result) is int and not -(1 << 63) <= result < 1 << 63:
        raise Failure("fails: integer overflow")
    return result


def _plain(budget: Budget, name: str, arguments: list[Any]) -> Any:
    budget.spend(5)
    for argument in arguments:
        budget.read(argument)
        if isinstance(argument, list):
            for item in argument:
                known(item)
    return _PLAIN[name](*arguments)


def _scalars(values: Any) -> Any:
    """Python would also order lists, at no cost to the budget."""
    if any(isinstance(value, list | dict) for value in of_type(values, list, tuple)):
        raise TypeError
    return values


def _add(budget: Budget, one: Any, other: Any) -> Any:
    budget.read(one)
    budget.read(other)
    if not isinstance(one, Unordered):
        return of_type(one, *_NUMBERS, str, bytes, list, datetime, timedelta) + other
    merged = Unordered(one)
    merged.keys = one.keys
    for item in other:
        mine, *theirs = ([known(each)[key] for key in one.keys] or each for each in (item, *merged))
        budget.spend(len(theirs) * (1 + len(one.keys)))
        index = next((index for index, each in enumerate(theirs) if equal(budget, mine, each)), len(merged))
        merged[index : index + 1] = [item]
    return merged


def _divide(one: Any, other: Any) -> Any:
    if type(one) is type(other) is int:
        return math.trunc(Fraction(one, other))
    return of_type(one, *_NUMBERS) / other if other else of_type(one, float) * math.copysign(math.inf, other)


def _string(value: Any) -> str:
    if type(value) is float:
        return repr(sure(not value or 1e-4 <= abs(value) < 1e6, value)).removesuffix(".0")
    if isinstance(value, datetime):
        return str(sure(not value.microsecond, value).isoformat()).replace("+00:00", "Z")
    if isinstance(value, timedelta):
        return f"{_string(value.total_seconds())}s"
    if type(value) in (bool, bytes):
        return str(value.decode() if type(value) is bytes else "true" if value else "false")
    return str(of_type(value, str, int, *kubernetes.ADDRESSES))


def _index(budget: Budget, holder: Any, wanted: Any, start: int | None = None, *, last: bool = False) -> int:
    budget.read(holder)
    if isinstance(holder, str):
        budget.spend(len(holder) * len(wanted) // 1000)
        end = None if start is None else start + len(wanted)
        return holder.rfind(wanted, 0, end) if last else holder.find(wanted, start)
    indexes = range(len(holder))[:: -1 if last else 1]
    return next((index for index in indexes if equal(budget, holder[index], wanted)), -1)


def _replace(budget: Budget, text: str, old: str, new: str, most: int = -1) -> str:
    budget.spend((len(text) + text.count(old) * len(new)) // 16)
    return text.replace(old, new, most)


def _split(budget: Budget, text: str, separator: str, most: int = -1) -> list[str]:
    budget.spend(len(text) // 16 + text.count(separator))
    parts = text.split(separator, max(most - 1, -1)) if separator else list(sure(most < 0, text))
    return parts if most else []


def _join(budget: Budget, texts: list[Any], separator: str = "") -> str:
    budget.read(texts)
    budget.spend(len(texts) * len(separator) // 16)
    return separator.join(map(known, of_type(texts, list)))


def _flatten(budget: Budget, items: list[Any], depth: int = 1) -> list[Any]:
    flat: list[Any] = []
    for item in of_type(items, list):
        budget.spend(1)
        flat += _flatten(budget, item, depth - 1) if depth and isinstance(known(item), list) else [item]
    return flat


def _distinct(budget: Budget, items: list[Any]) -> list[Any]:
    kept: list[Any] = []
    for item in of_type(items, list):
        kept += [] if contains(budget, kept, item) else [item]
    return kept


def _range(budget: Budget, count: int) -> list[int]:
    budget.spend(abs(count))
    return list(range(count))


def _format(budget: Budget, template: str, values: list[Any]) -> str:
    budget.read(template)
    left = list(of_type(values, list))[::-1]

    def clause(found: re.Match[str]) -> str:
        if found[0] == "%%":
            return "%"
        value, verb = known(left.pop()), found[0][-1]
        budget.read(value)
        budget.spend(10)
        if verb != "s":
            return format(of_type(value, *_NUMBERS), sure(verb in "dfexXob", found[0][1:]))
        return f"[{', '.join(map(_string, value))}]" if isinstance(value, list) else _string(value)

    return re.sub(r"%(?:\.\d\d?)?.", clause, template)


def _from_yaml(budget: Budget, text: str | bytes) -> Any:
    budget.spend(20 + len(of_type(text, str, bytes)) // 2)
    try:
        found = documents.load_all(text)
    except BadInput:
        raise Failure("fails: the text given to fromYaml is not valid YAML") from None
    if len(found) > 1:
        raise Failure("fails: the text given to fromYaml has several documents")
    return without_nulls(found[0], budget) if found else {}


def _merged(budget: Budget, _: list[Any], maps: list[Any]) -> dict[Any, Any]:
    budget.spend(sum(map(len, maps)))
    return {key: item for each in maps for key, item in each.items()}


def _timestamp(value: Any) -> datetime:
    if type(value) is int:
        return datetime.fromtimestamp(value, UTC)
    return value if isinstance(value, datetime) else string_formats.timestamp(value)


def _clock(read: Callable[[datetime], int], unit: str = "") -> Callable[..., int]:
    """Of a timestamp in a zone, or of a duration if there is a `unit` to count it in."""

    def part(time: Any, zone: str = "UTC") -> int:
        if isinstance(time, timedelta):
            return math.trunc(time / timedelta(**{sure(unit, unit): 1}))
        offset = re.fullmatch(r"([-+]?)(\d\d):(\d\d)|UTC", zone)
        if not offset:
            return read(time.astimezone(ZoneInfo(sure(len(zone) < 40, zone))))
        sign, hours, minutes = offset.groups("0")
        return read(time + timedelta(hours=int(sign + hours), minutes=int(sign + minutes)))

    return part


def _extreme(choose: Callable[[Any], Any]) -> Callable[..., Any]:
    return lambda *given: choose(
        of_type(number, *_NUMBERS) for number in (given[0] if isinstance(given[0], list) else given)
    )


def _ordered(compare: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda one, other: compare(*_scalars((one, other)))


# These pay for their own work, and know what to do with an item that is unknown.
_METERED: Functions = {
    "==": equal,
    "!=": lambda budget, one, other: not equal(budget, one, other),
    "!_": lambda _, value: not of_type(value, bool),
    "+": _add,
    "in": lambda budget, item, items: contains(budget, items, item),
    "size": lambda _, value: len(of_type(value, str, bytes, list, dict)),
    "hasValue": lambda _, optional: bool(list(map(known, of_type(optional, Optional)))),
    "indexOf": _index,
    "lastIndexOf": lambda *arguments: _index(*arguments, last=True),
    "replace": _replace,
    "split": _split,
    "join": _join,
    "flatten": _flatten,
    "distinct": _distinct,
    "lists.range": _range,
    "matches": patterns.matches,
    "find": lambda budget, text, pattern: next(patterns.found(budget, pattern, text), ""),
    "findAll": lambda budget, text, pattern, most=-1: list(
        islice(patterns.found(budget, pattern, text), None if most < 0 else most)
    ),
    "format": _format,
    "fromYaml": _from_yaml,
    "transformMapEntry of": _merged,
    "sets.contains": contains_all,
    "sets.equivalent": lambda budget, one, other: (
        contains_all(budget, one, other) and contains_all(budget, other, one)
    ),
    "sets.intersects": lambda budget, one, other: reaches(
        True, lambda item: contains(budget, one, item), other
    ),
}
_PLAIN: Functions = {
    "<": _ordered(operator.lt),
    "<=": _ordered(operator.le),
    ">": _ordered(operator.gt),
    ">=": _ordered(operator.ge),
    "-": operator.sub,
    "-_": operator.neg,
    "*": lambda one, other: of_type(one, *_NUMBERS) * of_type(other, *_NUMBERS),
    "/": _divide,
    "%": lambda one, other: one - _divide(of_type(one, int), of_type(other, int)) * other,
    "int": lambda value: math.floor(value.timestamp()) if isinstance(value, datetime) else int(value),
    "uint": lambda value: sure(int(value) >= 0, int(value)),
    "double": float,
    "bool": lambda value: value if type(value) is bool else _BOOLS[value],
    "string": _string,
    "bytes": lambda value: value if type(value) is bytes else value.encode(),
    "dyn": lambda value: value,
    "type": type_of,
    # Numbers
    "math.greatest": _extreme(max),
    "math.least": _extreme(min),
    "math.ceil": lambda number: float(math.ceil(number)),
    "math.floor": lambda number: float(math.floor(number)),
    "math.trunc": lambda number: float(math.trunc(number)),
    "math.round": lambda number: math.copysign(math.floor(abs(number) + 0.5), number),
    "math.sign": lambda number: type(number)((number > 0) - (number < 0)),
    "math.abs": abs,
    "math.sqrt": math.sqrt,
    "math.isInf": math.isinf,
    "math.isNaN": math.isnan,
    "math.isFinite": math.isfinite,
    "math.bitAnd": lambda one, other: +one & other,
    "math.bitOr": lambda one, other: +one | other,
    "math.bitXor": lambda one, other: +one ^ other,
    "math.bitNot": operator.invert,
    "math.bitShiftLeft": lambda number, bits: ((number << min(bits, 64)) + (1 << 63)) % (1 << 64) - (1 << 63),
    "math.bitShiftRight": lambda number, bits: +number % (1 << 64) >> bits if bits else number,
    # Texts
    "contains": str.__contains__,
    "startsWith": str.startswith,
    "endsWith": str.endswith,
    "charAt": lambda text, index: sure(0 <= index <= len(text), of_type(text, str)[index : index + 1]),
    "substring": lambda text, start, end=None: sure(
        0 <= start <= (start if end is None else end) <= len(text), of_type(text, str)[start:end]
    ),
    "lowerAscii": lambda text: text.encode().lower().decode(),
    "upperAscii": lambda text: text.encode().upper().decode(),
    "trim": str.strip,
    "strings.quote": lambda text: json.dumps(of_type(text, str), ensure_ascii=False),
    "base64.encode": lambda data: base64.b64encode(data).decode(),
    "base64.decode": lambda text: base64.b64decode(
        sure(re.fullmatch(r"[A-Za-z0-9+/=\s]*", text), text) + "=="
    ),
    # Lists and optionals
    "isSorted": lambda items: sorted(_scalars(items)) == items,
    "sort": lambda items: sorted(_scalars(items)),
    "min": lambda items: min(_scalars(items)),
    "max": lambda items: max(_scalars(items)),
    "sum": lambda items: sum((+item for item in items[1:]), items[0] if items else 0),
    "slice": lambda items, start, end: sure(0 <= start <= end <= len(items), items[start:end]),
    "reverse": lambda items: items[::-1],
    "first": lambda items: Optional(items[:1]),
    "last": lambda items: Optional(items[-1:]),
    "sortBy of": lambda items, keys: [
        items[index] for index in sorted(range(len(items)), key=_scalars(keys).__getitem__)
    ],
    "transformMap of": lambda keys, results: dict(zip(keys, results, strict=True)),
    "value": lambda optional: of_type(optional, Optional)[0],
    "optional.of": lambda value: Optional([value]),
    "optional.ofNonZeroValue": lambda value: Optional([value] if value else []),
    "optional.none": lambda: Optional(),
    # Times
    "duration": lambda value: value if isinstance(value, timedelta) else string_formats.duration(value),
    "timestamp": _timestamp,
    "getFullYear": _clock(lambda time: time.year),
    "getMonth": _clock(lambda time: time.month - 1),
    "getDate": _clock(lambda time: time.day),
    "getDayOfMonth": _clock(lambda time: time.day - 1),
    "getDayOfWeek": _clock(lambda time: time.isoweekday() % 7),
    "getDayOfYear": _clock(lambda time: time.timetuple().tm_yday - 1),
    "getHours": _clock(lambda time: time.hour, "hours"),
    "getMinutes": _clock(lambda time: time.minute, "minutes"),
    "getSeconds": _clock(lambda time: time.second, "seconds"),
    "getMilliseconds": _clock(lambda time: time.microsecond // 1000),
    **kubernetes.FUNCTIONS,
}
NAMES = _METERED.keys() | _PLAIN.keys()
