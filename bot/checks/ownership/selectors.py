"""Selectors that reach pods which are not theirs, or miss their own."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from bot.checks.ownership.messages import about
from bot.kube import workloads
from bot.kube.objects import Body, Resource, dig, mapping_at, mappings_at
from bot.model.findings import Occurrence
from bot.model.snapshot import Snapshot
from bot.model.steps import TWIN, StepId

_SELECTOR = ("spec", "selector")


class _Pods:
    """Workloads by their pods' labels, so that a selector is tried only on likely ones."""

    def __init__(self, resources: Iterable[Resource]) -> None:
        self._index: dict[tuple[str, ...], list[Resource]] = defaultdict(list)
        for resource in resources:
            place = resource.ref.cluster, resource.ref.namespace
            if labels := workloads.pod_labels(resource):
                for label in [(), *labels.items()]:
                    self._index[*place, *label].append(resource)

    def selected_by(self, owner: Resource) -> list[Resource]:
        selector, place = _selector(owner), (owner.ref.cluster, owner.ref.namespace)
        labels: list[tuple[str, ...]] = [(), *workloads.required_labels(selector).items()]
        likely = min((self._index.get((*place, *label), []) for label in labels), key=len) if selector else []
        return [one for one in likely if workloads.selects(selector, workloads.pod_labels(one))]


def overlapping(snapshot: Snapshot) -> Iterator[Occurrence]:
    pods = _Pods(one for one in snapshot.objects if "test" not in str(one.annotations.get("helm.sh/hook")))
    for owner in snapshot.objects:
        if owner.role == "hook":
            continue
        if workloads.keeps_pods(owner):
            strays = [one for one in pods.selected_by(owner) if one.ref != owner.ref and one.role != "hook"]
        elif _is_service(owner):
            selected = pods.selected_by(owner)
            strays = _misrouted(owner, selected)
            yield from _lacking_port(owner, selected, strays, snapshot.step.id)
        elif owner.ref[:2] == ("policy", "PodDisruptionBudget"):
            strays = _foreign(owner, [one for one in pods.selected_by(owner) if one.role != "hook"])
        else:
            continue
        shown = [str(one.ref) for one in strays[:5]]
        for stray in strays:
            found = about(owner, snapshot.step.id, "warning", "overlap", strays=shown, label="component")
            yield replace(found, field=_SELECTOR, key=str(stray.ref))


def _lacking_port(
    service: Resource, selected: list[Resource], reported: list[Resource], step: StepId
) -> Iterator[Occurrence]:
    """Pods that lack a port given by name get no traffic, but kubectl picks a pod by the selector alone."""
    lasting = [one for one in selected if one.role != "hook" and one not in reported]
    targets = [port.get("targetPort") for port in mappings_at(service.body, "spec", "ports")]
    if dig(service.body, "spec", "clusterIP") == "None" or not all(isinstance(one, str) for one in targets):
        return
    for stray in _foreign(service, lasting):
        if not any(port in targets for port in _ports(stray)):
            found = about(service, step, "info", "lacks-port", strays=str(stray.ref), label="component")
            yield replace(found, field=_SELECTOR, key=str(stray.ref))


def stranded(snapshot: Snapshot) -> Iterator[Occurrence]:
    """Services that select nothing. Operators create pods and label them, so that alone is no fault."""
    pods = _Pods(snapshot.objects)
    before = _Pods(snapshot.previous.objects if snapshot.previous else ())
    namesakes = {one.ref[2:]: one for one in snapshot.objects if workloads.keeps_pods(one)}
    for service in filter(_is_service, snapshot.objects):
        external = dig(service.body, "spec", "type") == "ExternalName"
        if external or not _selector(service) or pods.selected_by(service):
            continue
        old = snapshot.previous.by_ref.get(service.ref) if snapshot.previous else None
        served = [snapshot.by_ref.get(one.ref) for one in before.selected_by(old)] if old else []
        # Where the selector itself is new, the Service may be meant for other pods now.
        meant = [one for one in served if one and old and _selector(old) == _selector(service)]
        if (namesake := namesakes.get(service.ref[2:])) and _nearly_selects(service, namesake):
            meant.append(namesake)
        for workload in meant[:1]:
            labels = workloads.pod_labels(workload)
            wanted = workloads.required_labels(_selector(service))
            lacking = [f"{key}={value}" for key, value in wanted.items() if labels.get(key) != value]
            found = about(
                service, snapshot.step.id, "warning", "no-pod", workload=str(workload.ref), labels=lacking
            )
            yield replace(found, field=_SELECTOR)


