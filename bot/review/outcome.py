"""What a job hands back. It is JSON, to be cached and to travel between workers."""

import re
from collections.abc import Iterable
from dataclasses import fields
from typing import Any, NamedTuple, TypedDict

from bot.findings import Allowance, Location, Occurrence
from bot.kube import secrets
from bot.kube.objects import Ref
from bot.rehearsal.names import RANDOM, Names

# Suffixes that no comparison of renders would show up: a timestamp, or a hash of the content.
_SUFFIX = re.compile(r"(?<=-)(\d{8,}|(?=[a-f]*\d)[\da-f]{8,}|[2456789bcdfghkmt]{10})$")
_INDEX = re.compile(r"\[\d+\]")
_FIELDS = [field.name for field in fields(Occurrence)]


class Judged(TypedDict):
    """One side of a job. Keys are those of `Plan.policies`."""

    found: dict[str, list[Any]]  # by each policy that ran: its packed occurrences
    notes: dict[str, Any]
    selected: list[str]  # the policies whose own selectors matched
    steps: list[str]  # those that rendered
    failed: bool


class Outcome(TypedDict):
    base: Judged | None
    head: Judged | None
    changes: Any
    renders: int
    hits: int


class Sighting(NamedTuple):
    occurrence: Occurrence
    identity: tuple[str, ...]  # of its object, field and key, the same on both sides


def pack(occurrence: Occurrence, names: Names, hidden: Iterable[str] = ()) -> list[Any]:
    """With names that change by revision or chance normalised, and the last scrub for secrets."""
    ref = occurrence.object
    identity = [*ref._replace(name=_SUFFIX.sub(RANDOM, names.stable(ref.name)))] if ref else []
    # Without its indexes, or an item inserted above a known fault would make that fault new.
    identity += [_INDEX.sub("[]", names.stable(occurrence.field or "")), names.stable(occurrence.key)]
    values = {name: getattr(occurrence, name) for name in _FIELDS}
    values |= {"message": names.stable(occurrence.message), "key": ""}
    values["field"] = occurrence.field and names.stable(occurrence.field)
    for name in ("message", "details", "remedy", "suggestion"):
        values[name] = scrubbed(values[name], hidden)
    return [identity, *values.values()]


def unpack(packed: list[Any]) -> Sighting:
    identity, *listed = packed
    values = dict(zip(_FIELDS, listed, strict=True))
    for name, kind in (("object", Ref), ("location", Location), ("waiver", Allowance)):
        values[name] = values[name] and kind(*values[name])
    values["details"] = tuple(values["details"])
    return Sighting(Occurrence(**values), tuple(identity))


def scrubbed(value: Any, hidden: Iterable[str]) -> Any:
    if isinstance(value, str):
        return secrets.scrub(value, hidden)
    if isinstance(value, dict):
        return {key: scrubbed(item, hidden) for key, item in value.items()}
    return [scrubbed(item, hidden) for item in value] if isinstance(value, list | tuple) else value
