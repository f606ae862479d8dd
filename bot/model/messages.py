"""Wording an occurrence from its check's table of messages. No logic reads the result.

A row of the table is a constant `Message`, or a function that makes one from the occurrence's facts.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from bot.kube import fields
from bot.model.findings import Occurrence


class Message(NamedTuple):
    text: str  # one line, from the facts of `cause` alone
    remedy: str = ""  # more exact than the check's
    details: tuple[str, ...] = ()  # empty ones are left out, so an optional one is `fact and f"..."`


# An occurrence's `cause` and `evidence`, and its `object` and `field` as text. Absent or None reads as "".
Facts = Mapping[str, Any]
Messages = Mapping[str, Message | Callable[[Facts], Message]]  # by code


def variant(code: str | None) -> dict[str, str] | None:
    """A fact that is one of our own codes. The redactor leaves it alone, even if a password reads alike."""
    return {"code": code} if code else None


def code_of(fact: Any) -> str:
    """The code that `variant` was given."""
    return str(fact["code"]) if fact else ""


def worded(occurrence: Occurrence, messages: Messages) -> Message:
    row = messages.get(occurrence.code) or _OF_ANY_CHECK[occurrence.code]
    if isinstance(row, Message):
        return row
    facts = {"object": occurrence.object and str(occurrence.object), "field": fields.spell(occurrence.field)}
    facts |= {**occurrence.evidence, **occurrence.cause}
    message = row(defaultdict(str, {name: fact for name, fact in facts.items() if fact is not None}))
    return message._replace(details=tuple(filter(None, message.details)))


def _matches_nothing(facts: Facts) -> Message:
    steps, scenarios, groups = (", ".join(facts[name]) for name in ("steps", "scenarios", "groups"))
    known = scenarios and f"; the scenarios are {scenarios}"
    details = (
        facts["ran"] and "what its `with` names is in no scenario that it applies to",
        steps and f"no scenario that it selects has the steps {steps}{known}",
        facts["paths"] and "no file matches its `paths`",
        groups and f"{groups}: no such API group is known or named here",
    )
    remedy = "Correct the policy's selectors, or delete it: as it stands, it checks nothing."
    return Message("the policy matches nothing", remedy, details)


def _waiver(facts: Facts) -> str:
    return f"the waiver of {facts['policy']}" + (f" for {facts['waived']}" if facts["waived"] else "")


def _waiver_unused(facts: Facts) -> Message:
    policy, key, pattern = facts["policy"], facts["key"], facts["pattern"]
    hint = f"; did you mean {facts['nearest']}?" if facts["nearest"] else ""
    have = facts["have"] or f"no {key}"
    details = (
        facts["unknown"] and f"no active policy has the id {policy}{hint}",
        facts["finds_nothing"] and f"{policy} finds nothing",
        pattern and f"`{key}: {pattern}` matches none of the policy's findings, which have {have}",
    )
    return Message(f"{_waiver(facts)} is unused", "Delete the waiver, or correct what it names.", details)


MATCHES_NOTHING = "matches-nothing"

_OF_ANY_CHECK: Messages = {
    "policy-failed": lambda facts: Message("the policy could not be checked", details=facts["errors"]),
    MATCHES_NOTHING: _matches_nothing,
    "waiver-unused": _waiver_unused,
    "waiver-expired": lambda facts: Message(
        f"{_waiver(facts)} expired on {facts['expires']}",
        "Fix what it waived and delete it, or give it a later date.",
        (facts["reason"] and f"its reason: {facts['reason']}",),
    ),
}
