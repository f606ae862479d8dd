"""Which of the releases below the root a change can affect. The others' charts are not even fetched."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from bot.deployers import named, target_cluster
from bot.deployers.revisions import revisions
from bot.fetch.git_refs import GitRef
from bot.kube import fields
from bot.kube.kinds import CRD
from bot.kube.objects import Body, Ref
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
    return replace(scenario, chart="", values=(), set=(), toggles=(), skipped_toggles=(), seeds=None)


def _releases(snapshot: Snapshot | None) -> dict[Ref, Node]:
    return {id: node for id, node in snapshot.children.items() if node.deployer.runs_helm} if snapshot else {}


def _asked(node: Node | None) -> Body | None:
    return node.asked if node else None


def _related(before: Snapshot, after: Snapshot, altered: set[Ref]) -> Iterator[Ref]:
    """A chart is taken to keep to its namespace, and to name its cluster-wide objects after its release."""
    old, new = (
        {**side.before.objects, **{ref: one.body for ref, one in side.by_ref.items()}}
        for side in (before, after)
    )
    come_or_gone = old.keys() ^ new.keys()
    changed = come_or_gone | {
        ref for ref in old.keys() & new.keys() if not fields.is_same(old[ref], new[ref])
    }
    if not changed:
        return
    clusters = {ref.cluster for ref in changed if ref.kind == CRD or (not ref.namespace and ref not in new)}
    namespaces = {(ref.cluster, ref.name) for ref in changed if ref.kind == "Namespace"}
    namespaces |= {
        (ref.cluster, ref.namespace) for ref in changed if ref in come_or_gone or ref.kind in _READ_BY_CHARTS
    }
    names = {ref.name for ref in come_or_gone} | set(_sought(after, altered))
    for id, node in _releases(after).items():
        if node.state != "skipped" or not node.owner:
            continue
        cluster, request = target_cluster(node.owner), node.request
        if (
            id in changed
            or cluster in clusters
            or (request and ((cluster, request.namespace) in namespaces or _is_named(id, node, names)))
        ):
            yield id


def _is_named(id: Ref, node: Node, names: set[str]) -> bool:
    """Whether its chart may render one of those objects, or its values name one."""
    assert node.request
    if any(node.request.name in name or id.name in name for name in names):
        return True
    return bool(names) and not names.isdisjoint(re.findall(r"[\w.-]+", repr(node.request.values)))


def _sought(snapshot: Snapshot, altered: set[Ref]) -> Iterator[str]:
    """The names of what the root looks up, or an altered release looks up or names, in vain."""
    present = {(ref.kind, ref.namespace, ref.name) for ref in snapshot.by_ref}
    for node in (snapshot.root, *(snapshot.children[id] for id in altered & snapshot.children.keys())):
        sought = [
            (one.kind, one.namespace, one.name) for one in (node.release.lookups if node.release else ())
        ]
        if node.owner:
            sought += [link.target[:3] for one in (node.owner, *node.objects) for link in named.uses(one)]
        yield from (name for kind, namespace, name in sought if (kind, namespace, name) not in present)
