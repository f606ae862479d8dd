"""Checks that every scenario renders at every step, and that one which must fail does fail.

A chart that installs can still fail on its second release: a `lookup` now finds an object, or
`.Release.IsUpgrade` is true. The finding shows Helm's own error, at its template line.

A HelmRelease or an Application whose chart does not render, or whose repository lacks that version, is an
error too. So is a Flux Kustomization that would not build.

What a deployer builds and then refuses is an error as well:

- under Flux, an encrypted Secret in a Kustomization with no `decryption`, and a HelmRepository whose `type`
  does not fit its address;
- under Argo CD, a repository, destination or kind that the AppProject does not permit, if that is in sight
  and no `globalProjects` add to it, and an object with no namespace where the destination has none;
- under Argo CD, a file outside its kustomization's folder, unless argocd-cm allows that or the base already
  has one. For a plain overlay this is a warning.

A scenario must fail when its `test-spec.yaml` says `require-failure: true`; it is rendered once.
A scenario that cannot render cannot be checked either, so `severity` does not lower this error.
If the base fails in the same way, or a dependency is out of reach, [`coverage`](coverage.md) reports it.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from bot import deployers
from bot.checks import Change, Check
from bot.git.tree import join
from bot.kube.objects import Ref
from bot.model.findings import Location, Occurrence, in_file
from bot.model.messages import Facts, Message, Messages
from bot.model.policy import Policy
from bot.model.scenario import Scenario
from bot.model.snapshot import Failure, Rehearsal, Snapshot
from bot.model.steps import INSTALL, LIFE, UPGRADE, StepId
from bot.plumbing import limits

REMEDY = "Fix the template or the values that Helm's error names."

_NOT_CHECKED = "Nothing to fix. daytwo did not check this part, so review it by hand."
_MOST_LINES = 20
_WIDEST = 600
_VALUE = re.compile(r"\.Values\.(\w+(?:\.\w+)*)")
_KIND = re.compile(r"YAML parse error|parse error|nil pointer|execution error|specifications of the schema")
_PREAMBLE = re.compile(
    r"^(?:.*(?:error calling \w+|execution error at \([^)]*\)|parse error at \([^)]*\)|at <.*?>): *)?",
    re.DOTALL,
)


def check(change: Change, policy: Policy) -> Iterator[Occurrence]:
    rehearsal = change.head
    scenario = rehearsal.scenario
    if scenario.must_fail:
        if rehearsal.get("install"):
            yield Occurrence("must-fail", "error", INSTALL, key="must fail")
        return
    # A step that was rendered only on the way to another stops that one too.
    for name, snapshot in rehearsal.snapshots.items():
        is_read = not snapshot.step.probes and (not snapshot.step.twin or name in policy.steps)
        if (
            snapshot.failure
            and snapshot.failure.is_certain
            and is_read
            and not _refuses(scenario, snapshot.failure)
        ):
            yield failed(
                scenario, snapshot.step.id, snapshot.failure, installs=bool(rehearsal.get("install"))
            )
    for snapshot in rehearsal.at({"install", "upgrade"}.intersection(policy.steps)):
        for node, failure in snapshot.opaque.items():
            yield from [_unbuilt(snapshot.step.id, node, failure)] if failure.is_certain else ()
        for one in deployers.objections(snapshot, scenario):
            found = Occurrence(
                "refused",
                "error" if one.is_certain else "warning",
                snapshot.step.id,
                field=one.field,
                key="refused",
            )
            yield replace(found, cause={"text": one.text, "remedy": one.remedy}).on(one.resource)
    for snapshot in rehearsal.at(policy.steps):
        if snapshot.step.id in (INSTALL, UPGRADE) or snapshot.is_deep():
            yield from _failed_releases(snapshot, rehearsal)
    yield from _left_out(rehearsal, policy)


def _left_out(rehearsal: Rehearsal, policy: Policy) -> Iterator[Occurrence]:
    if skipped := rehearsal.scenario.skipped_toggles if not policy.own else ():
        cause, evidence = {"count": len(skipped), "most": limits.TOGGLES}, {"lines": list(skipped)}
        yield Occurrence(
            "toggles", "info", INSTALL, cause=cause, evidence=evidence, gap=True, identity=("toggles",)
        )
    for step, why in rehearsal.gaps:
        yield Occurrence("not-rehearsed", "info", step, cause={"why": why}, gap=True)


def _failed_releases(snapshot: Snapshot, rehearsal: Rehearsal) -> Iterator[Occurrence]:
    for id, node in snapshot.children.items():
        if node.deployer.runs_helm and node.failure and node.failure.is_certain:
            failure = node.failure._replace(message=rehearsal.redactor.text(node.failure.message))
            found = failed(rehearsal.scenario, snapshot.step.id, failure)
            yield replace(
                found,
                code="release-fails",
                object=id,
                release=id,
                cause={"name": str(id), "error": cause_of(failure)},
                evidence={
                    "lines": found.evidence["lines"],
                    "chart": node.request and str(node.request.source),
                    "patch": failure.message.startswith("kustomize:"),
                },
                location=failure.location or in_file(node.source),
            ).pointing(failure.field)


def failed(scenario: Scenario, step: StepId, failure: Failure, installs: bool = False) -> Occurrence:
    lines = [line[:_WIDEST] for line in failure.message.splitlines() if line.strip()]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES // 2 : -_MOST_LINES // 2] = ["…"]
    cause = cause_of(failure)
    return Occurrence(
        "fails",
        "error",
        step,
        cause={"installs": installs, "error": cause, "cluster": bool(scenario.root_manifests)},
        evidence={
            "lines": lines if " ".join(lines) != cause else [],
            "advice": remedy_for(scenario, failure) if step == INSTALL else None,
        },
        key=_identity(scenario, failure),
        location=location_of(scenario, failure),
        gap=True,
    )


def location_of(scenario: Scenario, failure: Failure) -> Location:
    if scenario.root_manifests:
        path = failure.message.partition(": ")[0]
        return Location(path if path in scenario.root_manifests.files else scenario.chart)
    return failure.location or Location(join(scenario.chart, "Chart.yaml"))


def _refuses(scenario: Scenario, failure: Failure) -> bool:
    """Whether the chart turns down made-up values: by `required`, `fail`, its schema or a type."""
    kind = "".join(_KIND.findall(failure.message)[:1])
    is_unset = cause_of(failure).endswith(
        ("invalid value; expected string", "expected string; got interface {}")
    )
    return bool(scenario.origin and not scenario.is_flip) and (
        is_unset or kind.endswith(("execution error", "schema"))
    )


def cause_of(failure: Failure) -> str:
    """Helm's error on one short line, without the chain of templates that led to it."""
    cause = " ".join((_PREAMBLE.sub("", failure.message, count=1).strip() or failure.message).split())
    return cause if len(cause) < 200 else cause[:200].rpartition(" ")[0] + " …"


