"""The wording of `valid-objects`."""

from bot.model.messages import Facts, Message, Messages, code_of

_NO_VALUE = {"text-nil": "<nil>", "text-no-value": "<no value>"}


def _refusal(facts: Facts, verdict: str, remedy: str = "", detail: str = "") -> Message:
    text = f"{verdict} this {facts['kind']}: {facts['name']} {facts['cause']}"
    return Message(text, remedy, (facts["value"] and f"it is {facts['value']}", detail))


def _refused_by_apply(facts: Facts) -> Message:
    assumed = facts["assumed"] and f"; if the cluster is newer than Kubernetes {facts['assumed']}, set `kube`"
    return _refusal(facts, "server-side apply will refuse", f"correct or remove it{assumed}")


def _doubted(facts: Facts) -> Message:
    doubt = {
        "other-kubernetes": f"daytwo has no schema of Kubernetes {facts['kube']}, and went by the nearest",
        "": "",
        "other-release": "daytwo went by its own copy of the CRD, and the cluster's may differ",
        "unread-values": "some of the release's values cannot be read, and may change this",
        "webhook": "unless a mutating webhook fills it in",
    }[code_of(facts["doubt"])]
    remedy = "correct it, or waive this if the cluster takes it"
    return _refusal(facts, "the API server may refuse", remedy, doubt)


def _pod_security(facts: Facts, start: str, remedy: str) -> Message:
    text = f"{start} Pod Security level {facts['level']}: {facts['culprit']} {facts['cause']}"
    return Message(text, remedy, facts["others"])


MESSAGES: Messages = {
    "refused": lambda facts: _refusal(facts, "the API server will refuse"),
    "refused-by-apply": _refused_by_apply,
    "tolerated": lambda facts: _refusal(
        facts,
        "server-side apply would refuse",
        "correct or remove it",
        "this release is applied client-side, which drops unknown fields and lets repeats pass",
    ),
    "doubted": _doubted,
    "dropped": lambda facts: _refusal(facts, "Flux drops a field of", "correct or remove it"),
    "warned": lambda facts: _refusal(facts, "the API server warns of"),
    "redefined": lambda facts: _refusal(
        facts, "the edited CRD no longer takes", "correct the object in this change too, or loosen the CRD"
    ),
    "no-schema": lambda facts: Message(
        "no schema for these changed kinds, so only their metadata was checked",
        "list a folder or a catalog that has them under `schemas` in .daytwo.yaml",
        tuple(facts["each"]),
    ),
    "no-catalog": lambda facts: Message(
        f"not checked against `schemas`: {facts['why']}", "correct the entry, or allow its host"
    ),
    "last-applied": Message(
        "the API server refuses this object under client-side apply: its last-applied annotation "
        "passes 256 KiB",
        "apply it server-side, for Argo CD with the sync option ServerSideApply=true, or make it smaller",
    ),
    "record": Message(
        "Helm cannot record this release: its Secret passes 1 MiB, even compressed",
        "render less, split the chart, or list the files that no template reads in .helmignore",
    ),
    "key-refused": lambda facts: Message(
        f"the key {facts['name']} is rendered twice, which Flux's post-renderer refuses",
        "render it once; to let values override a default, merge the two maps",
    ),
    "key-twice": lambda facts: Message(
        f"the key {facts['name']} is rendered twice, and only the last one counts",
        "render it once; to let values override a default, merge the two maps",
    ),
    "nil": lambda facts: Message(
        f"{facts['name']} holds {_NO_VALUE[code_of(facts['text'])]}, which a template prints for a value "
        "that does not exist",
        "give the value a default, or leave the field out with `with`",
    ),
    "no-namespace": lambda facts: Message(
        f"this {facts['kind']} names no namespace, while the chart's other objects do",
        "set metadata.namespace as the others do: with `helm template`, it lands in kubectl's namespace",
    ),
    "level-lost": lambda facts: _pod_security(
        facts,
        "a pod no longer meets the",
        "restore the setting, or waive this if no namespace that runs the pod enforces that level",
    ),
    "level-enforced": lambda facts: _pod_security(
        facts,
        f"namespace {facts['namespace']} will refuse a pod at its",
        "make the pod meet that level, or change the namespace's label",
    ),
}
