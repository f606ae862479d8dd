"""Nodes whose objects are not all known, and what they may hold."""

from collections import defaultdict

from bot.deployers.argocd import rules as argocd
from bot.deployers.flux.units import target_cluster, target_namespace
from bot.deployers.named import Name
from bot.kube.objects import Ref, dig, is_application, is_helm_release, text_at
from bot.model.snapshot import Node, Snapshot


class Opaque:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        # By cluster and namespace; None for any namespace.
        self._unseen: dict[tuple[str, str | None], list[Ref]] = defaultdict(list)
        self._charts: dict[tuple[str, str], list[Ref]] = defaultdict(list)
        for id in snapshot.opaque:
            if unit := snapshot.by_ref.get(id):
                namespace = str(dig(unit.body, "spec", "targetNamespace") or "")
                self._unseen[target_cluster(unit), namespace or None].append(unit.ref)
                self._unseen[target_cluster(unit), ""].append(unit.ref)
        unseen = snapshot.unseen
        for resource in snapshot.objects:
            if is_helm_release(resource.ref) and resource.ref in unseen:
                for namespace in (target_namespace(resource), ""):
                    self._charts[target_cluster(resource), namespace].append(resource.ref)
            elif is_application(resource.ref) and resource.ref in unseen:
                for namespace in (argocd.target_namespace(resource), ""):
                    self._charts[argocd.target_cluster(resource), namespace].append(resource.ref)

    def may_provide(self, name: Name) -> list[Ref]:
        """The unrendered nodes that could hold the object. A chart is taken to stay in its namespace."""
        if name.kind == "Namespace":  # `targetNamespace` renames these too
            return self._unseen[name.cluster, name.name] + self._unseen[name.cluster, None]
        place = name.cluster, name.namespace
        anywhere = self._unseen[name.cluster, None] if name.namespace else []
        return self._unseen[place] + anywhere + self._charts[place]

    def seems_to_provide(self, name: Name) -> list[Ref]:
        """Those that are named like the object or its namespace. Only these may soften an error."""
        return [id for id in self.may_provide(name) if is_named_like(self._snapshot.children[id], name)]


def is_named_like(node: Node, name: Name) -> bool:
    """Charts and bases name their objects, API groups and namespaces after themselves."""
    own = {node.id.name if node.id else "", node.request.name if node.request else ""}
    own.add(text_at(node.spec, "spec", "path").rstrip("/").rpartition("/")[2])
    return any(len(word) > 1 and (word in name.name or word == name.namespace) for word in own)
