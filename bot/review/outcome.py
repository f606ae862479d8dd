"""What a job hands back. It is JSON, to be cached and to travel between workers."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NotRequired, TypedDict

from bot.kube import fields
from bot.kube.redaction import Redactor
from bot.model import stamps
from bot.model.findings import Occurrence, in_file
from bot.model.names import RANDOM, Names
from bot.model.snapshot import Node, Rehearsal, Snapshot

# Suffixes that no comparison of renders would show up: a timestamp, or a hash of the content.
_SUFFIX = re.compile(r"(?<=-)(\d{8,}|(?=[a-f]*\d)[\da-f]{8,}|[2456789bcdfghkmt]{10})$")
_INDEX = re.compile(r"\[\d+\]")


class SideResult(TypedDict):
    """One side of a job. Keys are those of `Plan.policies`."""

    found: dict[str, list[Any]]  # by each policy that ran: its occurrences
    notes: dict[str, Any]
    selected: list[str]  # the policies whose own selectors matched
    steps: list[str]  # those that rendered
    failed: bool
    secrets: NotRequired[list[str]]  # to hide in the findings that are made from notes and source files
    gaps: list[Any]  # occurrences of what was not seen
    deployed: NotRequired[list[str]]  # the folders of the repository's templates that releases below rendered


class Outcome(TypedDict):
    base: SideResult | None
    head: SideResult | None
    changes: Any
    renders: int
    hits: int
    read: NotRequired[list[str]]  # those files that the deployers read which may hold values


def sealed(occurrence: Occurrence, names: Names, redactor: Redactor) -> Occurrence:
    """With its identity, with names that change by revision or chance normalised, and with secrets hidden."""

    def normalised(text: str) -> str:
        return redactor.text(names.stable(text))

    ref, suggestion = occurrence.object, occurrence.suggestion
    name = _SUFFIX.sub(RANDOM, stamps.identity(names.identity(ref.name))) if ref else ""
    identity = [*ref._replace(name=name)] if ref else []
    field, key = (
        stamps.identity(names.stable(text)) for text in (fields.spell(occurrence.field), occurrence.key)
    )
    # Without its indexes, or an item inserted above a known fault would make that fault new.
    identity += [_INDEX.sub("[]", field), key]
    return replace(
        occurrence,
        identity=tuple(identity),
        key="",
        doubts=tuple(one._replace(about=redactor.text(one.about)) for one in occurrence.doubts),
        field=tuple(_each_text(occurrence.field, normalised)),
        cause={name: _each_text(fact, normalised) for name, fact in occurrence.cause.items()},
        evidence={name: _each_text(fact, redactor.text) for name, fact in occurrence.evidence.items()},
        # Applying a redacted suggestion would write "(hidden)" into the file.
        suggestion=suggestion if suggestion and redactor.text(suggestion) == suggestion else None,
    )


def _each_text(fact: Any, change: Callable[[str], str]) -> Any:
    if isinstance(fact, dict):  # a variant's code is ours, and any other mapping may hold the user's text
        return (
            fact if fact.keys() == {"code"} else {change(k): _each_text(v, change) for k, v in fact.items()}
        )
    if isinstance(fact, list | tuple):
        return [_each_text(item, change) for item in fact]
    return change(fact) if isinstance(fact, str) else fact


def dumped(occurrences: Iterable[Occurrence], rehearsal: Rehearsal) -> list[Any]:
    placed = (_in_release(one, rehearsal) for one in occurrences)
    return [sealed(one, rehearsal.names, rehearsal.redactor).to_json() for one in placed]


def _in_release(found: Occurrence, rehearsal: Rehearsal) -> Occurrence:
    """With the release that its object comes from. No error rests on values that could not be read."""
    snapshot = rehearsal.get(str(found.step))
    if not snapshot or not found.object or found.release:
        return found
    sides = (side for side in (snapshot, snapshot.previous) if side and side.is_deep())
    nodes = [side.release_of(side.by_ref[found.object]) for side in sides if found.object in side.by_ref]
    if not nodes or not (node := nodes[0]):
        return found
    found = replace(found, release=node.id, location=found.location or in_file(node.source))
    if found.severity == "error" and (unread := _unread(node, snapshot)):
        return replace(found, severity="warning").with_evidence(unread=list(unread))
    return found


def _unread(node: Node, snapshot: Snapshot) -> tuple[str, ...]:
    """The layers of values that cannot be read, and may prevent a fault in that release."""
    now, old = (
        side.children[node.id].request if side and node.id and node.id in side.children else None
        for side in (snapshot, snapshot.previous)
    )
    unknown = node.request.unknown if node.request else ()
    if not (snapshot.step.from_base and old):
        return unknown
    if not now:
        return ()
    # The values that the change edits win over layers that were unread before it. But those may undo what
    # a new chart does, and a layer that the change adds may hold the values that it took away elsewhere.
    if now.source == old.source:
        return tuple(name for name in now.unknown if name not in old.unknown)
    return now.unknown or unknown


def loaded(stored: Iterable[Any]) -> list[Occurrence]:
    return [Occurrence.from_json(one) for one in stored]
