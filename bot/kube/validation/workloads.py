"""Rules that compare the fields of what runs, scales or guards pods."""

from typing import Any

from bot.kube.formats import FORMATS
from bot.kube.objects import Body, dig, mapping_at, mappings_at
from bot.kube.validation.pods import unmounted
from bot.kube.validation.refusal import Refusal, Refusals, Rule
from bot.kube.workloads import selects

_POD = ("template", "spec")


def _mounts(spec: Body) -> Refusals:
    for refusal in unmounted(mapping_at(spec, *_POD), mappings_at(spec, "volumeClaimTemplates")):
        yield refusal._replace(path=(*_POD, *refusal.path))


def _keeper(spec: Body) -> Refusals:
    """What all workloads that keep their pods running have in common."""
    yield from _mounts(spec)
    selector = {key: dig(spec, "selector", key) for key in ("matchLabels", "matchExpressions")}
    labels = {key: value or "" for key, value in mapping_at(spec, "template", "metadata", "labels").items()}
    if spec.get("selector") is not None and not any(selector.values()):
        yield Refusal(("selector",), "may not be empty")
    elif not selects(selector, labels):
        yield Refusal(("selector",), "does not match the labels of the pod template")
    if dig(spec, *_POD, "restartPolicy") not in (None, "", "Always"):
        yield Refusal((*_POD, "restartPolicy"), "must be Always")
    if dig(spec, *_POD, "activeDeadlineSeconds") is not None:
        yield Refusal((*_POD, "activeDeadlineSeconds"), "is only for the pods of a Job")


def _deployment(spec: Body) -> Refusals:
    yield from _keeper(spec)
    path = ("strategy", "rollingUpdate")
    rolling = dig(spec, *path)
    if rolling is not None and dig(spec, "strategy", "type") == "Recreate":
        yield Refusal(path, "may not be set with the type Recreate")
    elif rolling and _is_zero(rolling.get("maxSurge")) and _is_zero(rolling.get("maxUnavailable")):
        yield Refusal((*path, "maxUnavailable"), "may not be 0 when maxSurge is 0")
    deadline = spec.get("progressDeadlineSeconds")
    if (600 if deadline is None else deadline) <= (spec.get("minReadySeconds") or 0):
        yield Refusal(("progressDeadlineSeconds",), "must be above minReadySeconds")


def _daemon_set(spec: Body) -> Refusals:
    yield from _keeper(spec)
    path = ("updateStrategy", "rollingUpdate")
    if dig(spec, "updateStrategy", "type") == "OnDelete":
        return
    given = {key: value for key, value in mapping_at(spec, *path).items() if value is not None}
    counts = {key: given.get(key, default) for key, default in (("maxSurge", 0), ("maxUnavailable", 1))}
    form = FORMATS["count-or-percent"]
    if unfit := [key for key, count in counts.items() if not form.fits(count)]:
        yield Refusal((*path, unfit[0]), form.cause)
    elif _is_zero(counts["maxSurge"]) == _is_zero(counts["maxUnavailable"]):
        yield Refusal(path, "must have exactly one of maxSurge and maxUnavailable (by default 1) at 0")


def _stateful_set(spec: Body) -> Refusals:
    yield from _keeper(spec)
    strategy = mapping_at(spec, "updateStrategy")
    if strategy.get("type") == "OnDelete" and strategy.get("rollingUpdate") is not None:
        yield Refusal(("updateStrategy", "rollingUpdate"), "may not be set with the type OnDelete")


def _job(spec: Body) -> Refusals:
    yield from _mounts(spec)
    if dig(spec, *_POD) is not None and dig(spec, *_POD, "restartPolicy") not in ("Never", "OnFailure"):
        yield Refusal((*_POD, "restartPolicy"), "must be Never or OnFailure in a Job")


def _autoscaler(spec: Body) -> Refusals:
    if spec.get("maxReplicas") and (spec.get("minReplicas") or 1) > spec["maxReplicas"]:
        yield Refusal(("minReplicas",), "may not be above maxReplicas")


def _metric(metric: Body) -> Refusals:
    kind = metric.get("type") or ""
    field = kind[:1].lower() + kind[1:]
    if field and metric.get(field) is None:
        yield Refusal((field,), "is required for this type of metric")
    target = mapping_at(metric, "resource", "target")
    if target and (target.get("averageUtilization") is None) == (target.get("averageValue") is None):
        yield Refusal(("resource", "target"), "must have exactly one of averageUtilization, averageValue")


def _is_zero(count: Any) -> bool:
    return count in (0, "0%")


RULES: dict[str, Rule] = {
    "apps.v1.DeploymentSpec": _deployment,
    "apps.v1.DaemonSetSpec": _daemon_set,
    "apps.v1.ReplicaSetSpec": _keeper,
    "apps.v1.StatefulSetSpec": _stateful_set,
    "batch.v1.JobSpec": _job,
    "autoscaling.v1.HorizontalPodAutoscalerSpec": _autoscaler,
    "autoscaling.v2.HorizontalPodAutoscalerSpec": _autoscaler,
    "autoscaling.v2.MetricSpec": _metric,
}
