"""Objects that Helm would create, and finds to be there without its ownership metadata."""

from collections.abc import Iterator

from bot.kube.objects import Body, Resource, dig
from bot.model.findings import Occurrence
from bot.model.messages import variant
from bot.model.snapshot import Node, Release, Snapshot
from bot.rehearsal import pruning

_OWNER = ("meta.helm.sh/release-name", "meta.helm.sh/release-namespace")


def not_adopted(snapshot: Snapshot) -> Iterator[tuple[Resource, Occurrence]]:
    if snapshot.step.twin:  # `ownership` reports what two releases share
        return
    for node in snapshot.releases:
        adopts = node.deployer.adopts and node.options.takes_ownership
        if not adopts and node.release and node.state != "idle":
            for new in _existing(node, node.release, snapshot):
                yield new, _refusal(new, snapshot)


def _existing(node: Node, release: Release, snapshot: Snapshot) -> Iterator[Resource]:
    previous = snapshot.previous
    earlier = previous and (previous.children.get(node.id) if node.id else previous.root)
    goes_on = earlier and node.state != "reinstalled"
    exempt = {old.ref for old in earlier.manifest} if earlier and goes_on else set()
    exempt |= {one.ref for one in node.objects if one.role == "crds"}  # `ownership` reports these
    for new in node.manifest:
        live = snapshot.before.objects.get(new.ref)
        if live is None or new.ref in exempt or _is_own(live, release):
            continue
        old = previous.by_ref.get(new.ref) if previous else None
        is_gone = old and pruning.is_uninstalled(old.applier, snapshot) and not node.deployer.protects(live)
        # The rehearsal creates the release's namespace, which in a real cluster the chart may do.
        is_assumed = not old and new.ref.kind == "Namespace" and new.ref.name == snapshot.release.namespace
        if not is_gone and not is_assumed:
            yield new


def _owner(live: Body) -> list[object]:
    return [dig(live, "metadata", "annotations", key) for key in _OWNER]


def _is_own(live: Body, release: Release) -> bool:
    manager = dig(live, "metadata", "labels", "app.kubernetes.io/managed-by")
    return manager == "Helm" and _owner(live) == [release.name, release.namespace]


def _refusal(new: Resource, snapshot: Snapshot) -> Occurrence:
    old = snapshot.previous.by_ref.get(new.ref) if snapshot.previous else None
    name, namespace = _owner(snapshot.before.objects[new.ref])
    # Flux may delete it from its old place first, or else tries again later.
    may_pass = old and old.role == "manifest" and new.applier
    if old and not name:
        return Occurrence("not-adopted", "warning" if may_pass else "error", cause={"was": variant(old.role)})
    cause = {"owner": name and f"{namespace}/{name}"}
    return Occurrence("not-its-own", "warning" if may_pass else "error", cause=cause)
