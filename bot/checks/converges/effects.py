"""What a variation means under each deployer, and how severe that is."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from bot.analysis.opaque import Opaque
from bot.checks.converges import causes
from bot.checks.converges.causes import Cause, Evidence
from bot.checks.converges.variations import TEXT, Variation
from bot.deployers.named import Name
from bot.kube import fields, workloads
from bot.kube.objects import Resource, is_secret
from bot.kube.redaction import HIDDEN, Redactor
from bot.model.deployer import Deployer
from bot.model.findings import Doubt, Occurrence, Pointer, Severity, in_file
from bot.model.messages import variant
from bot.model.snapshot import Lookup, Rehearsal
from bot.model.steps import RECONCILE

STEPS = ("install", "reconcile", "steady")
# What the tracer should blame. For `lookup` that is the line which writes the value, so no draw is named.
_DRAWN_BY: dict[Cause, tuple[str, ...]] = {
    "chance": ("chance",),
    "clock": ("clock",),
    "order": ("order",),
    "revision": ("revision",),
    "lookup": (),
    "blind": ("chance", "lookup"),
    "flip": ("chance", "install", "revision", "lookup"),
    "lost": ("chance",),
}
_CHECKSUM = re.compile(r"[0-9a-f]{32}")


def is_secret_data(variation: Variation) -> bool:
    return is_secret(variation.resource.ref) and variation.path[:1] in (("data",), ("stringData",))


def varies(
    variation: Variation,
    cause: Cause,
    deployer: Deployer,
    evidence: Evidence,
    lookups: Sequence[Lookup],
    rehearsal: Rehearsal,
) -> Occurrence:
    resource, path = variation.resource, variation.path
    once = cause in ("flip", "lost") or (cause == "lookup" and variation.changes.keys() == {"install"})
    severity, code = _effect(variation, cause, deployer, once)
    facts = dict(_facts(variation, cause, lookups, rehearsal.redactor))
    facts |= {"dry_run": bool(evidence.dry_run), "checksum": _is_checksum(variation)}
    blind = deployer.compares == "live objects" or bool(evidence.dry_run)
    advice = _advice(variation, cause, blind)
    if advice in ("chance", "lost") and _has_lookup(rehearsal):
        advice = _despite_lookup(facts, lookups)
    unseen = _may_write(lookups, resource, rehearsal) if facts.get("missed") else None
    # Charts let users turn off the `lookup` that keeps a value. If daytwo did that, a new value is no fault.
    is_asked_for = any(not one.value for one in rehearsal.scenario.made_up)
    return Occurrence(
        code,
        severity,
        RECONCILE,
        field=() if path == TEXT else path,
        cause={"cause": variant(cause), "once": once and code != "drift"},
        evidence={"advice": variant(advice), **facts},
        key=severity,
        doubts=(*[Doubt("unseen", str(unseen))] * bool(unseen), *[Doubt("made-up-values")] * is_asked_for),
        pointer=Pointer(drawn_by=_DRAWN_BY[cause] if path else ("condition",)),
    ).on(resource)


def _has_lookup(rehearsal: Rehearsal) -> bool:
    charts = (node.chart for snapshot in rehearsal.at(["install"]) for node in snapshot.releases)
    return any("lookup" in chart.usage.traits for chart in charts if chart)


def _may_write(lookups: Sequence[Lookup], own: Resource, rehearsal: Rehearsal) -> str | None:
    """An unrendered node that may create a Secret which `lookup` missed, unless that is the chart's own."""
    second = rehearsal.get(RECONCILE.step)
    missed = [Name(*one[1:4], "") for one in lookups if one.kind == "Secret" and not one.found]
    if not second or any(name.name == own.ref.name for name in missed):
        return None
    return next((str(id) for name in missed for id in Opaque(second).seems_to_provide(name)), None)


def _advice(variation: Variation, cause: Cause, blind: bool) -> str:
    if cause == "chance" and variation.path[:3] == ("spec", "template", "metadata"):
        return "random-pods"
    return "blind" if cause == "chance" and blind else cause


def _despite_lookup(facts: dict[str, Any], lookups: Sequence[Lookup]) -> str:
    """The advice for a chart that has `lookup` already."""
    if facts.get("missed"):
        return "lookup-misses"
    return "lookup-skips" if lookups else "lookup-off"


def _is_checksum(variation: Variation) -> bool:
    return any(_CHECKSUM.search(str(change.ours)) for change in variation.changes.values())


def _effect(variation: Variation, cause: Cause, deployer: Deployer, once: bool) -> tuple[Severity, str]:
    resource, path = variation.resource, variation.path
    if resource.role == "hook" and not (cause in ("lookup", "lost") and is_secret_data(variation)):
        return "info" if cause in ("revision", "flip") else "warning", "hook"
    if deployer.compares == "live objects":
        return "error", "drift"
    if deployer.compares == "dry run" and not once:
        return "error", "loop"
    if is_secret_data(variation):
        if cause in ("lookup", "lost"):
            return "error", "corrupts"
        harmless = any(change.reordered or causes.is_time(change) for change in variation.changes.values())
        if cause in ("chance", "clock") and not harmless:
            return "error", "regenerates"
    if workloads.rolls(resource) and path[:2] in (("spec", "template"), ("metadata", "name")):
        return "warning", "restarts"
    if deployer.compares == "dry run":
        return "warning", "one-upgrade"
    # A Job gets a new name so that it runs again.
    deliberate = cause in ("revision", "flip") or (
        resource.ref.kind == "Job" and path == ("metadata", "name")
    )
    return "info" if deliberate else "warning", "changes"


def _facts(
    variation: Variation, cause: Cause, lookups: Sequence[Lookup], redactor: Redactor
) -> Iterator[tuple[str, Any]]:
    """Random values are left out, so that two runs word a finding the same way."""
    ref, path, changes = variation.resource.ref, variation.path, variation.changes
    if not path:
        yield "comes_and_goes", True
    elif path == TEXT:
        yield "only_text", True
    elif cause in ("revision", "flip", "lookup"):
        second = next(iter(changes.values())).ours
        values = {step: changes[step].theirs if step in changes else second for step in STEPS}
        shown = {
            step: redactor.field(ref, [variation.resource.body], path, value)
            for step, value in values.items()
        }
        if not all(text == HIDDEN or _CHECKSUM.search(text) for text in shown.values()):
            yield "values", [f"{step:<10} {text}" for step, text in shown.items()]
    yield "random", cause == "chance"
    yield "reordered", cause == "order"
    yield "recoded", cause == "lookup" and any(map(causes.is_recoded, changes.values()))
    yield "no_cluster", cause == "blind"
    if cause == "chance" and is_secret_data(variation):
        asked = [lookup for lookup in lookups if lookup.kind == ref.kind]
        if any(lookup.found and causes.reads(lookup, ref) for lookup in asked):
            yield "read_back", True
        else:
            yield "missed", sorted({f"{one.namespace}/{one.name}" for one in asked if not one.found})[:3]


def grows(resource: Resource, path: fields.FieldPath, sizes: Sequence[int]) -> Occurrence:
    evidence = {"sizes": [f"{step:<10} {size:,}" for step, size in zip(STEPS, sizes, strict=True)]}
    return Occurrence("grows", "error", RECONCILE, field=path, evidence=evidence, key="grows").on(resource)


def shuffles(template: str | None) -> Occurrence:
    return Occurrence("shuffles", "error", RECONCILE, key=template or "", location=in_file(template))
