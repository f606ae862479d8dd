"""Objects of an Application that hold up their sync wave, waiting for something of a later one."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache

from bot.checks import Change
from bot.checks.missing_edge.needs import definition, provisions
from bot.deployers import named
from bot.deployers.argocd import rules
from bot.deployers.named import Name
from bot.kube import kinds, workloads
from bot.kube.fields import FieldPath
from bot.kube.kinds import INITIAL_NAMESPACES
from bot.kube.objects import Body, Ref, Resource
from bot.model.findings import Occurrence
from bot.model.snapshot import Node, Snapshot

_PHASES = {-1: "PreSync ", 0: "", 1: "PostSync "}
# Argo CD waits for the pods of these to be healthy.
_AWAITED = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "Pod")


def too_early(change: Change, steps: Iterable[str]) -> Iterator[Occurrence]:
    upgrade = change.head.get("upgrade") if change.base else None
    # What the base has made is there in the real cluster, and then only a new cluster is stuck.
    made = cache(lambda: _provided(upgrade.before.objects if upgrade else {}))
    for snapshot in change.head.at(steps):
        for node in snapshot.nodes:
            if node.deployer is rules.ARGOCD and any(rules.is_ordered(one.body) for one in node.objects):
                yield from _in_application(snapshot, node, made)


def _in_application(snapshot: Snapshot, node: Node, made: Callable[[], set[Name]]) -> Iterator[Occurrence]:
    turns = {one: turn for one in node.objects if (turn := rules.turn(one.body))}
    first: dict[Name, Resource] = {}
    for one in sorted(turns, key=turns.__getitem__):
        first.update((name, one) for name in provisions(one) if name not in first)
    present = cache(lambda: _present(snapshot, node))
    for user, turn in turns.items():
        for name, path in _needs(user):
            provider = first.get(name)
            if not provider or turns[provider] <= turn or name in present():
                continue
            if rules.is_ordered(user.body) or rules.is_ordered(provider.body):
                cause = {"needs": str(provider.ref), "own": _spelt(turn), "other": _spelt(turns[provider])}
                found = Occurrence(
                    "wave",
                    "warning" if name in made() else "error",
                    snapshot.step.id,
                    cause=cause,
                    key="/".join(name),
                )
                yield found.pointing(("metadata", "annotations", rules.WAVE) if turn[1] else path).on(user)


def _needs(resource: Resource) -> Iterator[tuple[Name, FieldPath]]:
    ref = resource.ref
    if ref.namespace and kinds.find(ref.group, ref.kind):
        yield Name("Namespace", "", ref.namespace, ref.cluster), ("metadata", "namespace")
    yield definition(ref.kind, ref.group, ref.cluster), ("kind",)
    if ref.kind in _AWAITED and workloads.pod_spec(resource):
        yield from ((link.target, link.path) for link in named.uses(resource) if link.verb == "needs")


def _present(snapshot: Snapshot, node: Node) -> set[Name]:
    """What is there before the sync, or comes from another node."""
    others = {one.ref: one.body for one in snapshot.objects if one.applier != node.id}
    names = _provided({**others, **snapshot.before.objects})
    cluster = rules.target_cluster(node.owner) if node.owner else ""
    namespaces = [*INITIAL_NAMESPACES]
    if node.owner and "CreateNamespace=true" in rules.sync_options(node.spec):
        namespaces.append(rules.target_namespace(node.owner))
    return names | {Name("Namespace", "", one, cluster) for one in namespaces}


def _provided(objects: Mapping[Ref, Body]) -> set[Name]:
    return {name for ref, body in objects.items() for name in provisions(Resource(ref, body))}


def _spelt(turn: tuple[int, int]) -> str:
    return f"{_PHASES[turn[0]]}wave {turn[1]}"
