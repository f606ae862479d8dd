"""Fields that may not change: those of immutable.yaml, and those that a CRD's own rules freeze."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from bot.kube import documents, fields, kinds, quantities
from bot.kube.fields import MISSING, FieldPath
from bot.kube.objects import Body, Ref, mapping_at, mappings_at

FieldChange = tuple[FieldPath, Any, Any]

_UNCHANGED = re.compile(r"self((?:\.\w+)*)==oldSelf\1|oldSelf((?:\.\w+)*)==self\2")
_AMOUNTS = ("limits", "requests", "capacity", "overhead")


class ImmutableField(NamedTuple):
    path: FieldPath
    certain: bool = True
    once: bool = False
    exceptions: tuple[FieldPath, ...] = ()  # within `path`


def tabled(ref: Ref, kube: str) -> Iterator[ImmutableField]:
    for section, table in _table().items():
        for entry in table.get(f"{ref.group}/{ref.kind}", ()):
            rule = {"field": entry} if isinstance(entry, str) else entry
            if not kinds.reached(kube, rule.get("until", "")):
                exceptions = tuple(map(fields.parse, rule.get("except", ())))
                yield ImmutableField(
                    fields.parse(rule["field"]), section == "server", "once" in rule, exceptions
                )


@cache
def _table() -> Any:
    return documents.load(Path(__file__).with_name("immutable.yaml").read_bytes())


def changes(rule: ImmutableField, live: Body, result: Body) -> list[FieldChange]:
    """Where the two differ in a way that the rule forbids."""
    old, new = fields.get(live, rule.path), fields.get(result, rule.path)
    if rule.once and old is MISSING:
        return []
    return [
        (path, before, after)
        for path, before, after in _differences(old, new, rule.path)
        if not any(is_within(path[len(rule.path) :], exception) for exception in rule.exceptions)
    ]


def _differences(old: Any, new: Any, path: FieldPath) -> Iterator[FieldChange]:
    for place, before, after in fields.differences(old, new, path):
        is_amount = place[-1] in ("sizeLimit", "divisor") or (len(place) > 1 and place[-2] in _AMOUNTS)
        amount = quantities.amount(before) if is_amount else None
        if amount is None or amount != quantities.amount(after):
            yield place, before, after


def is_within(path: FieldPath, pattern: FieldPath) -> bool:
    return len(path) >= len(pattern) and all(
        want in ("*", part) for part, want in zip(path, pattern, strict=False)
    )


def by_schema(
    schema: Body, old: Any, new: Any, path: FieldPath = ()
) -> Iterator[tuple[FieldPath, list[FieldChange]]]:
    """The `self == oldSelf` rules that an update breaks. They hold only where both sides have a value."""
    if old is MISSING or new is MISSING or old == new:
        return
    for validation in mappings_at(schema, "x-kubernetes-validations"):
        if match := _UNCHANGED.fullmatch("".join(str(validation.get("rule")).split())):
            inner = tuple((match[1] or match[2] or "").split(".")[1:])
            if found := list(
                fields.differences(fields.get(old, inner), fields.get(new, inner), path + inner)
            ):
                yield path + inner, found
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in new.items():
            yield from by_schema(_schema_of(schema, key), old.get(key, MISSING), value, (*path, key))


def with_schema_defaults(schema: Body, value: Any) -> Any:
    if isinstance(value, list):
        return [with_schema_defaults(mapping_at(schema, "items"), item) for item in value]
    if not isinstance(value, dict) or not schema:
        return value
    defaults = {key: _schema_of(schema, key).get("default") for key in mapping_at(schema, "properties")}
    filled = {key: item for part in (defaults, value) for key, item in part.items() if item is not None}
    return {key: with_schema_defaults(_schema_of(schema, key), item) for key, item in filled.items()}


def _schema_of(schema: Body, key: str) -> Body:
    return mapping_at(schema, "properties", key) or mapping_at(schema, "additionalProperties")
