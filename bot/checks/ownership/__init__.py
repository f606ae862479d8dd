"""Finds objects that have two owners, and selectors that match the wrong pods.

| fault | severity |
|---|---|
| an object is rendered twice, or is both in `crds/` and in a template | error |
| an object is both a hook and part of the release | error; warning if the hook is deleted in time |
| a Flux unit applies what another, or Helm, does | error if they disagree; warning if one may prune it |
| an object moves to another unit, and the old one may prune it first | warning |
| two charts of the repository render one object | warning; error if both are under `installed_together` |
| releases of the chart in two namespaces both own an object | note; warning if the base had no such object |
| two releases in one namespace both own an object, though most names follow the release's | warning |
| a selector also matches the pods of another workload, or of a second release in the namespace | warning |
| a Service selects no pod: its pods lost a label, or the pods of its own name almost match | warning |
| a Service's selector changes, as with the chart's version, and misses the running pods | warning |
| `status` is rendered, or `replicas` under a HorizontalPodAutoscaler or KEDA | warning |
| an object lacks the owner reference or marker that `require` asks for | error |

A Service or a PodDisruptionBudget may span workloads on purpose. It is reported when it reaches pods
that lack the Service's port, or that run another image than the workload of its own name. Pods that
lack a port given by name get no traffic, and are a note.

The second release is the step `twin`; a chart that refuses to render it is not at fault. Where two releases
would share most of their objects, and 50 or more, the chart evidently sets up a whole cluster, and those
findings are notes. So is a clash within one namespace, if releases in two namespaces clash too. Scenarios
of one chart are taken as alternatives, and so are charts with the same release name and namespace.

Most charts with cluster-scoped objects are meant to be installed once, so the warning comes only with the
change that adds the first shared object. Later ones count as existing. To say that a chart is installed
once, and have no second release rendered, amend the default policy:

```yaml
id: ownership
with: {installed_once: [charts/operator]}
```

A policy of your own that has `require` checks that alone:

```yaml
id: claims-name-their-team
check: ownership
with:
  require: {objects: [PersistentVolumeClaim], label: example.com/team}
```
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from bot.checks import Change, Check, Overview
from bot.checks.ownership import claims, controllers, selectors
from bot.checks.ownership.messages import MESSAGES, about
from bot.kube.objects import Ref, Resource, mappings_at
from bot.model.findings import Occurrence, in_file
from bot.model.policy import Policy
from bot.model.scenario import Scenario
from bot.model.snapshot import Rehearsal, Snapshot
from bot.model.steps import INSTALL, NEIGHBOUR
from bot.plumbing import globs

_GLOBS = {"type": "array", "items": {"type": "string"}, "minItems": 1}
_MARKER = {"type": "string", "minLength": 1}
_MARKERS = ("owner", "label", "annotation")

PARAMETERS = {
    "type": "object",
    "additionalProperties": False,
    "properties": {
        "installed_once": _GLOBS
        | {"description": "Globs of the chart paths, or scenario names, that a cluster has one release of."},
        "installed_together": _GLOBS
        | {"description": "Globs of the chart paths that are installed in the same cluster."},
        "require": {
            "type": "object",
            "additionalProperties": False,
            "description": "Objects must have at least one of the given `owner`, `label` and `annotation`.",
            "properties": {
                "objects": _GLOBS
                | {"description": "Globs of `Kind`, `Kind/name` or `Kind/namespace/name`. Default: all."},
                "owner": _MARKER | {"description": "An owner reference, as a glob of `Kind` or `Kind/name`."},
                "label": _MARKER | {"description": "`key`, or `key=value` with the value a glob."},
                "annotation": _MARKER | {"description": "`key`, or `key=value` with the value a glob."},
            },
        },
    },
}


def validate(params: Mapping[str, Any]) -> Iterator[tuple[tuple[str, ...], str]]:
    if "require" in params and params["require"].keys().isdisjoint(_MARKERS):
        yield ("require",), "name an `owner`, a `label` or an `annotation`"


def selects(rehearsal: Rehearsal, policy: Policy) -> bool:
    return "require" not in policy.params or any(
        _required(snapshot, policy) for snapshot in rehearsal.at(policy.steps)
    )


def check(change: Change, policy: Policy) -> Iterator[Occurrence]:
    rehearsal = change.head
    lives = [snapshot for snapshot in rehearsal.at(policy.steps) if not snapshot.step.twin]
    # The next version has the install's objects, and would only repeat what is said of them.
    releases = [snapshot for snapshot in lives if snapshot.step.version != "next"] or lives
    if "require" in policy.params:
        for snapshot in releases:
            yield from _unmarked(snapshot, policy)
    if _only_requires(policy):
        return
    for snapshot in releases:
        yield from claims.within(snapshot)
        yield from claims.moved(snapshot, rehearsal.names)
        yield from selectors.overlapping(snapshot)
        yield from selectors.stranded(snapshot)
        yield from controllers.fought_over(snapshot)
    for snapshot in lives:
        yield from selectors.cut_off(snapshot)
    first = rehearsal.get("install")
    if first and "twin" in policy.steps and not _is_single(rehearsal.scenario, policy):
        twin = rehearsal.get("twin")
        shared = list(claims.shared(first, twin, rehearsal.scenario.chart, change.base)) if twin else []
        yield from shared
        if neighbour := rehearsal.further(NEIGHBOUR).get(NEIGHBOUR.name):
            yield from claims.shared_with_neighbour(first, neighbour, is_single=bool(shared))
            yield from selectors.across_releases(first, neighbour)


def note(change: Change, policy: Policy) -> list[Any]:
    rehearsal = change.head
    first = None if _only_requires(policy) or rehearsal.scenario.root_manifests else rehearsal.get("install")
    return [[*ref, resource.source] for ref, resource in claims.owned(first).items()] if first else []


def across(overview: Overview, policy: Policy) -> Iterator[tuple[Scenario, Occurrence]]:
    """An object that several charts render is reported at each of them but the first."""
    holders: dict[Ref, dict[str, tuple[Scenario, str | None]]] = defaultdict(dict)
    listed, notes = policy.params.get("installed_together"), overview.head.notes
    for scenario in sorted(notes, key=lambda scenario: (scenario.chart, scenario.name)):
        for *parts, source in notes[scenario] or ():
            ref = Ref(*parts)
            rivals = [
                (
                    bool(listed)
                    and all(globs.selected(one.chart, listed or ()) for one in (rival, scenario)),
                    rival,
                    where,
                )
                for rival, where in holders[ref].values()
                if rival.chart != scenario.chart
                and (rival.release, rival.namespace) != (scenario.release, scenario.namespace)
            ]
            holders[ref].setdefault(scenario.chart, (scenario, source))
            if rivals:
                together, rival, where = max(rivals, key=lambda found: found[0])
                found = Occurrence(
                    "two-charts",
                    "error" if together else "warning",
                    INSTALL,
                    ref,
                    cause={"chart": rival.chart},
                    evidence={"sources": [where or rival.chart, source or scenario.chart]},
                    key="two charts",
                    location=in_file(source),
                )
                yield scenario, found


def _only_requires(policy: Policy) -> bool:
    """A user's policy with `require` checks only that, since the default policy reports the rest."""
    return policy.own and "require" in policy.params


