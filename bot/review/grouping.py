"""The one place where occurrences become findings, and get their words and fingerprints."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from bot import checks
from bot.kube import fields
from bot.kube.objects import Ref
from bot.model.findings import SEVERITIES, STATES, Finding, Location, Occurrence, Place
from bot.model.messages import worded
from bot.plumbing.cache import key
from bot.policy.grade import reasons
from bot.review.outcome import Placement

_MOST_LINES = 8
_MOST_PLACES = 12


def grouped(everything: Iterable[Placement]) -> Iterator[tuple[Finding, list[Occurrence]]]:
    causes: dict[object, list[Placement]] = defaultdict(list)
    for placed in everything:
        one = placed.occurrence
        line = one.location if one.location and one.location.line else None
        place = one.together or (one.field, line, one.release)
        causes[
            placed.policy.id,
            placed.chart,
            placed.state,
            one.code,
            one.severity,
            key(one.cause),
            place,
            one.waiver,
        ].append(placed)
    taken: Counter[str] = Counter()
    for group in sorted(causes.values(), key=lambda group: _rank(group[0])):
        # No line numbers and no wording: a thread or a waiver must find it again after the next push.
        cause = key(
            group[0].policy.id, group[0].chart, sorted({placed.occurrence.identity for placed in group})
        )
        taken[cause] += 1
        occurrences = [placed.occurrence for placed in group]
        finding = _finding(group, key(cause, taken[cause])[:12])
        yield _with_lines(finding, occurrences) if finding.state == "new" else finding, occurrences


def _rank(placed: Placement) -> tuple[int, int, str, str]:
    severity = placed.occurrence.severity
    return STATES.index(placed.state), SEVERITIES.index(severity), placed.chart or "", placed.policy.id


def _finding(group: Sequence[Placement], fingerprint: str) -> Finding:
    policy, chart, _, first, state = group[0]
    check, occurrences = checks.named(policy.check), [placed.occurrence for placed in group]
    objects: dict[object, Ref | None] = {}
    for one in occurrences:
        objects.setdefault(one.identity[:5], one.object)
    field = first.field if all(one.field == first.field for one in occurrences) else ()
    message = worded(_with_each(first, occurrences), check.messages)
    return Finding(
        policy=policy.id,
        check=policy.check,
        severity=first.severity,
        state=state,
        message=message.text,
        remedy=policy.remedy or message.remedy or policy.default_remedy,
        fingerprint=fingerprint,
        chart=chart,
        scenarios=tuple(dict.fromkeys(placed.scenario for placed in group if placed.scenario)),
        steps=tuple(dict.fromkeys(str(one.step) for one in occurrences if one.step)),
        objects=tuple(filter(None, objects.values())),
        field=fields.spell(field) or None,
        location=first.location if all(one.location == first.location for one in occurrences) else None,
        details=(*message.details, *reasons(first)),
        suggestion=first.suggestion,
        waiver=first.waiver,
        code=first.code,
        is_gap=check.reports == "gaps",
        release=first.release if all(one.release == first.release for one in occurrences) else None,
        is_rule=bool(first.rule),
        rank=check.rank,
        values=min((one.made_up[1] for one in occurrences if one.made_up), key=_size, default=None),
    )


def _size(values: object) -> int:
    return len(list(fields.leaves(values)))


def _with_each(first: Occurrence, occurrences: list[Occurrence]) -> Occurrence:
    """The first speaks for all, but for the evidence `each`: a line that every one has of its own."""
    lines = list(dict.fromkeys(one.evidence["each"] for one in occurrences if "each" in one.evidence))
    more = [f"and {len(lines) - _MOST_LINES} more"] * (len(lines) > _MOST_LINES)
    return first.with_evidence(each=[*lines[:_MOST_LINES], *more])


def _with_lines(finding: Finding, occurrences: list[Occurrence]) -> Finding:
    """At a line that the change edits, if there is one. The other occurrences' lines are named too."""
    traced = [one.lines for one in occurrences if one.lines]
    traced.sort(key=lambda lines: (not lines.is_edited, not lines.origin))
    if not traced:
        return finding
    places: dict[Location, Place] = {}
    for place in (*traced[0].places, *(lines.places[0]._replace(role="also") for lines in traced[1:])):
        places.setdefault(place.location, place)
    first, *related = places.values()
    return replace(
        finding,
        location=first.location,
        excerpt=first.excerpt,
        related=tuple(related[:_MOST_PLACES]),
        suggestion=traced[0].suggestion or finding.suggestion,
    )
