"""Hooks that Helm waits for, and whose pods wait for an object that Helm creates only afterwards."""

from collections import defaultdict

from bot.checks.references.dangling import Found, at_link, is_read
from bot.deployers import named
from bot.deployers.argocd.rules import ARGOCD, is_ordered
from bot.helm import hooks
from bot.kube.objects import Ref, Resource
from bot.model.findings import Occurrence, Severity
from bot.model.snapshot import Node, Snapshot

_NEEDED = ("ServiceAccount", "Secret", "ConfigMap")
_AWAITED = (("batch", "Job"), ("", "Pod"))

_Turn = tuple[int, int, str]  # the phase, and a hook's weight and name


def too_early(snapshot: Snapshot) -> Found:
    for node in snapshot.releases:
        if node.release and node.state != "idle":
            yield from _in_release(snapshot, node, "upgrade" if node.release.revision > 1 else "install")


def _in_release(snapshot: Snapshot, node: Node, action: str) -> Found:
    turns: dict[Ref, list[_Turn]] = defaultdict(list)
    for resource in node.objects:
        if resource.ref.kind in _NEEDED and (turn := _turn(resource, node, action)):
            turns[resource.ref].append(turn)
    # Values that cannot be read may name other objects.
    severity: Severity = "warning" if node.request and node.request.unknown else "error"
    for hook in node.objects:
        own = _turn(hook, node, action) if hook.role == "hook" and hook.ref[:2] in _AWAITED else None
        if own:
            for link in named.uses(hook):
                ref = Ref("", *link.target)
                is_there = ref in snapshot.before.objects or (ref.kind, ref.name) == (
                    "ServiceAccount",
                    "default",
                )
                if turns.get(ref) and min(turns[ref]) > own and not is_there and is_read(hook, link):
                    cause = {"target": str(link.target)}
                    yield hook, at_link(Occurrence("hook-too-early", severity, cause=cause), link)


def _turn(resource: Resource, node: Node, action: str) -> _Turn | None:
    """When this install or upgrade first creates the object, if it does."""
    is_argocd = node.deployer is ARGOCD
    if is_argocd and is_ordered(resource.body):  # `missing-edge` follows these
        return None
    if resource.role != "hook":
        return 1, 0, ""
    events = hooks.events(resource)
    if is_argocd:  # it runs the hooks of installs and of upgrades alike, and by kind before name
        events |= {
            f"{event.partition('-')[0]}-{action}"
            for event in events
            if event.endswith(("install", "upgrade"))
        }
    phase = next((phase for phase, when in ((0, "pre"), (2, "post")) if f"{when}-{action}" in events), None)
    return None if phase is None else (phase, hooks.weight(resource), "" if is_argocd else resource.ref.name)
