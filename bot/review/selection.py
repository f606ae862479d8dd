"""Which of the releases below the root a change can affect. The others' charts are not even fetched."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from bot.deployers import named
from bot.kube import fields
from bot.kube.objects import Ref
from bot.model import volatility
from bot.model.snapshot import Node, Rehearsal, Snapshot


class Selection(NamedTuple):
    altered: frozenset[Ref] = frozenset()  # the change adds or removes them, or edits their chart or values
    related: frozenset[Ref] = frozenset()  # the altered ones look up or need their objects, or the reverse

    @property
    def releases(self) -> frozenset[Ref]:
        return self.altered | self.related


def widened(known: Selection, base: Rehearsal, head: Rehearsal) -> Selection:
    """From rehearsals with `known` rendered. A chart that was just rendered may name further releases."""
    altered, related = set(known.altered), set(known.related)
    for step in ("install", "upgrade"):
        if after := head.get(step):
            before = base.get(step)
            altered.update(_altered(before, after, volatility.scan(base.mentions).vary))
            related.update(_related([after, before] if before else [after], altered))
    return Selection(frozenset(altered), frozenset(related))


def _releases(snapshot: Snapshot | None) -> dict[Ref, Node]:
    return {id: node for id, node in snapshot.children.items() if node.deployer.runs_helm} if snapshot else {}


def _asked(node: Node | None) -> Any:
    """All that decides what a node renders. With no request, that is what its own object says."""
    if not node:
        return None
    if node.request:
        return node.request.compared | {"reads": node.reads}
    return {
        "spec": node.spec.get("spec"),
        "failure": node.failure and node.failure.message,
        "reads": node.reads,
    }


def _altered(before: Snapshot | None, after: Snapshot, may_vary: bool) -> Iterator[Ref]:
    old, new = _releases(before), _releases(after)
    for id in old.keys() | new.keys():
        was, now = _asked(old.get(id)), _asked(new.get(id))
        if was == now:
            continue
        # A password that the top chart draws is another at every render, and no part of the change.
        again = _asked(_releases(before.again()).get(id)) if may_vary and before and was and now else was
        unstable = {path for path, _, _ in fields.differences(was, again or was)}
        if any(path not in unstable for path, _, _ in fields.differences(was, now)):
            yield id


def _related(sides: Sequence[Snapshot], altered: set[Ref]) -> Iterator[Ref]:
    """A chart names its objects after its release, which is all that can be known without rendering it."""
    gone = {ref.name for side in sides[1:] for ref in side.by_ref.keys() - sides[0].by_ref.keys()}
    for side in sides:
        wanted = (
            set(_wanted(side, altered)) if altered or side.root.objects != sides[-1].root.objects else set()
        )
        for id, node in _releases(side).items():
            if node.state != "skipped" or not node.request:
                continue
            request = node.request
            names = {name for namespace, name in wanted if namespace in ("", request.namespace)}
            provides = any(request.name in name or id.name in name for name in names)
            if provides or (gone and gone & set(re.findall(r"[\w.-]+", repr(request.values)))):
                yield id


def _wanted(snapshot: Snapshot, altered: set[Ref]) -> Iterator[tuple[str, str]]:
    """The namespace and name of what the root looks up, or an altered release looks up or names, in vain."""
    present = {(ref.kind, ref.namespace, ref.name) for ref in snapshot.by_ref}
    for node in (snapshot.root, *(snapshot.children[id] for id in altered & snapshot.children.keys())):
        sought = [
            (one.kind, one.namespace, one.name) for one in (node.release.lookups if node.release else ())
        ]
        if node.owner:
            sought += [link.target[:3] for one in (node.owner, *node.objects) for link in named.uses(one)]
        yield from (one[1:] for one in sought if one not in present)
