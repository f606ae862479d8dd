"""The wording of `api-pinning`."""

from bot.model.messages import Facts, Message, Messages, code_of


def _about_call(facts: Facts, problem: str, remedy: str) -> Message:
    reads = ", ".join(facts["reads"])
    return Message(
        f"kubectl {facts['verb']} {facts['name']} {problem}", remedy, (reads and f"reads {reads}",)
    )


def _off_pin(facts: Facts) -> Message:
    right = facts["right"]
    remedy = {
        "write": f"Write {right}.",
        "ambiguous": f"Write {right}, unless the call means the kind of that name in {facts['others']}.",
        "listed": f"`kubectl get -o name` prints no version: list bare names, and write {right} here.",
        "lacking": f"{facts['pin']} has no {', '.join(facts['lacking'])}, so a pin alone would not do: read "
        "another field, or probe both versions and waive the call.",
    }[code_of(facts["advice"])]
    asks = f"asks for {facts['version']}" if facts["version"] else "names no API version"
    return _about_call(facts, f"{asks}; the pin is {right}", remedy)


def _reference(facts: Facts) -> Message:
    kind, right = facts["kind"], facts["right"]
    lookup = f"lookup of {kind}" if kind else "a lookup"
    subject = lookup if facts["lookup"] else kind or "an object"
    return Message(
        f"{subject} has apiVersion {facts['version']}, but the pin is {right}",
        f"Write {right}, and check that the fields in use are that version's.",
    )


def _unresolved(facts: Facts) -> Message:
    why = {
        "stdin": "it comes from standard input",
        "variable": f"it comes from ${facts['name']}",
        "template": "it comes from a template",
        "no-kind": f"{facts['name']} is no known kind, and no CRD here defines it",
        "computed": "it is computed as the script runs",
    }[code_of(facts["why"])]
    remedy = "Spell the resource out in the call, as `name.version.group`."
    return Message(f"the resource of kubectl {facts['verb']} cannot be resolved: {why}", remedy)


def _allow_unused(facts: Facts) -> Message:
    why = {
        "no-reason": "it gives no reason",
        "bad-date": "its date is not written like 2027-03-01",
        "no-finding": "the next call has no finding of that policy",
        "no-policy": f"the policies that check calls are {facts['policies']}",
    }[code_of(facts["why"])]
    return Message(
        f"`# daytwo: allow {facts['policy']}` is unused: {why}",
        "Remove it, or write `# daytwo: allow POLICY reason` above the call; `expires: 2027-03-01` may "
        "follow the reason.",
    )


MESSAGES: Messages = {
    "unversioned": lambda facts: _about_call(
        facts,
        "reads status from whichever API version the server prefers",
        f"Write {facts['names']}, with the version that the script was written for.",
    ),
    "off-pin": _off_pin,
    "no-field": lambda facts: Message(
        f"kubectl {facts['verb']} {facts['name']} reads {facts['field']}, which {facts['version']} does not "
        "serve",
        "Read a field that this version has, or drop the pin and probe both versions' fields.",
    ),
    "reference": _reference,
    "unresolved": _unresolved,
    "unread": lambda facts: Message(
        f"{facts['path']} is too large or cannot be read, so its calls are not checked"
    ),
    "allow-unused": _allow_unused,
}
