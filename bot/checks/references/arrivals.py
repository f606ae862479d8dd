"""References that a change adds, to objects that nothing provides."""

from difflib import get_close_matches

from bot.analysis.opaque import Opaque
from bot.checks.references.dangling import Found, at_link
from bot.deployers import named
from bot.deployers.named import Name
from bot.kube import kinds
from bot.kube.objects import Resource
from bot.model.findings import Occurrence
from bot.model.snapshot import Snapshot


def absent(snapshot: Snapshot, previous: Snapshot, install: Snapshot | None) -> Found:
    """What `dangling` reports, an object that is gone or a name that strayed from one, is left to it."""
    if previous is install:
        return
    known = {
        link.target for one in previous.objects if one.ref.kind in named.POINTING for link in named.uses(one)
    }
    new = [
        (one, link)
        for one in snapshot.objects
        if one.ref.kind in named.POINTING
        for link in named.uses(one)
        if link.target.kind in named.OF_CHARTS and link.target not in known and link.target.name != "default"
    ]
    if not new:
        return
    there = [*snapshot.objects, *(Resource(ref, body) for ref, body in snapshot.before.objects.items())]
    provided, opaque = {name for one in there for name in named.provides(one)}, Opaque(snapshot)
    for resource, link in new:
        target = link.target
        if target in provided or snapshot.is_unknown(target) or opaque.may_provide(target):
            continue
        beside = [
            one
            for one in snapshot.objects
            if (one.ref.cluster, one.ref.namespace) == (target.cluster, target.namespace)
        ]
        if _is_ours(snapshot, resource, target, beside) and "use-annotation" not in repr(resource.body):
            names = [one.ref.name for one in beside if one.ref.kind == target.kind]
            near = [f"{target.kind}/{name}" for name in get_close_matches(target.name, names, 1, 0.4)]
            found = Occurrence("absent", "warning", cause={"target": str(target)}, evidence={"near": near})
            yield resource, at_link(found, link)


def _is_ours(snapshot: Snapshot, resource: Resource, target: Name, beside: list[Resource]) -> bool:
    """Whether this tree would be the one to provide it, and no operator or other team."""
    custom = (
        one.ref for one in beside if not kinds.find(*one.ref[:2]) and one.ref.kind not in named.POINTING
    )
    if any(ref.name in target.name or ref.kind.lower() in target.name for ref in custom):
        return False
    release = snapshot.node_of(resource).release
    if release and not resource.applier:  # a chart is often pointed at what its user provides
        return release.name in target.name
    return any(one is not resource for one in beside)
