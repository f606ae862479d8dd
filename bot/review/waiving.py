"""Applying waivers, and reporting those that have expired or are not used."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import date
from fnmatch import fnmatchcase

from bot.findings import Allowance, Location, Occurrence
from bot.policy.model import Policy
from bot.project.mistakes import nearest, quoted
from bot.project.model import Waiver
from bot.report.wording import some
from bot.review.comparison import Seen

_MOST_NAMED = 8


def waived(seen: Seen, waivers: Iterable[Waiver], today: date) -> Seen:
    """The occurrence as waived if a waiver in force covers it: its own, in a script, or the config's."""
    offered = [seen.occurrence.waiver] + [_allowance(waiver) for waiver in waivers if _covers(waiver, seen)]
    allowance = next((one for one in offered if one and not _expired(one, today)), None)
    if seen.state == "fixed" or not allowance:
        return seen._replace(occurrence=replace(seen.occurrence, waiver=None)) if offered[0] else seen
    return seen._replace(occurrence=replace(seen.occurrence, waiver=allowance), state="waived")


def complaints(
    waivers: Iterable[Waiver], found: list[Seen], policies: Mapping[str, Policy], today: date, complete: bool
) -> Iterator[Seen]:
    """About one side's waivers. One is unused only if all that it might cover was checked."""
    for waiver in waivers:
        policy = policies.get(waiver.policy)
        identity = ("waiver", *(part or "" for part in (waiver.object, waiver.chart, waiver.scenario)))
        what = " ".join(filter(None, (waiver.policy, waiver.object and f"for {waiver.object}")))
        if _expired(_allowance(waiver), today):
            yield _expiry(policy or _stand_in(waiver), identity, what, _allowance(waiver), waiver.location)
        elif complete and not any(_covers(waiver, seen) for seen in found):
            why = (_why_unused(waiver, found, policies),)
            message = f"the waiver of {what} is unused"
            remedy = "Delete the waiver, or correct what it names."
            unused = Occurrence(
                "warning", message, details=why, location=waiver.location, remedy=remedy, gap=True
            )
            yield Seen(replace(policy or _stand_in(waiver), remedy=None), None, None, unused, identity)
    for seen in found:
        own = seen.occurrence.waiver
        if own and _expired(own, today):
            yield _expiry(
                seen.policy, ("waiver", *seen.identity), seen.policy.id, own, seen.occurrence.location
            )


def _why_unused(waiver: Waiver, found: list[Seen], policies: Mapping[str, Policy]) -> str:
    """The first of its keys that leaves no finding, and what that key could have named."""
    if waiver.policy not in policies:
        using = [policy.id for policy in policies.values() if policy.check == waiver.policy]
        near = next(iter(using), None) or nearest(waiver.policy, policies)
        advice = f"; did you mean {quoted(near)}?" if near else ""
        return f"no active policy has the id {waiver.policy}{advice}"
    left = [seen for seen in found if seen.policy.id == waiver.policy]
    if not left:
        return f"{waiver.policy} finds nothing"
    for key, narrowed in (
        ("chart", replace(waiver, scenario=None, object=None)),
        ("scenario", replace(waiver, object=None)),
    ):
        covered = [seen for seen in left if _covers(narrowed, seen)]
        if not covered:
            return _unmatched(key, getattr(waiver, key), (getattr(seen, key) for seen in left))
        left = covered
    places = (seen.occurrence.object or seen.occurrence.location for seen in left)
    names = (place.path if isinstance(place, Location) else place and str(place) for place in places)
    return _unmatched("object", waiver.object, names)


def _unmatched(key: str, pattern: str | None, names: Iterable[str | None]) -> str:
    listed = some(sorted(set(filter(None, names))), _MOST_NAMED)
    return f"`{key}: {pattern}` matches none of the policy's findings, which have {listed or f'no {key}'}"


def _expiry(
    policy: Policy, identity: tuple[str, ...], what: str, allowance: Allowance, location: Location | None
) -> Seen:
    occurrence = Occurrence(
        "warning",
        f"the waiver of {what} expired on {allowance.expires}",
        details=(f"its reason: {allowance.reason}",),
        location=location,
        remedy="Fix what it waived and delete it, or give it a later date.",
        gap=True,
    )
    return Seen(replace(policy, remedy=None), None, None, occurrence, ("expired", *identity))


def _stand_in(waiver: Waiver) -> Policy:
    return Policy(waiver.policy, "coverage", ())


def _allowance(waiver: Waiver) -> Allowance:
    return Allowance(
        waiver.reason, str(waiver.location), waiver.expires.isoformat() if waiver.expires else None
    )


def _expired(allowance: Allowance, today: date) -> bool:
    """A waiver holds through the day that it names."""
    return bool(allowance.expires and allowance.expires < today.isoformat())


def _covers(waiver: Waiver, seen: Seen) -> bool:
    if waiver.policy != seen.policy.id:
        return False
    for pattern, name in ((waiver.chart, seen.chart), (waiver.scenario, seen.scenario)):
        if pattern and not fnmatchcase(name or "", pattern):
            return False
    ref, location = seen.occurrence.object, seen.occurrence.location
    if not waiver.object or (ref and ref.matches(waiver.object)):
        return True
    return bool(location and fnmatchcase(location.path, waiver.object))
