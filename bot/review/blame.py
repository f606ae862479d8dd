"""Whether a fault under made-up values is the chart's, or comes from what daytwo invented."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bot.kube import fields, kinds
from bot.kube.fields import MISSING, FieldPath
from bot.kube.objects import Body, Resource, dig, mapping_at
from bot.kube.validation.schemas import schema_at
from bot.model.findings import Occurrence
from bot.model.made_up import MARKER, MadeUp
from bot.model.snapshot import Rehearsal


def rests_on(found: Occurrence, head: Rehearsal) -> list[MadeUp]:
    """The values whose content is at fault, or may be. Where the chart puts them is its own doing."""
    resource = _resource(found, head)
    said, path = repr(found.cause), found.pointer.field or found.field
    return [
        one
        for one in head.scenario.made_up
        if one.kind in ("invented", "tested")
        and (_is_at(one, resource, path, said) if resource and path else _markers(one.text) & _markers(said))
    ]


def is_unfilled(found: Occurrence, sides: Mapping[str, Rehearsal]) -> bool:
    """Whether it is about an empty field of a new object, which whoever turns that on may have to fill."""
    resource, base = _resource(found, sides["head"]), sides["base"].get("install")
    if not resource or (base and resource.ref in base.by_ref):
        return False
    return fields.get(resource.body, found.pointer.field or found.field) in (MISSING, None, "", [], {})


def _resource(found: Occurrence, head: Rehearsal) -> Resource | None:
    snapshot = head.get(str(found.step))
    return snapshot.by_ref.get(found.pointer.object or found.object) if snapshot and found.object else None


def base_prints(values: Sequence[MadeUp], sides: Mapping[str, Rehearsal]) -> bool:
    """Whether the base is given them all, and prints as much of them as the head does."""
    base, head = (_printed(sides.get(name)) for name in ("base", "head"))

    def is_printed(one: MadeUp) -> bool:
        if markers := _markers(one.text):
            return bool(markers & _markers(base)) and markers & _markers(head) <= _markers(base)
        return all(str(leaf) in base for _, leaf in fields.leaves(one.value) if leaf)

    return bool(base) and all(one.is_known and is_printed(one) for one in values)


def _printed(side: Rehearsal | None) -> str:
    install = side and side.get("install")
    return repr([fields.readable(one.body) for one in install.objects]) if install else ""


def _is_at(made_up: MadeUp, resource: Resource, path: FieldPath, said: str) -> bool:
    body, ours = fields.readable(resource.body), list(_parts(made_up.value))

    def is_ours(value: Any) -> bool:
        is_marked = isinstance(value, str) and _markers(value) & _markers(made_up.text)
        return bool(is_marked) or any(value == one or str(value) == str(one) for one in ours)

    *above, here = (fields.get(body, path[:end]) for end in range(len(path) + 1))
    if any(one and is_ours(one) for one in above):
        return True
    is_unknown = here is not MISSING and _is_unknown(resource, path)
    if is_unknown and _has_slipped(resource, path, mapping_at(above[-1]), ours):
        return False
    due = dig(_schema(resource, path), "type")
    if due == "object" and str(here).startswith("map["):
        return False  # Go's own spelling of a mapping
    if due == "string" and isinstance(here, dict) and here == made_up.value:
        return False  # a mapping is made up for a text's place only if the chart calls for one
    if _markers(made_up.text) & _markers(said + repr(path)):
        return True
    if is_unknown:
        return False
    if here is MISSING or not here:  # a value that goes with ours may be lacking
        return not made_up.value or any(is_ours(part) for part in _parts(above[-1]) if part)
    near = (item for holder in (above[-1], here) if isinstance(holder, dict) for item in holder.items())
    words = re.findall(r"[0-9]+|[A-Za-z]+", MARKER.sub("", here)) if isinstance(here, str) else ()
    return any(map(is_ours, (here, *words))) or any(
        key in said and key != path[-1] and is_ours(value) for key, value in near
    )


def _has_slipped(resource: Resource, path: FieldPath, holder: Body, ours: list[Any]) -> bool:
    """Whether an entry is indented too little: it is apart from its siblings, or beside a key left empty."""
    siblings = next((one for one in ours if isinstance(one, dict) and path[-1] in one), {})
    empty = (
        _schema(resource, (*path[:-1], key)) for key in holder.keys() - siblings.keys() if holder[key] is None
    )
    return bool(siblings) and (
        not siblings.keys() <= holder.keys() or any(dig(one, "type") == "object" for one in empty)
    )


def _is_unknown(resource: Resource, path: FieldPath) -> bool:
    return "properties" in (_schema(resource, path[:-1]) or {}) and _schema(resource, path) is None


def _schema(resource: Resource, path: FieldPath) -> Body | None:
    return schema_at(resource.api_version, resource.ref.kind, kinds.NEWEST, path)


def _parts(value: Any) -> Iterator[Any]:
    yield value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _parts(item)


def _markers(text: str) -> set[str]:
    return {one[-6:].lower() for one in MARKER.findall(text)}
