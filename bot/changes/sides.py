"""One side of a comparison: a rehearsal's objects, under names and with fields that can be compared."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bot.changes import masking
from bot.kube import edges, fields
from bot.kube.edges import Edge
from bot.kube.fields import FieldPath
from bot.kube.objects import Body, Ref, Resource, mapping_at, mappings_at
from bot.rehearsal.model import Rehearsal, Render
from bot.rehearsal.names import Names

UNSTABLE = "(changes at every render)"


@dataclass(frozen=True, eq=False)
class Side:
    rehearsal: Rehearsal
    names: Names  # both sides' together
    is_base: bool = False

    def objects(self, render: Render) -> dict[Ref, Resource]:
        return {self.ref(resource.ref): resource for resource in render.objects}

    def edges(self, render: Render) -> set[Edge]:
        return {(self.ref(unit), self.ref(target)) for unit, target in edges.graph(render.objects).edges}

    def ref(self, ref: Ref) -> Ref:
        """Without the release's namespace, so that scenarios which differ in it can be told together."""
        own = self.rehearsal.scenario.namespace
        namespace = "" if ref.namespace == own else ref.namespace
        return self.names.ref(ref)._replace(namespace=namespace, cluster=ref.cluster.removeprefix(f"{own}/"))

    def comparable(self, resource: Resource) -> Any:
        """Masked, and with UNSTABLE wherever two renders of the same input disagree."""
        tree = _tree(resource)
        for path in self._unstable(resource):
            tree = _blanked(tree, path)
        return tree

    def _unstable(self, resource: Resource) -> Iterator[FieldPath]:
        ref = self.ref(resource.ref)
        for first, again in self._flux_repeats if resource.origin == "flux" else self._helm_repeats:
            if ref in first and ref in again and first[ref].body != again[ref].body:
                yield from (path for path, _, _ in fields.differences(_tree(first[ref]), _tree(again[ref])))

    @cached_property
    def _repeats(self) -> list[tuple[Render, Render]]:
        """Those that checks asked for. Failing any, the base pays for one, since it seldom needs it twice."""
        pairs: list[tuple[Render | None, Render | None]] = [
            (self.rehearsal.get(render.step.probes or ""), render)
            for render in self.rehearsal.renders.values()
            if render.step.sample and not render.step.blind
        ]
        if not pairs and self.is_base and (install := self.rehearsal.get("install")):
            pairs.append((install, install.again()))
        return [(first, again) for first, again in pairs if first and again and not again.failure]

    @cached_property
    def _helm_repeats(self) -> list[list[Mapping[Ref, Resource]]]:
        return [
            [{self.ref(resource.ref): resource for resource in render.rendered} for render in pair]
            for pair in self._repeats
        ]

    @cached_property
    def _flux_repeats(self) -> list[list[Mapping[Ref, Resource]]]:
        """Flux builds the same from the same, so a repeat that Helm rendered alike is not expanded."""
        return [
            [self.objects(first), self.objects(again)]
            for first, again in self._repeats
            if [found.body for found in first.rendered] != [found.body for found in again.rendered]
        ]


def _tree(resource: Resource) -> Any:
    """Less what is told in another way: the object's name and namespace, and its edges."""
    body: Body = dict(resource.body)
    body["metadata"] = _without(mapping_at(body, "metadata"), "name", "namespace")
    if edges.is_unit(resource.ref) and mapping_at(body, "spec"):
        conditions = [
            item for item in mappings_at(body, "spec", "dependsOn") if _without(item, "name", "namespace")
        ]
        body["spec"] = _without(body["spec"], "dependsOn") | ({"dependsOn": conditions} if conditions else {})
    return masking.masked(body)


def _without(mapping: Body, *keys: str) -> Body:
    return {key: value for key, value in mapping.items() if key not in keys}


def _blanked(tree: Any, path: FieldPath) -> Any:
    """A masked tree is a copy, so it is changed in place."""
    parent = fields.get(tree, path[:-1])
    if path and isinstance(parent, dict | list) and fields.get(parent, path[-1:]) is not fields.MISSING:
        parent[path[-1]] = UNSTABLE  # type: ignore[index]
    return tree
