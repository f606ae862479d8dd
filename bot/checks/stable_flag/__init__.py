"""Checks that a flag such as `is_upgrade` keeps its value until a fresh install has really ended.

An install is often more than one Helm release: a deployer retries one that timed out, and some charts cause
one more release themselves. `.Release.IsUpgrade` is true in each of those, and a `lookup` sees what the
first one left.

With `object` and `field`, that field keeps its `install` value through `retry`, `reconcile` and
`reconcile-retry`, and has the values under `expect`. Anything else is an error.

Without them, as in the default policy, it watches every field that Helm renders and that is named
like `is_upgrade`, in embedded YAML and in environment variables too:

- A flip on a retry is a warning. So are objects and `dependsOn` edges that appear or vanish on `retry`,
  unless their names only differ by the revision or a random part.
- A flip on `reconcile` is a note: it is a bug only if something starts that release automatically. If your
  chart does, say so with a policy that names the field.

Of a Secret, only `true` and `false` are ever shown.
"""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from bot.checks import Change, Check
from bot.checks.stable_flag import retries
from bot.checks.stable_flag.messages import MESSAGES, REMEDY
from bot.kube import edges, fields, flags
from bot.kube.fields import MISSING, FieldPath
from bot.kube.objects import Ref, Resource
from bot.model import steps
from bot.model.findings import Occurrence, Severity
from bot.model.names import Names
from bot.model.policy import Policy
from bot.model.snapshot import Rehearsal, Snapshot
from bot.model.steps import RETRY, StepId
from bot.plumbing.phrases import some

PARAMETERS = {
    "type": "object",
    "properties": {
        "object": {
            "type": "string",
            "minLength": 1,
            "description": "`Kind/name` or `Kind/namespace/name`, as globs.",
        },
        "field": {
            "type": "string",
            "minLength": 1,
            "description": "The flag's path in that object. It goes on into embedded YAML, JSON and base64.",
        },
        "expect": {
            "type": "object",
            "properties": {step: {"type": ["boolean", "string", "number"]} for step in steps.LIFE},
            "additionalProperties": False,
            "description": "The value that the field must have, by step.",
        },
    },
    "additionalProperties": False,
}

# The releases that change neither chart nor values, each with the one that it follows.
_SAME_INPUT = {
    step.name: step.after
    for step in steps.STEPS.values()
    if step.after and step.version == "same" and not step.twin
}
# The default policy's severity for a flip at each step, the worst first. The step is the flip's code.
_FLIPS: dict[str, Severity] = {"retry": "warning", "reconcile-retry": "warning", "reconcile": "info"}
_LISTED = 20
_DRAWN_BY = ("install", "revision", "lookup")


@dataclass(frozen=True)
class _Flag:
    resource: Resource
    path: FieldPath
    values: dict[str, Any]  # by step, in the order of a release's life


def validate(params: Mapping[str, Any]) -> Iterator[tuple[FieldPath, str]]:
    missing = [key for key in ("object", "field") if key not in params]
    if params and missing:
        yield (next(iter(params)),), f"`{next(iter(params))}` needs `{'` and `'.join(missing)}`"
    try:
        fields.parse(params.get("field", ""))
    except ValueError as error:
        yield ("field",), str(error)


def _with_expected(rehearsal: Rehearsal, policy: Policy) -> Rehearsal:
    wanted, scenario = {"install", *policy.params.get("expect", ())}, rehearsal.scenario
    return rehearsal.further(
        *(row for name in steps.allowed(scenario) if name in wanted for row in steps.rows(scenario, name))
    )


def selects(rehearsal: Rehearsal, policy: Policy) -> bool:
    return not policy.params or bool(_named(_with_expected(rehearsal, policy), policy))


def check(change: Change, policy: Policy) -> Iterator[Occurrence]:
    rehearsal = _with_expected(change.head, policy)
    if policy.params:
        for flag in _named(rehearsal, policy):
            yield from _broken_rules(rehearsal, flag, policy.params.get("expect", {}))
        return
    renders = {snapshot.step.name: snapshot for snapshot in _renders(rehearsal, policy)}
    if "install" in renders and len(renders) > 1:
        for flag in _followed(renders.values(), rehearsal.names, _named_like_a_flag):
            yield from _flips(rehearsal, flag)
        if "retry" in renders:
            yield from _added_or_removed(renders["install"], renders["retry"], rehearsal.names)


def _renders(rehearsal: Rehearsal, policy: Policy) -> list[Snapshot]:
    held = [step for step in policy.steps if step in _SAME_INPUT]
    found = rehearsal.at(["install", *held, *policy.params.get("expect", ())])
    return sorted(found, key=lambda snapshot: steps.LIFE.index(snapshot.step.id.step))


_Read = Iterator[tuple[Resource, FieldPath, Any]]


def _named_like_a_flag(snapshot: Snapshot) -> _Read:
    return ((found, path, value) for found in snapshot.rendered for path, value in flags.of(found))


