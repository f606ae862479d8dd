"""From the root's objects to the nodes that they name, and so on down the tree."""

from dataclasses import replace

from bot import deployers
from bot.cluster.api import custom_kinds
from bot.deployers.context import Context
from bot.kube.objects import Ref, Resource
from bot.model.snapshot import Failure, Node, Walked

MOST_NODES = 5000
MOST_LEVELS = 10


def walk(context: Context) -> Walked:
    """Steps that are walked with the same tree share the bodies that did not change."""
    controllers = deployers.controllers(context)
    nodes: dict[Ref, Node] = {}
    levels: dict[Ref | None, int] = {None: 0}
    arrived = list(context.snapshot.root.objects)
    context.applied.update((one.ref, one) for one in arrived)
    while True:
        for controller in controllers:
            owners = []
            # A Kustomization may well apply itself.
            for owner in (one for one in arrived if controller.watches(one.ref) and one.ref not in levels):
                levels[owner.ref] = levels[owner.applier] + 1
                if refused := _past_limits(owner, levels):
                    nodes[owner.ref] = refused
                else:
                    owners.append(owner)
            controller.add(owners)
        applied = next(filter(None, (controller.reconcile() for controller in controllers)), None)
        if not applied:
            return Walked(_scoped(nodes, context) if nodes else nodes, frozenset(context.unknown))
        nodes |= {node.id: node for node in applied if node.id}
        arrived = [one for node in applied for one in node.objects]
        for one in arrived:
            context.applied.setdefault(one.ref, one)


def _past_limits(owner: Resource, levels: dict[Ref | None, int]) -> Node | None:
    if levels[owner.ref] > MOST_LEVELS:
        cause = f"{owner.ref.kind}s apply one another more than {MOST_LEVELS} deep"
    elif len(levels) > MOST_NODES + 1:
        cause = f"the release has more than {MOST_NODES:,} {owner.ref.kind}s"
    else:
        return None
    return Node(deployers.OF_KIND[owner.ref.kind], owner, failure=Failure(cause, remedy="Review it by hand."))


def _scoped(nodes: dict[Ref, Node], context: Context) -> dict[Ref, Node]:
    """Each object with its final identity: only now is it known which custom kinds have no namespace."""
    kinds = custom_kinds(
        [*context.snapshot.before.objects.values(), *(one.body for one in context.applied.values())]
    )
    clusterwide = {name for name, kind in kinds.items() if not kind.namespaced}

    def placed(one: Resource) -> Resource:
        return replace(one, ref=one.ref._replace(namespace="")) if one.ref[:2] in clusterwide else one

    return {id: replace(node, objects=tuple(map(placed, node.objects))) for id, node in nodes.items()}
