"""The `x-kubernetes-validations` of a CRD."""

import base64
import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, NamedTuple

from bot.kube import string_formats
from bot.kube.cel import syntax
from bot.kube.cel.budget import Budget
from bot.kube.cel.interpreter import Interpreter
from bot.kube.cel.values import Failure, Optional, Record, Unknown, Unordered
from bot.kube.fields import FieldPath
from bot.kube.objects import Body, dig, mapping_at, mappings_at, texts_at
from bot.kube.validation.refusal import Refusal, Refusals, When
from bot.kube.validation.walk import is_placeholder

_PATH_PART = re.compile(r"\.([^.\[\]]+)|\['((?:\\.|[^'\\])*)'\]")
# By a text's format or a number's type, and by what the value is in Python.
_CONVERSIONS: dict[tuple[Any, Any], Callable[[Any], Any]] = {
    ("integer", float): int,
    ("number", int): float,
    ("byte", str): base64.b64decode,
    ("duration", str): string_formats.duration,
    ("date", str): lambda text: datetime.fromisoformat(text).replace(tzinfo=UTC),
    ("date-time", str): string_formats.timestamp,
}


class Ruled(NamedTuple):
    """A value whose schema has rules."""

    value: Any
    old: Any
    schema: Body
    path: FieldPath
    is_excused: bool  # by ratcheting, from all but transition rules


def refusals(ruled: Ruled, budget: Budget, certainty: Callable[[str], When]) -> Refusals:
    """`certainty` is given the text of a rule that is broken."""
    value, old, schema, path, is_excused = ruled
    new, before = (_typed(side, schema, budget) for side in (value, old))
    for rule in mappings_at(schema, "x-kubernetes-validations"):
        source = str(rule.get("rule") or "true")
        words = " ".join(str(rule.get("message") or source)[:1000].split())[:300]
        budget.spend(20 + len(source) // 4)
        when = certainty(source)
        try:
            parsed = syntax.parse(source)
            is_optional = rule.get("optionalOldSelf") is True
            if (old is None and not is_optional) if "oldSelf" in parsed.variables else is_excused:
                continue
            given = Optional([] if old is None else [before]) if is_optional else before
            if Interpreter(budget).condition(parsed.tree, {"self": new, "oldSelf": given}):
                continue
            cause = f"breaks a rule of its CRD: {words}"
        except Unknown:
            continue
        except Failure:
            cause, when = f"has a rule in its CRD that could not be evaluated: {words}", "unevaluated"
        parts = _PATH_PART.findall(str(rule.get("fieldPath", ""))[:1000])
        yield Refusal((*path, *(name or re.sub(r"\\(.)", r"\1", key) for name, key in parts)), cause, when)


def _typed(value: Any, schema: Any, budget: Budget) -> Any:
    """As a rule sees it."""
    budget.spend(2 + len(value) // 256 if type(value) is str else 2)
    if is_placeholder(value) or (isinstance(value, dict) and any(map(is_placeholder, value))):
        return Unknown()
    if isinstance(value, dict):
        fields, others = mapping_at(schema, "properties"), dig(schema, "additionalProperties")
        entries = {key: _typed(item, fields.get(key, others), budget) for key, item in value.items()}
        return Record({key: item for key, item in entries.items() if item is not None}) if fields else entries
    if isinstance(value, list):
        items = [_typed(item, dig(schema, "items"), budget) for item in value]
        if dig(schema, "x-kubernetes-list-type") in ("set", "map"):
            items = Unordered(items)
            items.keys = texts_at(schema, "x-kubernetes-list-map-keys")
        return items
    try:
        convert = _CONVERSIONS.get((dig(schema, "format" if type(value) is str else "type"), type(value)))
        return convert(value) if convert else value
    except (OverflowError, TypeError, ValueError):
        return Failure("reads a value that does not have its format")
