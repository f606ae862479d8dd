"""The CRDs that a step's objects meet, and those of crds/ that the step leaves unapplied."""

from collections.abc import Iterable

from bot.analysis.refusals import surroundings
from bot.kube import kinds
from bot.kube.objects import Body, Resource
from bot.model.findings import Severity
from bot.model.snapshot import Snapshot

KindInCluster = tuple[str, str, str]  # cluster, group and kind


class Definitions:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._live = dict(surroundings(snapshot).definitions)
        self._unapplied: dict[KindInCluster, Resource] = {}
        for kind, crd in _shipped(snapshot.objects).items():
            if snapshot.node_of(crd).writes_crd(exists=kind in self._live):
                self._live[kind] = crd.body
            else:
                self._unapplied[kind] = crd

    def of(self, cluster: str, group: str, kind: str) -> Body | None:
        return self._live.get((cluster, group, kind))

    def not_applied(self, resource: Resource) -> Severity | None:
        """How certain it is that an object fails because only an unapplied file of crds/ has its version."""
        kind, previous = kind_of(resource), self._snapshot.previous
        crd, live = self._unapplied.get(kind), self._live.get(kind)
        if not previous or not crd or resource.role != "manifest" or (resource.applier and not crd.applier):
            return None
        if not _serves(crd.body, resource) or _serves(live, resource):
            return None
        # With no CRD in sight, what the release before rendered or shipped has one from elsewhere.
        used = {old.api_version for old in previous.objects if kind_of(old) == kind and old.role != "hook"}
        earlier = _shipped(previous.objects).get(kind)
        if not live and (resource.api_version in used or (earlier and _serves(earlier.body, resource))):
            return None
        node = self._snapshot.node_of(crd)
        # Flux can be told to replace CRDs, in a HelmRelease that the top chart does not show.
        is_policy_unknown = not node.owner and node.deployer.applies_crds == "by policy"
        return (
            "warning" if is_policy_unknown or node.options.crds == "Skip" or (used and not live) else "error"
        )


def _shipped(objects: Iterable[Resource]) -> dict[KindInCluster, Resource]:
    crds = ((one, kinds.of_crd(one.body)) for one in objects if one.role == "crds")
    return {(one.ref.cluster, kind.group, kind.kind): one for one, kind in crds if kind}


def kind_of(resource: Resource) -> KindInCluster:
    return resource.ref.cluster, resource.ref.group, resource.ref.kind


def _serves(definition: Body | None, resource: Resource) -> bool:
    kind = kinds.of_crd(definition or {})
    return kind is not None and resource.api_version.rpartition("/")[2] in kind.versions
