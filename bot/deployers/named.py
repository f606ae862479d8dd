"""Which objects an object names, and which it brings into being. The facts are in named.txt."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from bot.deployers.flux.units import target_cluster, target_namespace
from bot.kube import fields, kinds, workloads
from bot.kube.edges import is_unit
from bot.kube.fields import FieldPath
from bot.kube.objects import Body, Ref, Resource, dig, is_helm_release
from bot.plumbing.memoize import by_content

# How charts' values and custom resources usually call a name; `x.name` is read as `x`.
_CUSTOMARY = re.compile(
    r"(?i)(?P<Secret>existing\w*secret\w*(?<!key)|secret(name|ref|keyref)?)$"
    r"|(?P<ConfigMap>configmap(name|ref|keyref)?)$|(?P<StorageClass>storageclass(name)?)$"
)


# Any chart in its namespace may render one of these, for a route, an autoscaler or a binding to name.
OF_CHARTS = ("Service", "Deployment", "StatefulSet", "Role", "ServiceAccount")


# These are applied, and count as ready, whether or not what they name exists.
POINTING = (
    "HTTPRoute",
    "GRPCRoute",
    "Ingress",
    "HorizontalPodAutoscaler",
    "RoleBinding",
    "ClusterRoleBinding",
)


class Name(NamedTuple):
    """An object as another names it: most references leave the API group out."""

    kind: str
    namespace: str
    name: str
    cluster: str

    def __str__(self) -> str:
        return f"{self.kind}/{self.name}"


class Link(NamedTuple):
    verb: str  # one of named.txt, or `seems` for a guess from the name of a field
    target: Name
    path: FieldPath
    key: str | None = None  # the one entry of a Secret or ConfigMap that is read


def name_of(ref: Ref) -> Name:
    return Name(ref.kind, ref.namespace, ref.name, ref.cluster)


def uses(resource: Resource) -> tuple[Link, ...]:
    """Optional references are left out."""
    return _links(resource)[0]


def provides(resource: Resource) -> tuple[Name, ...]:
    """The object itself, and what controllers make of it."""
    return _links(resource)[1]


def _links(resource: Resource) -> tuple[tuple[Link, ...], tuple[Name, ...]]:
    is_definition = resource.ref.kind == kinds.CRD  # large, and only a schema
    return _links_of(tuple(resource.ref), {} if is_definition else resource.body)


@by_content
def _links_of(ref: tuple[str, ...], body: Body) -> tuple[tuple[Link, ...], tuple[Name, ...]]:
    resource = Resource(Ref(*ref), body)
    return tuple(_uses(resource)), tuple(_provides(resource))


def _uses(resource: Resource) -> Iterator[Link]:
    listed = [link for link in _listed(resource) if link.verb != "makes"]
    yield from listed
    if is_helm_release(resource.ref):
        where = resource.ref._replace(namespace=target_namespace(resource), cluster=target_cluster(resource))
        yield from _guessed(dig(resource.body, "spec", "values"), ("spec", "values"), where)
    elif "." in resource.ref.group and not _rows(resource.ref) and not resource.ref.group.endswith(".k8s.io"):
        known = {link.path for link in listed}
        guesses = _guessed(resource.body.get("spec"), ("spec",), resource.ref)
        yield from (link for link in guesses if link.path not in known)


def _provides(resource: Resource) -> Iterator[Name]:
    ref = resource.ref
    yield name_of(ref)
    if _rows(ref):
        yield from (link.target for link in _listed(resource) if link.verb == "makes")
    if is_helm_release(ref) and dig(resource.body, "spec", "install", "createNamespace"):
        yield Name("Namespace", "", target_namespace(resource), target_cluster(resource))
    if ref.kind == "Ingress" and any("cert-manager.io/" in key for key in resource.annotations):
        yield from (link.target for link in _listed(resource) if link.target.kind == "Secret")


def _listed(resource: Resource) -> Iterator[Link]:
    places: list[tuple[FieldPath, Any, list[_Row]]] = [((), resource.body, _rows(resource.ref))]
    places += [(place, pod, _table()["(pod)"]) for place, pod in workloads.pod_specs(resource.body)]
    for start, value, rows in places:
        for verb, kind, steps, suffix in rows:
            for path, holder in _holders(value, steps, start):
                name = holder.get(steps[-1])
                if name and isinstance(name, str) and holder.get("optional") is not True:
                    named = str(holder.get("kind") or kind[:-1]) if kind.endswith("?") else kind
                    target = _name(named, name + suffix, holder, resource.ref)
                    if is_unit(resource.ref) and steps[1] in ("healthChecks", "serviceAccountName"):
                        target = target._replace(cluster=target_cluster(resource))
                    key = holder.get("key") if "valueFrom" in path else None
                    yield Link(verb, target, (*path, steps[-1]), None if key is None else str(key))


def _holders(value: Any, steps: tuple[str, ...], path: FieldPath) -> Iterator[tuple[FieldPath, Body]]:
    """The mappings that may hold the last step."""
    if steps[0] == "[]":
        for index, item in enumerate(value if isinstance(value, list) else ()):
            yield from _holders(item, steps[1:], (*path, index))
    elif isinstance(value, dict) and len(steps) == 1:
        yield path, value
    elif isinstance(value, dict) and steps[0] in value:
        yield from _holders(value[steps[0]], steps[1:], (*path, steps[0]))


def _guessed(value: Any, start: FieldPath, where: Ref) -> Iterator[Link]:
    for path, name in fields.leaves(value, enter=lambda _: False):
        if name and isinstance(name, str) and path:
            field = path[-2] if path[-1] == "name" and len(path) > 1 else path[-1]
            holder = fields.get(value, path[:-1])
            if (match := _CUSTOMARY.search(str(field))) and dig(holder, "optional") is not True:
                yield Link("seems", _name(str(match.lastgroup), name, holder, where), (*start, *path))


def _name(kind: str, name: str, holder: Any, where: Ref) -> Name:
    namespace = "" if kind in _clusterwide() else str(dig(holder, "namespace") or where.namespace)
    return Name(kind, namespace, name, where.cluster)


@cache
def _clusterwide() -> set[str]:
    namespaced = {kind.kind for kind in kinds.known() if kind.namespaced}
    return {kind.kind for kind in kinds.known()} - namespaced


_Row = tuple[str, str, tuple[str, ...], str]


def _rows(ref: Ref) -> list[_Row]:
    return _table().get(f"{ref.kind}.{ref.group}".rstrip("."), [])


@cache
def _table() -> dict[str, list[_Row]]:
    table = defaultdict(list)
    owners: list[str] = []
    for line in Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines():
        if line.startswith(" "):
            verb, kind, path, *suffix = line.split()
            for owner in owners:
                table[owner].append(
                    (verb, kind, tuple(path.replace("[]", ".[]").split(".")), "".join(suffix))
                )
        elif not line.startswith("#"):
            owners = line.split()
    return dict(table)
