"""References whose target no longer exists after a change."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from bot.analysis.opaque import Opaque
from bot.deployers import named
from bot.deployers.named import Link, Name
from bot.helm import hooks
from bot.kube import fields, workloads
from bot.kube.objects import Body, Resource, data_of, is_helm_release, mapping_at, mappings_at
from bot.model.findings import Occurrence, absent
from bot.model.snapshot import Snapshot
from bot.rehearsal import pruning
from bot.rehearsal.pruning import outlives_its_template

Found = Iterator[tuple[Resource, Occurrence]]

_HINTS = 20  # each costs a pass over the new names
_HOST = re.compile(
    r"(?:(?<=//)|(?<=@)|(?<![\w./-])(?=[\w.-]+?(?::\d|\.svc\b)))"
    r"(?P<name>[a-z][a-z0-9-]{0,62})(?:\.(?P<namespace>[a-z0-9-]{1,63})(?:\.svc[\w.]{0,99})?)?(?![\w.@-])"
)


def _provided(snapshot: Snapshot) -> dict[Name, Resource]:
    return {name: resource for resource in snapshot.objects for name in named.provides(resource)}


def _links(snapshot: Snapshot) -> list[tuple[Resource, Link]]:
    return [(resource, link) for resource in snapshot.objects for link in named.uses(resource)]


def removed(snapshot: Snapshot, previous: Snapshot, install: Snapshot | None) -> Found:
    """Objects that are gone and still named, and names that changed while their object did not."""
    now, before = _provided(snapshot), _provided(previous)
    links = _links(snapshot)
    gone = before.keys() - now.keys()
    if install and (staying := {name for name in gone if outlives_its_template(before[name], snapshot)}):
        gone -= staying & _provided(install).keys()
    if services := {name for name in gone if name.kind == "Service"}:
        links += [(resource, link) for resource in snapshot.objects for link in _hosts(resource, services)]
    opaque = Opaque(snapshot)
    newly_unseen = snapshot.newly_unseen
    arrived = defaultdict(list)
    for name in sorted(now.keys() - before.keys()):
        arrived[name.kind, name.cluster].append(name)
    hints: dict[Name, dict[str, Any]] = {}
    for resource, link in links:
        target = link.target
        if target not in gone or before[target].applier in snapshot.unbuilt:
            continue
        if not newly_unseen.isdisjoint(opaque.may_provide(target)):  # it may have taken the object over
            continue
        doubts = opaque.seems_to_provide(target)
        if target not in hints and len(hints) < _HINTS:
            hints[target] = _successor(target, arrived[target.kind, target.cluster])
        certain = _is_vital(resource, link) and not doubts and _is_deleted(before[target], previous)
        found = Occurrence("removed", "error" if certain else "warning", cause={"target": str(target)})
        found = replace(found, subject=absent(target.kind, target.namespace, target.name))
        yield resource, at_link(found.with_evidence(**hints.get(target, {})), link)
    yield from _strayed(links, _links(previous), now, before, snapshot)


def turned_into_hooks(snapshot: Snapshot) -> Found:
    """Helm deletes what left the manifest after the hooks that run first, whatever they made of it."""
    pruned = (one.ref for one in pruning.by_children(snapshot) if is_helm_release(one.node))
    now = (snapshot.by_ref.get(ref) for ref in (*pruning.by_root(snapshot), *pruned))
    gone = {
        named.name_of(one.ref)
        for one in now
        if one and one.role == "hook" and "post-upgrade" not in hooks.events(one)
    }
    if gone:
        for resource, link in _links(snapshot):
            if link.target in gone and _is_vital(resource, link):
                target = link.target
                found = Occurrence("hook-deleted", "error", cause={"target": str(target)})
                yield resource, at_link(replace(found, subject=absent(*target[:3])), link)


def at_link(found: Occurrence, link: Link) -> Occurrence:
    """The field is a detail: its index moves when a list grows, and the fault is still the same."""
    key = "/".join((*link.target, link.key or ""))
    return replace(found, key=key).with_evidence(at=fields.spell(link.path)).pointing(link.path)


def _hosts(resource: Resource, services: set[Name]) -> Iterator[Link]:
    """Services that a text names as the host of an address."""
    ref = resource.ref
    for path, text in fields.leaves(fields.readable(resource.body), enter=lambda _: False):
        if isinstance(text, str) and path[0] != "metadata" and path[-1] != "image":
            for host in _HOST.finditer(text):
                name = Name("Service", host["namespace"] or ref.namespace, host["name"], ref.cluster)
                if name in services:
                    yield Link("seems", name, path)


def _successor(old: Name, arrived: list[Name]) -> dict[str, Any]:
    if moved := next((name for name in arrived if name.name == old.name), None):
        return {"moved_to": moved.namespace}
    names = [name.name for name in arrived if name.namespace == old.namespace]
    return {"successors": [f"{old.kind}/{name}" for name in get_close_matches(old.name, names, 1, 0.4)]}


def _is_vital(resource: Resource, link: Link) -> bool:
    """A hook may never run, or run before the deletion."""
    return resource.role != "hook" and is_read(resource, link)


def is_read(resource: Resource, link: Link) -> bool:
    """Whether the object waits for what it names. A volume that nothing mounts is never read."""
    if "volumes" in link.path:
        at = link.path.index("volumes")
        pod, name = (
            fields.get(resource.body, path) for path in (link.path[:at], (*link.path[: at + 2], "name"))
        )
        containers = workloads.all_containers(pod)
        if all(mount.get("name") != name for one in containers for mount in mappings_at(one, "volumeMounts")):
            return False
    return link.verb == "needs"


def _is_deleted(resource: Resource, previous: Snapshot) -> bool:
    node = previous.node_of(resource)
    return (
        resource.role == "manifest"
        and node.deployer.prunes(node.spec)
        and not node.deployer.protects(resource.body)
    )


def _strayed(
    links: list[tuple[Resource, Link]],
    old_links: list[tuple[Resource, Link]],
    now: dict[Name, Resource],
    before: dict[Name, Resource],
    snapshot: Snapshot,
) -> Found:
    """A name that changed to nothing known, leaving the object that it named unused."""
    used = {link.target for _, link in links}
    known = now.keys() | before.keys() | {link.target for _, link in old_links}
    abandoned = {
        (resource.ref, link.path): link.target
        for resource, link in old_links
        if link.target in now and link.target not in used
    }
    for resource, link in links:
        old, new = abandoned.get((resource.ref, link.path)), link.target
        if old and link.verb != "seems" and new not in known and not snapshot.is_unknown(new.name):  # noqa: SIM102
            if new.name != "default" and not Opaque(snapshot).may_provide(new):
                cause = {"target": str(new), "namespace": new.namespace != old.namespace and new.namespace}
                found = Occurrence("strayed", "warning", cause=cause, evidence={"old": str(old)})
                yield resource, at_link(found, link)


def renamed(snapshot: Snapshot, usual: Snapshot) -> Found:
    """References that lead to an object under the usual names, and to none under made-up ones."""
    now, before = _provided(snapshot), _provided(usual)

    def links(side: Snapshot, services: set[Name]) -> Iterator[tuple[Resource, Link]]:
        yield from _links(side)
        yield from ((one, link) for one in side.objects for link in _hosts(one, services))

    services = {name for name in before if name.kind == "Service"}
    sound = {
        (resource.source, resource.ref.kind, link.path): before[link.target]
        for resource, link in links(usual, services)
        if link.target in before
    }
    outside = {link.target for _, link in _links(usual)} - before.keys()
    for resource, link in links(snapshot, services):
        meant = sound.get((resource.source, resource.ref.kind, link.path))
        if meant and link.target not in now and link.target not in outside:
            names = [
                str(name)
                for name, one in now.items()
                if (one.source, name.kind) == (meant.source, link.target.kind)
            ]
            found = Occurrence(
                "renamed", "warning", cause={"target": str(link.target)}, evidence={"names": names[:3]}
            )
            yield resource, at_link(found, link)


def missing_keys(snapshot: Snapshot) -> Found:
    """Entries that a pod reads from a Secret or ConfigMap of the release, which has others but not those."""
    holders = {named.name_of(r.ref): r for r in snapshot.objects if r.ref.kind in ("Secret", "ConfigMap")}
    for resource, link in _links(snapshot):
        holder = holders.get(link.target)
        if not (link.key and holder) or snapshot.is_unknown(link.key) or link.key in _entries(holder.body):
            continue
        # An empty one, or one with annotations for a controller, is commonly filled in later.
        earlier = snapshot.previous.by_ref.get(holder.ref) if snapshot.previous else None
        dropped = earlier is not None and link.key in _entries(earlier.body)
        if dropped or (_entries(holder.body) and holder.role != "hook" and not _is_filled_in(holder)):
            found = Occurrence(
                "no-key",
                "error" if dropped and holder.role != "hook" and not _is_filled_in(holder) else "warning",
                cause={"target": str(link.target), "key": link.key},
            )
            yield resource, at_link(found, link)


def _entries(body: Body) -> Body:
    return data_of(body) | mapping_at(body, "binaryData")


def _is_filled_in(holder: Resource) -> bool:
    return any(
        re.search("generat|inject|replicat|reflect|service-account", key) for key in holder.annotations
    )
