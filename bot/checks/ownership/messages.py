"""How each fault of ownership is worded, and the key under which fingerprints know it."""

from functools import partial
from typing import Any

from bot.kube.objects import Resource
from bot.model.findings import Occurrence, Severity
from bot.model.messages import Facts, Message, Messages
from bot.model.steps import StepId

_KEEP_ONE = "Render it once, or give each copy a name of its own."
_ONE_OWNER = "Leave the object to one Kustomization, and make the others depend on that one."
_OWN_NAME = "Give the hook a name of its own: Helm deletes the object of that name before it runs a hook."
_AS_THE_WORKLOAD = "Select by the labels that the workload's own selector has."

# Users' waivers hold fingerprints that are made from these strings, so they never change. Each is also
# its code's message, unless MESSAGES gives another text.
_KEYS = {
    "twice": "an object is rendered twice",
    "copy-lost": "an object is rendered twice, and one copy is lost",
    "also-in-crds": "an object is both in crds/ and in a template, so Helm refuses the install",
    "also-a-hook": "an object is both a hook and part of the release",
    "overwritten": "two owners apply one object, and overwrite each other",
    "pruned-by-one": "two owners apply one object, and one may prune it from under the other",
    "moved": "objects move from the unit {old} to {new}, and may be pruned on the way",
    "fixed-name": "two releases in one namespace both own an object",
    "fixed-namespace": "releases in two namespaces both own an object in a fixed namespace",
    "cluster-scoped": "releases in two namespaces both own a cluster-scoped object",
    "status": "`status` is rendered, but belongs to a controller",
    "replicas": "`replicas` is rendered under an autoscaler, so each release resets the count",
    "no-pod": "a Service selects no pod",
    "cut-off": "a Service's new selector misses the running pods, so it is down until they roll",
    "other-release": "a selector also matches the pods of another release in the namespace",
    "unmarked": "an object lacks {markers}",
}


def _written_twice(code: str, remedy: str, facts: Facts) -> Message:
    return Message(_KEYS[code], remedy, facts["writers"])


def _shared(code: str, facts: Facts) -> Message:
    otherwise = "" if facts["brought"] else "Otherwise there is nothing to fix. "
    policy = "{id: ownership, with: {installed_once: [" + facts["chart"] + "]}}"
    namespaces = f"{facts['first']} and {facts['second']}"
    return Message(
        _KEYS[code],
        "If a cluster may have several releases of this chart, put the release's namespace into the name. "
        f"{otherwise}To declare that it has only one, write `{policy}` in .daytwo/policies/ownership.yaml.",
        (
            f"the same release name in the namespaces {namespaces} gives the same object",
            facts["brought"] and "before this change, the chart could be installed in both",
        ),
    )


def _selects_too_much(facts: Facts, text: str, workloads: str) -> Message:
    return Message(
        text,
        f"Add a label that tells them apart, such as `app.kubernetes.io/{facts['label']}`, to the selector "
        "and the pods. A workload's selector is immutable, so one that is deployed must be recreated.",
        (f"{facts['object']} selects the pods of {workloads}",),
    )


MESSAGES: Messages = {
    "twice": partial(_written_twice, "twice", _KEEP_ONE),
    "copy-lost": partial(_written_twice, "copy-lost", _KEEP_ONE),
    "also-in-crds": partial(_written_twice, "also-in-crds", _KEEP_ONE),
    "also-a-hook": partial(_written_twice, "also-a-hook", _OWN_NAME),
    "overwritten": partial(_written_twice, "overwritten", _ONE_OWNER),
    "pruned-by-one": partial(_written_twice, "pruned-by-one", _ONE_OWNER),
    "fixed-name": Message(
        _KEYS["fixed-name"],
        "Put the release's name into the object's, as the chart does elsewhere.",
        ("its name is fixed, so Helm refuses the second release",),
    ),
    "fixed-namespace": partial(_shared, "fixed-namespace"),
    "cluster-scoped": partial(_shared, "cluster-scoped"),
    "status": Message(_KEYS["status"], "Leave `status` out."),
    "replicas": lambda facts: Message(
        _KEYS["replicas"],
        "Leave `replicas` out while the autoscaler is on.",
        (f"{facts['scaler']} scales {facts['object']}",),
    ),
    "no-pod": lambda facts: Message(
        _KEYS["no-pod"],
        _AS_THE_WORKLOAD,
        (f"the pods of {facts['workload']} lack {', '.join(facts['labels'])}".removesuffix(" "),),
    ),
    "cut-off": lambda facts: Message(
        _KEYS["cut-off"], _AS_THE_WORKLOAD, (f"only the new pods of {facts['workload']} match",)
    ),
    "other-release": lambda facts: _selects_too_much(
        facts, _KEYS["other-release"], f"a second release's {facts['strays']}"
    ),
    "overlap": lambda facts: _selects_too_much(
        facts, "a selector also matches another workload's pods", ", ".join(facts["strays"])
    ),
    "lacks-port": lambda facts: _selects_too_much(
        facts,
        "a Service also selects pods that lack its port, and `kubectl port-forward` may pick one",
        facts["strays"],
    ),
    "unmarked": lambda facts: Message(f"an object lacks {facts['markers']}", f"Add {facts['markers']}."),
    "moved": lambda facts: Message(
        f"objects move from the Kustomization {facts['old']} to {facts['new']}, and may be pruned on the way",
        "Release them first with the annotation `kustomize.toolkit.fluxcd.io/prune: disabled`, and move them "
        "in a later release.",
    ),
    "two-charts": lambda facts: Message(
        f"the chart {facts['chart']} renders the same object",
        "If both are installed in one cluster, leave the object to one: Helm refuses the second release, and "
        "Flux takes the object over.",
        tuple(f"in {source}" for source in facts["sources"]),
    ),
}


def about(
    resource: Resource,
    step: StepId,
    severity: Severity,
    code: str,
    cause: dict[str, str] | None = None,
    **evidence: Any,
) -> Occurrence:
    key = _KEYS.get(code, "").format_map(cause or {})
    return Occurrence(code, severity, step, cause=cause or {}, evidence=evidence, key=key).on(resource)
