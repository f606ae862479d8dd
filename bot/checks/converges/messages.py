"""The wording of `converges`: an effect, then its cause."""

from bot.model.messages import Message

_SORT = "Sort what `keys` gives (`keys $map | sortAlpha`), or range over the map itself, which is sorted."
_KEEP = (
    "Read the stored value back with `lookup`, under the same name, key and encoding, and generate one "
    "only if it is missing."
)
_SUPPLY = (
    "Take the value from the chart's values or from an existing Secret, or have a hook create it once."
    "[[{?dry_run}{?no_cluster} If the operator's `dryRunOption` is `server`, "
    "give this policy `dry_run: server`.]]"
)
_OR_GIVE = "or give the value in the chart's values or in an existing Secret."
_WHEN = "[[{?once}one more]][[{!once}every]] release"
_EFFECTS = {
    "hook": f"{_WHEN} rewrites a hook's Secret",
    "drift": "permanent drift under Argo CD",
    "loop": "the operator upgrades in an endless loop",
    "one-upgrade": "the operator upgrades once more",
    "corrupts": f"{_WHEN} corrupts a Secret",
    "regenerates": "every release regenerates a Secret",
    "restarts": f"{_WHEN} restarts pods",
    "changes": f"{_WHEN} changes the manifest",
}
_DETAILS = (
    "in {fields} different fields, such as {object}[[  {field}]]",
    "{?comes_and_goes}the object is rendered at some releases, and not at others",
    "{?only_text}only a comment or the layout differs, but the operator compares raw text",
    "{*values}",
    "{?random}renders of the same chart and values give random values",
    "{?reordered}renders of the same chart and values give another order",
    "{?recoded}the stored value is encoded or decoded as base64 once more",
    "{?no_cluster}{?dry_run}the operator's dry run has no cluster to look into",
    "{?no_cluster}{!dry_run}Argo CD renders with no cluster to look into",
    "{?read_back}lookup reads {object}, but does not give back what it stored here",
    "lookup seeks the Secret {*missed}, and finds nothing",
)

MESSAGES = {
    **{code: Message(text + ": {cause}", "{advice.remedy}", _DETAILS) for code, text in _EFFECTS.items()},
    "chance": Message("a value is drawn by chance", _KEEP),
    "lost": Message("the value that the install drew by chance is not kept", _KEEP),
    "order": Message("a value follows map order", _SORT),
    "blind": Message("lookup finds nothing when it renders", _SUPPLY),
    "clock": Message(
        "a value follows the clock",
        "Leave `now` out of the manifest. To restart pods when their configuration changes, annotate them "
        "with its checksum.",
    ),
    "revision": Message(
        "a value follows the revision",
        "Unless it is meant to change at each release, leave `.Release.Revision` out, or keep it to hooks.",
    ),
    "lookup": Message(
        "lookup does not give back what it stored",
        "Write back exactly what `lookup` gave: a Secret's `data` is base64 already, and an object left out "
        "of the manifest is deleted.",
    ),
    "flip": Message(
        "a value flips once",
        "Unless it is meant, render the same text at the install as afterwards.[[{?checksum} A checksum "
        "of a template that draws a random value differs from the checksum of the stored one.]]",
    ),
    "lookup-off": Message(
        "",
        "The chart can read stored values back, but does not with these values. Switch that on if it covers "
        f"this value, {_OR_GIVE}",
    ),
    "lookup-skips": Message(
        "",
        "The chart reads stored values back, but not this one. Turn on the chart's setting for that if "
        f"it has one, keep this value like the others, {_OR_GIVE}",
    ),
    "lookup-misses": Message(
        "", f"Make the chart seek the Secret under the name and namespace that it is written to, {_OR_GIVE}"
    ),
    "random-pods": Message("", "Keep random values out of the pod template, and out of its checksums."),
    "grows": Message(
        "an object grows with every release",
        "Leave what `lookup` read out of what is stored. The API server refuses a Secret or ConfigMap over "
        "1 MiB.",
        ("{*sizes} characters",),
    ),
    "shuffles": Message("the operator upgrades in an endless loop: documents follow map order", _SORT),
}
