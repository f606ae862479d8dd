"""What each unit needs, and which units provide it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from bot.analysis.units import Units
from bot.checks.missing_edge.order import Moment
from bot.deployers import named
from bot.deployers.flux.units import target_cluster, target_namespace
from bot.deployers.named import Name
from bot.kube import edges, kinds
from bot.kube.fields import FieldPath
from bot.kube.kinds import CRD, INITIAL_NAMESPACES
from bot.kube.objects import Ref, Resource, dig, is_helm_release
from bot.model.snapshot import Snapshot

_BOOTSTRAP = "bootstrap"  # as a provider, unless a unit has that name

_ROLE = re.compile(r"-(crds?|operator|controller)$")


class Need(NamedTuple):
    resource: Resource
    moment: Moment  # when it is needed
    name: Name  # a CRD is called `Kind.group` here, as its plural may not be known
    path: FieldPath
    stops: bool = False  # the unit certainly fails without it


class Provider(NamedTuple):
    moment: Moment  # from when on it is there
    guessed: bool = False


def needs(resource: Resource) -> Iterator[Need]:
    """Nothing for an Application's objects: it has no dependsOn that could be missing."""
    return _needs(resource) if not resource.applier or edges.is_unit(resource.applier) else iter(())


def _needs(resource: Resource) -> Iterator[Need]:
    ref = resource.ref
    if resource.applier:
        applied: Moment = "applied", resource.applier
        if ref.namespace:
            namespace = Name("Namespace", "", ref.namespace, ref.cluster)
            # An unknown kind may have no namespace at all, whatever kustomize wrote into it.
            sure = kinds.find(ref.group, ref.kind) is not None
            yield Need(resource, applied, namespace, ("metadata", "namespace"), sure)
        if "." in ref.group:
            yield Need(resource, applied, definition(ref.kind, ref.group, ref.cluster), ("kind",), True)
    if edges.is_unit(ref):
        moment: Moment = "starts", ref
    elif resource.applier:
        moment = "applied", resource.applier
    else:
        return
    if is_helm_release(ref):
        namespace = Name("Namespace", "", target_namespace(resource), target_cluster(resource))
        if not dig(resource.body, "spec", "install", "createNamespace"):
            yield Need(resource, moment, namespace, ("spec", "targetNamespace"))
    for link in named.uses(resource):
        if link.verb != "mentions" and ref.kind not in named.POINTING:
            yield Need(
                resource, moment, link.target, link.path, link.verb == "needs" and moment[0] == "starts"
            )


def definition(kind: str, group: str, cluster: str) -> Name:
    return Name(CRD, "", f"{kind}.{group}", cluster)


def provisions(resource: Resource) -> Iterator[Name]:
    yield from named.provides(resource)
    if resource.ref.kind == CRD and (kind := kinds.of_crd(resource.body)):
        yield definition(kind.kind, kind.group, resource.ref.cluster)


class Providers:
    def __init__(self, snapshot: Snapshot, units: Units, declared: Mapping[str, str]) -> None:
        self._units, self._declared = units, declared
        self._seen: dict[Name, list[Provider]] = defaultdict(list)
        self._charts: dict[tuple[str, str], list[Ref]] = defaultdict(list)
        self._clusters: dict[Ref, set[str]] = defaultdict(set)
        self._found: dict[Name, list[Provider]] = {}
        self._present = {Name("Namespace", "", snapshot.release.namespace, "")}
        # What Helm could apply, or the cluster held, shows that its namespace and its kind are there.
        earlier = (Resource(ref, body) for ref, body in snapshot.before.objects.items())
        for resource in (*snapshot.root.objects, *earlier):
            ref = resource.ref
            self._present.add(Name("Namespace", "", ref.namespace, ref.cluster))
            self._present.add(definition(ref.kind, ref.group, ref.cluster))
            if not edges.is_unit(ref) or ref in snapshot.before.objects:
                self._present.update(provisions(resource))
        # Whoever applied a cluster's first objects gave them their sources and keys.
        if not snapshot.root.deployer.runs_helm:
            for resource in snapshot.root.objects:
                if edges.is_unit(resource.ref):
                    self._present.update(link.target for link in named.uses(resource))
        for resource in snapshot.objects:
            if resource.role != "crds" or snapshot.node_of(resource).writes_crd(exists=False):
                self._note(resource)

    def _note(self, resource: Resource) -> None:
        ref = resource.ref
        for name in provisions(resource):
            if is_helm_release(ref) and name.kind == "Namespace":
                self._seen[name].append(Provider(("applied", ref)))
            elif resource.applier:
                self._seen[name].append(Provider(("applied", resource.applier)))
        if edges.is_unit(ref):
            for unit in (ref, *self._units.appliers(ref)):
                self._clusters[unit].add(target_cluster(resource))
        if is_helm_release(ref):
            chart = str(dig(resource.body, "spec", "chart", "spec", "chart")).rpartition("/")[2]
            for word in {_ROLE.sub("", chart), _ROLE.sub("", ref.name)}:
                self._charts[word, target_cluster(resource)].append(ref)

    def is_present(self, name: Name) -> bool:
        """Whether it exists before any unit starts."""
        if name.kind == CRD and name.name.endswith(".toolkit.fluxcd.io") and not name.cluster:
            return True
        if name.kind == "Namespace" and name.name in INITIAL_NAMESPACES:
            return True
        if self.declared(name) == _BOOTSTRAP and not self.units_called(_BOOTSTRAP):
            return True
        return name in self._present or (name.kind, name.name) == ("ServiceAccount", "default")

    def of(self, name: Name) -> list[Provider]:
        if name not in self._found:
            self._found[name] = self._seen.get(name) or self._by_policy(name) or self._by_name(name)
        return self._found[name]

    def declared(self, name: Name) -> str | None:
        """The unit, as a glob, that the policy says provides it."""
        ref = Ref("", *name)
        for pattern, unit in self._declared.items():
            if "/" in pattern and ref.matches(pattern):
                return unit
            if name.kind == CRD and fnmatchcase(name.name.partition(".")[2], pattern):
                return unit
        return None

    def units_called(self, pattern: str) -> list[Ref]:
        return [unit for unit in self._units.own if fnmatchcase(unit.name, pattern)]

    def _by_policy(self, name: Name) -> list[Provider]:
        units = self.units_called(pattern) if (pattern := self.declared(name)) else []
        return [Provider(("applied", unit)) for unit in units if name.cluster in self._clusters[unit]]

    def _by_name(self, name: Name) -> list[Provider]:
        """Projects name their API group, and often their StorageClass, as they name their chart."""
        if self.declared(name) or name.kind not in (CRD, "StorageClass"):
            return []
        word = name.name.split(".")[-2] if name.kind == CRD else name.name
        return [
            Provider(("applied", unit), guessed=True) for unit in self._charts.get((word, name.cluster), ())
        ]
