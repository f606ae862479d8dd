"""Finds values that have no effect, such as a misspelt key or one that a new chart version renamed.

Helm accepts any key, so `allowList` for `allowlist` fails silently. The check covers a scenario's values,
those of a HelmRelease or an Application, and the `values.yaml` of a chart that the change edits. It warns
of:

- a value that the change adds or edits and that the chart does not read, with the nearest key that it does
  read;
- a value that only the base's chart reads, as after a version bump that renames it;
- a value that is still set and still read, but has an effect only at the base, as behind a wrong condition
  or a misplaced `default`. In a chart of the repository, it is enough that one object loses the value while
  that object's template reads it as often as before. The chart's own defaults are not checked for this;
- a [made-up value](../derived-values.md) that has an effect only at the base, or that lands in another field
  although the actions that read it are the same;
- a switch that a HelmRelease or an Application turns on, and that the chart reads only behind a switch of
  another top-level key, which is off;
- a key that appears twice in a values file, with different values. With no base, only these are reported.

A value is a suspect if no template can read it, in any branch. `NOTES.txt`, subcharts, a dependency's
`condition` and texts that `tpl` may run count as readers. daytwo then renders the release with markers in
place of all suspects, and reports those that change nothing. That takes two renders, or at most nine if some
suspect has an effect after all. With no suspect it takes none.

A value that is still read is a suspect only if the chart changes and its objects lose something: the value's
text, or any field while the change edits an action that reads the value, or a condition or default around
that action. Markers must then show that it has an effect at the base and none at the head, even with the
change's edits to values and switches undone. That takes about four renders for one finding. At most 6
suspects of a release are followed up, in at most 41 renders.

These are never reported:

- a value that is merely switched off, or that is set to its default or to null;
- a value that is still read, and gives way to a replacement that is set;
- a misspelt key within a list, or below a mapping that a template copies or merges whole. In a chart that
  does so with all of `.Values`, that is every key;
- YAML anchors and their aliases, and top-level keys that are named `global`, `tags`, `exports` or `enabled`
  or begin with `x-`, `_`, `.` or `$`;
- a value in a file or ConfigMap that another scenario or release also takes, and reads.

List the values that only other tools read under `ignore`.
"""

from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

from bot.checks import Change, Check, Overview
from bot.checks.values import idle
from bot.checks.values.model import ValuesReview
from bot.kube import fields
from bot.model.findings import Occurrence
from bot.model.messages import Facts, Message, Messages
from bot.model.policy import Policy
from bot.model.scenario import Scenario
from bot.plumbing.globs import selected

REMEDY = "Correct the key or delete the value. If another tool reads it, list it under the policy's `ignore`."

PARAMETERS = {
    "type": "object",
    "properties": {
        "ignore": {
            "description": "Values (globs of paths, such as `renovate.*`) that are not meant for the chart.",
            "type": "array",
            "items": {"type": "string", "minLength": 1},
        }
    },
    "additionalProperties": False,
}


_reviews: WeakKeyDictionary[Change, ValuesReview] = WeakKeyDictionary()


def check(change: Change, policy: Policy) -> Iterator[Occurrence]:
    """The values in objects. Those in files are for `across`."""
    yield from (one.occurrence for one in _review(change, policy).idle if one.place.object)
    ignored = policy.params.get("ignore")
    yield from (
        one
        for one in idle.followed(change)
        if not (ignored and _is_listed(fields.parse(one.cause["value"]), ignored))
    )


def note(change: Change, policy: Policy) -> Any:
    review = _review(change, policy)
    return {
        "idle": [one.occurrence.to_json() for one in review.idle if not one.place.object],
        "files": review.files,
    }


def _review(change: Change, policy: Policy) -> ValuesReview:
    if change.head.scenario.origin:
        return ValuesReview()
    if change not in _reviews:
        _reviews[change] = idle.review(change)
    review, ignored = _reviews[change], policy.params.get("ignore")
    return review._replace(
        idle=tuple(one for one in review.idle if not (ignored and _is_listed(one.keys, ignored)))
    )


def _is_listed(keys: fields.FieldPath, patterns: list[str]) -> bool:
    """A pattern for what is below a key stands for the key too, and the reverse."""
    paths = [".".join(map(str, keys[: end + 1])) for end in range(len(keys))]
    return any(selected(path, patterns) for path in (*paths, f"{paths[-1]}."))


def across(overview: Overview, policy: Policy) -> Iterator[tuple[Scenario, Occurrence]]:
    """A value in a file is in use if any scenario that takes the file uses it."""
    notes = overview.head.notes
    found = {
        scenario: [Occurrence.from_json(one) for one in note["idle"]] for scenario, note in notes.items()
    }
    places = {scenario: {(one.key, one.location) for one in listed} for scenario, listed in found.items()}
    for scenario, listed in found.items():
        for one in listed:
            others = (other for other in notes if one.location and one.location.path in notes[other]["files"])
            if all((one.key, one.location) in places[other] for other in others):
                yield scenario, one


def _details(facts: Facts, about_other: str = "") -> tuple[str, ...]:
    return facts["other"] and about_other, facts["chart"] and f"the chart is {facts['chart']}"


MESSAGES: Messages = {
    "unread": lambda facts: Message(
        f"nothing reads the value {facts['value']}",
        details=_details(facts, f"did you mean {facts['other']}?"),
    ),
    "lost": lambda facts: Message(
        f"{facts['value']} is still set, but the chart no longer reads it",
        "Move the value to the key that replaces it, or delete it. If it should still work, restore its use.",
        _details(facts, f"the nearest key that it reads is {facts['other']}"),
    ),
    "ignored": lambda facts: Message(
        f"{facts['value']} is still set, but no longer has any effect"
        + (f" on {facts['other']}" if facts["other"] else ""),
        "A template still reads it. Check the conditions and defaults around that, or delete the value.",
        _details(facts),
    ),
    "unlanded": lambda facts: Message(
        f"{facts['value']} no longer has any effect" + (f" on {facts['other']}" if facts["other"] else ""),
        "A template still reads it. Check the conditions and defaults around that.",
    ),
    "moved": lambda facts: Message(
        f"{facts['value']} now lands in {facts['now']}, and no longer in {facts['was']}",
        "Check the indentation, and whether new lines stand between the value and its key.",
    ),
    "overruled": lambda facts: Message(
        f"{facts['value']} is turned on, but has no effect",
        f"Turn on {facts['other']} too, or delete the value.",
        _details(facts, f"the chart reads it only if {facts['other']} is true"),
    ),
    "repeated": lambda facts: Message(
        f"the key {facts['value']} stands twice, and Helm takes only the second",
        "Merge the two into one.",
        (f"the first is on line {facts['other']}",),
    ),
}

CHECK = Check(
    "values",
    __doc__,
    MESSAGES,
    steps=("install",),
    remedy=REMEDY,
    parameters=PARAMETERS,
    check=check,
    note=note,
    across=across,
    hides_values=True,
)
