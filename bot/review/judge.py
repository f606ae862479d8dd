"""Running the checks on one side of a scenario."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any

from bot import checks
from bot.checks import Change
from bot.kube import fields
from bot.kube.redaction import Redactor
from bot.model import stamps, steps
from bot.model.findings import Occurrence, in_file
from bot.model.names import RANDOM, Names
from bot.model.policy import Policy
from bot.model.scenario import Scenario
from bot.model.snapshot import Node, Rehearsal, Snapshot
from bot.model.steps import STEPS, Step
from bot.plumbing.errors import BadInput
from bot.plumbing.globs import selects_scenario
from bot.policy.when import holds
from bot.review.outcome import Placement, SideResult

# Suffixes that no comparison of renders would show up: a timestamp, or a hash of the content.
_SUFFIX = re.compile(r"(?<=-)(\d{8,}|(?=[a-f]*\d)[\da-f]{8,}|[2456789bcdfghkmt]{10})$")
_INDEX = re.compile(r"\[\d+\]")


def applicable(policies: Iterable[Policy], scenario: Scenario) -> Iterator[Policy]:
    """The policies that speak of this scenario, each with only the steps that the scenario has."""
    for policy in policies:
        reports = checks.named(policy.check).reports
        shared = tuple(step for step in policy.steps if step in steps.allowed(scenario))
        is_concerned = reports == "failures" or not (scenario.must_fail or scenario.is_flip)
        if reports == "gaps":
            yield replace(policy, when=None)
        elif shared and is_concerned and selects_scenario(scenario.origin or scenario.name, policy.scenarios):
            yield replace(policy, steps=shared)


def steps_read(policies: Collection[Policy], scenario: Scenario) -> list[Step]:
    names = {step for policy in policies for step in policy.steps}
    names |= {"install" for policy in policies if policy.when}
    return [row for name in STEPS if name in names for row in steps.rows(scenario, name)]


def judge(
    policies: Iterable[Policy], change: Change, scenario: Scenario
) -> tuple[list[Placement], SideResult]:
    """`scenario` is the head's, whichever side this is."""
    rehearsal, result = change.head, _summary(change.head)
    placed: list[Placement] = []
    for policy in policies:
        check, found, is_selected = checks.named(policy.check), list[Occurrence](), True
        try:
            # A condition that is false has done its work.
            if not policy.when or (rehearsal.get("install") and holds(policy, rehearsal)):
                result["ran"].append(policy.digest)
                found.extend(check.check(change, policy))
                if check.note:
                    result["notes"][policy.digest] = check.note(change, policy)
                is_selected = not policy.has_own_selectors or check.selects(rehearsal, policy)
        except BadInput as error:
            failed = Occurrence("policy-failed", "error", location=policy.location, gap=True)
            found.append(failed.with_evidence(errors=str(error).splitlines()))
        result["selected"] += [policy.digest] * is_selected
        for one in found:
            one = identified(_in_release(one, rehearsal), rehearsal.names, rehearsal.redactor)
            placed.append(Placement(policy, scenario.chart, scenario.name, one))
    return placed, result


def _summary(rehearsal: Rehearsal) -> SideResult:
    install = rehearsal.snapshots.get("install")
    nodes = (
        list(install.children.values())
        if install and not (install.failure or rehearsal.scenario.must_fail)
        else []
    )
    sources = (one.source for node in nodes if node.release and not node.failure for one in node.objects)
    return SideResult(
        notes={},
        ran=[],
        selected=[],
        steps=[name for name in rehearsal.snapshots if rehearsal.get(name)],
        failed=any(snapshot.failure and not snapshot.step.twin for snapshot in rehearsal.snapshots.values()),
        asks_for_values=bool(install and install.failure and install.failure.asks_for_values),
        fails_below=any(node.failure and node.failure.is_certain for node in nodes),
        skips_releases=any(node.is_skipped for node in nodes),
        deployed=sorted({source.rpartition("/")[0] for source in sources if source}),
    )


def identified(occurrence: Occurrence, names: Names, redactor: Redactor) -> Occurrence:
    """With its identity, with names that change by revision or chance normalised, and with secrets hidden."""

    def normalised(text: str) -> str:
        return redactor.text(names.stable(text))

    ref, suggestion = occurrence.object, occurrence.suggestion
    name = _SUFFIX.sub(RANDOM, stamps.identity(names.identity(ref.name))) if ref else ""
    identity = [*ref._replace(name=name)] if ref else []
    field, key = (
        stamps.identity(names.stable(text)) for text in (fields.spell(occurrence.field), occurrence.key)
    )
    # Without its indexes, or an item inserted above a known fault would make that fault new.
    identity += [_INDEX.sub("[]", field), key]
    return replace(
        occurrence,
        identity=occurrence.identity or tuple(identity),
        key="",
        doubts=tuple(one._replace(about=redactor.text(one.about)) for one in occurrence.doubts),
        field=tuple(_each_text(occurrence.field, normalised)),
        cause={name: _each_text(fact, normalised) for name, fact in occurrence.cause.items()},
        evidence={name: _each_text(fact, redactor.text) for name, fact in occurrence.evidence.items()},
        # Applying a redacted suggestion would write "(hidden)" into the file.
        suggestion=suggestion if suggestion and redactor.text(suggestion) == suggestion else None,
    )


def _each_text(fact: Any, change: Callable[[str], str]) -> Any:
    if isinstance(fact, dict):  # a variant's code is ours, and any other mapping may hold the user's text
        return (
            fact if fact.keys() == {"code"} else {change(k): _each_text(v, change) for k, v in fact.items()}
        )
    if isinstance(fact, list | tuple):
        return [_each_text(item, change) for item in fact]
    return change(fact) if isinstance(fact, str) else fact


def _in_release(found: Occurrence, rehearsal: Rehearsal) -> Occurrence:
    """With the release that its object comes from. No error rests on values that could not be read."""
    snapshot = rehearsal.get(str(found.step))
    if not snapshot or not found.object or found.release:
        return found
    sides = (side for side in (snapshot, snapshot.previous) if side and side.is_deep())
    nodes = [side.release_of(side.by_ref[found.object]) for side in sides if found.object in side.by_ref]
    if not nodes or not (node := nodes[0]):
        return found
    found = replace(found, release=node.id, location=found.location or in_file(node.source))
    if found.severity == "error" and (unread := _unread(node, snapshot)):
        return found.doubted("unknown-values", ", ".join(unread))
    return found


def _unread(node: Node, snapshot: Snapshot) -> tuple[str, ...]:
    """The layers of values that cannot be read, and may prevent a fault in that release."""
    now, old = (
        side.children[node.id].request if side and node.id and node.id in side.children else None
        for side in (snapshot, snapshot.previous)
    )
    unknown = node.request.unknown if node.request else ()
    if not (snapshot.step.from_base and old):
        return unknown
    if not now:
        return ()
    # The values that the change edits win over layers that were unread before it. But those may undo what
    # a new chart does, and a layer that the change adds may hold the values that it took away elsewhere.
    if now.source == old.source:
        return tuple(name for name in now.unknown if name not in old.unknown)
    return now.unknown or unknown
