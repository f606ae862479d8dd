"""The wording of `immutable-fields`."""

from bot.model.messages import Facts, Message, Messages, code_of

_REMEDIES = {
    "force": "give the object a new name, or set `force: true` on its Kustomization so that Flux "
    "recreates it",
    "job": "make the Job a hook, so that each release creates a new one",
    "StatefulSet": "leave the field as it is. To change it, delete the StatefulSet with `--cascade=orphan` "
    "just before the upgrade, which keeps its pods and claims, and have this waived",
    "PersistentVolumeClaim": "leave the field as it is; to change it, add a second claim and copy the data",
}
_ORIGINS = {"hook": "as a hook", "crds": "from crds/", "manifest": "through Flux"}


def _details(facts: Facts) -> tuple[str, ...]:
    old, new = facts["old_version"], facts["new_version"]
    return (
        *facts["changes"],
        facts["more"] and f"and {facts['more']} more",
        old and new and f"when only the chart's version rises, from {old} to {new}",
        facts["same_input"] and "when the same chart is released again with the same values",
        facts["applier"] and f"applied by {facts['applier']}",
        facts["seconds"] and f"only until the Job is removed, {facts['seconds']} s after it has finished",
    )


def _refused(facts: Facts) -> Message:
    advice = facts["advice"]  # the refusal's own remedy, or a variant
    remedy = advice if isinstance(advice, str) else _REMEDIES[code_of(advice)]
    return Message(f"{facts['kind']}'s {facts['field']} {facts['refusal']}", remedy, _details(facts))


MESSAGES: Messages = {
    "refused": _refused,
    "collision": lambda facts: Message(
        f"a new {facts['kind']} asks for what the one that it replaces still holds",
        "keep the old name, or give this up in one release and take it again in the next",
        (f"{facts['holder']} is deleted only after the new one has been created",),
    ),
    "hook-exists": lambda facts: Message(
        "a hook's object is still there when the upgrade creates it again",
        "add before-hook-creation to its helm.sh/hook-delete-policy, or run the hook on install only",
        _details(facts),
    ),
    "not-adopted": lambda facts: Message(
        f"Helm refuses to take over an object created {_ORIGINS[code_of(facts['was'])]}: it has no ownership "
        "metadata",
        "leave it where it was, give it a new name, or have users upgrade with --take-ownership",
    ),
    "not-its-own": lambda facts: Message(
        "Helm refuses to create an object that exists and "
        + (f"belongs to the release {facts['owner']}" if facts["owner"] else "has no ownership metadata"),
        "give it another name, or leave it to its owner; if a `cluster` fixture stands for this release's "
        "own object, give the fixture Helm's managed-by label and meta.helm.sh annotations",
    ),
    "not-replaced": lambda facts: Message(
        "a bound claim cannot be replaced: its manifest lacks the volumeName that the cluster gave it",
        "set Replace=true only on the objects that need it, and not on a claim or its whole Application",
        _details(facts),
    ),
}