def cut_off(snapshot: Snapshot) -> Iterator[Occurrence]:
    """A Service changes at once, and pods one by one. A chart version in its selector is the usual cause."""
    if not snapshot.previous:
        return
    before, pods = _Pods(snapshot.previous.objects), _Pods(snapshot.objects)
    for service in filter(_is_service, snapshot.objects):
        old = snapshot.previous.by_ref.get(service.ref)
        if not old or _selector(old) == _selector(service) or before.selected_by(service):
            continue
        running = {one.ref: _selector(one) for one in before.selected_by(old) if workloads.keeps_pods(one)}
        for workload in pods.selected_by(service):
            # A workload whose own selector changes is refused, and one that is recreated is down anyway.
            recreated = dig(workload.body, "spec", "strategy", "type") == "Recreate"
            if running.get(workload.ref) == _selector(workload) and not recreated:
                found = about(service, snapshot.step.id, "warning", "cut-off", workload=str(workload.ref))
                yield replace(found, field=_SELECTOR)
                break


def _nearly_selects(service: Resource, workload: Resource) -> bool:
    """Each label that misses contradicts the workload's own selector, or is on the pods by another key."""
    labels, own = workloads.pod_labels(workload), workloads.required_labels(_selector(workload))
    short = {(key.rpartition("/")[2], value) for key, value in labels.items()}
    return all(
        key in own or (key.rpartition("/")[2], value) in short
        for key, value in workloads.required_labels(_selector(service)).items()
    )


def across_releases(first: Snapshot, second: Snapshot) -> Iterator[Occurrence]:
    """Selectors that match a second release's pods. Objects that both releases render are skipped."""
    ours, theirs = ({one.ref for one in snapshot.root.manifest} for snapshot in (first, second))
    pods = _Pods(one for one in second.root.manifest if one.ref not in ours)
    for owner in first.root.manifest:
        if (workloads.keeps_pods(owner) or _is_service(owner)) and owner.ref not in theirs:
            for stray in pods.selected_by(owner)[:1]:
                found = about(
                    owner, TWIN, "warning", "other-release", strays=str(stray.ref), label="instance"
                )
                yield replace(found, field=_SELECTOR)


def _selector(resource: Resource) -> Body:
    return mapping_at(resource.body, "spec", "selector")


def _is_service(resource: Resource) -> bool:
    return resource.ref[:2] == ("", "Service")


def _misrouted(service: Resource, selected: list[Resource]) -> list[Resource]:
    """A Service may span workloads on purpose, but not those that lack its port or run something else."""
    if dig(service.body, "spec", "clusterIP") == "None":
        return []
    ports = mappings_at(service.body, "spec", "ports")
    targets = [port.get("targetPort") or port.get("port") for port in ports]
    serving = [one for one in selected if any(port in targets for port in _ports(one))]
    # A port given by name leaves out the pods that lack it. A number does not.
    by_number = any(isinstance(target, int) for target in targets)
    without_port = [one for one in selected if one not in serving] if serving and by_number else []
    return without_port + _foreign(service, serving or selected * by_number)


def _foreign(owner: Resource, selected: list[Resource]) -> list[Resource]:
    """Those that share no image with the workload that the owner is named after."""
    images = {image for one in selected if one.ref.name == owner.ref.name for image in _images(one)}
    return [one for one in selected if images and images.isdisjoint(_images(one))]


def _images(resource: Resource) -> set[str]:
    """Without their tags, since a canary runs another version."""
    named = (str(container.get("image")) for container in workloads.containers(resource))
    return {re.sub(r"[:@][^/]*$", "", image) for image in named}


def _ports(resource: Resource) -> list[object]:
    declared = (
        port for container in workloads.containers(resource) for port in mappings_at(container, "ports")
    )
    return [port[key] for port in declared for key in ("name", "containerPort") if key in port]
