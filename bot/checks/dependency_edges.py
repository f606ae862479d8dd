"""Checks the `dependsOn` of Flux Kustomizations and HelmReleases against rules of your own.

`from` picks the units that the rules are about. A name is a glob, and may also be written
`Kind/name` or `Kind/namespace/name`. Units that Flux would apply from the repository count, and so
do the chart's `cluster` fixtures.

`require` and `forbid` look at a unit's own `dependsOn`; `reach` and `never_reach` follow edges as far
as they go. A unit that a Kustomization applies cannot start before it, so it reaches what that
Kustomization reaches, and when `from` picks both, only the Kustomization must `require` and `reach`.

`same_in` compares scenarios: a unit that several of them render has the same direct edges in each.
An edge to a unit that one scenario does not render is a difference too; narrow it with `to`.

A broken rule is an error.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from bot.analysis.units import Units, units_at
from bot.checks import Change, Check, Overview
from bot.kube import edges
from bot.kube.fields import FieldPath
from bot.kube.objects import Ref
from bot.model.findings import Occurrence, in_file
from bot.model.messages import Facts, Message, Messages
from bot.model.policy import Policy
from bot.model.scenario import Scenario
from bot.model.snapshot import Rehearsal, Snapshot
from bot.model.steps import StepId
from bot.plumbing import globs
from bot.plumbing.phrases import some


def _names(description: str) -> dict[str, Any]:
    name = {"type": "string", "minLength": 1}
    return {"type": "array", "items": name, "minItems": 1, "description": description}


PARAMETERS = {
    "type": "object",
    "properties": {
        "from": _names("The units that the rules are about; `!name` leaves one out."),
        "require": _names("Each name matches a direct dependency."),
        "forbid": _names("No direct dependency matches."),
        "reach": _names("Each name matches something that the unit waits for, directly or not."),
        "never_reach": _names("Nothing that the unit waits for matches, directly or not."),
        "same_in": _names("Scenarios, as globs, in which each unit has the same direct edges."),
        "to": _names("With `same_in`, compare only the edges to these units. Default: all."),
    },
    "required": ["from"],
    "additionalProperties": False,
}

_RULES = ("require", "forbid", "reach", "never_reach", "same_in")
_LISTED = 12


def validate(params: Mapping[str, Any]) -> Iterator[tuple[FieldPath, str]]:
    if not any(rule in params for rule in _RULES):
        yield (), f"there is no rule; add one of {', '.join(_RULES)}"
    elif "to" in params and "same_in" not in params:
        yield (
            ("to",),
            "`to` only narrows `same_in`; name other edges in require, forbid, reach or never_reach",
        )
    for wanted, banned in (("require", "forbid"), ("require", "never_reach"), ("reach", "never_reach")):
        for name in params.get(wanted, ()):
            if name in params.get(banned, ()):
                yield (banned,), f"{name} is under `{wanted}` too, so no chart can pass"


def selects(rehearsal: Rehearsal, policy: Policy) -> bool:
    return any(
        _matching(units_at(rehearsal, snapshot).own, policy.params["from"])
        for snapshot in rehearsal.at(policy.steps)
    )


def check(change: Change, policy: Policy) -> Iterator[Occurrence]:
    rehearsal = change.head
    for snapshot in rehearsal.at(policy.steps):
        units = units_at(rehearsal, snapshot)
        chosen = set(_matching(units.own, policy.params["from"]))
        outermost = {unit for unit in chosen if chosen.isdisjoint(units.appliers(unit))}
        for rule, judge in _JUDGES.items():
            subjects = sorted(chosen if rule in ("forbid", "never_reach") else outermost)
            for unit, other, found in judge(units, subjects, policy.params.get(rule, ()), snapshot):
                key = rehearsal.names.stable(f"{rule} {other}{' unknown' * found.gap}")
                found = found.on(units.own[unit]).pointing(edges.field_of(units.own[unit], other))
                yield replace(found, step=snapshot.step.id, field=edges.FIELD, key=key)


_Broken = Iterator[tuple[Ref, str, Occurrence]]  # with the two ends of the edge


def _broken(code: str, unit: Ref, other: str, **evidence: Any) -> tuple[Ref, str, Occurrence]:
    return (
        unit,
        other,
        Occurrence(code, "error", cause={"name": unit.name, "other": other}, evidence=evidence),
    )


def _require(units: Units, subjects: list[Ref], names: Sequence[str], _: Snapshot) -> _Broken:
    for name in names:
        targets = _matching(units.graph.units, [name])
        for unit in subjects:
            if targets != [unit] and not _matching(units.graph.units[unit], [name]):
                yield _broken("require", unit, name, edges=_edges_of(units, unit), absent=not targets)


def _forbid(units: Units, subjects: list[Ref], names: Sequence[str], _: Snapshot) -> _Broken:
    if names:
        for unit in subjects:
            for target in _matching(units.graph.units[unit], names):
                yield _broken("forbid", unit, target.name, edges=_edges_of(units, unit))


def _reach(units: Units, subjects: list[Ref], names: Sequence[str], snapshot: Snapshot) -> _Broken:
    for name in names:
        targets = _matching(_nodes(units), [name])
        reaching = units.graph.reaching(*targets)
        unsure = _leaving_sight(units, snapshot)
        for unit in subjects:
            starts = {unit, *units.appliers(unit)}
            if targets == [unit] or not reaching.isdisjoint(starts):
                continue
            if unsure.isdisjoint(starts):
                yield _broken("reach", unit, name, edges=_edges_of(units, unit), absent=not targets)
            else:
                yield _unknown(unit, name)


def _never_reach(units: Units, subjects: list[Ref], names: Sequence[str], snapshot: Snapshot) -> _Broken:
    if not names:
        return
    unsure = _leaving_sight(units, snapshot)
    for target in _matching(_nodes(units), names):
        reaching = units.graph.reaching(target)
        for unit in subjects:
            if unit in reaching:
                unsure.discard(unit)
                yield _broken(
                    "never-reach", unit, target.name, path=edges.chain(units.graph.path(unit, target))
                )
    yield from (_unknown(unit, ", ".join(names)) for unit in subjects if unit in unsure)


_JUDGES = {"require": _require, "forbid": _forbid, "reach": _reach, "never_reach": _never_reach}


def _unknown(unit: Ref, name: str) -> tuple[Ref, str, Occurrence]:
    return unit, name, Occurrence("unknown", "info", cause={"other": name}, gap=True)


def _leaving_sight(units: Units, snapshot: Snapshot) -> set[Ref]:
    """The units that wait for one which an unseen Kustomization may apply."""
    unknown = [ref for ref in _nodes(units) if ref not in units.graph.units]
    return units.graph.reaching(*unknown) if snapshot.opaque else set()


def _nodes(units: Units) -> list[Ref]:
    return list(dict.fromkeys([*units.graph.units, *(target for _, target in units.graph.edges)]))


def _edges_of(units: Units, unit: Ref) -> str:
    return _listed(target.name for target in units.graph.units[unit])


def _listed(names: Iterable[str], empty: str = "nothing") -> str:
    return some(sorted(names), _LISTED) or empty


def _matching(refs: Iterable[Ref], names: Sequence[str]) -> list[Ref]:
    def matches(ref: Ref, name: str) -> bool:
        return ref.matches(name) if "/" in name else fnmatchcase(ref.name, name)

    banned = [name[1:] for name in names if name.startswith("!")]
    wanted = [name for name in names if not name.startswith("!")] or ["*"]
    return [
        ref
        for ref in refs
        if any(matches(ref, name) for name in wanted) and not any(matches(ref, name) for name in banned)
    ]


def note(change: Change, policy: Policy) -> list[dict[str, Any]] | None:
    rehearsal = change.head
    """Each chosen unit's edges at each step, in the scenarios that `same_in` names."""
    if "same_in" not in policy.params or not globs.selected(
        rehearsal.scenario.name, policy.params["same_in"]
    ):
        return None
    rows = []
    for snapshot in rehearsal.at(policy.steps):
        units = units_at(rehearsal, snapshot)
        for unit in _matching(units.own, policy.params["from"]):
            targets = _matching(units.graph.units[unit], policy.params.get("to", ()))
            rows.append(
                {
                    "step": list(snapshot.step.id),
                    "unit": list(rehearsal.names.ref(unit)),
                    "source": units.own[unit].source,
                    "edges": sorted({rehearsal.names.stable(target.name) for target in targets}),
                }
            )
    return rows


