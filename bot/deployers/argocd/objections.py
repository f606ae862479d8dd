"""What Argo CD refuses to sync although it can be built and is valid."""

from collections.abc import Collection, Iterator
from difflib import get_close_matches

from bot.deployers.argocd import projects
from bot.kube import kinds
from bot.kube.objects import dig, is_application, text_at
from bot.model.deployer import Objection
from bot.model.scenario import Scenario
from bot.model.snapshot import Node, Snapshot


def objections(snapshot: Snapshot, scenario: Scenario) -> Iterator[Objection]:
    applications = [node for id, node in snapshot.children.items() if is_application(id)]
    if not applications:
        return
    bodies = {**snapshot.before.objects, **{ref: one.body for ref, one in snapshot.by_ref.items()}}
    known = {
        (ref.cluster, ref.name): body
        for ref, body in bodies.items()
        if ref[:2] == ("argoproj.io", "AppProject")
    }
    pruned = (
        {old.ref for old in snapshot.previous.objects} - snapshot.by_ref.keys()
        if snapshot.previous
        else set()
    )
    now = known.keys() - {(ref.cluster, ref.name) for ref in pruned if ref.kind == "AppProject"}
    for node in applications:
        assert node.id
        yield from _without_namespace(node)
        name = node.id.cluster, text_at(node.spec, "spec", "project") or "default"
        project = known.get(name)
        if node.owner and _is_missing(name, now, known):
            text = f"the AppProject {name[1]} is not among those in sight"
            yield Objection(
                node.owner, ("spec", "project"), text, "Correct the name, or keep the project.", False
            )
        if project and "globalProjects" not in scenario.argocd:
            yield from projects.forbidden(snapshot, node, project)


def _without_namespace(node: Node) -> Iterator[Objection]:
    if dig(node.spec, "spec", "destination", "namespace"):
        return
    for one in node.objects:
        kind = kinds.find(one.ref.group, one.ref.kind)
        if kind and kind.namespaced and not dig(one.body, "metadata", "namespace"):
            text = f"Argo CD refuses an object with no namespace, since the destination of {node.id} has none"
            yield Objection(one, ("metadata",), text, "Give the object or the destination a namespace.")


def _is_missing(
    name: tuple[str, str], now: Collection[tuple[str, str]], ever: Collection[tuple[str, str]]
) -> bool:
    """It has just gone, or its name is nearly another's. Otherwise it may well be kept elsewhere."""
    if name in now or name[1] == "default":
        return False
    return name in ever or bool(get_close_matches(name[1], [other for _, other in now], 1, 0.75))
