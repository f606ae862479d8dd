"""Selectors that reach pods which are not theirs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from bot.findings import Occurrence
from bot.kube import workloads
from bot.kube.objects import Body, Resource, dig, mapping_at, mappings_at
from bot.owners.claims import about
from bot.rehearsal.model import Render

_TELL_APART = (
    "Add a label that tells them apart, such as `app.kubernetes.io/{}`, to the selector and the pods. "
    "A workload's selector is immutable, so one that is deployed must be recreated."
)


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


def overlapping(render: Render) -> Iterator[Occurrence]:
    pods = _Pods(one for one in render.objects if "test" not in str(one.annotations.get("helm.sh/hook")))
    for owner in render.objects:
        if owner.origin == "hook":
            continue
        if workloads.keeps_pods(owner):
            strays = [one for one in pods.selected_by(owner) if one.ref != owner.ref and one.origin != "hook"]
            message = "a selector also matches another workload's pods"
        elif _is_service(owner):
            strays = _deaf(owner, pods.selected_by(owner))
            message = "a Service's selector also matches another workload's pods, which lack its port"
        else:
            continue
        for stray in strays:
            detail = f"{owner.ref} selects the pods of {', '.join(str(one.ref) for one in strays[:5])}"
            found = about(
                owner, render.step.name, "warning", message, _TELL_APART.format("component"), detail
            )
            yield replace(found, field="spec.selector", key=str(stray.ref))


def across_releases(first: Render, second: Render) -> Iterator[Occurrence]:
    """An object that both releases render says that they were not meant to stand side by side."""
    ours, theirs = ({one.ref for one in render.manifest} for render in (first, second))
    pods = _Pods(one for one in second.manifest if one.ref not in ours)
    for owner in first.manifest:
        if (workloads.keeps_pods(owner) or _is_service(owner)) and owner.ref not in theirs:
            for stray in pods.selected_by(owner)[:1]:
                message = "a selector also matches the pods of another release in the namespace"
                detail = f"{owner.ref} selects the pods of a second release's {stray.ref}"
                found = about(owner, "twin", "warning", message, _TELL_APART.format("instance"), detail)
                yield replace(found, field="spec.selector")


def _selector(resource: Resource) -> Body:
    return mapping_at(resource.body, "spec", "selector")


def _is_service(resource: Resource) -> bool:
    return resource.ref[:2] == ("", "Service")


def _deaf(service: Resource, selected: list[Resource]) -> list[Resource]:
    """Those that get traffic which another is there for. A Service may well span workloads on purpose."""
    if dig(service.body, "spec", "clusterIP") == "None":
        return []
    targets = [
        port.get("targetPort") or port.get("port") for port in mappings_at(service.body, "spec", "ports")
    ]
    # A port given by name leaves out the pods that lack it.
    numbers = [target for target in targets if isinstance(target, int)]
    deaf = [one for one in selected if not any(port in numbers for port in workloads.ports(one))]
    return deaf if len(deaf) < len(selected) else []