def across(overview: Overview, policy: Policy) -> Iterator[tuple[Scenario, Occurrence]]:
    for rows in _side_by_side(overview.head.notes):
        sets = [set(row["edges"]) for row in rows.values()]
        differing = set.union(*sets) - set.intersection(*sets)
        width = max(len(scenario.name) for scenario in rows)
        table = [
            f"  {scenario.name:{width}}  {_listed(differing.intersection(row['edges']), 'none of them')}"
            for scenario, row in rows.items()
        ]
        for scenario, row in rows.items():
            for target in sorted(differing):
                found = Occurrence(
                    "same-in",
                    "error",
                    StepId(*row["step"]),
                    Ref(*row["unit"]),
                    edges.FIELD,
                    cause={"targets": _listed(differing)},
                    evidence={"name": Ref(*row["unit"]).name, "table": table},
                    key=f"same_in {target} {'present' if target in row['edges'] else 'absent'}",
                    location=in_file(row["source"]),
                )
                yield scenario, found


def _side_by_side(
    notes: Mapping[Scenario, list[dict[str, Any]] | None],
) -> Iterator[dict[Scenario, dict[str, Any]]]:
    """One unit at one step, in each scenario that has it.

    Scenarios install into namespaces of their own, so a namespace counts only where a name needs it.
    """
    alike: dict[tuple[str, ...], list[tuple[Scenario, dict[str, Any]]]] = defaultdict(list)
    for scenario, rows in notes.items():
        for row in rows or ():
            unit = Ref(*row["unit"])
            alike[scenario.chart, str(StepId(*row["step"])), unit.kind, unit.name].append((scenario, row))
    for found in alike.values():
        ambiguous = len(dict(found)) < len(found)
        places: dict[str, dict[Scenario, dict[str, Any]]] = defaultdict(dict)
        for scenario, row in found:
            namespace = Ref(*row["unit"]).namespace
            places[namespace if ambiguous and namespace != scenario.namespace else ""][scenario] = row
        yield from places.values()


