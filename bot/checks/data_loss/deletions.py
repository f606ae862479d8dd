"""The objects that a release deletes, and why."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from bot import deployers
from bot.analysis.refusals import refusals, surroundings
from bot.analysis.updates import Update, updates
from bot.deployers.flux import releases
from bot.deployers.flux.model import dropped_meanwhile
from bot.kube import documents, edges, fields, quantities
from bot.kube.objects import Body, Ref, Resource, dig, is_application, is_application_set, is_helm_release
from bot.model.deployer import Deployer
from bot.model.snapshot import Rehearsal, Snapshot
from bot.rehearsal import pruning

# What is lost with an object of each kind, even if it is created again at once.
CONTENTS = {
    ("", "PersistentVolumeClaim"): "data",
    ("", "Namespace"): "contents",
    ("apiextensions.k8s.io", "CustomResourceDefinition"): "instances",
}


_STORAGE = re.compile(r"(?i)(?<!ephemeral-)storage|volumeClaim|persist|pvc|\.volume\.")


class Deletion(NamedTuple):
    ref: Ref
    reason: str  # a code
    evidence: Mapping[str, Any] = {}
    certain: bool = True
    returns: bool = False  # it is created again, empty


def deletions(rehearsal: Rehearsal, snapshot: Snapshot) -> Iterator[Deletion]:
    if not snapshot.previous:
        return
    release = _Release(snapshot, snapshot.previous)
    left = pruning.by_root(snapshot)
    for ref in left:
        deployer = snapshot.root.deployer
        waits = deployer.waits({}, snapshot.before.objects[ref], False)
        yield _done_by(deployer, release.by_helm(ref), False, waits)
    for pruned in pruning.by_children(snapshot):
        if deletion := release.by_node(pruned):
            yield _done_by(deployers.OF_KIND[pruned.node.kind], deletion, pruned.with_node, pruned.waits)
    for ref, node in dropped_meanwhile(snapshot):
        live = snapshot.before.objects.get(ref)
        if live and ref in snapshot.by_ref and not node.deployer.protects(live) and contents(ref, live):
            deletion = Deletion(ref, "old-spec", {"pruner": str(node.id)}, certain=False, returns=True)
            yield _done_by(node.deployer, deletion, False, False)
    yield from _rerun_hooks(snapshot, set(left))
    yield from _forced(rehearsal, snapshot)


def _done_by(deployer: Deployer, deletion: Deletion, with_node: bool, waits: bool) -> Deletion:
    protection = (with_node and deployer.outliving) or deployer.protection
    evidence = {**deletion.evidence, "protection": protection, "waits": waits}
    return deletion._replace(evidence=evidence, certain=deletion.certain and not waits)


def contents(ref: Ref, live: Body) -> str | None:
    policy = dig(live, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
    if (
        ref[:2] == ("apps", "StatefulSet")
        and policy == "Delete"
        and dig(live, "spec", "volumeClaimTemplates")
    ):
        return "claims"
    return "database" if ref.kind in _databases().get(ref.group, ()) else CONTENTS.get(ref[:2])


@cache
def _databases() -> Any:
    return documents.load(Path(__file__).with_name("databases.yaml").read_bytes())


class _Release:
    """Finds out why an object is deleted. Its indexes are built at the first deletion."""

    def __init__(self, snapshot: Snapshot, previous: Snapshot) -> None:
        self.snapshot, self.previous = snapshot, previous
        self.reachable = cache(lambda unit: self.graph.reachable(unit))

    @cached_property
    def graph(self) -> edges.Graph:
        return edges.graph(self.snapshot.objects)

    @cached_property
    def arrivals(self) -> dict[object, list[Resource]]:
        found = defaultdict(list)
        for new in self.snapshot.objects:
            if new.ref not in self.previous.by_ref:
                for likeness in _likenesses(new):
                    found[likeness].append(new)
        return found

    @cached_property
    def looked_up(self) -> set[tuple[str, str]]:
        return {(lookup.kind, lookup.name) for lookup in self.snapshot.lookups if lookup.found}

    @cached_property
    def newly_unseen(self) -> dict[str, Ref]:
        """For each cluster, a unit that may have taken objects over."""
        units = [id for id in sorted(self.snapshot.newly_unseen) if not is_helm_release(id)]
        return {deployers.target_cluster(self.snapshot.by_ref[unit]): unit for unit in units}

    def by_helm(self, ref: Ref) -> Deletion:
        now = self.snapshot.by_ref.get(ref)
        if now and now.role == "hook":
            return Deletion(ref, "became-hook")
        if now and now.role == "crds":
            return Deletion(ref, "moved-to-crds")
        if now:
            return Deletion(ref, "moved-to-flux", {"now_in": str(now.applier)}, returns=True)
        if renamed := self.renamed(ref):
            return renamed
        if (ref.kind, ref.name) in self.looked_up:
            return Deletion(ref, "found-by-lookup")
        return Deletion(ref, "not-rendered")

    def by_node(self, pruned: pruning.Pruned) -> Deletion | None:
        ref, node, with_node, _ = pruned
        if is_helm_release(node):
            return self.by_release(ref, node)
        return (self.by_argo if _is_argos(node) else self.by_flux)(ref, node, with_node)

    def by_argo(self, ref: Ref, application: Ref, with_it: bool) -> Deletion:
        now = self.snapshot.by_ref.get(ref)
        heir = None if now else self.newly_unseen.get(ref.cluster)
        evidence = {"pruner": str(application), "pruner_deleted": with_it, "heir": heir and str(heir)}
        if with_it:
            return Deletion(ref, "application-deleted", evidence, not heir, returns=bool(now))
        if now:
            evidence["now_in"] = str(now.applier or "the release itself")
            return Deletion(ref, "changed-application", evidence, certain=False, returns=True)
        deletion = self.renamed(ref) or Deletion(ref, "not-rendered")
        return deletion._replace(evidence={**deletion.evidence, **evidence}, certain=not heir)

    def by_flux(self, ref: Ref, unit: Ref, with_unit: bool) -> Deletion | None:
        pruner = {"pruner": str(unit), "pruner_deleted": with_unit}
        if now := self.snapshot.by_ref.get(ref):
            # Flux spares what another unit has applied since, so the order of the two decides.
            if now.applier and not with_unit and now.applier in self.reachable(unit):
                return None
            certain = not now.applier or (not with_unit and unit in self.reachable(now.applier))
            evidence = pruner | {"now_in": str(now.applier or "the release itself")}
            return Deletion(ref, "moved" if certain else "moved-unordered", evidence, certain, returns=True)
        deletion = self.renamed(ref) or Deletion(ref, "pruner-removed" if with_unit else "not-applied")
        heir = self.newly_unseen.get(ref.cluster)
        evidence = {**deletion.evidence, **pruner, "heir": heir and str(heir)}
        return deletion._replace(evidence=evidence, certain=not heir)

    def by_release(self, ref: Ref, release: Ref) -> Deletion:
        if pruning.is_uninstalled(release, self.snapshot):
            return Deletion(
                ref, "release-uninstalled", {"owner": str(release)}, returns=ref in self.snapshot.by_ref
            )
        now = self.snapshot.by_ref.get(ref)
        if now and now.applier != release:
            return Deletion(
                ref, "left-release", {"now_in": str(now.applier or "the top chart")}, returns=True
            )
        return self.by_helm(ref)

    def renamed(self, ref: Ref) -> Deletion | None:
        old = self.previous.by_ref.get(ref)
        alike = [self.arrivals.get(likeness, ()) for likeness in _likenesses(old)] if old else []
        new = next((candidates[0] for candidates in alike if len(candidates) == 1), None)
        if not old or not new:
            return None
        if new.ref.name == ref.name:
            reason, evidence = "other-namespace", {"old": ref.namespace, "new": new.ref.namespace}
        else:
            reason, evidence = "renamed", {"old": ref.name, "new": new.ref.name}
        same = is_helm_release(ref) and releases.identity(new.ref, new.body) == releases.identity(
            ref, old.body
        )
        return Deletion(ref, reason, evidence, returns=same)


def _is_argos(node: Ref) -> bool:
    return is_application(node) or is_application_set(node)


def _likenesses(resource: Resource) -> tuple[object, object]:
    """A new object stands for an old one of its kind that had its name, or else its file and unit."""
    ref = resource.ref
    return ref._replace(namespace=""), (ref[:2], ref.cluster, resource.source, resource.applier)


def _rerun_hooks(snapshot: Snapshot, left: set[Ref]) -> Iterator[Deletion]:
    for node in (snapshot.root, *snapshot.children.values()):
        for hook in filter(node.deployer.reruns, node.objects if node.state != "idle" else ()):
            live = snapshot.before.objects.get(hook.ref)
            if live and hook.ref not in left and contents(hook.ref, live):
                yield Deletion(hook.ref, "hook" if node.deployer.has_history else "sync-hook", returns=True)


def _forced(rehearsal: Rehearsal, snapshot: Snapshot) -> Iterator[Deletion]:
    around = cache(lambda: surroundings(snapshot))
    for update in updates(rehearsal, snapshot):
        if not update.forced or not contents(update.new.ref, update.live):
            continue
        if update.replaced:
            yield Deletion(update.new.ref, "replaced", returns=True)
        else:
            refused = [refusal for refusal in refusals(update, around()) if refusal.severity == "error"]
            if lines := [f"{fields.spell(refusal.field)} {refusal.cause}" for refusal in refused]:
                yield Deletion(update.new.ref, "forced", {"refusals": lines}, returns=True)
            elif lines := list(_storage_changes(update)):
                yield Deletion(update.new.ref, "may-be-forced", {"refusals": lines}, False, returns=True)


def _storage_changes(update: Update) -> Iterator[str]:
    """An operator's webhook commonly refuses any change to a database's storage but a larger size."""
    if contents(update.new.ref, update.live) != "database":
        return
    for path, old, new in fields.differences(
        update.written.get("spec"), update.new.body.get("spec"), ("spec",)
    ):
        was, now = quantities.amount(old), quantities.amount(new)
        if _STORAGE.search(fields.spell(path)) and not (was and now and now >= was):
            yield f"{fields.spell(path)} changes, which its operator may refuse"
