"""The fields in which other renders differ from the second release."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from bot.kube import fields
from bot.kube.fields import MISSING, FieldPath
from bot.kube.objects import Body, Ref, Resource, is_secret, mapping_at
from bot.model.names import Names

TEXT: FieldPath = ("#",)  # stands for a document's comments and layout
BYTES = "\0"  # leads a Secret's value that does not decode to text
_SECTIONS = ("data", "stringData")


class Difference(NamedTuple):
    ours: Any  # in the second release
    theirs: Any
    reordered: bool = False


@dataclass(frozen=True)
class Variation:
    resource: Resource
    path: FieldPath  # empty when the object comes or goes
    changes: Mapping[str, Difference]  # by the name of each step that differs


def variations(
    second: Sequence[Resource],
    others: Mapping[str, Sequence[Resource]],
    names: Names,
    raw_text: bool,
    repeats: Collection[str],
) -> Iterator[Variation]:
    """`repeats` are those of `others` that have the same input as the second release."""
    found: dict[Ref, dict[FieldPath, dict[str, Difference]]] = defaultdict(lambda: defaultdict(dict))
    resources: dict[Ref, Resource] = {}
    for step, objects in others.items():
        for ours, theirs in _paired(second, objects, names):
            for path, change in _compared(ours, theirs, raw_text):
                resource = ours or theirs
                assert resource
                resources.setdefault(resource.ref, resource)
                found[resource.ref][path][step] = change
    for ref, paths in found.items():
        # Which items of a shuffled list differ is random, so the list is reported and not its items.
        unstable = {path for path, changes in paths.items() if _is_random(changes, repeats)}
        outermost: dict[FieldPath, dict[str, Difference]] = defaultdict(dict)
        for path in sorted(paths, key=len):
            outer = next((path[:end] for end in range(len(path)) if path[:end] in unstable), path)
            outermost[outer] = paths[path] | outermost[outer]
        yield from (Variation(resources[ref], path, changes) for path, changes in outermost.items())


def _is_random(changes: Mapping[str, Difference], repeats: Collection[str]) -> bool:
    return any(change.reordered or step in repeats for step, change in changes.items())


def _paired(
    ours: Sequence[Resource], theirs: Sequence[Resource], names: Names
) -> Iterator[tuple[Resource | None, Resource | None]]:
    """By name; then, for names that change, by their pattern; then by their place in a template."""
    left = [list({resource.ref: resource for resource in side}.values()) for side in (ours, theirs)]
    keys: tuple[Callable[[Resource], object], ...] = (
        lambda resource: resource.ref,
        lambda resource: names.ref(resource.ref),
        lambda resource: (resource.source, resource.ref._replace(name="")),
    )
    for key in keys:
        groups: dict[object, tuple[list[Resource], list[Resource]]] = defaultdict(lambda: ([], []))
        for side, resources in enumerate(left):
            for resource in resources:
                groups[key(resource)][side].append(resource)
        left = [[], []]
        for one, other in groups.values():
            if len(one) == len(other):
                yield from zip(one, other, strict=True)
            else:
                left[0] += one
                left[1] += other
    yield from ((resource, None) for resource in left[0])
    yield from ((None, resource) for resource in left[1])


def _compared(
    ours: Resource | None, theirs: Resource | None, raw_text: bool
) -> Iterator[tuple[FieldPath, Difference]]:
    if not ours or not theirs:
        yield (), Difference("rendered" if ours else MISSING, "rendered" if theirs else MISSING)
    elif ours.body != theirs.body and (found := _changes(readable(ours.body), aligned(theirs, ours))):
        yield from found.items()
    elif raw_text and ours.text.strip() != theirs.text.strip():
        yield TEXT, Difference(ours.text, theirs.text, _is_reordered(ours.text, theirs.text))


def readable(body: Body) -> Body:
    """The body with its data decoded. Binary values stay in base64, marked so that they equal no text."""
    plain = fields.readable(body)
    if plain is body:
        return body
    undecoded = {key: text for key, text in body["data"].items() if text and text == plain["data"][key]}
    return plain | {"data": plain["data"] | {key: f"{BYTES}{text}" for key, text in undecoded.items()}}


def aligned(resource: Resource, model: Resource) -> Body:
    """A readable body. `data` and `stringData` are stored alike, so a key goes where the model has it."""
    body = readable(resource.body)
    if not is_secret(resource.ref):
        return body
    sections: dict[str, Body] = {name: {} for name in _SECTIONS if isinstance(model.body.get(name), dict)}
    for name in _SECTIONS:
        for key, value in mapping_at(body, name).items():
            homes = [other for other in (name, *_SECTIONS) if key in mapping_at(model.body, other)]
            sections.setdefault(homes[0] if homes else name, {})[key] = value
    empty = {name: value for name, value in model.body.items() if name in _SECTIONS}
    return {key: value for key, value in body.items() if key not in _SECTIONS} | empty | sections


def _changes(ours: Any, theirs: Any) -> dict[FieldPath, Difference]:
    @cache
    def whole(path: FieldPath) -> Difference:
        one, other = (fields.opened(fields.get(side, path)) for side in (ours, theirs))
        return Difference(one, other, _is_reordered(one, other))

    differences = list(fields.differences(ours, theirs))
    gone = {path[:-1] for path, _, other in differences if other is MISSING}
    come = {path[:-1] for path, one, _ in differences if one is MISSING}
    found = {}
    for path, one, other in differences:
        lists = (path[:end] for end, part in enumerate(path) if isinstance(part, int))
        if shuffled := next((outer for outer in lists if whole(outer).reordered), None):
            found[shuffled] = whole(shuffled)
        elif len(path) > 1 and path[:-1] in gone and path[:-1] in come and MISSING in (one, other):
            # The keys themselves change, and may be as random or as secret as any value.
            found[path[:-1]] = whole(path[:-1])
        else:
            found[path] = Difference(one, other, _is_reordered(one, other))
    return found


def _is_reordered(one: Any, other: Any) -> bool:
    """The same items, or the same words, in another order."""
    if isinstance(one, list) and isinstance(other, list):
        first, second = ([sorted(_words(json.dumps(item))) for item in side] for side in (one, other))
        return first != second and sorted(first) == sorted(second)
    if isinstance(one, str) and isinstance(other, str):
        return _words(one) != _words(other) and sorted(_words(one)) == sorted(_words(other))
    return False


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text)
