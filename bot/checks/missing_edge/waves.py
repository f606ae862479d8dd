"""Objects of an Application that hold up their sync wave, waiting for something of a later one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import chain

from bot.checks import Change
from bot.checks.missing_edge.needs import definition, provisions
from bot.deployers import named
from bot.deployers.argocd import rules
from bot.deployers.named import Name
from bot.kube import kinds, workloads
from bot.kube.fields import FieldPath
from bot.kube.kinds import INITIAL_NAMESPACES
from bot.kube.objects import Ref, Resource
from bot.model.findings import Occurrence
from bot.model.snapshot import Node, Snapshot

_PHASES = {-1: "PreSync ", 0: "Sync ", 1: "PostSync "}
# Argo CD waits for the pods of these to be healthy.
_AWAITED = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "Pod")


def too_early(change: Change, steps: Iterable[str]) -> Iterator[Occurrence]:
    upgrade = change.head.get("upgrade") if change.base else None
    # What the base has made is there in the real cluster, and then only a new cluster is stuck.
    made = cache(lambda: _providers(_live(upgrade) if upgrade else ()))
    for snapshot in change.head.at(steps):
        providers = cache(partial(_providers, chain(snapshot.objects, _live(snapshot))))
        for node in snapshot.nodes:
            if node.deployer is rules.ARGOCD:
                for name, found in _inversions(node):
                    if providers()[name] == {node.id} and not _is_given(name, node):
                        yield replace(
                            found, step=snapshot.step.id, severity="warning" if name in made() else "error"
                        )


def _inversions(node: Node) -> Iterator[tuple[Name, Occurrence]]:
    if not any(rules.is_ordered(one.body) for one in node.objects):
        return
    turns = {one: turn for one in node.objects if (turn := rules.turn(one.body))}
    first: dict[Name, Resource] = {}
    for one in sorted(turns, key=turns.__getitem__):
        first.update((name, one) for name in provisions(one) if name not in first)
    for user, turn in turns.items():
        for name, path in _needs(user):
            provider = first.get(name)
            if (
                provider
                and turns[provider] > turn
                and any(rules.is_ordered(one.body) for one in (user, provider))
            ):
                cause = {"needs": str(provider.ref), "own": _spelt(turn), "other": _spelt(turns[provider])}
                found = Occurrence("wave", "error", cause=cause, key="/".join(name))
                yield (
                    name,
                    found.pointing(("metadata", "annotations", rules.WAVE) if turn[1] else path).on(user),
                )


def _needs(resource: Resource) -> Iterator[tuple[Name, FieldPath]]:
    ref = resource.ref
    if ref.namespace and kinds.find(ref.group, ref.kind):
        yield Name("Namespace", "", ref.namespace, ref.cluster), ("metadata", "namespace")
    yield definition(ref.kind, ref.group, ref.cluster), ("kind",)
    if ref.kind in _AWAITED and workloads.pod_spec(resource):
        yield from ((link.target, link.path) for link in named.uses(resource) if link.verb == "needs")


def _live(snapshot: Snapshot) -> Iterator[Resource]:
    return (Resource(ref, body, applier=ref) for ref, body in snapshot.before.objects.items())


def _providers(resources: Iterable[Resource]) -> dict[Name, set[Ref | None]]:
    """The nodes that provide each object. One that is in the cluster already provides itself."""
    found = defaultdict(set)
    for one in resources:
        for name in provisions(one):
            found[name].add(one.applier)
    return found


def _is_given(name: Name, node: Node) -> bool:
    """A Namespace that every cluster has, or that Argo CD creates first."""
    creates = node.owner and "CreateNamespace=true" in rules.sync_options(node.spec)
    own = [rules.target_namespace(node.owner)] if node.owner and creates else []
    return name.kind == "Namespace" and name.name in (*INITIAL_NAMESPACES, *own)


def _spelt(turn: tuple[int, int]) -> str:
    return f"{_PHASES[turn[0]]}wave {turn[1]}"