def _edge_message(facts: Facts, rule: str) -> Message:
    details = (
        facts["edges"] and f"depends on: {facts['edges']}",
        facts["absent"] and f"no Kustomization or HelmRelease matches {facts['other']} at this step",
        facts["path"] and f"path: {facts['path']}",
    )
    return Message(f"{facts['name']} must {rule}", details=details)


MESSAGES: Messages = {
    "require": lambda facts: _edge_message(facts, f"depend on {facts['other']}"),
    "forbid": lambda facts: _edge_message(facts, f"not depend on {facts['other']}"),
    "reach": lambda facts: _edge_message(facts, f"wait for {facts['other']}, and no path leads there"),
    "never-reach": lambda facts: _edge_message(facts, f"never wait for {facts['other']}"),
    "unknown": lambda facts: Message(
        f"cannot tell whether it waits for {facts['other']}",
        details=("it waits for a Kustomization or HelmRelease that daytwo cannot see",),
    ),
    "same-in": lambda facts: Message(
        f"scenarios disagree on the edges to {facts['targets']}",
        details=(f"{facts['name']} depends on:", *facts["table"]),
    ),
}

CHECK = Check(
    "dependency-edges",
    __doc__,
    MESSAGES,
    steps=("install", "upgrade"),
    remedy="change its dependsOn so that it keeps the policy's rule",
    parameters=PARAMETERS,
    validate=validate,
    check=check,
    selects=selects,
    note=note,
    across=across,
)
