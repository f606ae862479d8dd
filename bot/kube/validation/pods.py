"""Rules that compare the fields of a pod."""

from collections.abc import Iterator

from bot.kube import quantities
from bot.kube.fields import FieldPath
from bot.kube.objects import Body, dig, mapping_at, mappings_at
from bot.kube.validation.refusal import Refusal, Refusals, Rule, repeats
from bot.kube.validation.walk import is_placeholder

_PROBES = ("livenessProbe", "readinessProbe", "startupProbe")
_RESOURCES = ("cpu", "memory", "ephemeral-storage")


def containers(pod: Body) -> Iterator[tuple[FieldPath, Body]]:
    for field in ("containers", "initContainers"):
        listed = pod.get(field)
        for index, container in enumerate(listed if isinstance(listed, list) else ()):
            if isinstance(container, dict):
                yield (field, index), container


def unmounted(pod: Body, claims: list[Body]) -> Refusals:
    """Mounts that name no volume. A StatefulSet's claims are volumes too."""
    names = {volume.get("name") for volume in mappings_at(pod, "volumes")}
    names |= {dig(claim, "metadata", "name") for claim in claims}
    if not any(map(is_placeholder, names)):
        for path, container in containers(pod):
            for index, mount in enumerate(mappings_at(container, "volumeMounts")):
                if mount.get("name") and mount["name"] not in names:
                    yield Refusal((*path, "volumeMounts", index, "name"), "names no volume of the pod")


def _pod(pod: Body) -> Refusals:
    for refusal in unmounted(mapping_at(pod, "spec"), []):
        yield refusal._replace(path=("spec", *refusal.path))


def _pod_spec(pod: Body) -> Refusals:
    yield from repeats(pod, "volumes", "name")
    if pod.get("dnsPolicy") == "None" and not dig(pod, "dnsConfig", "nameservers"):
        yield Refusal(("dnsPolicy",), "may be None only with dnsConfig.nameservers")
    if pod.get("hostPID") and pod.get("shareProcessNamespace"):
        yield Refusal(("shareProcessNamespace",), "may not be set together with hostPID")
    names = set()
    for path, container in containers(pod):
        if container.get("name") in names:
            yield Refusal((*path, "name"), "must be unique among the pod's containers")
        names.add(container.get("name"))
        for refusal in (
            _init_container(container) if path[0] == "initContainers" else _host_ports(pod, container)
        ):
            yield refusal._replace(path=(*path, *refusal.path))


def _init_container(container: Body) -> Refusals:
    for field in (*_PROBES, "lifecycle"):
        if container.get(field) is not None and not container.get("restartPolicy"):
            yield Refusal((field,), "needs restartPolicy: Always in an init container")


def _host_ports(pod: Body, container: Body) -> Refusals:
    for index, port in enumerate(mappings_at(container, "ports") if pod.get("hostNetwork") else ()):
        if port.get("hostPort") and port["hostPort"] != port.get("containerPort"):
            yield Refusal(("ports", index, "hostPort"), "must equal containerPort with hostNetwork")


def _container(container: Body) -> Refusals:
    yield from repeats(container, "ports", "name")
    yield from repeats(container, "volumeMounts", "mountPath")
    for probe in ("livenessProbe", "startupProbe"):
        if dig(container, probe, "successThreshold") not in (None, 0, 1):
            yield Refusal((probe, "successThreshold"), "must be 1")
    for index, mount in enumerate(mappings_at(container, "volumeMounts")):
        if mount.get("mountPropagation") == "Bidirectional" and not dig(
            container, "securityContext", "privileged"
        ):
            cause = "may be Bidirectional only in a privileged container"
            yield Refusal(("volumeMounts", index, "mountPropagation"), cause)
    yield from _resources(container)


def _resources(container: Body) -> Refusals:
    limits, requests = (mapping_at(container, "resources", side) for side in ("limits", "requests"))
    for side, amounts in (("limits", limits), ("requests", requests)):
        for name in amounts:
            if name not in _RESOURCES and "/" not in name and not name.startswith("hugepages-"):
                yield Refusal(("resources", side, name), "is no resource of a container")
    for name in filter(limits.__contains__, requests):
        request, limit = quantities.amount(requests[name]), quantities.amount(limits[name] or 0)
        if request is not None and limit is not None and request > limit:
            yield Refusal(
                ("resources", "requests", name),
                "may not be above its limit" + ("" if limits[name] is not None else ", which is 0 when null"),
            )


def _security_context(context: Body) -> Refusals:
    if context.get("allowPrivilegeEscalation") is False and (
        context.get("privileged") or "CAP_SYS_ADMIN" in (dig(context, "capabilities", "add") or ())
    ):
        yield Refusal(("allowPrivilegeEscalation",), "may not be false with privileged or CAP_SYS_ADMIN")


def _seccomp(profile: Body) -> Refusals:
    if profile.get("type") and (profile["type"] == "Localhost") != (
        profile.get("localhostProfile") is not None
    ):
        yield Refusal(("localhostProfile",), "must be set for the type Localhost, and for no other")


def _volume(volume: Body) -> Refusals:
    sources = [key for key, source in volume.items() if isinstance(source, dict)]
    if len(sources) > 1:
        # One may be an unknown field, which a client-side apply drops.
        known = sum(source in _VOLUME_SOURCES for source in sources) > 1
        yield Refusal((sources[1],), "is a second source of one volume", "always" if known else "server-side")


def _toleration(toleration: Body) -> Refusals:
    exists = toleration.get("operator") == "Exists"
    if not toleration.get("key") and not exists:
        yield Refusal(("operator",), "must be Exists when there is no key")
    if exists and toleration.get("value"):
        yield Refusal(("value",), "must be empty with the operator Exists")
    if toleration.get("tolerationSeconds") is not None and toleration.get("effect") != "NoExecute":
        yield Refusal(("tolerationSeconds",), "needs the effect NoExecute")


def _requirement(requirement: Body) -> Refusals:
    operator, values = requirement.get("operator"), requirement.get("values")
    if operator in ("In", "NotIn") and not values:
        yield Refusal(("values",), "is required with the operators In and NotIn")
    if operator in ("Exists", "DoesNotExist") and values:
        yield Refusal(("values",), "must be empty with the operators Exists and DoesNotExist")


def _claim_spec(claim: Body) -> Refusals:
    size = dig(claim, "resources", "requests", "storage")
    amount = quantities.amount(size)
    if size is None or (amount is not None and amount <= 0):
        yield Refusal(("resources", "requests", "storage"), "is required, and must be above 0")


_VOLUME_SOURCES = {
    *("configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "hostPath", "nfs"),
    *("persistentVolumeClaim", "projected", "secret"),
}

RULES: dict[str, Rule] = {
    "core.v1.Pod": _pod,
    "core.v1.PodSpec": _pod_spec,
    "core.v1.Container": _container,
    "core.v1.SecurityContext": _security_context,
    "core.v1.SeccompProfile": _seccomp,
    "core.v1.Volume": _volume,
    "core.v1.Toleration": _toleration,
    "core.v1.NodeSelectorRequirement": _requirement,
    "meta.v1.LabelSelectorRequirement": _requirement,
    "core.v1.PersistentVolumeClaimSpec": _claim_spec,
}
