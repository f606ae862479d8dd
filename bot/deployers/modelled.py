"""Which fields of the deployers' own kinds daytwo follows. Each deployer's fields.yaml lists them."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from bot.kube import documents, fields
from bot.kube.fields import FieldPath
from bot.kube.objects import Body, Resource, mapping_at

_FOLDERS = {"toolkit.fluxcd.io": "flux", "argoproj.io": "argocd"}


def unmodelled_changes(old: Body, new: Resource) -> Iterator[FieldPath]:
    """The fields of `spec` that differ, and that are neither followed nor known to be harmless."""
    lists = listed(new.ref.group, new.ref.kind)
    if not lists or old.get("spec") == new.body.get("spec"):
        return
    known = lists["modelled"] | lists["harmless"]
    was, now = (dict(fields.leaves(mapping_at(body, "spec"), lambda _: False)) for body in (old, new.body))
    for path in {**now, **was}:
        name = name_of(path)
        is_known = any(name[: len(one)] == one[: len(name)] for one in known)
        if not is_known and (was.get(path) or None) != (now.get(path) or None):
            length = next((len(one) for one in lists["unmodelled"] if name[: len(one)] == one), len(name))
            yield ("spec", *path[: length + (path[0] == "sources")])


def name_of(path: FieldPath) -> tuple[str, ...]:
    keys = tuple(part for part in path if isinstance(part, str))
    return ("source", *keys[1:]) if keys[:1] == ("sources",) else keys


@cache
def listed(group: str, kind: str) -> dict[str, set[tuple[str, ...]]]:
    folder = next((folder for end, folder in _FOLDERS.items() if group.endswith(end)), None)
    table = documents.load((Path(__file__).parent / folder / "fields.yaml").read_bytes()) if folder else {}
    lists = mapping_at(table, kind)
    names = ("modelled", "harmless", "unmodelled") if lists else ()
    return {name: {tuple(one.split(".")) for one in lists.get(name, "").split()} for name in names}
