"""Wording an occurrence from a table of messages. No logic reads the result.

A template names facts of the occurrence's `cause` and `evidence`, or its `object` or `field`:

    {name}          the fact; a list is joined with commas, and a `variant` gives that row's text
    {name.remedy}   the remedy of a `variant`
    {*name}         in details: one line for each item of a list
    {?name}         nothing, but the fact must be there; with {!name} it must be absent
    a {kind}        with `an` where that kind needs it
    [[...]]         left out if a fact in it is absent, as a line of details and a remedy are
"""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from bot.kube import fields
from bot.model.findings import Occurrence
from bot.plumbing.phrases import article

_FACT = re.compile(r"\{([?!*]?)(\w+)(\.remedy)?\}")
_ARTICLE = re.compile(r"\ba (?=\{(\w*kind)\})")
_OPTIONAL = re.compile(r"\[\[(.*?)\]\]")


class Message(NamedTuple):
    text: str  # one line, from the facts of `cause` alone
    remedy: str = ""  # more exact than the check's
    details: tuple[str, ...] = ()


Facts = Mapping[str, Any]  # an occurrence's `cause` and `evidence`, and its `object` and `field` as text
Messages = Mapping[str, Message | Callable[[Facts], Message]]  # by code


def variant(code: str | None) -> dict[str, str] | None:
    """A fact that is itself a code, worded by another row of the table."""
    return {"code": code} if code else None


def worded(occurrence: Occurrence, messages: Messages) -> Message:
    table: Messages = {**_OF_ANY_CHECK, **messages}
    facts = {"object": occurrence.object and str(occurrence.object), "field": fields.spell(occurrence.field)}
    facts |= {**occurrence.evidence, **occurrence.cause}
    if callable(row := table[occurrence.code]):
        message = row(facts)
        return message._replace(details=tuple(filter(None, message.details)))
    text, remedy, details = row
    lines = (line for template in details for line in _lines(template, facts, table))
    return Message(_filled(text, facts, table), "".join(_lines(remedy, facts, table)), tuple(lines))


def _lines(template: str, facts: Mapping[str, Any], table: Messages) -> Iterator[str]:
    listed = next((name for sign, name, _ in _FACT.findall(template) if sign == "*"), None)
    for each in ({**facts, listed: item} for item in facts.get(listed) or ()) if listed else [facts]:
        if _is_complete(_OPTIONAL.sub("", template), each):
            yield _filled(template, each, table)


def _is_complete(template: str, facts: Mapping[str, Any]) -> bool:
    return all(bool(facts.get(name)) != (sign == "!") for sign, name, _ in _FACT.findall(template))


def _filled(template: str, facts: Mapping[str, Any], table: Messages) -> str:
    def fact(match: re.Match[str]) -> str:
        value = None if match[1] in ("?", "!") else facts.get(match[2])
        if isinstance(value, dict):
            row = table[value["code"]]
            assert not callable(row)
            return _filled(row.remedy if match[3] else row.text, facts, table)
        return ", ".join(value) if isinstance(value, list) else str(value or "")

    template = _ARTICLE.sub(lambda match: f"{article(str(facts.get(match[1])))} ", template)
    parts = enumerate(_OPTIONAL.split(template))
    return "".join(_FACT.sub(fact, part) for at, part in parts if at % 2 == 0 or _is_complete(part, facts))


MATCHES_NOTHING = "matches-nothing"

_OF_ANY_CHECK = {
    "policy-failed": Message("the policy could not be checked", details=("{*errors}",)),
    MATCHES_NOTHING: Message(
        "the policy matches nothing",
        "Correct the policy's selectors, or delete it: as it stands, it checks nothing.",
        (
            "{?ran}what its `with` names is in no scenario that it applies to",
            "no scenario that it selects has the steps {steps}[[; the scenarios are {scenarios}]]",
            "{?paths}no file matches its `paths`",
            "{groups}: no such API group is known or named here",
        ),
    ),
    "waiver-unused": Message(
        "the waiver of {policy}[[ for {waived}]] is unused",
        "Delete the waiver, or correct what it names.",
        (
            "{?unknown}no active policy has the id {policy}[[; did you mean {nearest}?]]",
            "{?finds_nothing}{policy} finds nothing",
            "`{key}: {pattern}` matches none of the policy's findings, which have "
            "[[{have}]][[{!have}no {key}]]",
        ),
    ),
    "waiver-expired": Message(
        "the waiver of {policy}[[ for {waived}]] expired on {expires}",
        "Fix what it waived and delete it, or give it a later date.",
        ("its reason: {reason}",),
    ),
}
