"""Holds objects to a rule of your own, written in [CEL](https://cel.dev).

`assert` is evaluated for each object that `match` selects, among those that Helm renders and those
that Flux would apply. It sees:

| variable | value |
|---|---|
| `object` | the object as it was rendered, less its null fields |
| `oldObject` | the same object in the step before, or `null` if it is new |
| `objects` | every object of the step |
| `scenario`, `step` | their names |

An expression that fails, for example by reading a field that is absent, is a finding and never a
pass. Guard optional fields with `has(object.spec.prune)` or `object.?spec.?prune.orValue(false)`.
The string, list, math, base64, optional and `cel.bind` extensions are there.

One evaluation may loop 10,000 times, and one policy may take 20 seconds on one step.
"""

from collections.abc import Iterator, Mapping
from typing import Any
from weakref import WeakKeyDictionary

from bot.errors import BadInput
from bot.findings import Location, Occurrence
from bot.kube.fields import FieldPath
from bot.kube.objects import Body, Resource
from bot.policy import expressions
from bot.policy.model import Policy
from bot.project.schema import record, text, texts
from bot.rehearsal.model import Rehearsal, Render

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
STEPS = ("install", "upgrade")
REMEDY = "Change the object so that it meets the policy's `assert`."

# Matching and encoding cost more than evaluating, and policies often share a `match`.
_PREPARED: WeakKeyDictionary[Render, dict[object, tuple[list[Resource], expressions.Inputs]]] = (
    WeakKeyDictionary()
)


def mistakes(params: Mapping[str, Any]) -> Iterator[tuple[FieldPath, str]]:
    for cause in expressions.mistakes(params["assert"], expressions.ASSERT):
        yield ("assert",), cause


def selects(rehearsal: Rehearsal, policy: Policy) -> bool:
    return any(_prepared(render, policy, rehearsal.scenario.name)[0] for render in rehearsal.at(policy.steps))


def check(rehearsal: Rehearsal, policy: Policy) -> Iterator[Occurrence]:
    for render in rehearsal.at(policy.steps):
        try:
            yield from _broken(render, policy, rehearsal.scenario.name)
        except BadInput as error:
            remedy = "Narrow `match`, or simplify the expression."
            yield Occurrence("error", f"`assert` {error}", render.step.name, remedy=remedy, gap=True)
            return


def _matched(render: Render, policy: Policy) -> list[Resource]:
    patterns = policy.params.get("match", ())
    wanted = [pattern for pattern in patterns if not pattern.startswith("!")] or ["*"]
    excluded = [pattern[1:] for pattern in patterns if pattern.startswith("!")]
    return [
        resource
        for resource in render.objects
        if any(map(resource.ref.matches, wanted)) and not any(map(resource.ref.matches, excluded))
    ]


def _old(render: Render, resource: Resource) -> Body | None:
    """As rendered, so that like is compared with like; else as a fixture left it."""
    rendered = render.previous.by_ref.get(resource.ref) if render.previous else None
    return rendered.body if rendered else render.before.objects.get(resource.ref)


def _prepared(render: Render, policy: Policy, scenario: str) -> tuple[list[Resource], expressions.Inputs]:
    read = expressions.mentioned(policy.params["assert"])
    known, key = _PREPARED.setdefault(render, {}), (tuple(policy.params.get("match", ())), read, scenario)
    if key not in known:
        matched = _matched(render, policy)
        pairs = [(one.body, _old(render, one) if "oldObject" in read else None) for one in matched]
        objects = [one.body for one in render.objects] if matched else []
        step = render.step.name.partition(" from ")[0]
        known[key] = matched, expressions.inputs(read, pairs, objects, scenario=scenario, step=step)
    return known[key]


def _broken(render: Render, policy: Policy, scenario: str) -> Iterator[Occurrence]:
    source = policy.params["assert"]
    matched, given = _prepared(render, policy, scenario)
    outcomes = expressions.evaluate(source, given) if matched else []
    compares = "oldObject" in expressions.mentioned(source)
    condition = " ".join(source.split())
    message = " ".join(policy.params.get("message", "").split())
    for resource, outcome in zip(matched, outcomes, strict=True):
        if outcome is True:
            continue
        cause = message or f"does not meet: {condition}"
        details = [f"assert: {condition}"] if message else []
        if outcome:
            cause += f" (the expression {outcome})"
            if compares and _old(render, resource) is None:
                details.append("oldObject is null for a new object: begin with `oldObject == null ||`")
        location = Location(resource.source) if resource.source else None
        yield Occurrence(
            "error", cause, render.step.name, resource.ref, details=tuple(details), location=location
        )