def _is_single(scenario: Scenario, policy: Policy) -> bool:
    listed = policy.params.get("installed_once", ())
    return any(fnmatchcase(name, pattern) for name in (scenario.chart, scenario.name) for pattern in listed)


def _required(snapshot: Snapshot, policy: Policy) -> list[Resource]:
    patterns = policy.params["require"].get("objects", ["*"])
    return [resource for resource in snapshot.objects if any(map(resource.ref.matches, patterns))]


def _unmarked(snapshot: Snapshot, policy: Policy) -> Iterator[Occurrence]:
    wanted = {how: policy.params["require"][how] for how in _MARKERS if how in policy.params["require"]}
    # Fingerprints hold this spelling.
    markers = " or ".join(
        f"the {'owner reference' if how == 'owner' else how} {what}" for how, what in wanted.items()
    )
    for resource in _required(snapshot, policy):
        if not any(_has(resource, how, what) for how, what in wanted.items()):
            yield about(resource, snapshot.step.id, "error", "unmarked", {"markers": markers})


def _has(resource: Resource, how: str, what: str) -> bool:
    if how == "owner":
        owners = mappings_at(resource.body, "metadata", "ownerReferences")
        return any(Ref("", str(one.get("kind")), "", str(one.get("name"))).matches(what) for one in owners)
    key, _, value = what.partition("=")
    marks = resource.labels if how == "label" else resource.annotations
    return marks.get(key) is not None and fnmatchcase(str(marks[key]), value or "*")


CHECK = Check(
    "ownership",
    __doc__,
    MESSAGES,
    steps=("install", "upgrade", "next-version", "twin"),
    remedy="Give each object one owner.",
    parameters=PARAMETERS,
    validate=validate,
    rank=3,
    check=check,
    selects=selects,
    note=note,
    across=across,
)
