"""What each scenario read, and the scenarios that do not render."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TypedDict

from bot.checks import Change, Overview, renders
from bot.checks.coverage import nodes
from bot.git.tree import changed_files
from bot.model.findings import Occurrence
from bot.model.scenario import Pair, Scenario
from bot.model.snapshot import Failure, Rehearsal
from bot.model.steps import INSTALL, StepId
from bot.project import discovery
from bot.project.deployable import is_reached

Found = Iterator[tuple[Scenario | None, Occurrence]]


class Note(TypedDict):
    steps: list[str]  # those that rendered
    own: list[str]  # the root's inputs
    read: list[str]  # those of all nodes
    unchecked: list[str]  # those of the nodes that were not rendered whole
    releases: list[tuple[str, bool]]  # those that the change alters, each with whether it was rendered
    unbuilt: list[str]  # the nodes
    failures: list[Any]  # the root's, as occurrences


def note(change: Change) -> Note:
    rehearsal = change.head
    first, install = next(iter(rehearsal.snapshots.values()), None), rehearsal.get("install")
    below = install.children if install and not rehearsal.scenario.must_fail else {}
    before = change.base.get("install") if change.base and not change.adds_scenario else None
    old = before.children if before and install else {}
    own = first.root.inputs if first else frozenset()
    failed = {id: node for id, node in below.items() if nodes.failure_of(node)}
    altered = [
        (str(id), not any(nodes.failure_of(node) for node in both))
        for id in (below.keys() | old.keys() if change.base else ())
        if (both := [side[id] for side in (old, below) if id in side]) and any(node.request for node in both)
        if nodes.is_altered(old.get(id), below.get(id))
    ]
    return Note(
        steps=[name for name in rehearsal.snapshots if rehearsal.get(name)],
        own=sorted(own),
        read=sorted(own.union(*(node.inputs for node in below.values()))),
        unchecked=sorted(
            (own if install and install.root.failure else frozenset[str]()).union(
                *(node.inputs for node in failed.values())
            )
        ),
        releases=sorted(altered),
        unbuilt=sorted(map(str, failed)),
        failures=[found.to_json() for found in _failures(rehearsal)],
    )


def changed(overview: Overview) -> set[str]:
    base, head = overview.base, overview.head
    return (
        overview.memo((base.tree, head.tree), lambda: changed_files(base.tree, head.tree)) if base else set()
    )


def is_touched(overview: Overview, pair: Pair) -> bool:
    """Whether the root's files or values differ. With no base, everything is touched."""
    if not (overview.base and pair.base and pair.head) or pair.base.set != pair.head.set:
        return True
    notes = (side.notes.get(pair.head) for side in (overview.base, overview.head))
    own = {path for one in notes if one for path in one["own"]}
    is_other = (pair.base.chart, pair.base.values) != (pair.head.chart, pair.head.values)
    return is_other or any(is_reached(overview.head.tree, path, own) for path in changed(overview))


def gaps(overview: Overview) -> Found:
    """The steps that did not render, in the scenarios that the change touches."""
    installs: dict[str, bool] = defaultdict(bool)
    for scenario, known in overview.head.notes.items():
        installs[scenario.chart] |= "install" in known["steps"] and not scenario.must_fail
    for pair in overview.pairs:
        if not (pair.head and pair.head in overview.head.notes and is_touched(overview, pair)):
            continue
        chart, name = pair.head.chart, pair.head.name
        is_whole = not installs[chart] and overview.is_whole
        for found in map(Occurrence.from_json, overview.head.notes[pair.head]["failures"]):
            what = (
                chart
                if is_whole or (pair.head.root_manifests and found.step == INSTALL)
                else f"{chart} in {name}"
                if found.step == INSTALL
                else f"{found.step} of {chart}"
            )
            blocks = overview.base and (
                is_whole or (found.cause.get("out_of_reach") and _is_in_use(overview, pair.head))
            )
            identity = "", found.key, name, str(found.step)
            found = replace(found, identity=identity, unchecked=what, is_old=False if overview.base else None)
            yield pair.head, replace(found, severity="error") if blocks else found
    yield from _failing_defaults(overview)


def _is_in_use(overview: Overview, scenario: Scenario) -> bool:
    """Test values that never rendered, beside a scenario that does, may be unused."""
    known = overview.base.notes.get(scenario) if overview.base else None
    tests = {one.name for one in discovery.scenarios(overview.head.tree, scenario.chart)}
    return scenario.name not in tests or not known or "install" in known["steps"]


def _failing_defaults(overview: Overview) -> Found:
    """The review leaves out a `default` that does not render, if the chart does with other values."""
    kept = {pair.head for pair in overview.pairs}
    for scenario in (
        one for one, its in overview.head.notes.items() if one not in kept and "install" not in its["steps"]
    ):
        if overview.base and "install" in overview.base.notes.get(scenario, {}).get("steps", ()):
            what = f"{scenario.chart} in {scenario.name}"
            yield scenario, Occurrence("defaults-fail", "warning", identity=("defaults",), unchecked=what)


def _failures(rehearsal: Rehearsal) -> Iterator[Occurrence]:
    scenario = rehearsal.scenario
    for snapshot in rehearsal.snapshots.values():
        # What a root lacks at the install, it lacks at every step.
        failure = snapshot.root.failure if snapshot.step.id == INSTALL else snapshot.failure
        if failure and not (scenario.must_fail and failure.is_certain) and not snapshot.step.twin:
            yield _failed(scenario, snapshot.step.id, failure)
    if rehearsal.get("install"):
        for step, failure in rehearsal.no_start.items():
            evidence = {"error": renders.cause_of(failure), "remedy": failure.remedy}
            cause = {"ref": step.from_ref, "root": scenario.root_kind}
            yield Occurrence("no-start", "warning", step, cause=cause, evidence=evidence, key="no start")


def _failed(scenario: Scenario, step: StepId, failure: Failure) -> Occurrence:
    cause = {
        "step": step != INSTALL and str(step),
        "error": renders.cause_of(failure),
        "root": scenario.root_kind,
    }
    return Occurrence(
        "fails",
        "warning",
        step,
        cause=cause
        | {"out_of_reach": not failure.is_certain}
        | ({"is_partial": True} if failure.is_partial else {}),
        evidence={"advice": failure.remedy or renders.remedy_for(scenario, failure)},
        key="fails",
        location=renders.location_of(scenario, failure),
    )
