"""What Argo CD refuses to sync although it can be built and is valid."""

from collections.abc import Iterator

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
    for node in applications:
        assert node.id
        yield from _without_namespace(node)
        project = known.get((node.id.cluster, text_at(node.spec, "spec", "project") or "default"))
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
