"""The wording of `references`."""

from bot.model.messages import Facts, Message, Messages, code_of

_EFFECTS = {
    "stays": "stays as it is written",
    "turns-empty": "turns empty",
    "fails-unit": "fails the Kustomization",
    "fails-or-turns-empty": "fails the Kustomization since Flux 2.9; before that, it turns empty",
}


def _link_details(facts: Facts) -> tuple[str, ...]:
    return (
        facts["at"] and f"named at {facts['at']}",
        facts["moved_to"] and f"it is now in namespace {facts['moved_to']}",
        *(f"new in this change: {name}" for name in facts["successors"]),
        *(f"did you mean {name}?" for name in facts["near"]),
        facts["old"] and f"it named {facts['old']}, which is still rendered and no longer used",
    )


def _strayed(facts: Facts) -> Message:
    where = f" in namespace {facts['namespace']}" if facts["namespace"] else ""
    text = f"a reference now names {facts['target']}{where}, which is not rendered"
    return Message(text, "rename the object too, or restore the reference", _link_details(facts))


def _lookup(facts: Facts) -> Message:
    sought = f"namespace {facts['sought']}" if facts["sought"] else "no namespace"
    namespace, cluster = facts["namespace"], facts["cluster"]
    written = filter(None, (namespace and f"namespace {namespace}", cluster and f"the cluster of {cluster}"))
    return Message(
        f"lookup seeks {facts['name']} in {sought}, but the release writes it to {' of '.join(written)}",
        "write the object where the lookup seeks it, or seek it where it is written",
        (facts["applier"] and f"applied by {facts['applier']}",),
    )


def _undefined(facts: Facts) -> Message:
    variable = facts["variable"]
    escape = f"; if it is not meant for Flux, write $${{{variable}}}" if facts["emptied"] else ""
    return Message(
        f"${{{variable}}} is not defined for {facts['name']}, and {_EFFECTS[code_of(facts['effect'])]}",
        f"define it under the Kustomization's postBuild, or give a default: ${{{variable}:=...}}{escape}",
        tuple(f"nearest variable: {name}" for name in facts["nearest"]),
    )


MESSAGES: Messages = {
    "removed": lambda facts: Message(
        f"{facts['target']} is renamed or removed, but still named",
        "change the reference too, or keep the object",
        _link_details(facts),
    ),
    "strayed": _strayed,
    "renamed": lambda facts: Message(
        f"a reference names {facts['target']}, which has another name here",
        "make the reference with the helper that names the object",
        (*_link_details(facts), *(f"its template renders {name}" for name in facts["names"])),
    ),
    "no-key": lambda facts: Message(
        f"{facts['target']} has no key {facts['key']}",
        "add the key, correct its name, or mark the reference `optional`",
        _link_details(facts),
    ),
    "hook-too-early": lambda facts: Message(
        f"a hook needs {facts['target']}, which the release creates only after that hook has finished",
        f"make {facts['target']} a hook of the same events with a lower weight, or run this hook later",
        _link_details(facts),
    ),
    "lookup": _lookup,
    "emptied": lambda facts: Message(
        f"the change turns {facts['before'] or 'a value'} empty",
        "look for a renamed value or variable; if none is meant, leave the key out",
        (facts["after"] and f"{facts['object']} now has {facts['after']} at {facts['field']}",),
    ),
    "undefined": _undefined,
    "shell": lambda facts: Message(
        f"${{{facts['variable']}}} is the container's own variable, but Flux will blank or refuse it",
        f"write $${{{facts['variable']}}}, which Flux leaves to the shell",
    ),
    "absent": lambda facts: Message(
        f"{facts['target']} is named here, and nothing in sight provides it",
        "correct the name, or add the object; if something else makes it, have this waived",
        _link_details(facts),
    ),
    "hook-deleted": lambda facts: Message(
        f"{facts['target']} turns into a hook, so the upgrade deletes it while it is still needed",
        "keep it a regular object, or give the hook another name and change the reference too",
        _link_details(facts),
    ),
    "overridden": lambda facts: Message(
        f"targetNamespace of {facts['name']} replaces namespace {facts['own']} with {facts['target']}",
        "drop targetNamespace from the Kustomization, or the namespace from the manifest",
    ),
    "no-namespace": lambda facts: Message(
        f"{facts['name']} applies an object with no namespace, which Flux refuses",
        "give the manifest a namespace, or the Kustomization a targetNamespace",
    ),
    "no-folder": lambda facts: Message(
        f"path {facts['path']} is no folder of this repository", "correct the path, or restore the folder"
    ),
}
