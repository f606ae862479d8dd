"""What each node deletes at one step, by the rules of its deployer."""

from collections.abc import Iterator
from typing import NamedTuple

from bot import deployers
from bot.kube.objects import Body, Ref, Resource, is_application, is_application_set, is_helm_release
from bot.model.snapshot import Node, Snapshot


class Pruned(NamedTuple):
    ref: Ref
    node: Ref  # the one that deletes it
    with_node: bool  # because that node is deleted itself
    waits: bool = False  # for a person, who prunes or confirms


def by_root(snapshot: Snapshot) -> list[Ref]:
    """What left the manifest. Only a mark that is already on the live object protects it."""
    live, written = snapshot.before.objects, {resource.ref for resource in snapshot.root.held}
    left = dict.fromkeys(old.ref for old in snapshot.previous.root.manifest) if snapshot.previous else {}
    protects = snapshot.root.deployer.protects
    return [ref for ref in left if ref not in written and ref in live and not protects(live[ref])]


def outlives_its_template(old: Resource, snapshot: Snapshot) -> bool:
    """Whether an object that is rendered only once goes on doing its work. A Job's is done in running."""
    live = snapshot.before.objects.get(old.ref)
    stays = live is not None and (old.role == "hook" or snapshot.root.deployer.protects(live))
    return stays and old.ref.kind not in ("Job", "Pod")


def is_uninstalled(id: Ref | None, snapshot: Snapshot) -> bool:
    """Whether that node of the step before was a Helm release that is uninstalled at this one."""
    if not id or not is_helm_release(id):
        return False
    node = snapshot.children.get(id)
    if node:
        return node.state == "reinstalled"
    return deployers.OF_KIND[id.kind].cascades(snapshot.before.objects.get(id, {}))


def by_children(snapshot: Snapshot) -> Iterator[Pruned]:
    """What left a node, or went with the node, even if another node now applies it."""
    inventories, live = snapshot.before.inventories, snapshot.before.objects
    if not inventories:
        return
    goes_on = (node for node in snapshot.children.values() if node.state != "reinstalled")
    applied = {(node.id, one.ref) for node in goes_on for one in node.held}
    waiting = [
        Pruned(ref, id, False, _waits(node, live.get(ref, {})))
        for id, inventory in inventories.items()
        if (node := snapshot.children.get(id)) and node.owner and node.is_built
        if node.deployer.prunes(node.spec) and node.state != "idle"
        for ref in inventory
        # A node that turns to another cluster leaves the first one as it is.
        if (id, ref) not in applied and ref.cluster == deployers.target_cluster(node.owner)
    ]
    gone: set[Ref] = set()

    def delete(id: Ref, waits: bool) -> None:
        if (
            id in inventories
            and id not in gone
            and (deployer := deployers.OF_KIND[id.kind]).cascades(live[id])
        ):
            gone.add(id)
            waiting.extend(
                Pruned(ref, id, True, waits or deployer.waits(live[id], live.get(ref, {}), True))
                for ref in inventories[id]
            )

    for ref in by_root(snapshot):
        delete(ref, snapshot.root.deployer.waits({}, live[ref], False))
    for ref in _left_behind(snapshot):
        delete(ref, True)
    for pruned in waiting:
        if (body := live.get(pruned.ref)) and not _is_spared(body, pruned):
            yield pruned
            if pruned.ref not in snapshot.by_ref:
                delete(pruned.ref, pruned.waits)


def _waits(node: Node, live: Body) -> bool:
    return node.deployer.waits(node.spec, live, False) or not (
        node.objects or node.deployer.empties(node.spec)
    )


def _left_behind(snapshot: Snapshot) -> list[Ref]:
    """The Applications that left a cluster's first files. Somebody will delete them by hand."""
    is_by_hand = snapshot.previous and not snapshot.root.deployer.runs_helm
    earlier = (old.ref for old in snapshot.previous.root.manifest) if snapshot.previous and is_by_hand else ()
    return [
        ref
        for ref in earlier
        if (is_application(ref) or is_application_set(ref)) and ref not in snapshot.by_ref
    ]


def _is_spared(live: Body, pruned: Pruned) -> bool:
    deployer = deployers.OF_KIND[pruned.node.kind]
    return deployer.outlives(live) if pruned.with_node and deployer.outlives else deployer.protects(live)
