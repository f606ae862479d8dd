"""Rules for what the API server takes with a warning, where that shows a likely mistake."""

import ipaddress
from collections import defaultdict
from contextlib import suppress
from itertools import pairwise

from bot.kube import quantities
from bot.kube.fields import FieldPath
from bot.kube.objects import Body, dig, mapping_at, mappings_at
from bot.kube.validation import pods
from bot.kube.validation.refusal import Refusal, Refusals, Rule, repeats
from bot.kube.validation.walk import is_placeholder


def _warning(path: FieldPath, cause: str) -> Refusal:
    return Refusal(path, cause, "warning")


def _pod_spec(pod: Body) -> Refusals:
    for field, key in (("hostAliases", "ip"), ("imagePullSecrets", "name")):
        yield from (_warning(one.path, "repeats that of an earlier item") for one in repeats(pod, field, key))
    for index, secret in enumerate(mappings_at(pod, "imagePullSecrets")):
        if not secret.get("name"):
            yield _warning(("imagePullSecrets", index, "name"), "is empty")
    if (pod.get("terminationGracePeriodSeconds") or 0) < 0:
        yield _warning(("terminationGracePeriodSeconds",), "is negative, and is taken as 1")
    yield from _fractions(pod, "overhead")
    yield from _ports(pod)


def _ports(pod: Body) -> Refusals:
    names = set()
    # By port and protocol, and then by hostPort: the hostIPs.
    bound: dict[object, dict[int, set[str]]] = defaultdict(dict)
    for path, container in sorted(pods.containers(pod), key=lambda each: each[0][0] == "containers"):
        for index, port in enumerate(mappings_at(container, "ports")):
            place, host, address = (
                (*path, "ports", index),
                port.get("hostPort") or 0,
                port.get("hostIP") or "",
            )
            if port.get("name") and port["name"] in names:
                yield _warning(
                    (*place, "name"), "names an earlier port too, which Services and probes will use"
                )
            if address and not host and not pod.get("hostNetwork"):
                yield _warning((*place, "hostIP"), "has no effect without hostPort")
            others = bound[port.get("containerPort"), port.get("protocol") or "TCP"]
            rivals = others.get(host, set())
            if (others and (not host or 0 in others)) or (rivals and (not address or rivals & {"", address})):
                yield _warning((*place, "containerPort"), "repeats an earlier port of the pod")
            names.add(port.get("name"))
            others.setdefault(host, set()).add(address)


def _container(container: Body) -> Refusals:
    for refusal in repeats(container, "env", "name"):
        variable = container["env"][refusal.path[1]]
        value, reference = variable.get("value") or "", f"$({variable['name']})"
        if (value == reference or reference not in value) and not is_placeholder(value):
            yield _warning(refusal.path, "hides an earlier variable of the same name")
    for side in ("limits", "requests"):
        yield from _fractions(container, "resources", side)


def _fractions(holder: Body, *path: str) -> Refusals:
    for name in ("memory", "ephemeral-storage", "storage"):
        amount = quantities.amount(quantities.canonical(dig(holder, *path, name)))
        if amount and amount.denominator != 1:
            yield _warning((*path, name), "is not a whole number of bytes; m stands for a thousandth")


def _claim_resources(claim: Body) -> Refusals:
    for side in ("limits", "requests"):
        yield from _fractions(claim, "resources", side)


def _picks_pods(term: Body) -> Refusals:
    if term.get("labelSelector") is None:
        yield _warning(("labelSelector",), "is absent, so no pod matches")


def _volume(volume: Body) -> Refusals:
    sources: list[tuple[FieldPath, Body]] = [((), volume)]
    for index, source in enumerate(mappings_at(volume, "projected", "sources")):
        sources.append((("projected", "sources", index), source))
        if all(value is None for value in source.values()):
            yield _warning(sources[-1][0], "is empty")
    files: list[tuple[FieldPath, Body]] = []
    for path, source in sources:
        files += [
            ((*path, kind), mapping_at(source, kind))
            for kind in ("serviceAccountToken", "clusterTrustBundle")
        ]
        for kind in ("configMap", "secret", "downwardAPI"):
            files += [
                ((*path, kind, "items", at), item)
                for at, item in enumerate(mappings_at(source, kind, "items"))
            ]
    named = [
        (file["path"].rstrip("/").split("/"), order)
        for order, (_, file) in enumerate(files)
        if file.get("path")
    ]
    for (outer, one), (inner, other) in pairwise(sorted(named)):
        if inner[: len(outer)] == outer:
            yield _warning(
                (*files[max(one, other)][0], "path"), "overlaps the path of another file of the volume"
            )


def _service(spec: Body) -> Refusals:
    kind = spec.get("type") or "ClusterIP"
    if kind == "ClusterIP" and spec.get("clusterIP") == "None":
        for field in ("loadBalancerIP", "externalIPs", "sessionAffinity"):
            if spec.get(field) and spec[field] != "None":
                yield _warning((field,), "is ignored in a headless Service")
    ignored = "externalIPs" if kind == "ExternalName" else "externalName"
    if spec.get(ignored):
        yield _warning((ignored,), f"is ignored in a Service of type {kind}")
    for index, text in enumerate(spec.get("loadBalancerSourceRanges") or ()):
        with suppress(ValueError):
            if (given := ipaddress.ip_interface(text)).ip != given.network.network_address:
                yield _warning(
                    ("loadBalancerSourceRanges", index), "may mean one address or its whole network"
                )


RULES: dict[str, Rule] = {
    "core.v1.PodSpec": _pod_spec,
    "core.v1.Container": _container,
    "core.v1.PersistentVolumeClaimSpec": _claim_resources,
    "core.v1.PodAffinityTerm": _picks_pods,
    "core.v1.TopologySpreadConstraint": _picks_pods,
    "core.v1.Volume": _volume,
    "core.v1.ServiceSpec": _service,
}
