"""The wording of `converges`: an effect, then its cause."""

from functools import partial

from bot.model.messages import Facts, Message, Messages, code_of

_CAUSES = {
    "chance": "a value is drawn by chance",
    "lost": "the value that the install drew by chance is not kept",
    "order": "a value follows map order",
    "blind": "lookup finds nothing when it renders",
    "clock": "a value follows the clock",
    "revision": "a value follows the revision",
    "lookup": "lookup does not give back what it stored",
    "flip": "a value flips once",
}
_KEEP = (
    "Read the stored value back with `lookup`, under the same name, key and encoding, and generate one "
    "only if it is missing."
)
_OR_GIVE = "or give the value in the chart's values or in an existing Secret."
_REMEDIES = {
    "chance": _KEEP,
    "lost": _KEEP,
    "order": "Sort what `keys` gives (`keys $map | sortAlpha`), or range over the map itself, which is "
    "sorted.",
    "blind": "Take the value from the chart's values or from an existing Secret.",
    "clock": "Leave `now` out of the manifest. To restart pods when their configuration changes, annotate "
    "them with its checksum.",
    "revision": "Unless it is meant to change at each release, leave `.Release.Revision` out.",
    "lookup": "Write back exactly what `lookup` gave: a Secret's `data` is base64 already, and an object "
    "left out of the manifest is deleted.",
    "flip": "Unless it is meant, render the same text at the install as afterwards.",
    "lookup-off": "The chart can read stored values back, but does not with these values. Switch that on if "
    f"it covers this value, {_OR_GIVE}",
    "lookup-skips": "The chart reads stored values back, but not this one. Turn on the chart's setting for "
    f"that if it has one, keep this value like the others, {_OR_GIVE}",
    "lookup-misses": "Make the chart seek the Secret under the name and namespace that it is written to, "
    + _OR_GIVE,
    "random-pods": "Keep random values out of the pod template, and out of its checksums.",
}


def _varies(effect: str, facts: Facts) -> Message:
    advice = code_of(facts["advice"])
    remedy = _REMEDIES[advice]
    if advice == "blind" and facts["dry_run"] and facts["no_cluster"]:
        remedy += " If the operator's `dryRunOption` is `server`, give this policy `dry_run: server`."
    if advice == "flip" and facts["checksum"]:
        remedy += " A checksum of a template that draws a random value differs from the checksum of the "
        remedy += "stored one."
    example = facts["object"] + (f"  {facts['field']}" if facts["field"] else "")
    renderer = "the operator's dry run has" if facts["dry_run"] else "Argo CD renders with"
    details = (
        facts["fields"] and f"in {facts['fields']} different fields, such as {example}",
        facts["comes_and_goes"] and "the object is rendered at some releases, and not at others",
        facts["only_text"] and "only a comment or the layout differs, but the operator compares raw text",
        *facts["values"],
        facts["random"] and "renders of the same chart and values give random values",
        facts["reordered"] and "renders of the same chart and values give another order",
        facts["recoded"] and "the stored value is encoded or decoded as base64 once more",
        facts["no_cluster"] and f"{renderer} no cluster to look into",
        facts["read_back"] and f"lookup reads {facts['object']}, but does not give back what it stored here",
        *(f"lookup seeks the Secret {name}, and finds nothing" for name in facts["missed"]),
    )
    return Message(f"{effect}: {_CAUSES[code_of(facts['cause'])]}", remedy, details)


def _at_release(effect: str, facts: Facts) -> Message:
    return _varies(f"{'one more' if facts['once'] else 'every'} release {effect}", facts)


MESSAGES: Messages = {
    "hook": partial(_at_release, "rewrites a hook's Secret"),
    "corrupts": partial(_at_release, "corrupts a Secret"),
    "restarts": partial(_at_release, "restarts pods"),
    "changes": partial(_at_release, "changes the manifest"),
    "drift": partial(_varies, "permanent drift under Argo CD"),
    "loop": partial(_varies, "the operator upgrades in an endless loop"),
    "one-upgrade": partial(_varies, "the operator upgrades once more"),
    "regenerates": partial(_varies, "every release regenerates a Secret"),
    "grows": lambda facts: Message(
        "an object grows with every release",
        "Leave what `lookup` read out of what is stored. The API server refuses a Secret or ConfigMap over "
        "1 MiB.",
        tuple(f"{size} characters" for size in facts["sizes"]),
    ),
    "piles-up": lambda facts: Message(
        "a hook has another name in each release, and no policy deletes the earlier ones",
        "Give the hook a fixed name, or add `hook-succeeded` to its `helm.sh/hook-delete-policy`.",
        (facts["seconds"] and f"each stays for {facts['seconds']} seconds after it has finished",),
    ),
    "shuffles": Message(
        "the operator upgrades in an endless loop: documents follow map order", _REMEDIES["order"]
    ),
}
