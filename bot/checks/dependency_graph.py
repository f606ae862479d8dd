"""Finds `dependsOn` edges that keep Flux Kustomizations or HelmReleases from starting in order.

- **A cycle** is an error: none of its units ever starts.
- **An edge to a unit that is not rendered** is a warning, since another chart or the cluster may provide
  it; list such units under the chart's `cluster` fixtures. The finding names the nearest spelling, or the
  other kind or namespace that has that name. It is an error when the release itself deletes the unit, or
  when the change turns a working edge into this one and nothing unseen may provide its target. It is only a
  note when a Kustomization that is not seen may apply it. That exception does not cover an edge that the
  chart renders between Kustomizations of one namespace.
- **A bypassed readiness gate** is a warning: `X-ready` exists, and a unit depends on `X` without reaching
  `X-ready`. Units that the gate itself waits for are exempt. If 20 or more units bypass the gate and fewer
  wait for it, that is taken as intended, and is only a note. The parameters `gate_suffix` and
  `bypass_threshold` change the suffix and the number.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from itertools import islice
from typing import Any

from bot.analysis.units import Units, units_at
from bot.checks import Change, Check
from bot.deployers.helm import is_kept
from bot.kube import edges
from bot.kube.objects import Ref, dig, is_kustomization
from bot.model.findings import Occurrence, Severity, absent
from bot.model.messages import Facts, Message, Messages, code_of, variant
from bot.model.policy import Policy
from bot.model.snapshot import Rehearsal, Snapshot
from bot.plumbing.phrases import article

_GATE, _BYPASS_THRESHOLD = "-ready", 20

PARAMETERS = {
    "type": "object",
    "properties": {
        "gate_suffix": {
            "description": "What the name of a readiness gate adds to the name of the unit that it guards.",
            "type": "string",
            "minLength": 1,
            "default": _GATE,
        },
        "bypass_threshold": {
            "description": "From this many units that bypass one gate, the finding is only a note.",
            "type": "integer",
            "minimum": 1,
            "default": _BYPASS_THRESHOLD,
        },
    },
    "additionalProperties": False,
}

# Each of these costs a pass over the graph, so only the first few get one.
_CYCLES_TRIED = 100
_SPELLINGS_SOUGHT = 50
_CYCLES_SHOWN = 4


def check(change: Change, policy: Policy) -> Iterator[Occurrence]:
    rehearsal = change.head
    steps = [(snapshot, units_at(rehearsal, snapshot)) for snapshot in rehearsal.at(policy.steps)]
    deleted = {unit for snapshot, units in steps for unit in _deleted(snapshot, units)}
    broken = {edge for snapshot, units in steps for edge in _broken(rehearsal, snapshot, units)}
    for snapshot, units in steps:
        dangling = _dangling(units, snapshot, deleted, broken)
        for unit, found in (*_cycles(units), *dangling, *_bypassed(units, policy)):
            key = rehearsal.names.stable(found.key)
            yield replace(found, step=snapshot.step.id, field=edges.FIELD, key=key).on(units.own[unit])


_Found = Iterator[tuple[Ref, Occurrence]]


def _cycles(units: Units) -> _Found:
    """One finding for units that wait for each other. Each edge is an occurrence, so a new cycle is new."""
    for cycle in units.graph.cycles():
        inner = [
            (unit, target) for unit in sorted(cycle) for target in units.graph.units[unit] if target in cycle
        ]
        loops = {_from_least(units.graph.path(target, unit)) for unit, target in inner[:_CYCLES_TRIED]}
        shortest, *others = sorted(loops, key=lambda loop: (len(loop), loop))
        evidence = {"others": [edges.chain(loop) for loop in others[: _CYCLES_SHOWN - 1]]}
        found = Occurrence("cycle", "error", cause={"cycle": edges.chain(shortest)}, evidence=evidence)
        for unit, to in (edge for edge in inner if edge[0] in units.own):
            yield (
                unit,
                replace(found, key=f"cycle {to.name}").pointing(edges.field_of(units.own[unit], to.name)),
            )


def _from_least(loop: tuple[Ref, ...]) -> tuple[Ref, ...]:
    start = loop.index(min(loop))
    return loop[start:] + loop[: start + 1]


def _deleted(snapshot: Snapshot, units: Units) -> Iterator[Ref]:
    """The units that Helm deletes at this step."""
    if snapshot.previous:
        for resource in snapshot.previous.root.manifest:
            kept = is_kept(resource.body)
            if edges.is_unit(resource.ref) and resource.ref not in units.graph.units and not kept:
                yield resource.ref


def _broken(rehearsal: Rehearsal, snapshot: Snapshot, units: Units) -> Iterator[tuple[Ref, Ref]]:
    """Dangling edges that worked at the base, or that took the place of one that did."""
    if not (snapshot.step.from_base and snapshot.previous):
        return
    before = units_at(rehearsal, snapshot.previous)
    old, new = before.graph.units, units.graph.units
    # What was awaited and not rendered at the base, too, evidently comes from elsewhere.
    elsewhere = {target for _, target in before.graph.edges if target not in old}
    elsewhere |= {unit for unit, resource in before.own.items() if is_kept(resource.body)}
    for unit, target in units.graph.edges:
        if unit in old and target not in new and target not in elsewhere:
            lost = any(other in old and other not in new[unit] for other in old[unit])
            if (lost or target in old[unit]) and not _possible_provider(units, snapshot, target, [unit]):
                yield unit, target


def _dangling(units: Units, snapshot: Snapshot, deleted: set[Ref], broken: set[tuple[Ref, Ref]]) -> _Found:
    dependents = defaultdict(list)
    for unit, target in units.graph.edges:
        if unit in units.own and target not in units.graph.units:
            dependents[target].append(unit)
    hints = {
        target: _hint(units, target, dependents[target]) for target in islice(dependents, _SPELLINGS_SOUGHT)
    }
    for target, waiting in dependents.items():
        hint = hints.get(target, {})
        provider = None if hint or target in deleted else _possible_provider(units, snapshot, target, waiting)
        severity: Severity = "error" if target in deleted else "info" if provider else "warning"
        evidence = hint | {"provider": provider and str(provider), "deleted": target in deleted}
        for unit in waiting:
            place = f"{target.namespace}/" if target.namespace != unit.namespace else ""
            name = f"{target.kind}/{place}{target.name}"
            found = Occurrence(
                "missing", severity, cause={"name": name}, evidence=evidence, gap=bool(provider)
            )
            if (unit, target) in broken and target not in deleted:
                found = replace(found, severity="error", gap=False).with_evidence(worked=True)
            correction = (target.name, hint["found"]) if hint.get("is_only") and target not in deleted else ()
            found = found.pointing(edges.field_of(units.own[unit], target.name), correction=correction)
            yield (
                unit,
                replace(
                    found, key=f"missing {name}", subject=absent(target.kind, target.namespace, target.name)
                ),
            )


def _hint(units: Units, target: Ref, waiting: list[Ref]) -> dict[str, Any]:
    """What the author may have meant."""
    others = [unit for unit in units.graph.units if unit.cluster == target.cluster and unit not in waiting]
    namesakes = [unit for unit in others if unit.name == target.name]
    if unit := next((unit for unit in namesakes if unit.kind == target.kind), None):
        return {"hint": variant("other-namespace"), "found": unit.namespace, "named": target.namespace}
    if namesakes:
        return {"hint": variant("other-kind"), "found": str(namesakes[0]), "kind": target.kind}
    names = [unit.name for unit in others if unit.kind == target.kind]
    nearest = get_close_matches(target.name, names, n=2, cutoff=0.75)
    return {"hint": variant("misspelt"), "found": nearest[0], "is_only": len(nearest) == 1} if nearest else {}


def _possible_provider(units: Units, snapshot: Snapshot, target: Ref, waiting: list[Ref]) -> Ref | None:
    """An unseen node that may apply the target: one that can start, and can write there."""
    if not snapshot.opaque:
        return None
    # A chart that renders a Kustomization renders those beside it too, rather than nesting them.
    siblings = (not units.own[unit].applier and unit.namespace == target.namespace for unit in waiting)
    if is_kustomization(target) and all(siblings):
        return None
    blocked = units.graph.reaching(target)
    for id, failure in snapshot.opaque.items():
        if id not in blocked and not failure.is_certain:
            namespace = dig(snapshot.children[id].spec, "spec", "targetNamespace")
            if not namespace or namespace == target.namespace:
                return id
    return None


def _bypassed(units: Units, policy: Policy) -> _Found:
    suffix, many = (
        policy.params.get("gate_suffix", _GATE),
        policy.params.get("bypass_threshold", _BYPASS_THRESHOLD),
    )
    dependents = defaultdict(list)
    for unit, target in units.graph.edges:
        gate = target._replace(name=target.name + suffix)
        if unit in units.own and gate in units.graph.units and gate not in (unit, *units.graph.units[unit]):
            dependents[target, gate].append(unit)
    for (target, gate), waiting in dependents.items():
        gated = units.graph.reaching(gate)
        exempt = gated | units.graph.reachable(gate)
        passing = [unit for unit in waiting if exempt.isdisjoint((unit, *units.appliers(unit)))]
        found = Occurrence(
            "bypass",
            "info" if len(passing) >= many and len(passing) > len(gated) else "warning",
            cause={"target": target.name, "gate": gate.name},
            key=f"gate {gate.name}",
        )
        yield from ((unit, found.pointing(edges.field_of(units.own[unit], target.name))) for unit in passing)


def _missing(facts: Facts) -> Message:
    name, found, kind = facts["name"], facts["found"], f"{article(facts['kind'])} {facts['kind']}"
    hint, remedy = {
        "": ("", "correct the name, or drop the edge wherever its target is off"),
        "other-namespace": (
            f"there is one in namespace {found}, but the edge points into {facts['named']}",
            f"write `namespace: {found}` in the edge",
        ),
        "other-kind": (
            f"{found} exists, but {kind} can only depend on {kind}",
            f"depend on {kind} that waits for {found}",
        ),
        "misspelt": (f"nearest name: {found}", f"write {found}, if that is meant"),
    }[code_of(facts["hint"])]
    if facts["deleted"]:
        hint = "the release before had it, and this one deletes it" + (hint and f"; {hint}")
        remedy = f"keep {name}, or drop the edges to it"
    details = (
        facts["provider"] and f"{facts['provider']} may apply it, but daytwo cannot see what it applies",
        facts["worked"] and "the release before had a working edge here; now Flux waits for ever",
        hint,
    )
    remedy += "; if something else provides it, add it to the `cluster` fixtures in .daytwo.yaml"
    return Message(f"dependsOn names {name}, which is not rendered", remedy, details)


MESSAGES: Messages = {
    "cycle": lambda facts: Message(
        f"dependsOn forms a cycle: {facts['cycle']}",
        "remove one of these edges; until then Flux starts none of them",
        tuple(f"also: {other}" for other in facts["others"]),
    ),
    "missing": _missing,
    "bypass": lambda facts: Message(
        f"depends on {facts['target']} without waiting for {facts['gate']}",
        f"depend on {facts['gate']}, unless it may start before {facts['target']} is ready",
    ),
}

CHECK = Check(
    "dependency-graph",
    __doc__,
    MESSAGES,
    steps=("install", "upgrade"),
    remedy="make dependsOn name only what exists, and form no cycle",
    parameters=PARAMETERS,
    check=check,
)
