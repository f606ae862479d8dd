"""Which of the releases below the root a change can affect. The others' charts are not even fetched."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from bot.analysis.opaque import is_named_like
from bot.cluster.api import custom_kinds
from bot.deployers import named, target_cluster
from bot.deployers.named import Name
from bot.deployers.revisions import revisions
from bot.fetch.git_refs import GitRef
from bot.kube import fields, kinds
from bot.kube.kinds import CRD
from bot.kube.objects import Body, Ref, dig
from bot.model.scenario import Scenario
from bot.model.snapshot import Node, Rehearsal, Snapshot

# Without a render, it is not known which of these a chart looks up or needs a key of.
_READ_BY_CHARTS = ("Secret", "ConfigMap")


class Selection(NamedTuple):
    altered: frozenset[Ref] = frozenset()  # the change adds or removes them, or edits their chart or values
    related: frozenset[Ref] = frozenset()  # it changes what they find around them
    promoted: Mapping[Ref, tuple[GitRef, GitRef]] = {}  # the sources whose ref it edits, with both refs

    @property
    def releases(self) -> frozenset[Ref]:
        return self.altered | self.related


def widened(known: Selection, base: Rehearsal, head: Rehearsal, everything: bool) -> Selection:
    """From rehearsals with `known` rendered. A chart that was just rendered may name further releases."""
    altered, related, promoted = set(known.altered), set(known.related), dict(known.promoted)
    everything |= _settings(base.scenario) != _settings(head.scenario)
    for step in ("install", "upgrade"):
        before, after = base.get(step), head.get(step)
        old, new = _releases(before), _releases(after)
        if not after:
            continue
        altered.update(id for id in old | new if not fields.is_same(_asked(old.get(id)), _asked(new.get(id))))
        related.update(old | new if everything or not before else _related(before, after, altered))
        was, now = dict(revisions(before)) if before else {}, dict(revisions(after))
        promoted = {
            ref: (was[ref], now[ref]) for ref in was.keys() & now.keys() if was[ref] != now[ref]
        } | promoted
    return Selection(frozenset(altered), frozenset(related), promoted)


def _settings(scenario: Scenario) -> Scenario:
    """Those that hold for the releases below the root too."""
    return replace(scenario, chart="", values=(), set=(), toggles=(), skipped_toggles=(), root_manifests=None)


def _releases(snapshot: Snapshot | None) -> dict[Ref, Node]:
    return {id: node for id, node in snapshot.children.items() if _fetches(node)} if snapshot else {}


def _fetches(node: Node) -> bool:
    return node.deployer.runs_helm or node.is_skipped or "files" in node.reads


def _asked(node: Node | None) -> Body | None:
    return node.asked if node else None


def _related(before: Snapshot, after: Snapshot, altered: set[Ref]) -> Iterator[Ref]:
    """A chart is taken to keep to its namespace, and to name its cluster-wide objects after its release."""
    skipped = {id: node for id, node in after.children.items() if node.is_skipped}
    old, new = (_objects(side) if skipped else {} for side in (before, after))
    come_or_gone = old.keys() ^ new.keys()
    changed = come_or_gone | {
        ref for ref in old.keys() & new.keys() if not fields.is_same(old[ref], new[ref])
    }
    if not changed:
        return
    sought = set(_sought(after, altered, changed))
    clusters = {ref.cluster for ref in changed if ref.kind == CRD or (not ref.namespace and ref not in new)}
    places = {(ref.cluster, ref.name) for ref in changed if ref.kind == "Namespace"}
    places |= {
        (ref.cluster, ref.namespace) for ref in changed if ref in come_or_gone or ref.kind in _READ_BY_CHARTS
    }
    places |= {(name.cluster, name.namespace) for name in sought if name.kind in named.OF_CHARTS}
    names = {ref.name for ref in changed if ref in come_or_gone or ref.kind == "Namespace"} | {
        name.name for name in sought
    }
    for id, node in skipped.items():
        assert node.owner
        cluster, request = target_cluster(node.owner), node.request
        is_near = (
            (cluster, request.namespace) in places if request else any(at == cluster for at, _ in places)
        )
        if id in changed or cluster in clusters or is_near or (request and _is_named(id, node, names)):
            yield id
    # The CRD of an edited resource may come from any of them. Those that are named like it are tried first.
    for name in _without_crd(old, new, changed):
        near = [
            id for id, node in skipped.items() if node.owner and target_cluster(node.owner) == name.cluster
        ]
        yield from [id for id in near if is_named_like(skipped[id], name)] or near


def _objects(snapshot: Snapshot) -> dict[Ref, Body]:
    """With the fixtures. At the upgrade, what the cluster holds is the same for both sides."""
    return {**snapshot.before.objects, **{ref: one.body for ref, one in snapshot.by_ref.items()}}


def _without_crd(old: Mapping[Ref, Body], new: Mapping[Ref, Body], changed: set[Ref]) -> set[Name]:
    edited = [
        ref for ref in changed if ref in new and not kinds.find(ref.group, ref.kind) and "." in ref.group
    ]
    edited = [ref for ref in edited if not fields.is_same(new[ref].get("spec"), dig(old.get(ref), "spec"))]
    defined = custom_kinds(new.values() if edited else ())
    return {
        Name(CRD, "", ref.group, ref.cluster)
        for ref in edited
        if ref[:2] not in defined and ref.group != "argoproj.io"
    }


def _is_named(id: Ref, node: Node, names: set[str]) -> bool:
    """Whether its chart may render one of those objects, or its values name one."""
    assert node.request
    if any(node.request.name in name or id.name in name for name in names):
        return True
    return bool(names) and not names.isdisjoint(re.findall(r"[\w.-]+", repr(node.request.values)))


def _sought(snapshot: Snapshot, altered: set[Ref], changed: set[Ref]) -> Iterator[Name]:
    """What the root or an altered release looks up, or a changed object names or lies in, in vain."""
    present = {named.name_of(ref) for ref in snapshot.by_ref}
    nodes = (snapshot.root, *(snapshot.children[id] for id in altered & snapshot.children.keys()))
    sought = [Name(*one[1:4], "") for node in nodes if node.release for one in node.release.lookups]
    for ref in changed & snapshot.by_ref.keys():
        sought += [
            Name("Namespace", "", ref.namespace, ref.cluster),
            *(link.target for link in named.uses(snapshot.by_ref[ref])),
        ]
    return (name for name in sought if name.name and name not in present)
