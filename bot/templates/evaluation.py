"""What the functions that conditions use give for known arguments."""

import operator
from collections.abc import Callable
from typing import Any

_KINDS = {
    "string": str,
    "bool": bool,
    "map": dict,
    "slice": list,
    "invalid": type(None),
    "float64": int | float,
    "map[string]interface {}": dict,
    "[]interface {}": list,
}


def text(value: Any) -> str:
    return "<nil>" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return 0


def _ordering(compare: Callable[[float, float], bool]) -> Callable[..., bool]:
    return lambda one, other: compare(_number(one), _number(other))


def _is_of_kind(kind: str, value: Any) -> bool:
    return isinstance(value, _KINDS[kind]) and (kind == "bool" or not isinstance(value, bool))


# Each raises LookupError or TypeError where it cannot tell. A literal is a text, however it is written.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "eq": lambda one, *others: text(one) in map(text, others),
    "ne": lambda one, other: text(one) != text(other),
    **{name: _ordering(getattr(operator, name)) for name in ("lt", "le", "gt", "ge")},
    **dict.fromkeys(("int", "int64", "float64", "atoi"), lambda value: int(_number(value))),
    **dict.fromkeys(("kindIs", "typeIs"), _is_of_kind),
    "add": lambda *values: int(sum(map(_number, values))),
    "sub": lambda one, other: int(_number(one) - _number(other)),
    "until": lambda end: _number(end) > 0,
    "kindOf": lambda value: next(kind for kind in _KINDS if _is_of_kind(kind, value)),
    "toString": text,
    "lower": lambda value: text(value).lower(),
    "upper": lambda value: text(value).upper(),
    "trim": lambda value: text(value).strip(),
    "len": lambda value: len(value or ()),
    "keys": list,
    "list": lambda *items: list(items),
    "dict": dict,
    "not": operator.not_,
    "empty": operator.not_,
    "default": lambda fallback, value: value or fallback,
    "required": lambda _, value: value,
    "contains": lambda part, value: part in text(value),
    "hasPrefix": lambda part, value: text(value).startswith(part),
    "hasSuffix": lambda part, value: text(value).endswith(part),
    "has": lambda item, items: text(item) in map(text, items or ()),
    "hasKey": lambda mapping, key: key in (mapping or {}),
}
