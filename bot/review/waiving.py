"""Applying waivers, and reporting those that have expired or are not used."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import date
from fnmatch import fnmatchcase
from typing import Any

from bot import checks
from bot.model.findings import Location, Occurrence, Waiver
from bot.model.policy import Policy
from bot.model.scenario import WaiverRule
from bot.plumbing.globs import selects_scenario
from bot.plumbing.phrases import nearest, quoted, some
from bot.review.outcome import Placement

_MOST_NAMED = 8


def waived(placed: Placement, waivers: Iterable[WaiverRule], today: date) -> Placement:
    """The occurrence as waived if a waiver in force covers it: its own, in a script, or the config's."""
    offered = [placed.occurrence.waiver] + [_granted(waiver) for waiver in waivers if _covers(waiver, placed)]
    granted = next((one for one in offered if one and not _expired(one, today)), None)
    if placed.state == "fixed" or not granted:
        return placed
    return placed.but(waiver=granted)._replace(state="waived")


def complaints(
    waivers: Iterable[WaiverRule],
    found: list[Placement],
    policies: Mapping[str, Policy],
    today: date,
    is_complete: Callable[[str], bool],
) -> Iterator[Placement]:
    """About one side's waivers. One is unused only if all that it might cover was checked."""
    for waiver in waivers:
        policy = policies.get(waiver.policy)
        identity = ("waiver", *(part or "" for part in (waiver.object, waiver.chart, waiver.scenario)))
        what = {"policy": waiver.policy, "waived": waiver.object}
        if _expired(_granted(waiver), today):
            yield _expiry(policy or _stand_in(waiver), identity, what, _granted(waiver), waiver.location)
        elif is_complete(waiver.policy) and not any(_covers(waiver, placed) for placed in found):
            unused = Occurrence(
                "waiver-unused",
                "warning",
                cause=what,
                evidence=_why_unused(waiver, found, policies),
                location=waiver.location,
                gap=True,
                identity=identity,
            )
            yield Placement(replace(policy or _stand_in(waiver), remedy=None), None, None, unused)
    for placed in found:
        own = placed.occurrence.waiver
        if own and _expired(own, today):
            identity, what = (
                ("waiver", *placed.occurrence.identity),
                {"policy": placed.policy.id, "waived": None},
            )
            yield _expiry(placed.policy, identity, what, own, placed.occurrence.location)


def _why_unused(waiver: WaiverRule, found: list[Placement], policies: Mapping[str, Policy]) -> dict[str, Any]:
    """The first of its keys that leaves no finding, and what that key could have named."""
    if waiver.policy not in policies:
        using = [policy.id for policy in policies.values() if policy.check == waiver.policy]
        near = next(iter(using), None) or nearest(waiver.policy, policies)
        return {"unknown": True, "nearest": near and quoted(near)}
    left = [placed for placed in found if placed.policy.id == waiver.policy]
    if not left:
        return {"finds_nothing": True}
    for key, narrowed in (
        ("chart", replace(waiver, scenario=None, object=None)),
        ("scenario", replace(waiver, object=None)),
    ):
        covered = [placed for placed in left if _covers(narrowed, placed)]
        if not covered:
            return _unmatched(key, getattr(waiver, key), (getattr(placed, key) for placed in left))
        left = covered
    places = (placed.occurrence.object or placed.occurrence.location for placed in left)
    names = (place.path if isinstance(place, Location) else place and str(place) for place in places)
    return _unmatched("object", waiver.object, names)


def _unmatched(key: str, pattern: str | None, names: Iterable[str | None]) -> dict[str, Any]:
    return {"key": key, "pattern": pattern, "have": some(sorted(set(filter(None, names))), _MOST_NAMED)}


def _expiry(
    policy: Policy,
    identity: tuple[str, ...],
    what: dict[str, Any],
    granted: Waiver,
    location: Location | None,
) -> Placement:
    occurrence = Occurrence(
        "waiver-expired",
        "warning",
        cause=what | {"expires": granted.expires},
        evidence={"reason": granted.reason},
        location=location,
        gap=True,
        identity=("expired", *identity),
    )
    return Placement(replace(policy, remedy=None), None, None, occurrence)


def _stand_in(waiver: WaiverRule) -> Policy:
    return Policy(
        waiver.policy, next(name for name in checks.names() if checks.named(name).reports == "gaps"), ()
    )


def _granted(waiver: WaiverRule) -> Waiver:
    return Waiver(waiver.reason, str(waiver.location), waiver.expires.isoformat() if waiver.expires else None)


def _expired(granted: Waiver, today: date) -> bool:
    """A waiver holds through the day that it names."""
    return bool(granted.expires and granted.expires < today.isoformat())


def _covers(waiver: WaiverRule, placed: Placement) -> bool:
    if waiver.policy != placed.policy.id:
        return False
    if waiver.chart and not fnmatchcase(placed.chart or "", waiver.chart):
        return False
    names = (waiver.scenario, f"{waiver.scenario} with *=*")  # and those derived from it
    if waiver.scenario and not selects_scenario(placed.scenario or "", map(str, names)):
        return False
    ref, location = placed.occurrence.object, placed.occurrence.location
    if not waiver.object or (ref and ref.matches(waiver.object)):
        return True
    return bool(location and fnmatchcase(location.path, waiver.object))
