"""What one rehearsal did not see. Whether the change touches it is decided later."""

from collections.abc import Iterator

from bot.checks import renders
from bot.deployers.flux.units import path_of, source_of
from bot.kube import fields
from bot.kube.objects import Ref, is_kustomization, mapping_at
from bot.model.findings import Occurrence, Pointer, in_file
from bot.model.scenario import Scenario
from bot.model.snapshot import Failure, Node, Rehearsal, Snapshot
from bot.model.steps import INSTALL, StepId
from bot.plumbing.cache import key

# These say when and whether a Kustomization is applied, not what it applies.
_TIMING = {"dependsOn", "interval", "retryInterval", "timeout", "wait", "healthChecks", "healthCheckExprs"}


def gaps(rehearsal: Rehearsal) -> Iterator[Occurrence]:
    scenario, install = rehearsal.scenario, rehearsal.get("install")
    for snapshot in rehearsal.snapshots.values():
        expected = scenario.must_fail and snapshot.failure and not snapshot.failure.remedy
        if snapshot.failure and not expected and not snapshot.step.probes and not snapshot.step.twin:
            yield _failed(scenario, snapshot.step.id, snapshot.failure)
    if not install:
        return
    for step, failure in rehearsal.no_start.items():
        evidence = {"error": renders.cause_of(failure), "remedy": failure.remedy}
        cause = {"ref": step.from_ref, "root": scenario.root_kind}
        yield Occurrence("no-start", "warning", step, cause=cause, evidence=evidence, key="no start")
    yield from (_unbuilt(rehearsal, install, unseen) for unseen in install.opaque)
    yield from _unreleased(rehearsal, install)


def _unreleased(rehearsal: Rehearsal, install: Snapshot) -> Iterator[Occurrence]:
    """The releases that the change alters, and whose old or new chart was not rendered."""
    upgrade = rehearsal.get("upgrade")
    told = set()
    for snapshot in filter(None, (install, upgrade, upgrade and upgrade.previous)):
        for id, node in snapshot.children.items():
            is_altered = rehearsal.altered is None or id in rehearsal.altered
            if node.deployer.runs_helm and node.failure and is_altered and id not in told:
                told.add(id)
                failure = node.failure._replace(message=rehearsal.redactor.text(node.failure.message))
                side = "" if snapshot in (install, upgrade) else "at the base, "
                evidence = {"each": f"{id}: {side}{renders.cause_of(failure)}", "remedy": failure.remedy}
                step, at = (
                    upgrade.step.id if upgrade and snapshot is upgrade else INSTALL,
                    in_file(node.source),
                )
                old = upgrade.previous.children.get(id) if upgrade and upgrade.previous else None
                yield Occurrence(
                    "unreleased",
                    "warning",
                    step,
                    id,
                    evidence=evidence,
                    location=at,
                    together=True,
                    release=id,
                    pointer=_edited(node, old) if id in install.children else Pointer(removed=True),
                )


def _failed(scenario: Scenario, step: StepId, failure: Failure) -> Occurrence:
    cause = {
        "step": step != INSTALL and str(step),
        "error": renders.cause_of(failure),
        "root": scenario.root_kind,
    }
    advice = {"advice": failure.remedy} if failure.remedy else renders.advice_for(scenario, failure)
    return Occurrence(
        "fails",
        "warning",
        step,
        cause=cause | {"out_of_reach": bool(failure.remedy)},
        evidence=advice,
        key="fails",
        location=renders.location_of(scenario, failure),
    )


def _unbuilt(rehearsal: Rehearsal, install: Snapshot, id: Ref) -> Occurrence:
    """Its key changes with what the Kustomization asks for, and its location is the folder that it builds."""
    unit = install.by_ref.get(id)
    source = install.by_ref.get(source_of(unit)) if unit else None
    specs = [mapping_at(one.body, "spec") for one in (unit, source) if one]
    asked = repr([[item for item in sorted(spec.items()) if item[0] not in _TIMING] for spec in specs])
    path = (path_of(unit) if is_kustomization(id) else unit.source) if unit else None
    return Occurrence(
        "unbuilt",
        "warning",
        INSTALL,
        id,
        key=key(rehearsal.names.stable(asked))[:12],
        evidence={"each": f"{id}: {install.unseen[id].message}"},
        location=in_file(path),
    )


def _edited(node: Node, old: Node | None) -> Pointer:
    """The version of a release, if the change edits that, and else the first field that it adds or edits."""
    if not old or not old.owner or not node.owner:
        return Pointer()
    was, now = (one.request.version_at if one.request else None for one in (old, node))
    if was and now and fields.get(was[0].body, was[1]) != fields.get(now[0].body, now[1]):
        return Pointer(now[1], object=now[0].ref)
    # A field also changes when a patch stops setting it, and then its line is not the edited one.
    changed = sorted(
        fields.differences(old.owner.body, node.owner.body), key=lambda one: one[1] is not fields.MISSING
    )
    return Pointer(changed[0][0] if changed else ())