def _identity(scenario: Scenario, failure: Failure) -> str:
    """A failure is old only if the base has one of the same kind in the same file, however it is worded."""
    file = failure.location.path.removeprefix(f"{scenario.chart}/") if failure.location else ""
    return " ".join(["", file, *_KIND.findall(failure.message)[:1]])


def _unbuilt(step: StepId, node: Ref, failure: Failure) -> Occurrence:
    evidence = {"lines": f"{node}: {failure.message}".splitlines()[:_MOST_LINES]}
    found = Occurrence(
        "build", "error", step, node, cause={"name": str(node)}, evidence=evidence, key="build", gap=True
    )
    return found.pointing(failure.field)


def remedy_for(scenario: Scenario, failure: Failure) -> str:
    if scenario.root_manifests:
        return "Fix what this error names."
    if failure.of_dependency:
        return "Correct the dependency in Chart.yaml, or vendor it with `helm dependency build`."
    if scenario.values or scenario.set or scenario.made_up or not failure.asks_for_values:
        return REMEDY
    names = ", ".join(dict.fromkeys(_VALUE.findall(failure.excerpt or failure.message)))
    return (
        "If the chart is not meant to install with its defaults, it needs "
        f"{f'a value for {names}' if names else 'the values that this error names'}: put example values in "
        f"{join(scenario.chart, 'ci/default-values.yaml')}, or under `scenarios` in .daytwo.yaml."
    )


def _fails(facts: Facts) -> Message:
    root = "cluster" if facts["cluster"] else "chart"
    when = " once it is installed" if facts["installs"] else ""
    return Message(f"the {root} does not render{when}: {facts['error']}", facts["advice"], facts["lines"])


def _release_fails(facts: Facts) -> Message:
    suspect = "its chart's version or its values" if facts["chart"] else "what the error names"
    return Message(
        f"{facts['name']} cannot be released: {facts['error']}",
        f"Correct {'its patches' if facts['patch'] else suspect}.",
        (facts["chart"] and f"its chart is {facts['chart']}", *facts["lines"]),
    )


def _cannot_be_built(facts: Facts) -> Message:
    is_set = facts["name"].startswith("ApplicationSet/")
    what = (
        "generators, their files or its template" if is_set else "path, source, kustomization.yaml or patches"
    )
    return Message(f"{facts['name']} cannot be built", f"Fix its {what}.", facts["lines"])


MESSAGES: Messages = {
    "fails": _fails,
    "release-fails": _release_fails,
    "refused": lambda facts: Message(facts["text"], facts["remedy"]),
    "must-fail": Message(
        "a scenario that must fail renders",
        "Restore the guard that refused these values, or drop `require-failure` from test-spec.yaml.",
    ),
    "build": _cannot_be_built,
    "not-rehearsed": lambda facts: Message(facts["why"], _NOT_CHECKED),
    "toggles": lambda facts: Message(
        f"{facts['count']} toggle values were not tried, since the limit is {facts['most']} for a scenario",
        "Narrow the scenario's `toggles`, or split the change.",
        facts["lines"],
    ),
}

CHECK = Check(
    "renders", __doc__, MESSAGES, steps=LIFE, remedy=REMEDY, reports="failures", rank=-4, check=check
)
