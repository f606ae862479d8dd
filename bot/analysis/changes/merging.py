"""Listing each change once: for all the scenarios, and all the objects, to which it happens."""

import posixpath
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from bot.analysis.changes.model import STEPS, Change, EdgeChange, FieldChange, ObjectChange, Verb
from bot.kube.edges import Edge
from bot.kube.objects import Ref
from bot.model.scenario import Scenario

_Thing = TypeVar("_Thing", bound=Hashable)
_Holder = TypeVar("_Holder", bound=Hashable)

_VERBS = ("added", "removed", "changed")


def merged(compared: Mapping[Scenario, Mapping[str, Any]]) -> tuple[Change, ...]:
    """By chart, and within one, what the most scenarios share first. All clusters count as one chart."""
    facts = (
        (("" if scenario.root_manifests else scenario.chart, *fact), scenario)
        for scenario, changes in compared.items()
        if changes
        for fact in _facts(changes)
    )
    clusters = [
        scenario.chart
        for scenario, changes in compared.items()
        if scenario.root_manifests and changes and any(_facts(changes))
    ]
    folder = posixpath.commonpath(clusters) or "." if clusters else ""
    changes = [
        _change(scenarios, shared, compared, folder) for scenarios, shared in _by_holders(facts).items()
    ]
    return tuple(sorted(changes, key=lambda change: (change.chart, -len(change.scenarios), change.scenarios)))


def _by_holders(pairs: Iterable[tuple[_Thing, _Holder]]) -> dict[tuple[_Holder, ...], list[_Thing]]:
    """Things, under exactly the holders that have them."""
    holders: dict[_Thing, dict[_Holder, None]] = defaultdict(dict)
    for thing, holder in pairs:
        holders[thing][holder] = None
    groups = defaultdict(list)
    for thing, found in holders.items():
        groups[tuple(found)].append(thing)
    return groups


def _facts(changes: Mapping[str, Any]) -> Iterator[tuple[Any, ...]]:
    """A change at every step that a scenario compares is the same change, however many steps those are."""
    for verb, ref, field, lines, topic, steps in changes["objects"]:
        only = () if steps == changes["steps"] else tuple(steps)
        yield "object", verb, Ref(*ref), FieldChange(field, tuple(lines), topic), only
    for step, edges in changes["edges"].items():
        for verb in ("added", "removed"):
            yield from (("edge", verb, edge, step) for edge in _edges(edges[verb]))
    yield from (("note", note) for note in changes["notes"])


def _edges(listed: Iterable[Any]) -> list[Edge]:
    return [(Ref(*unit), Ref(*target)) for unit, target in listed]


def _change(
    scenarios: tuple[Scenario, ...],
    facts: list[tuple[Any, ...]],
    compared: Mapping[Scenario, Mapping[str, Any]],
    folder: str,
) -> Change:
    about = defaultdict(list)
    for _, subject, *fact in facts:
        about[subject].append(fact)
    steps = tuple(
        step for step in STEPS if any(step in compared[scenario]["steps"] for scenario in scenarios)
    )
    return Change(
        folder if scenarios[0].root_manifests else scenarios[0].chart,
        tuple(scenario.name for scenario in scenarios),
        steps,
        tuple(_objects(about["object"], steps)),
        tuple(_order(about["edge"], [compared[scenario]["edges"] for scenario in scenarios])),
        tuple(note for (note,) in about["note"]),
        next((tuple(compared[one]["version"]) for one in scenarios if compared[one]["version"]), ()),
        tuple(scenario.chart for scenario in scenarios if scenario.root_manifests),
    )


def _objects(facts: list[list[Any]], steps: tuple[str, ...]) -> list[ObjectChange]:
    changes = []
    for refs, shared in _by_holders(((verb, only, field), ref) for verb, ref, field, only in facts).items():
        parts: dict[tuple[Verb, tuple[str, ...]], list[FieldChange]] = defaultdict(list)
        for verb, only, field in shared:
            parts[verb, only or steps] += [field] if verb == "changed" else []
        changes += [ObjectChange(verb, refs, at, tuple(found)) for (verb, at), found in parts.items()]
    # What happens to many objects at once, such as a new version label, is the least informative.
    return sorted(changes, key=lambda change: (_VERBS.index(change.verb), len(change.objects)))


def _order(facts: list[list[Any]], compared: list[Mapping[str, Any]]) -> Iterator[EdgeChange]:
    by_step = defaultdict(list)
    for verb, edge, step in facts:
        by_step[step].append((verb, edge))
    alike = defaultdict(list)
    for step in sorted(by_step, key=STEPS.index):
        alike[tuple(sorted(by_step[step]))].append(step)
    for changed, steps in alike.items():
        touched = {unit for _, edge in changed for unit in edge}
        everywhere = set.intersection(
            *(set(_edges(edges[step]["nearby"])) for edges in compared for step in steps)
        )
        yield EdgeChange(
            tuple(steps),
            added=tuple(edge for verb, edge in changed if verb == "added"),
            removed=tuple(edge for verb, edge in changed if verb == "removed"),
            nearby=tuple(sorted(edge for edge in everywhere if not touched.isdisjoint(edge))),
        )
