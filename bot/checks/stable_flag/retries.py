"""The objects and edges that appear or vanish when an install is retried."""

import re
from collections.abc import Iterable, Mapping

from bot.kube import edges
from bot.kube.objects import Ref, Resource
from bot.model.names import Names
from bot.model.snapshot import Snapshot
from bot.rehearsal import pruning

# A word with a digit in it: a time, a hash or a count. Such names are the `converges` check's to judge.
_STAMP = re.compile(r"[a-zA-Z]*\d[a-zA-Z\d]*")


def objects(install: Snapshot, retry: Snapshot, names: Names) -> list[tuple[str, Resource]]:
    """`+` for each object that only the retry has, `-` for each that only the install has."""
    before, after = ({names.ref(found.ref): found for found in one.rendered} for one in (install, retry))
    come = [found for ref, found in after.items() if ref not in before and _acts_on(found, "install")]
    gone = [found for ref, found in before.items() if ref not in after and _acts_on(found, "upgrade")]
    gone = [found for found in gone if not pruning.outlives_its_template(found, retry)]
    restamped = {_unstamped(found.ref) for found in come} & {_unstamped(found.ref) for found in gone}
    return [
        (sign, found)
        for sign, listed in (("+", come), ("-", gone))
        for found in listed
        if _unstamped(found.ref) not in restamped
    ]


def dependencies(install: Snapshot, retry: Snapshot, names: Names) -> list[tuple[str, Ref, Ref]]:
    """The same for the edges of the units that both have."""
    before, after = (_edges(one.rendered, names) for one in (install, retry))
    changed = []
    for unit in sorted(before.keys() & after.keys()):
        come, gone = after[unit] - before[unit], before[unit] - after[unit]
        restamped = set(map(_unstamped, come)) & set(map(_unstamped, gone))
        changed += [
            (sign, unit, target)
            for sign, targets in (("+", come), ("-", gone))
            for target in sorted(targets)
            if _unstamped(target) not in restamped
        ]
    return changed


def _acts_on(resource: Resource, action: str) -> bool:
    """A hook that would not run in a release anyway is not missed there."""
    return resource.role == "manifest" or action in str(resource.annotations.get("helm.sh/hook"))


def _unstamped(ref: Ref) -> Ref:
    return ref._replace(name=_STAMP.sub("", ref.name))


def _edges(resources: Iterable[Resource], names: Names) -> Mapping[Ref, set[Ref]]:
    units = edges.graph(resources).units
    return {names.ref(unit): set(map(names.ref, targets)) for unit, targets in units.items()}
