"""Checks objects against a rule of your own, written in [CEL](https://cel.dev).

`assert` is evaluated for each object that `match` selects, among those that Helm renders and those that
Flux or Argo CD would apply. It sees:

| variable | value |
|---|---|
| `object` | the object as it was rendered, less its null fields |
| `oldObject` | the same object in the step before, or `null` if it is new |
| `objects` | every object of the step |
| `scenario`, `step` | their names |

Each operand of `&&` that is false, and each item that fails an `all`, counts as a violation. So a further one
is new even in an object that already has one.

An expression that fails, for example by reading a field that is absent, is a finding and never a
pass. Guard optional fields with `has(object.spec.prune)` or `object.?spec.?prune.orValue(false)`.
The string, list, math, base64, optional and `cel.bind` extensions are there, and these functions.
Those for versions are named as in Kubernetes' own semver library.

| function | gives |
|---|---|
| `fromYaml(text)` | the one YAML or JSON document in a string or in bytes, less its null fields |
| `semver(text)` | a version, from a text such as `1.2.3-rc.1`; a range such as `1.x` is an error |
| `semver(text, true)` | the same, also from `v1.2.3`, `1.2` or `1.02.3` |
| `isSemver(text)`, `isSemver(text, true)` | whether `semver` takes the text |
| `v.major()`, `v.minor()`, `v.patch()` | a version's numbers |
| `v.isLessThan(w)`, `v.isGreaterThan(w)`, `v == w` | how two versions compare; build metadata is ignored |
| `v.compareTo(w)` | -1, 0 or 1 |

A Secret's `data` is base64: write `fromYaml(base64.decode(object.data["values.yaml"]))`.

One evaluation may take 2 million operations, and one policy 30 million on one step.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from bot.analysis.cel import expressions
from bot.checks import Change, Check
from bot.kube.fields import FieldPath
from bot.kube.objects import Body, Resource
from bot.model.findings import Occurrence
from bot.model.messages import Facts, Message, Messages
from bot.model.policy import Policy
from bot.model.snapshot import Rehearsal, Snapshot
from bot.plumbing.errors import BadInput
from bot.project.schema import record, text, texts

PARAMETERS = record(
    {
        "match": texts(
            "The objects to check: `Kind`, `Kind/name` or `Kind/namespace/name` (globs); `!` excludes. "
            "Default: all."
        ),
        "assert": text("The CEL condition that each of them must meet."),
        "message": text("What a finding says. Default: the condition."),
    },
    "assert",
)

# Matching and encoding cost more than evaluating, and policies often share a `match`.
_PREPARED: WeakKeyDictionary[Snapshot, dict[object, tuple[list[Resource], expressions.Bindings]]] = (
    WeakKeyDictionary()
)


def validate(params: Mapping[str, Any]) -> Iterator[tuple[FieldPath, str]]:
    for cause in expressions.validate(params["assert"], expressions.ASSERT):
        yield ("assert",), cause


def selects(rehearsal: Rehearsal, policy: Policy) -> bool:
    return any(
        _prepared(snapshot, policy, rehearsal.scenario.name)[0] for snapshot in rehearsal.at(policy.steps)
    )


def check(change: Change, policy: Policy) -> Iterator[Occurrence]:
    rehearsal = change.head
    for snapshot in rehearsal.at(policy.steps):
        try:
            found = list(_broken(snapshot, policy, rehearsal.scenario.name))
            before = change.base.get(snapshot.step.name) if change.base and found else None
            old = list(_broken(before, policy, rehearsal.scenario.name)) if before else []
            yield from _aged(found, old)
        except BadInput as error:
            yield Occurrence("too-costly", "error", snapshot.step.id, cause={"error": str(error)}, gap=True)
            return


def _matched(snapshot: Snapshot, policy: Policy) -> list[Resource]:
    patterns = policy.params.get("match", ())
    wanted = [pattern for pattern in patterns if not pattern.startswith("!")] or ["*"]
    excluded = [pattern[1:] for pattern in patterns if pattern.startswith("!")]
    return [
        resource
        for resource in snapshot.objects
        if any(map(resource.ref.matches, wanted)) and not any(map(resource.ref.matches, excluded))
    ]


def _old(snapshot: Snapshot, resource: Resource) -> Body | None:
    """As rendered, so that like is compared with like; else as a fixture left it."""
    rendered = snapshot.previous.by_ref.get(resource.ref) if snapshot.previous else None
    return rendered.body if rendered else snapshot.before.objects.get(resource.ref)


def _prepared(
    snapshot: Snapshot, policy: Policy, scenario: str
) -> tuple[list[Resource], expressions.Bindings]:
    read = expressions.mentioned(policy.params["assert"])
    known, key = _PREPARED.setdefault(snapshot, {}), (tuple(policy.params.get("match", ())), read, scenario)
    if key not in known:
        matched = _matched(snapshot, policy)
        pairs = [(one.body, _old(snapshot, one) if "oldObject" in read else None) for one in matched]
        objects = [one.body for one in snapshot.objects] if matched else []
        step = snapshot.step.id.step
        known[key] = matched, expressions.inputs(read, pairs, objects, scenario=scenario, step=step)
    return known[key]


def _broken(snapshot: Snapshot, policy: Policy, scenario: str) -> Iterator[Occurrence]:
    source = policy.params["assert"]
    matched, given = _prepared(snapshot, policy, scenario)
    outcomes = expressions.evaluate(source, given) if matched else []
    compares = "oldObject" in expressions.mentioned(source)
    condition = " ".join(source.split())
    message = " ".join(policy.params.get("message", "").split())
    for resource, outcome, scope in zip(matched, outcomes, given, strict=True):
        if outcome is not True:
            found = Occurrence(
                "assert",
                "error",
                snapshot.step.id,
                cause={"message": message, "condition": condition, "error": outcome},
                evidence={"is_new": compares and _old(snapshot, resource) is None},
                rule="assert",
            ).on(resource)
            places = expressions.violations(source, scope) if outcome is False else [""]
            yield from (found.with_evidence(place=place) for place in places)


def _aged(found: list[Occurrence], old: list[Occurrence]) -> Iterator[Occurrence]:
    """The violations of one object share its identity, which waivers hold. Their places tell the new ones."""
    known, objects = {(one.object, one.evidence["place"]) for one in old}, {one.object for one in old}
    for one in found:
        is_new = one.object in objects and (one.object, one.evidence["place"]) not in known
        yield replace(one, is_old=False).with_evidence(further=one.evidence["place"]) if is_new else one


def _assert_fails(facts: Facts) -> Message:
    message, condition, error = facts["message"], facts["condition"], facts["error"]
    text = (message or f"does not meet: {condition}") + (f" (the expression {error})" if error else "")
    hint = "oldObject is null for a new object: begin with `oldObject == null ||`"
    further = facts["further"] and f"new beside the base's violations: {facts['further']}"
    return Message(
        text, details=(message and f"assert: {condition}", error and facts["is_new"] and hint, further)
    )


MESSAGES: Messages = {
    "assert": _assert_fails,
    "too-costly": lambda facts: Message(
        f"`assert` {facts['error']}", "Narrow `match`, or simplify the expression."
    ),
}

CHECK = Check(
    "cel",
    __doc__,
    MESSAGES,
    steps=("install", "upgrade"),
    remedy="Change the object so that it meets the policy's `assert`.",
    parameters=PARAMETERS,
    validate=validate,
    check=check,
    selects=selects,
)
