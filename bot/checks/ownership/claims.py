"""Objects that are written twice: within a release, by two Flux units, or by two releases."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.checks.ownership.messages import about
from bot.deployers.flux import rules
from bot.helm import hooks
from bot.kube import edges, fields
from bot.kube.objects import Ref, Resource, is_kustomization
from bot.model.findings import Occurrence, Severity
from bot.model.names import RANDOM, Names
from bot.model.snapshot import Rehearsal, Snapshot
from bot.model.steps import TWIN
from bot.rehearsal import pruning

_ONCE = "installed once"
_PLATFORM = 50  # shared objects, from which a chart evidently sets up a whole cluster


def owned(snapshot: Snapshot) -> dict[Ref, Resource]:
    """The objects that a release owns. Hooks are recreated, and Helm skips a CRD of crds/ that exists."""
    return {
        resource.ref: resource
        for resource in snapshot.objects
        if resource.role == "manifest" and _is_named(resource) and not _defers_to_others(resource)
    }


def within(snapshot: Snapshot) -> Iterator[Occurrence]:
    copies = defaultdict(list)
    for resource in filter(_is_named, snapshot.objects):
        copies[resource.ref].append(resource)
    for group in copies.values():
        if len(group) > 1:
            yield from _rendered_twice(group, snapshot)
            yield from _applied_twice(group, snapshot)


def _rendered_twice(group: Sequence[Resource], snapshot: Snapshot) -> Iterator[Occurrence]:
    step = snapshot.step.id
    regular, hooked, crds = (
        [one for one in group if one.role == role and snapshot.node_of(one).deployer.runs_helm]
        for role in ("manifest", "hook", "crds")
    )
    if len(regular) > 1:
        yield about(regular[-1], step, "error", "twice", writers=[*_writers(regular)])
    if regular and crds:
        yield about(regular[0], step, "error", "also-in-crds", writers=[*_writers([*crds, *regular])])
    if regular and hooked:
        # A hook that is gone again before Helm writes the manifest does no lasting harm.
        passing = all(
            hooks.is_deleted(hook, "hook-succeeded")
            and all(event.startswith("pre-") or event == "post-delete" for event in hooks.events(hook))
            for hook in hooked
        )
        severity: Severity = "warning" if passing else "error"
        yield about(hooked[0], step, severity, "also-a-hook", writers=[*_writers([*regular, *hooked])])
    events = [event for hook in hooked for event in hooks.events(hook)]
    for copies in (hooked if len(set(events)) < len(events) else [], crds):
        if any(one.body != copies[0].body for one in copies):
            yield about(copies[-1], step, "warning", "copy-lost", writers=[*_writers(copies)])


def _applied_twice(group: Sequence[Resource], snapshot: Snapshot) -> Iterator[Occurrence]:
    writers = list(
        {one.applier: one for one in group if one.role == "manifest" and not _defers_to_others(one)}.values()
    )
    if len(writers) < 2:
        return
    step = snapshot.step.id
    disputed = [
        path
        for other in writers[1:]
        for path, one, two in fields.differences(writers[0].body, other.body)
        if path[0] not in ("apiVersion", "metadata") and fields.MISSING not in (one, two)
    ]
    if disputed:
        occurrence = about(writers[-1], step, "error", "overwritten", writers=[*_writers(writers)])
        yield replace(occurrence, field=disputed[0])
    elif any(_is_pruned(writer, snapshot) for writer in writers):
        yield about(writers[-1], step, "warning", "pruned-by-one", writers=[*_writers(writers)])


def moved(snapshot: Snapshot, names: Names) -> Iterator[Occurrence]:
    """Flux prunes what still bears the old unit's labels: a move is safe only if the new unit goes first."""
    now = defaultdict(list)
    for resource in snapshot.below:
        if resource.applier:
            now[resource.ref].append(resource.applier)
    graph = edges.graph(snapshot.objects)
    for old in pruning.by_children(snapshot):
        units = now.get(old.ref)
        if (
            units
            and is_kustomization(old.node)
            and names.ref(old.node) not in map(names.ref, units)
            and graph.reachable(old.node).isdisjoint(units)
        ):
            cause = {"old": names.ref(old.node).name, "new": names.ref(units[0]).name}
            yield about(snapshot.by_ref[old.ref], snapshot.step.id, "warning", "moved", cause)


def shared_with_neighbour(first: Snapshot, second: Snapshot, is_single: bool) -> Iterator[Occurrence]:
    """A fixed name among names that follow the release's. `is_single`: a cluster holds one release anyway."""
    ours, theirs = (
        {ref: one for ref, one in owned(snapshot).items() if ref.namespace == first.release.namespace}
        for snapshot in (first, second)
    )
    both = [resource for ref, resource in ours.items() if ref in theirs]
    if 2 * len(both) < len(ours):
        for resource in both:
            found = about(resource, TWIN, "info" if is_single else "warning", "fixed-name")
            yield replace(found, subject=_ONCE) if is_single else found


def shared(first: Snapshot, twin: Snapshot, chart: str, base: Rehearsal | None) -> Iterator[Occurrence]:
    """Objects that two releases both own: a warning if the change adds the first of them, else a note."""
    both = _in_both(first, twin)
    old_first, old_twin = (base.get("install"), base.get("twin")) if base else (None, None)
    before = {one.ref for one in _in_both(old_first, old_twin)} if old_first and old_twin else None
    is_platform = len(both) >= _PLATFORM and 2 * len(both) > len(owned(first))
    is_brought = before == set()
    for resource in both:
        code = "fixed-namespace" if resource.ref.namespace else "cluster-scoped"
        found = about(resource, twin.step.id, "warning" if is_brought and not is_platform else "info", code)
        # A later one is a finding of its own, so that the one about the older objects keeps its fingerprint.
        is_later = bool(before and resource.ref not in before)
        yield replace(
            found, subject=_ONCE, is_old=is_later or None, together=is_later and "added"
        ).with_evidence(
            chart=json.dumps(chart),
            first=first.release.namespace,
            second=twin.release.namespace,
            brought=is_brought,
        )


def _in_both(first: Snapshot, twin: Snapshot) -> list[Resource]:
    theirs = owned(twin)
    return [resource for ref, resource in owned(first).items() if ref in theirs]


def _is_named(resource: Resource) -> bool:
    return bool(resource.ref.name) and not resource.ref.name.endswith(RANDOM)


def _defers_to_others(resource: Resource) -> bool:
    """Whether Flux is told to leave the object, or other writers' fields, alone."""
    is_marked = any(rules.is_marked(resource.body, "ssa", how) for how in ("merge", "ifnotpresent", "ignore"))
    return bool(resource.applier and is_marked)


def _is_pruned(resource: Resource, snapshot: Snapshot) -> bool:
    """Whether its owner deletes it once it is no longer rendered."""
    node = snapshot.node_of(resource)
    return node.deployer.prunes(node.spec) and not node.deployer.protects(resource.body)


def _writers(copies: Sequence[Resource], most: int = 5) -> Iterator[str]:
    for one in copies[:most]:
        yield (
            f"by the {one.applier.kind} {one.applier.name}"
            if one.applier
            else f"{'as a hook ' * (one.role == 'hook')}in {one.source or 'a subchart'}"
        )
    if len(copies) > most:
        yield f"and {len(copies) - most} more"
