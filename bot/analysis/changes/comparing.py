"""What differs between the base and the head in one scenario, as JSON that can cross a queue."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from difflib import unified_diff
from typing import Any

from bot.analysis.changes.model import STEPS, WHOLE
from bot.analysis.changes.sides import UNSTABLE, Compared, sides
from bot.analysis.changes.topics import topic
from bot.kube import documents, fields
from bot.kube.fields import MISSING
from bot.kube.objects import Ref, Resource
from bot.kube.redaction import Redactor
from bot.model import stamps
from bot.model.snapshot import Rehearsal, Snapshot

_FIELD_LINES = 200
# difflib's time grows with the square of the lines that differ.
_DIFFED_LINES = 5000

# A verb, an object, and for a changed one a field with the lines of its difference and its topic.
_Row = tuple[str, Ref, str, tuple[str, ...], str]


def between(base: Rehearsal | None, head: Rehearsal | None) -> dict[str, Any]:
    """Either side is None where the change adds or removes the scenario."""
    found: dict[str, Any] = {"steps": [], "objects": [], "edges": {}, "notes": [], "version": []}
    if not base or not head:
        return _one_sided(found, "added" if head else "removed", head or base)
    old, new = sides(base, head, STEPS)
    rows: dict[_Row, list[str]] = defaultdict(list)
    for step in STEPS:
        before, after = base.get(step), head.get(step)
        if before and after:
            found["steps"].append(step)
            for row in _objects(old, before, new, after, head.redactor):
                rows[row].append(step)
            found["edges"][step] = _edges(old, before, new, after)
        elif (before or after) and step in base.snapshots and step in head.snapshots:
            side = "head" if before else "base"
            found["notes"].append(f"{step} is not compared, since it does not render at the {side}")
    found["objects"] = [[*row, steps] for row, steps in rows.items()]
    found["version"] = _version(base, head)
    return found


def _version(base: Rehearsal, head: Rehearsal) -> list[str]:
    installs = (side.get("install") for side in (base, head))
    versions = [stamps.removed(one.root.release.version) for one in installs if one and one.root.release]
    return versions if len(set(versions)) == 2 else []


def _one_sided(found: dict[str, Any], verb: str, rehearsal: Rehearsal | None) -> dict[str, Any]:
    if rehearsal and (install := rehearsal.get("install")):
        refs = Compared(rehearsal, rehearsal.names).objects(install)
        found["steps"] = ["install"]
        found["objects"] = [[verb, ref, "", [], "field", ["install"]] for ref in refs]
        found["notes"] = [WHOLE[verb]]
    return found


def _objects(
    old: Compared, before: Snapshot, new: Compared, after: Snapshot, redactor: Redactor
) -> Iterator[_Row]:
    old_ones, new_ones = old.objects(before), new.objects(after)
    yield from (("added", ref, "", (), "field") for ref in _only(new_ones, old_ones, after, before))
    yield from (("removed", ref, "", (), "field") for ref in _only(old_ones, new_ones, before, after))
    for ref, resource in new_ones.items():
        if ref in old_ones and not fields.is_same(old_ones[ref].body, resource.body):
            for path, was, now in fields.differences(old.comparable(old_ones[ref]), new.comparable(resource)):
                is_stamp = stamps.removed(repr(was)) == stamps.removed(repr(now))
                if MISSING in (was, now) or not (UNSTABLE in (was, now) or is_stamp):
                    field = redactor.text(fields.spell(path))
                    yield (
                        "changed",
                        ref,
                        field,
                        _difference(was, now, redactor),
                        topic(resource, path, was, now),
                    )


def _only(
    objects: dict[Ref, Resource], others: dict[Ref, Resource], own: Snapshot, other: Snapshot
) -> Iterator[Ref]:
    hidden = _hidden(own, other)
    return (ref for ref, resource in objects.items() if ref not in others and resource.applier not in hidden)


def _hidden(own: Snapshot, other: Snapshot) -> set[Ref]:
    """The nodes that did not build at the other side, and those below them. Their objects are not missing."""
    hidden = set(other.unbuilt)
    for id, node in own.children.items():
        if id not in other.children and node.owner and node.owner.applier in hidden:
            hidden.add(id)
    return hidden


def _difference(was: Any, now: Any, redactor: Redactor) -> tuple[str, ...]:
    old, new = (
        [] if value is MISSING else [stamps.removed(line) for line in _lines(redactor.data(value))]
        for value in (was, now)
    )
    if old == new and len(old) > 1:
        lines = ["  (differs only in hidden values or blank lines at the end)"]
    elif min(len(old), len(new)) <= 1 or len(old) + len(new) > _DIFFED_LINES:
        lines = [*_signed("-", old), *_signed("+", new)]
    else:
        hunks = list(unified_diff(old, new, n=1, lineterm=""))[3:]
        lines = ["  …" if line.startswith("@@") else f"{line[0]} {line[1:]}" for line in hunks]
    if len(lines) > _FIELD_LINES:
        lines[_FIELD_LINES:] = [f"  … {len(lines) - _FIELD_LINES:,} more lines"]
    return tuple(lines)


def _lines(value: Any) -> list[str]:
    """As YAML. A text of several lines is those lines."""
    if not isinstance(value, str) or "\n" not in value.rstrip("\n"):
        value = documents.dump(value).removesuffix("...\n")
    return str(value).rstrip("\n").split("\n")


def _signed(sign: str, lines: Iterable[str]) -> Iterator[str]:
    return (f"{sign} {line}" for line in lines)


def _edges(old: Compared, before: Snapshot, new: Compared, after: Snapshot) -> dict[str, Any]:
    old_ones, new_ones = old.edges(before), new.edges(after)
    hidden = {
        side.ref(resource.ref)
        for side, snapshot, other in ((old, before, after), (new, after, before))
        for unseen in [_hidden(snapshot, other)]
        for resource in snapshot.below
        if resource.applier in unseen
    }
    changed = {edge for edge in old_ones ^ new_ones if edge[0] not in hidden}
    touched = {unit for edge in changed for unit in edge}
    return {
        "added": sorted(changed & new_ones),
        "removed": sorted(changed & old_ones),
        "nearby": sorted(edge for edge in old_ones & new_ones if not touched.isdisjoint(edge)),
    }
