"""Running the policies over one rehearsal."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from bot import checks
from bot.checks import Change
from bot.checks.coverage import unseen
from bot.helm import values
from bot.kube import fields
from bot.kube.objects import Body, data_of, is_secret
from bot.kube.redaction import Redactor, as_secret
from bot.model import steps
from bot.model.findings import Occurrence
from bot.model.policy import Policy
from bot.model.scenario import Scenario
from bot.model.snapshot import Rehearsal, Snapshot
from bot.model.steps import STEPS, Step
from bot.plumbing.errors import BadInput
from bot.plumbing.globs import selected
from bot.plumbing.memoize import by_content
from bot.policy.when import holds
from bot.rehearsal.rehearser import Rehearser
from bot.review.outcome import SideResult, dumped

# Longer secrets are whole files, whose passwords and lines of keys are secrets of their own.
_LONGEST_CARRIED = 2000
_DEFAULTS = re.compile(r"(charts/[^/]+/)*values\.yaml")
_defaults = lru_cache(maxsize=16)(values.of_file)  # the scenarios of a chart all read the same


def applicable(policies: Mapping[str, Policy], scenario: Scenario) -> dict[str, Policy]:
    """The policies that speak of this scenario, each with only the steps that the scenario has."""
    allowed = steps.allowed(scenario)
    found = {}
    for digest, policy in policies.items():
        shared = tuple(step for step in policy.steps if step in allowed)
        concerned = (
            not (scenario.must_fail or scenario.is_flip) or checks.named(policy.check).reports == "failures"
        )
        if shared and concerned and selected(scenario.origin or scenario.name, policy.scenarios):
            found[digest] = replace(policy, steps=shared)
    return found


def steps_read(policies: Collection[Policy], scenario: Scenario) -> dict[str, Step]:
    names = {step for policy in policies for step in policy.steps}
    names |= {"install" for policy in policies if policy.when}
    return {row.name: row for name in STEPS if name in names for row in steps.rows(scenario, name)}


def probes(policies: Iterable[Policy], rehearser: Rehearser) -> Iterator[Step]:
    for policy in policies:
        yield from checks.named(policy.check).probes(rehearser.scenario, policy, rehearser.mentions)


def judge(policies: Mapping[str, Policy], change: Change) -> SideResult:
    rehearsal = change.head
    result = SideResult(
        found={},
        notes={},
        secrets=sorted(one for one in rehearsal.redactor.secrets if len(one) <= _LONGEST_CARRIED),
        gaps=dumped(unseen.gaps(rehearsal), rehearsal),
        deployed=_deployed(rehearsal),
        selected=[],
        steps=[name for name in rehearsal.snapshots if rehearsal.get(name)],
        failed=any(
            snapshot.failure and not snapshot.step.probes and not snapshot.step.twin
            for snapshot in rehearsal.snapshots.values()
        ),
    )
    for digest, policy in policies.items():
        check = checks.named(policy.check)
        found: list[Occurrence] = []
        try:
            if policy.when and not (rehearsal.get("install") and holds(policy, rehearsal)):
                result["selected"].append(digest)  # a condition that is false has done its work
                continue
            found.extend(check.check(change, policy))
            if check.note:
                result["notes"][digest] = check.note(rehearsal, policy)
            if not policy.has_own_selectors or check.selects(rehearsal, policy):
                result["selected"].append(digest)
        except BadInput as error:
            result["selected"].append(digest)
            failed = Occurrence("policy-failed", "error", location=policy.location, gap=True)
            found.append(failed.with_evidence(errors=str(error).splitlines()))
        result["found"][digest] = dumped(found, rehearsal)
    return result


def _deployed(rehearsal: Rehearsal) -> list[str]:
    nodes = (node for snapshot in rehearsal.at(["install"]) for node in snapshot.children.values())
    sources = (one.source for node in nodes if node.release and not node.failure for one in node.objects)
    return sorted({source.rpartition("/")[0] for source in sources if source})


def redacted(sides: Mapping[str, Rehearser], rehearsals: Mapping[str, Rehearsal]) -> dict[str, Rehearsal]:
    """With one redactor for all sides, and Helm's errors redacted before any check cuts them."""
    bodies = {mark: body for name, one in rehearsals.items() for mark, body in _bodies(sides[name], one)}
    redactor = Redactor.of(bodies.values(), STEPS, {one.redactor for one in rehearsals.values()})
    found = {}
    for name, rehearsal in rehearsals.items():
        renders = dict(rehearsal.snapshots)
        for step, snapshot in renders.items():
            if failure := snapshot.failure:
                failure = failure._replace(
                    message=redactor.text(failure.message), excerpt=redactor.text(failure.excerpt)
                )
                renders[step] = replace(snapshot, root=replace(snapshot.root, failure=failure))
        no_start = {
            step: failure._replace(message=redactor.text(failure.message))
            for step, failure in rehearsal.no_start.items()
        }
        found[name] = replace(rehearsal, snapshots=renders, no_start=no_start, redactor=redactor)
    return found


def _bodies(rehearser: Rehearser, rehearsal: Rehearsal) -> Iterator[tuple[object, Body]]:
    """All that a secret could be copied from, each with a mark that its repeats in other steps share."""
    for snapshot in rehearsal.snapshots.values():
        is_aside = (
            snapshot.failure or snapshot.step.probes or snapshot.step.twin
        )  # not worth a kustomize build
        yield from ((one.text or id(one.body), one.body) for one in snapshot.rendered)
        yield from ((id(one.body), one.body) for one in (() if is_aside else snapshot.below))
        yield from () if is_aside else _from_secrets(snapshot)
        yield from ((id(body), body) for ref, body in snapshot.before.objects.items() if is_secret(ref))
    with suppress(BadInput):
        yield from (_opened(one.body) for one in rehearser.fixtures() if is_secret(one.ref))
    with suppress(BadInput):
        files = (
            file.read() for path, file in rehearser.chart().inputs.files.items() if _DEFAULTS.fullmatch(path)
        )
        yield from ((content, _defaults(content)) for content in files)
        yield rehearser, rehearser.chart().given_values
        yield from ((id(one.body), one.body) for one in rehearser.fixtures())


def _from_secrets(snapshot: Snapshot) -> Iterator[tuple[object, Body]]:
    """Every value in a Secret that somebody wrote, or that a release takes values from.

    Not so in any other that a chart renders: it may be a copy of all the chart's values.
    """
    for node in (snapshot.root, *snapshot.children.values()):
        if not node.release:
            yield from (_opened(one.body) for one in node.objects if is_secret(one.ref))
        for layer in node.request.layers if node.request else ():
            if layer.holder and is_secret(layer.holder.ref):
                yield _opened(layer.holder.body)


def _opened(secret: Body) -> tuple[object, Body]:
    return ("opened", id(secret)), _values_of(secret)


@by_content
def _values_of(secret: Body) -> Body:
    return as_secret(data_of(fields.readable(secret)))
