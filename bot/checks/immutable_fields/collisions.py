"""What only one object at a time can hold. A renamed object asks for it before the old one is deleted."""

from collections.abc import Iterator
from typing import NamedTuple

from bot.kube.fields import FieldPath
from bot.kube.objects import Ref, Resource, dig, mappings_at
from bot.model.snapshot import Snapshot
from bot.rehearsal import pruning


class Collision(NamedTuple):
    new: Resource
    field: FieldPath
    holder: Ref


def collisions(snapshot: Snapshot) -> Iterator[Collision]:
    if not snapshot.previous:
        return
    leaving = {*pruning.by_root(snapshot), *(pruned.ref for pruned in pruning.by_children(snapshot))}
    held = {
        (old.applier, old.ref.cluster, claim): old.ref
        for old in snapshot.previous.objects
        if old.ref in leaving
        for _, claim in _claims(old)
    }
    if held:
        for new in snapshot.objects:
            if new.ref not in snapshot.before.objects and new.role != "hook":
                for field, claim in _claims(new):
                    if holder := held.get((new.applier, new.ref.cluster, claim)):
                        yield Collision(new, field, holder)


def _claims(resource: Resource) -> Iterator[tuple[FieldPath, str]]:
    body = resource.body
    if resource.ref[:2] == ("", "Service"):
        if (address := dig(body, "spec", "clusterIP")) not in (None, "", "None"):
            yield ("spec", "clusterIP"), f"address {address}"
        for index, port in enumerate(mappings_at(body, "spec", "ports")):
            if port.get("nodePort"):
                yield ("spec", "ports", index, "nodePort"), f"port {port['nodePort']}"
    elif resource.ref[:2] == ("scheduling.k8s.io", "PriorityClass") and body.get("globalDefault") is True:
        yield ("globalDefault",), "default priority"
