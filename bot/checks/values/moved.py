"""Made-up values that land in another field than at the base. Each is distinct, so it can be followed."""

from collections.abc import Iterator

from bot.kube import fields, kinds
from bot.kube.fields import FieldPath
from bot.kube.objects import Resource
from bot.kube.validation.schemas import schema_at
from bot.model.findings import Occurrence
from bot.model.made_up import MARKER, MadeUp
from bot.model.snapshot import Snapshot
from bot.model.steps import INSTALL
from bot.templates.reads import Reads


def moved(
    value: MadeUp, snapshots: tuple[Snapshot, Snapshot], reads: tuple[Reads, Reads]
) -> Iterator[Occurrence]:
    """Both come as base and head. A move is meant if the new field suits the value's name better.

    Where the name tells nothing, it is meant if the change edits the actions that read the value.
    """
    before, after = (
        sorted(action.text for action in (one.named(value.keys) or Reads()).all_actions()) for one in reads
    )
    markers = set(MARKER.findall(value.text))
    if markers:
        for ref, resource in snapshots[1].by_ref.items():
            earlier = snapshots[0].by_ref.get(ref)
            if not earlier or earlier.body == resource.body:
                continue
            old, new = _places(earlier, markers), _places(resource, markers)
            both = {marker for marker, _ in old} & {marker for marker, _ in new}
            # A field that Kubernetes does not have was no place to stay in.
            left = [at for at in old if at not in new and at[0] in both and _exists(earlier, old[at])]
            arrived = [at for at in new if at not in old and left and at[0] == left[0][0]]
            if (
                left
                and arrived
                and (_suits(value, left[0][1]), before == after) > (_suits(value, arrived[0][1]), False)
            ):
                cause = {"value": fields.spell(value.keys), "was": left[0][1], "now": arrived[0][1]}
                found = Occurrence("moved", "warning", INSTALL, cause=cause, key=f"moved {cause['value']}")
                yield found.on(resource).pointing(new[arrived[0]])


def _suits(value: MadeUp, field: str) -> bool:
    return field.removesuffix(".name").rpartition(".")[2].lower() in value.keys[-1].lower()


def _places(resource: Resource, markers: set[str]) -> dict[tuple[str, str], FieldPath]:
    """By marker, and by the field's name without indexes and made-up keys."""
    found: dict[tuple[str, str], FieldPath] = {}
    for path, leaf in fields.leaves(fields.readable(resource.body)):
        for marker in sorted(markers.intersection(MARKER.findall(str(leaf)))):
            keys = tuple(key for key in path if isinstance(key, str) and not MARKER.search(key))
            found.setdefault((marker, fields.spell(keys)), path)
    return found


def _exists(resource: Resource, path: FieldPath) -> bool:
    whole, field = (schema_at(resource.api_version, resource.ref.kind, kinds.NEWEST, at) for at in ((), path))
    return whole is None or field is not None