def _named(rehearsal: Rehearsal, policy: Policy) -> list[_Flag]:
    pattern, path = policy.params["object"], fields.parse(policy.params["field"])
    exact = "/" in pattern and not re.search(r"[*?\[]", pattern)

    def read(snapshot: Snapshot) -> _Read:
        # Flux's part is costly to work out, so a name that Helm's part has is sought no further.
        rendered = exact and any(found.ref.matches(pattern) for found in snapshot.rendered)
        for found in snapshot.rendered if rendered else snapshot.objects:
            value = fields.get(fields.readable(found.body), path) if found.ref.matches(pattern) else MISSING
            if value is not MISSING:
                yield found, path, value

    return _followed(_renders(rehearsal, policy), rehearsal.names, read)


def _followed(renders: Collection[Snapshot], names: Names, read: Callable[[Snapshot], _Read]) -> list[_Flag]:
    found: dict[tuple[Ref, FieldPath], _Flag] = {}
    for snapshot in renders:
        for resource, path, value in read(snapshot):
            absent = {other.step.name: MISSING for other in renders}
            flag = found.setdefault((names.ref(resource.ref), path), _Flag(resource, path, absent))
            flag.values[snapshot.step.name] = value
    return list(found.values())


def _broken_rules(rehearsal: Rehearsal, flag: _Flag, expect: Mapping[str, Any]) -> Iterator[Occurrence]:
    name = flags.label(flag.resource, flag.path)
    flipped = [
        step
        for step, value in flag.values.items()
        if step in _SAME_INPUT and step not in expect and not flags.same(value, flag.values["install"])
    ]
    for step in flipped:
        evidence = _evidence(rehearsal, flag, flipped[0])
        found = Occurrence("flips", "error", StepId(step), None, flag.path, {"name": name}, evidence)
        yield found.on(flag.resource).pointing(drawn_by=_DRAWN_BY)
    for step, value in flag.values.items():
        id = rehearsal.snapshots[step].step.id
        if id.step in expect and not flags.same(value, expect[id.step]):
            wanted = _shown(rehearsal, flag, expect[id.step])
            cause = {"name": name, "wanted": wanted, "step": id.step}
            table = {"table": _table(rehearsal, flag, step, f"expected {wanted}")}
            yield Occurrence("expect", "error", id, None, flag.path, cause, table, "expect").on(flag.resource)


def _flips(rehearsal: Rehearsal, flag: _Flag) -> Iterator[Occurrence]:
    """Reports only the most severe flip, since the others have the same cause."""
    flipped = [
        step
        for step, after in _SAME_INPUT.items()
        if step in flag.values
        and flags.flips(flag.values.get(after, flag.values["install"]), flag.values[step])
    ]
    if step := next((step for step in _FLIPS if step in flipped), None):
        cause, evidence = {"name": flags.label(flag.resource, flag.path)}, _evidence(rehearsal, flag, step)
        found = Occurrence(step, _FLIPS[step], StepId(step), None, flag.path, cause, evidence)
        yield found.on(flag.resource).pointing(drawn_by=_DRAWN_BY)


def _evidence(rehearsal: Rehearsal, flag: _Flag, step: str) -> dict[str, Any]:
    """The flag at each step, and what the chart read from the cluster when it flipped."""
    read = [f"{seen.kind}/{seen.name or '*'}" for seen in rehearsal.snapshots[step].lookups if seen.found]
    table = _table(rehearsal, flag, step, "same chart, same values")
    return {"table": table, "read": some(list(dict.fromkeys(read)), 4)}


def _table(rehearsal: Rehearsal, flag: _Flag, marked: str, remark: str) -> list[str]:
    values = {step: _shown(rehearsal, flag, value) for step, value in flag.values.items()}
    left, middle = max(map(len, values)), max(map(len, values.values()))
    return [
        f"  {step:{left}}  {value:{middle}}  {remark if step == marked else ''}".rstrip()
        for step, value in values.items()
    ]


def _shown(rehearsal: Rehearsal, flag: _Flag, value: Any) -> str:
    if (truth := flags.boolean(value)) is not None:
        return json.dumps(truth)
    return rehearsal.redactor.field(flag.resource.ref, [flag.resource.body], flag.path, value)


def _added_or_removed(install: Snapshot, retry: Snapshot, names: Names) -> Iterator[Occurrence]:
    objects = retries.objects(install, retry, names)
    lines = _listed([f"  {sign} {found.ref}" for sign, found in objects])
    for sign, found in objects:
        yield (
            Occurrence("objects", "warning", RETRY, evidence=lines, key=sign)
            .on(found)
            .pointing(drawn_by=("condition",))
        )
    changed = retries.dependencies(install, retry, names)
    lines = _listed([f"  {sign} {edges.chain(edge)}" for sign, *edge in changed])
    for sign, unit, target in changed:
        yield Occurrence("edges", "warning", RETRY, unit, edges.FIELD, {}, lines, f"{sign} {target.name}")


def _listed(lines: list[str]) -> dict[str, Any]:
    return {"table": lines[:_LISTED], "more": len(lines[_LISTED:])}


CHECK = Check(
    "stable-flag",
    __doc__,
    MESSAGES,
    steps=("install", "retry", "reconcile", "reconcile-retry"),
    remedy=REMEDY,
    parameters=PARAMETERS,
    validate=validate,
    rank=1,
    check=check,
    selects=selects,
)
