"""Amounts such as `500m` and `1Gi`, which have many spellings."""

import math
import re
from fractions import Fraction
from typing import Any

_BINARY = {f"{letter}i": 1024**power for power, letter in enumerate("KMGTPE", 1)}
_DECIMAL = {suffix.strip(): Fraction(1000) ** power for power, suffix in enumerate("num kMGTPE", -3)}
_QUANTITY = re.compile(
    r"([-+]?(?:\d{1,30}\.?\d{0,30}|\.\d{1,30}))(?:([eE][-+]?\d{1,2})|([KMGTPE]i|[numkMGTPE]))?"
)


def amount(value: Any) -> Fraction | None:
    """None if the value is no quantity."""
    match = _QUANTITY.fullmatch(str(value).strip())
    if not match:
        return None
    return Fraction(match[1] + (match[2] or "")) * (_BINARY | _DECIMAL)[match[3] or ""]


def canonical(value: Any) -> Any:
    """As the API server writes it back: a whole number of the largest unit of the same family."""
    exact = amount(value)
    if exact is None:
        return value
    if not exact:
        return "0"
    exact = Fraction(math.ceil(exact * 1000), 1000)
    binary = str(value).endswith("i") and exact.denominator == 1 and exact >= 1024
    units = {"": 1} | _BINARY if binary else _DECIMAL
    suffix = next(suffix for suffix in reversed(units) if (exact / units[suffix]).denominator == 1)
    return f"{exact / units[suffix]}{suffix}"
