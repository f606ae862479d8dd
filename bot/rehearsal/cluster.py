"""What a release does to the simulated cluster."""

import base64
import hashlib
import uuid
from collections.abc import Iterable

from bot.kube.objects import Body, Ref, Resource, is_helm_release, is_kustomization, is_secret, mapping_at
from bot.rehearsal.model import Cluster, Render

_NAMESPACES = ("default", "kube-system", "kube-public", "kube-node-lease")


def with_objects(cluster: Cluster, resources: Iterable[Resource]) -> Cluster:
    """The cluster with those objects created, where they are not there yet."""
    created = {resource.ref: _stored(resource, resource.body) for resource in resources}
    return Cluster(created | dict(cluster.objects), cluster.applied)


def with_namespaces(cluster: Cluster, namespace: str) -> Cluster:
    """Every cluster has these, and the release's own is there before Helm runs."""
    bodies = {
        name: {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}
        for name in (*_NAMESPACES, namespace)
    }
    return with_objects(
        cluster, (Resource(Ref("", "Namespace", "", name), body) for name, body in bodies.items())
    )


def applied(render: Render, release: str) -> Cluster:
    """Helm has run its first hooks, written the manifest and deleted what left it. Nothing else has acted."""
    objects = dict(render.before.objects)
    _run_hooks(objects, render, "pre")
    for resource in render.manifest:
        objects[resource.ref] = _owned(
            _stored(resource, objects.get(resource.ref)), release, render.namespace
        )
    kept = {resource.ref for resource in render.manifest}
    for resource in render.previous.manifest if render.previous else ():
        annotations = mapping_at(objects.get(resource.ref), "metadata", "annotations")
        if resource.ref not in kept and annotations.get("helm.sh/resource-policy") != "keep":
            objects.pop(resource.ref, None)
    return Cluster(objects, render.before.applied)


def completed(render: Render, release: str) -> Cluster:
    """Controllers have acted too: Flux objects are Ready, and what they apply exists."""
    objects = dict(applied(render, release).objects)
    inventories: dict[Ref, list[Ref]] = {}
    for resource in render.expansion.objects:
        objects[resource.ref] = _stored(resource, objects.get(resource.ref))
        if resource.unit:
            inventories.setdefault(resource.unit, []).append(resource.ref)
    current = {resource.ref for resource in render.objects}
    unseen = {gap.unit for gap in render.expansion.unseen}
    for unit, inventory in render.before.applied.items():
        if unit in unseen or (unit in objects and unit not in current):
            inventories.setdefault(unit, list(inventory))
        elif mapping_at(objects.get(unit) or render.before.objects.get(unit), "spec").get("prune") is True:
            for ref in set(inventory) - current:
                objects.pop(ref, None)
    for ref in current & objects.keys():
        if ref.group.endswith(".toolkit.fluxcd.io"):
            objects[ref] = objects[ref] | {"status": _ready(ref, inventories.get(ref, []), objects)}
    _run_hooks(objects, render, "post")
    return Cluster(objects, {unit: tuple(refs) for unit, refs in inventories.items()})


def _run_hooks(objects: dict[Ref, Body], render: Render, when: str) -> None:
    event = f"{when}-{'upgrade' if render.previous else 'install'}"
    for hook in render.rendered:
        if hook.origin == "hook" and event in _listed(hook, "helm.sh/hook"):
            objects[hook.ref] = _stored(hook, None)
            if "hook-succeeded" in _listed(hook, "helm.sh/hook-delete-policy"):
                del objects[hook.ref]


def _listed(hook: Resource, annotation: str) -> list[str]:
    return [word.strip().lower() for word in str(hook.annotations.get(annotation, "")).split(",")]


def _stored(resource: Resource, live: Body | None) -> Body:
    """As the API server keeps it. The `status` is the live object's: a release cannot write one."""
    ref = resource.ref
    body = {key: value for key, value in resource.body.items() if key != "status"}
    uid = uuid.UUID(bytes=hashlib.sha256(repr(tuple(ref)).encode()).digest()[:16], version=4)
    metadata = {"uid": str(uid), "creationTimestamp": "2025-01-01T00:00:00Z", "resourceVersion": "1"}
    metadata |= {key: value for key, value in mapping_at(body, "metadata").items() if value is not None}
    metadata.pop("namespace", None)
    body["metadata"] = metadata | ({"namespace": ref.namespace} if ref.namespace else {})
    if live and "status" in live:
        body["status"] = live["status"]
    if is_secret(ref):
        plain = mapping_at(body, "stringData")
        folded = {key: base64.b64encode(str(text or "").encode()).decode() for key, text in plain.items()}
        body.pop("stringData", None)
        body |= {"type": body.get("type") or "Opaque", "data": mapping_at(body, "data") | folded}
    return body


def _owned(body: Body, release: str, namespace: str) -> Body:
    metadata = body["metadata"]
    owner = {"meta.helm.sh/release-name": release, "meta.helm.sh/release-namespace": namespace}
    labels = mapping_at(metadata, "labels") | {"app.kubernetes.io/managed-by": "Helm"}
    annotations = mapping_at(metadata, "annotations") | owner
    return body | {"metadata": metadata | {"labels": labels, "annotations": annotations}}


def _ready(ref: Ref, inventory: list[Ref], objects: dict[Ref, Body]) -> Body:
    status: Body = {"conditions": [{"type": "Ready", "status": "True", "reason": "ReconciliationSucceeded"}]}
    if is_kustomization(ref) or is_helm_release(ref):
        # A unit that cannot be seen into still applies something.
        entries = [
            {
                "id": f"{item.namespace}_{item.name}_{item.group}_{item.kind}",
                "v": str(objects.get(item, {}).get("apiVersion", "v1")).rpartition("/")[2],
            }
            for item in inventory or [Ref("", "ConfigMap", ref.namespace, ref.name)]
        ]
        status["inventory"] = {"entries": entries}
    return status
