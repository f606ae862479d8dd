"""What a release does to the simulated cluster."""

from collections.abc import Iterable

from bot.cluster.storing import bound, stored
from bot.deployers.flux import rules
from bot.helm import hooks
from bot.kube.kinds import INITIAL_NAMESPACES
from bot.kube.objects import Body, Ref, Resource, is_helm_release, is_kustomization, mapping_at
from bot.model.snapshot import Cluster, Node, Release, Snapshot
from bot.rehearsal import pruning


def with_objects(cluster: Cluster, resources: Iterable[Resource]) -> Cluster:
    """The cluster with those objects created, where they are not there yet."""
    created = {resource.ref: _as_found(resource) for resource in resources}
    return Cluster(created | dict(cluster.objects), cluster.inventories)


def with_crds(cluster: Cluster, node: Node) -> Cluster:
    """The cluster once Helm has written the node's crds/, as far as it does."""
    if not node.deployer.has_history:  # they are applied with the manifest, so an update can be refused
        return with_objects(cluster, node.objects)
    live = cluster.objects
    written = {new.ref: _as_found(new) for new in reversed(node.objects) if node.writes_crd(new.ref in live)}
    return Cluster({**live, **written}, cluster.inventories)


def with_namespaces(cluster: Cluster, namespace: str) -> Cluster:
    """Every cluster has these, and the release's own is there before Helm runs."""
    bodies = {
        name: {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}
        for name in (*INITIAL_NAMESPACES, namespace)
    }
    return with_objects(
        cluster, (Resource(Ref("", "Namespace", "", name), body) for name, body in bodies.items())
    )


def applied(snapshot: Snapshot) -> Cluster:
    """Helm has run its first hooks, written the manifest and deleted what left it. Nothing else has acted."""
    objects = dict(snapshot.before.objects)
    _run_hooks(objects, snapshot.root, "pre", snapshot.previous is not None)
    written = {old.ref: old for old in snapshot.previous.root.manifest} if snapshot.previous else {}
    for new in snapshot.root.manifest:
        body = stored(new, objects.get(new.ref), written.get(new.ref))
        objects[new.ref] = _owned(body, snapshot.release) if snapshot.root.deployer.runs_helm else body
    for ref in pruning.by_root(snapshot):
        objects.pop(ref, None)
    return Cluster(objects, snapshot.before.inventories)


def completed(snapshot: Snapshot) -> Cluster:
    """Controllers have acted too: claims are bound, Flux objects are Ready, and what they apply exists."""
    objects = dict(applied(snapshot).objects)
    for pruned in pruning.by_children(snapshot):
        if pruned.ref not in snapshot.by_ref:
            objects.pop(pruned.ref, None)
    # A unit that was not built this time keeps the inventory that it had.
    built = snapshot.by_ref.keys() - snapshot.unbuilt
    inventories = {
        unit: list(refs)
        for unit, refs in snapshot.before.inventories.items()
        if unit in objects and unit not in built
    }
    for id, node in snapshot.children.items():
        _write(objects, node, snapshot)
        if node.manifest:
            inventories.setdefault(id, []).extend(new.ref for new in node.manifest)
    for ref in snapshot.by_ref.keys() & objects.keys():
        if ref.group.endswith(".toolkit.fluxcd.io"):
            # The same whether or not a HelmRelease's chart was rendered.
            listed = inventories.get(ref, []) if is_kustomization(ref) else []
            objects[ref] = objects[ref] | {"status": _ready(ref, listed, objects)}
        elif ref[:2] == ("", "PersistentVolumeClaim"):
            objects[ref] = bound(ref, objects[ref])
    _run_hooks(objects, snapshot.root, "post", snapshot.previous is not None)
    return Cluster(objects, {unit: tuple(dict.fromkeys(refs)) for unit, refs in inventories.items()})


def _write(objects: dict[Ref, Body], node: Node, snapshot: Snapshot) -> None:
    """What a node below the root does to the cluster."""
    earlier = snapshot.previous.by_ref if snapshot.previous else {}
    _run_hooks(objects, node, "pre", node.is_upgrade)
    for new in node.objects:
        live = objects.get(new.ref)
        if new.role == "hook" or (live and not node.release and rules.is_left_alone(new.body, live)):
            continue
        if new.role == "crds" and not node.writes_crd(exists=bool(live)):
            continue
        body = stored(new, live, earlier.get(new.ref))
        is_helms = node.release and node.deployer.has_history and new.role == "manifest"
        objects[new.ref] = _owned(body, node.release) if node.release and is_helms else body
    _run_hooks(objects, node, "post", node.is_upgrade)


def _run_hooks(objects: dict[Ref, Body], node: Node, when: str, is_upgrade: bool) -> None:
    # With no release history, an install cannot be told from an upgrade, and the hooks of both run.
    actions = (
        ["upgrade" if is_upgrade else "install"] if node.deployer.has_history else ["install", "upgrade"]
    )
    events = {f"{when}-{action}" for action in actions}
    for hook in node.objects:
        if hook.role == "hook" and events & hooks.events(hook):
            objects[hook.ref] = stored(hook)
            if hooks.is_deleted(hook, "hook-succeeded"):
                del objects[hook.ref]


def _as_found(resource: Resource) -> Body:
    """What was there before any release, so with the `status` that it is written with."""
    return stored(resource) | {key: value for key, value in resource.body.items() if key == "status"}


def _owned(body: Body, release: Release) -> Body:
    metadata = body["metadata"]
    owner = {"meta.helm.sh/release-name": release.name, "meta.helm.sh/release-namespace": release.namespace}
    labels = mapping_at(metadata, "labels") | {"app.kubernetes.io/managed-by": "Helm"}
    annotations = mapping_at(metadata, "annotations") | owner
    return body | {"metadata": metadata | {"labels": labels, "annotations": annotations}}


def _ready(ref: Ref, inventory: list[Ref], objects: dict[Ref, Body]) -> Body:
    status: Body = {"conditions": [{"type": "Ready", "status": "True", "reason": "ReconciliationSucceeded"}]}
    status["observedGeneration"] = mapping_at(objects[ref], "metadata").get("generation", 1)
    if is_kustomization(ref) or is_helm_release(ref):
        # A unit that is not seen still applies something.
        entries = [
            {
                "id": f"{item.namespace}_{item.name}_{item.group}_{item.kind}",
                "v": str(objects.get(item, {}).get("apiVersion", "v1")).rpartition("/")[2],
            }
            for item in inventory or [Ref("", "ConfigMap", ref.namespace, ref.name)]
        ]
        status["inventory"] = {"entries": entries}
    return status
