"""Occurrences against the base's, one by one; then those with one cause, together as a finding."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from bot import checks
from bot.kube import fields
from bot.kube.objects import Ref
from bot.model.findings import SEVERITIES, STATES, Finding, Occurrence, State
from bot.model.messages import worded
from bot.model.policy import Policy
from bot.plumbing.cache import key
from bot.policy.grade import grade

_MOST_LINES = 8


class Placement(NamedTuple):
    """An occurrence with its policy, chart and scenario, under the names that the head gives them."""

    policy: Policy
    chart: str | None
    scenario: str | None
    occurrence: Occurrence
    state: State = "new"

    def but(self, **changes: Any) -> "Placement":
        """With these fields of its occurrence changed."""
        return self._replace(occurrence=replace(self.occurrence, **changes))


def compare(base: Iterable[Placement], head: Iterable[Placement]) -> list[Placement]:
    """The head's as new or existing, and the rest of the base's as fixed. What worsens to an error is new."""
    known: dict[object, list[Placement]] = defaultdict(list)
    for placed in base:
        known[_identity(placed)].append(placed)
    # Of several alike, those that still stand on the same line are the old ones.
    unmoved = {(identity, placed.occurrence.location) for identity, all in known.items() for placed in all}
    listed = list(head)
    for index in sorted(
        range(len(listed)), key=lambda i: (_identity(listed[i]), listed[i].occurrence.location) not in unmoved
    ):
        placed = listed[index]
        if alike := known.get(_identity(placed)):
            same = (at for at, old in enumerate(alike) if _spot(old) == _spot(placed))
            old = alike.pop(next(same, 0))
            if placed.occurrence.severity != "error" or old.occurrence.severity == "error":
                listed[index] = placed._replace(state="existing")
    return listed + [placed._replace(state="fixed") for alike in known.values() for placed in alike]


def _identity(placed: Placement) -> object:
    one = placed.occurrence
    return placed.policy.id, placed.chart, placed.scenario, one.step, one.gap, one.identity


def _spot(placed: Placement) -> object:
    return placed.occurrence.severity, placed.occurrence.location, placed.occurrence.field


def grouped(everything: Iterable[Placement]) -> list[tuple[Finding, list[Placement]]]:
    """The one place where occurrences become findings, and get their words."""
    causes: dict[object, list[Placement]] = defaultdict(list)
    for placed in everything:
        one = placed.occurrence
        line = one.location if one.location and one.location.line else None
        place = one.together or (one.field, line, one.release)
        cause = one.code, one.severity, key(one.cause), place, one.waiver
        causes[placed.policy.id, placed.chart, placed.state, cause].append(placed)
    groups = sorted(causes.values(), key=lambda group: _rank(group[0]))
    return list(zip(_findings(groups), groups, strict=True))


def _with_each(first: Occurrence, occurrences: list[Occurrence]) -> Occurrence:
    """The first speaks for all, but for the evidence `each`: a line that every one has of its own."""
    lines = list(dict.fromkeys(one.evidence["each"] for one in occurrences if "each" in one.evidence))
    more = [f"and {len(lines) - _MOST_LINES} more"] * (len(lines) > _MOST_LINES)
    return first.with_evidence(each=[*lines[:_MOST_LINES], *more])


def _rank(placed: Placement) -> tuple[int, int, str, str]:
    return (
        STATES.index(placed.state),
        SEVERITIES.index(placed.occurrence.severity),
        placed.chart or "",
        placed.policy.id,
    )


def _findings(groups: Iterable[list[Placement]]) -> Iterator[Finding]:
    taken: Counter[str] = Counter()
    for group in groups:
        policy, chart, _, first, state = group[0]
        occurrences = [placed.occurrence for placed in group]
        # No line numbers and no wording: a thread or a waiver must find it again after the next push.
        cause = key(policy.id, chart, sorted({placed.occurrence.identity for placed in group}))
        taken[cause] += 1
        objects: dict[object, Ref | None] = {}
        for one in occurrences:
            objects.setdefault(one.identity[:5], one.object)
        field = first.field if all(one.field == first.field for one in occurrences) else ()
        message = worded(_with_each(first, occurrences), checks.named(policy.check).messages)
        yield Finding(
            policy=policy.id,
            check=policy.check,
            severity=first.severity,
            state=state,
            message=message.text,
            remedy=policy.remedy or message.remedy or policy.default_remedy,
            fingerprint=key(cause, taken[cause])[:12],
            chart=chart,
            scenarios=tuple(dict.fromkeys(placed.scenario for placed in group if placed.scenario)),
            steps=tuple(dict.fromkeys(str(one.step) for one in occurrences if one.step)),
            objects=tuple(filter(None, objects.values())),
            field=fields.spell(field) or None,
            location=first.location if all(one.location == first.location for one in occurrences) else None,
            details=(*message.details, *grade(first, policy).why),
            suggestion=first.suggestion,
            waiver=first.waiver,
            code=first.code,
            release=first.release if all(one.release == first.release for one in occurrences) else None,
        )
