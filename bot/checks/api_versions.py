"""Finds API versions that the cluster does not serve, or soon will not.

Manifests are read, and so is every reference in them that has an `apiVersion` and a `kind`, such as
`healthChecks` or `scaleTargetRef`. Kubernetes is judged at the chart's `kube`, Flux and Cluster API at
the policy's `releases`, and any other kind by its CRD, where the release or the fixtures hold it.

- **A version that is not served** is an error: it was removed, is not there yet, or never existed. It is a
  warning in a reference or a test hook, for another cluster, and when the project's release is not known.
  With no `kube`, a version that a later Kubernetes may serve is a warning too.
- **A kind or version that the change adds to `crds/` and uses at once** is an error where the upgrade does
  not [apply that folder](../simulation.md#crds). It is a warning if the CRD may be upgraded in another way.
  A version that the base already renders is taken to be served.
- **A deprecated version**, or **an alpha or beta one where a stable one is served**, is a warning. It is
  a note while there is no stable version to turn to and no removal in sight.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from bot.analysis.definitions import Definitions
from bot.checks import Change, Check
from bot.helm import hooks
from bot.kube import kinds
from bot.kube.fields import FieldPath
from bot.kube.kinds import KUBERNETES, Lifetime
from bot.kube.objects import Body, Resource
from bot.model.findings import Occurrence, Pointer, Severity
from bot.model.messages import Facts, Message, Messages
from bot.model.policy import Policy
from bot.model.steps import StepId

_RELEASE = {"type": "string", "pattern": r"^v?\d+\.\d+(\.\d+)?$"}
PARAMETERS = {
    "type": "object",
    "additionalProperties": False,
    "properties": {
        "releases": {
            "description": 'The releases that the cluster runs: `{flux: "2.6", cluster-api: "1.10"}`.',
            "type": "object",
            "additionalProperties": False,
            "properties": {"flux": _RELEASE, "cluster-api": _RELEASE},
        }
    },
}

_PROJECTS = {"flux": "Flux", "cluster-api": "Cluster API"}
_API_VERSION = re.compile(r"(?:([a-z0-9.-]+)/)?(v\d+(?:(?:alpha|beta)\d+)?)")
# From v1beta1 to v1, Kubernetes' deprecated API migration guide lists no notable changes for these.
_DROP_IN = {
    *("ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding", "CronJob", "PriorityClass", "Lease"),
    *("StorageClass", "CSIDriver", "CSINode", "CSIStorageCapacity", "VolumeAttachment"),
    *("RuntimeClass", "IngressClass", "APIService"),
}
_LATEST = "999.0"


class _Verdict(NamedTuple):
    severity: Severity
    code: str
    instead: str | None = None
    facts: Mapping[str, Any] = {}


def check(change: Change, policy: Policy) -> Iterator[Occurrence]:
    rehearsal = change.head
    releases = {_PROJECTS[name]: release for name, release in policy.params.get("releases", {}).items()}
    releases[KUBERNETES] = rehearsal.kube
    for snapshot in rehearsal.at(policy.steps):
        crds = Definitions(snapshot)
        for resource in snapshot.objects:
            for path, group, version, kind in _uses(resource):
                definition = crds.of(resource.ref.cluster, group, kind)
                if not path and (severity := crds.not_applied(resource)):
                    name, unserved = f"{kind} {resource.api_version}", _Verdict(severity, "new-in-crds")
                    yield _occurrence(resource, (), name, unserved, snapshot.step.id)
                    continue
                if definition:
                    verdict = _by_definition(definition, version)
                else:
                    verdict = _by_table(group, version, kind, releases)
                    if verdict and not rehearsal.scenario.kube and _may_be_newer(group, version, kind):
                        verdict = _newer(verdict)
                # A note is reported only at the object, since a reference has to use the object's version.
                if verdict and not (path and verdict.severity == "info"):
                    name = f"{kind} {group}/{version}" if group else f"{kind} {version}"
                    found = _occurrence(resource, path, name, verdict, snapshot.step.id)
                    is_assumed = not (definition or rehearsal.scenario.kube) and _follows_kube(verdict)
                    yield found.with_evidence(assumed=is_assumed and rehearsal.kube)


def _follows_kube(verdict: _Verdict) -> bool:
    """Whether another version of Kubernetes might give another verdict."""
    is_built_in = verdict.facts.get("project", KUBERNETES) == KUBERNETES
    return is_built_in and verdict.code in ("removed", "too-new", "maybe-newer", "deprecated")


def _occurrence(
    resource: Resource, path: FieldPath, name: str, verdict: _Verdict, step: StepId
) -> Occurrence:
    doubtful = path or resource.ref.cluster or (resource.role == "hook" and _is_test(resource))
    return Occurrence(
        verdict.code,
        "warning" if doubtful and verdict.severity == "error" else verdict.severity,
        step,
        field=(*path, "apiVersion"),
        cause={"name": name, "reference": bool(path), **verdict.facts},
        evidence={"instead": verdict.instead},
        key=name,
        rule=f"{verdict.code} {name.partition(' ')[2]}",
        pointer=Pointer(correction=_correction(resource, verdict) if not path else ()),
    ).on(resource)


def _correction(resource: Resource, verdict: _Verdict) -> tuple[str, ...]:
    old, new = resource.api_version, str(verdict.instead)
    is_drop_in = resource.ref.kind in _DROP_IN and old == f"{new}beta1"
    return (old, new) if is_drop_in else ()


def _is_test(hook: Resource) -> bool:
    return all(event.startswith("test") for event in hooks.events(hook))


def _uses(resource: Resource) -> Iterator[tuple[FieldPath, str, str, str]]:
    """The place, group, version and kind of the object itself, then of its references."""
    stack: list[tuple[FieldPath, Any]] = [((), resource.body)]
    while stack:
        path, value = stack.pop()
        if isinstance(value, dict):
            kind = value.get("kind")
            if isinstance(kind, str) and (parts := _API_VERSION.fullmatch(str(value.get("apiVersion")))):
                yield path, parts[1] or "", parts[2], kind
            if kind == "CustomResourceDefinition":
                continue
        items = value.items() if isinstance(value, dict) else enumerate(value)
        stack += [((*path, key), item) for key, item in items if isinstance(item, dict | list)][::-1]


def _by_definition(definition: Body, version: str) -> _Verdict | None:
    kind = kinds.of_crd(definition)
    if not kind or not kind.versions:
        return None
    deprecated = [name for name, entry in kinds.crd_versions(definition).items() if entry.get("deprecated")]
    instead = next((kind.api_version(name) for name in kind.versions if name not in deprecated), None)
    if version not in kind.versions:
        return _Verdict("error", "not-in-crd", instead)
    return _Verdict("warning", "deprecated-by-crd", instead) if version in deprecated else None


def _by_table(group: str, version: str, kind: str, releases: Mapping[str, str]) -> _Verdict | None:
    lives = kinds.lifetimes(group, kind)
    project = next((life.project for life in lives.values()), KUBERNETES)
    if project not in (KUBERNETES, *_PROJECTS.values()):
        return None
    release = releases.get(project, _LATEST)
    instead = _current(group, kind, project, release)
    if version in lives:
        return _by_lifetime(lives[version], version, release, instead)
    built_in = (
        any(other.group == group for other in kinds.served(release)) if project == KUBERNETES else False
    )
    # An alpha version may be newer than the table, and so may any version on a newer Kubernetes.
    if built_in and (instead or lives) and "alpha" not in version and kinds.reached(kinds.NEWEST, release):
        return _Verdict("error", "unknown", instead, {"release": release})
    return None


def _may_be_newer(group: str, version: str, kind: str) -> bool:
    """Whether a Kubernetes later than the default one may serve it."""
    lives = kinds.lifetimes(group, kind)
    if any(life.project != KUBERNETES for life in lives.values()):
        return False
    if version in lives:
        return not kinds.reached(kinds.NEWEST, lives[version].removed)
    alive = any(not kinds.reached(kinds.NEWEST, life.removed) for life in lives.values())
    return alive and _rank(version) > max(map(_rank, lives))


def _rank(version: str) -> tuple[int, bool, str]:
    return int(re.findall(r"\d+", version)[0]), _is_stable(version), version


def _newer(verdict: _Verdict) -> _Verdict:
    if verdict.severity != "error":
        return verdict
    return _Verdict("warning", "maybe-newer", verdict.instead, {"release": kinds.NEWEST})


def _by_lifetime(life: Lifetime, version: str, release: str, instead: str | None) -> _Verdict | None:
    project, known = life.project, release != _LATEST
    has_stable = instead is not None and _is_stable(instead) and not _is_stable(version)
    facts = {"project": project, "unknown_release": not known}
    if kinds.reached(release, life.removed):
        return _Verdict("error" if known else "warning", "removed", instead, facts | {"in": life.removed})
    if life.introduced == "off":
        return _Verdict("warning", "off", instead, facts)
    if not life.is_served(release):
        return _Verdict("error", "too-new", instead, facts | {"in": life.introduced, "release": release})
    if kinds.reached(release, life.deprecated):
        facts |= {"since": life.deprecated, "in": life.removed}
        return _Verdict("warning" if life.removed or has_stable else "info", "deprecated", instead, facts)
    return _Verdict("warning", "unstable", instead, facts) if has_stable else None


def _is_stable(version: str) -> bool:
    return not re.search(r"(alpha|beta)\d+$", version)


def _current(group: str, kind: str, project: str, release: str) -> str | None:
    """The version to use at that release: in the same group, else in the built-in group that has the kind."""
    groups = [group, *(other.group for other in kinds.served(release) if other.kind == kind)]
    for candidate in groups if project == KUBERNETES else [group]:
        for version, life in kinds.lifetimes(candidate, kind).items():
            if life.is_served(release) and not kinds.reached(release, life.deprecated):
                return f"{candidate}/{version}".removeprefix("/")
    return None


def _message(facts: Facts, problem: str) -> Message:
    instead, project = facts["instead"], facts["project"]
    remedy = f"use {instead}" if instead else "render it only where the cluster serves it"
    if instead and facts["unknown_release"]:
        remedy += f", if the cluster's {project} serves it"
    if facts["assumed"]:
        remedy += f"; if the cluster is not Kubernetes {facts['assumed']}, set `kube` in .daytwo.yaml"
    if facts["unknown_release"]:
        remedy += f"; to have this judged for your {project}, set this policy's `releases`"
    return Message(f"{'a reference to ' if facts['reference'] else ''}{facts['name']} {problem}", remedy)


def _deprecated(facts: Facts) -> Message:
    removal = f" and is removed in {facts['in']}" if facts["in"] else ""
    return _message(facts, f"is deprecated since {facts['project']} {facts['since']}{removal}")


MESSAGES: Messages = {
    "not-in-crd": lambda facts: _message(facts, "is not served by its CRD"),
    "deprecated-by-crd": lambda facts: _message(facts, "is deprecated by its CRD"),
    "unknown": lambda facts: _message(facts, f"does not exist in Kubernetes {facts['release']}"),
    "maybe-newer": lambda facts: _message(
        facts, f"is not served by Kubernetes {facts['release']}, which is assumed since `kube` is not set"
    ),
    "removed": lambda facts: _message(facts, f"was removed in {facts['project']} {facts['in']}"),
    "off": lambda facts: _message(facts, f"is not served unless {facts['project']} is set up for it"),
    "too-new": lambda facts: _message(
        facts, f"needs {facts['project']} {facts['in']}, and the cluster has {facts['release']}"
    ),
    "deprecated": _deprecated,
    "unstable": lambda facts: _message(facts, "is not stable, though another version is"),
    "new-in-crds": lambda facts: Message(
        f"{facts['name']} is new in crds/, which this upgrade does not apply",
        "render it only if .Capabilities.APIVersions has it, and tell users to apply the CRD; "
        "in a HelmRelease, set upgrade.crds to CreateReplace",
    ),
}

CHECK = Check(
    "api-versions",
    __doc__,
    MESSAGES,
    steps=("install", "upgrade"),
    remedy="use a version that the cluster serves",
    parameters=PARAMETERS,
    check=check,
)
