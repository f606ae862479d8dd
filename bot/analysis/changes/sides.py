"""One side of a comparison: a rehearsal's objects, under names and with fields that can be compared."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bot.kube import edges, fields
from bot.kube.edges import Edge
from bot.kube.fields import FieldPath
from bot.kube.objects import Body, Ref, Resource, mapping_at, mappings_at
from bot.kube.redaction import masked, outlined
from bot.model import stamps
from bot.model.names import Names, by_chance
from bot.model.snapshot import UNSEEDED, Rehearsal, Snapshot

UNSTABLE = "(changes at every render)"


@dataclass(frozen=True, eq=False)
class Compared:
    rehearsal: Rehearsal
    names: Names  # both sides' together
    # Set if the sides do not draw alike: the objects of each step, and of that step under another seed.
    repeats: tuple[tuple[Snapshot, Snapshot], ...] = ()

    def objects(self, snapshot: Snapshot) -> dict[Ref, Resource]:
        return {self.ref(resource.ref): resource for resource in snapshot.objects}

    def edges(self, snapshot: Snapshot) -> set[Edge]:
        return {(self.ref(unit), self.ref(target)) for unit, target in edges.graph(snapshot.objects).edges}

    def ref(self, ref: Ref) -> Ref:
        """Without the release's namespace, so that scenarios which differ in it can be told together."""
        own = self.rehearsal.scenario.namespace
        namespace = "" if ref.namespace == own else ref.namespace
        ref = ref._replace(name=stamps.removed(ref.name))
        return self.names.ref(ref)._replace(namespace=namespace, cluster=ref.cluster.removeprefix(f"{own}/"))

    def comparable(self, resource: Resource) -> Any:
        """Masked, and with UNSTABLE wherever two renders of the same input disagree."""
        tree = _tree(resource)
        for path in self._unstable(resource):
            tree = _blanked(tree, path)
        return tree

    def _unstable(self, resource: Resource) -> Iterator[FieldPath]:
        ref = self.ref(resource.ref)
        for first, again in self._repeated:
            if ref in first and ref in again and first[ref].body != again[ref].body:
                yield from (path for path, _, _ in fields.differences(_tree(first[ref]), _tree(again[ref])))

    @cached_property
    def _repeated(self) -> list[list[Mapping[Ref, Resource]]]:
        return [[self.objects(snapshot) for snapshot in pair] for pair in self.repeats]


def sides(base: Rehearsal, head: Rehearsal, steps: Collection[str]) -> tuple[Compared, Compared]:
    """Both have the same seeds, so a drawn value differs only where the change edits what draws it."""
    known, steps = base.names | head.names, [step for step in steps if base.get(step) and head.get(step)]
    before, after = (
        {draw for snapshot in side.at(steps) for draw in snapshot.draws} for side in (base, head)
    )
    if before == after and UNSEEDED not in after:
        return Compared(base, known), Compared(head, known)
    old, new = (
        tuple((one, again) for one in side.at(steps) if one.draws and (again := one.again()))
        for side in (base, head)
    )
    for first, again in (*old, *new):
        known |= by_chance(first.objects, again.objects)
    return Compared(base, known, old), Compared(head, known, new)


def _tree(resource: Resource) -> Any:
    """Less what is told in another way: the object's name and namespace, and its edges."""
    body: Body = dict(resource.body)
    body["metadata"] = _without(mapping_at(body, "metadata"), "name", "namespace")
    if edges.is_unit(resource.ref) and mapping_at(body, "spec"):
        conditions = [
            item for item in mappings_at(body, "spec", "dependsOn") if _without(item, "name", "namespace")
        ]
        body["spec"] = _without(body["spec"], "dependsOn") | ({"dependsOn": conditions} if conditions else {})
    return outlined(masked(body))


def _without(mapping: Body, *keys: str) -> Body:
    return {key: value for key, value in mapping.items() if key not in keys}


def _blanked(tree: Any, path: FieldPath) -> Any:
    """A masked tree is a copy, so it is changed in place."""
    parent = fields.get(tree, path[:-1])
    if path and isinstance(parent, dict | list) and fields.get(parent, path[-1:]) is not fields.MISSING:
        parent[path[-1]] = UNSTABLE  # type: ignore[index]
    return tree
