"""The objects that a release writes over."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from bot.cluster.storing import stored
from bot.kube.fields import FieldPath
from bot.kube.objects import Body, Resource
from bot.model.deployer import Write, Writing
from bot.model.snapshot import Node, Rehearsal, Snapshot
from bot.rehearsal import pruning


@dataclass(frozen=True)
class Update:
    new: Resource
    old: Resource | None  # as the release before wrote it, if it did
    live: Body
    kube: str
    server_side: bool  # applied by the server, not patched by the client
    forced: bool  # deleted and created anew if the server refuses
    replaced: bool = False  # sent whole; if it is forced too, deleted and created anew whatever has changed
    kept: tuple[FieldPath, ...] = ()

    @cached_property
    def result(self) -> Body:
        """What the server is asked to store."""
        return stored(self.new, self.live, self.old)

    @property
    def written(self) -> Body:
        return self.old.body if self.old else self.live


def updates(rehearsal: Rehearsal, snapshot: Snapshot) -> Iterator[Update]:
    if not snapshot.previous:
        return
    left = set(pruning.by_root(snapshot))
    for new in snapshot.by_ref.values():
        node, live = snapshot.node_of(new), snapshot.before.objects.get(new.ref)
        old = snapshot.previous.by_ref.get(new.ref)
        if live is None or node.state == "idle" or (old and pruning.is_uninstalled(old.applier, snapshot)):
            continue
        if new.role == "crds" and not node.writes_crd(exists=True):
            continue
        if write := node.deployer.write(Writing(new, live, node.spec, _helm_applies(node), new.ref in left)):
            yield Update(new, old, live, rehearsal.kube, *write)


def write_of(snapshot: Snapshot, resource: Resource) -> Write | None:
    """Hooks and crds/ are sent in the same way as the manifest."""
    node = snapshot.node_of(resource)
    plain = replace(resource, role="manifest")
    return node.deployer.write(Writing(plain, {}, node.spec, _helm_applies(node), False))


def is_applied_server_side(snapshot: Snapshot, resource: Resource) -> bool:
    write = write_of(snapshot, resource)
    return bool(write and write.server_side)


def _helm_applies(node: Node) -> bool:
    return bool(node.release and node.release.server_side)
