"""Pods that fall short of a Pod Security level that they met before, or that their namespace enforces."""

from collections.abc import Iterator

from bot.checks.valid_objects.refused import lacks_values
from bot.helm import hooks
from bot.kube import fields, workloads
from bot.kube.objects import Body, Ref, Resource, dig
from bot.kube.validation.pod_security import LEVELS, Violation, violations
from bot.model import unknown
from bot.model.findings import Occurrence, Severity
from bot.model.snapshot import Snapshot

_ENFORCE = "pod-security.kubernetes.io/enforce"


def shortfalls(snapshot: Snapshot) -> Iterator[tuple[Resource, Occurrence]]:
    for resource in snapshot.objects:
        pod = unknown.marked(workloads.pod_spec(resource), snapshot.unknown)
        if not pod or "sops" in resource.body:
            continue
        enforced = _enforced(snapshot, resource.ref)
        if enforced in LEVELS and (found := violations(pod, enforced)):
            # A test need never be run, and values that cannot be read may set what is lacking.
            is_sure = not hooks.is_test(resource) and not lacks_values(snapshot.node_of(resource))
            severity: Severity = "error" if is_sure else "warning"
            yield resource, _occurrence("level-enforced", severity, resource, enforced, found)
        elif enforced is None and (lost := _lost(snapshot, resource, pod)):
            yield resource, _occurrence("level-lost", "warning", resource, *lost)


def _enforced(snapshot: Snapshot, ref: Ref) -> str | None:
    namespace = Ref("", "Namespace", "", ref.namespace, ref.cluster)
    rendered = snapshot.by_ref.get(namespace)
    body = rendered.body if rendered else snapshot.before.objects.get(namespace)
    level = dig(body, "metadata", "labels", _ENFORCE)
    return str(level) if level else None


def _lost(snapshot: Snapshot, resource: Resource, pod: Body) -> tuple[str, list[Violation]] | None:
    """The lowest level that the pod met and no longer does."""
    earlier = snapshot.previous.by_ref.get(resource.ref) if snapshot.previous else None
    old = workloads.pod_spec(earlier) if earlier else None
    if old and old != pod:
        for level in LEVELS:
            if not violations(old, level) and (found := violations(pod, level)):
                return level, found
    return None


def _occurrence(
    code: str, severity: Severity, resource: Resource, level: str, found: list[Violation]
) -> Occurrence:
    pod, (first, *others) = workloads.pod_spec(resource), found
    cause = {"level": level, "culprit": _culprit(pod, first), "cause": first.cause}
    return Occurrence(
        code,
        severity,
        field=(*workloads.pod_spec_path(resource), *first.path),
        cause=cause | ({"namespace": resource.ref.namespace} if code == "level-enforced" else {}),
        evidence={"others": [f"{_culprit(pod, one)} {one.cause}" for one in others[:8]]},
        key=f"pod-security {level}",
    )


def _culprit(pod: Body, violation: Violation) -> str:
    if violation.path[0] not in ("containers", "initContainers"):
        return "the pod"
    return f"container {dig(fields.get(pod, violation.path[:2]), 'name')}"
