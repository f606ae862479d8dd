"""Grading the occurrences of both sides, and holding the head's against the base's one by one."""

from collections import defaultdict
from collections.abc import Iterable

from bot import checks
from bot.model.steps import INSTALL
from bot.policy.grade import grade
from bot.review.outcome import Placement, SideResult


def compared(base: Iterable[Placement], head: Iterable[Placement]) -> list[Placement]:
    """The head's as new or existing, and the rest of the base's as fixed. What worsens to an error is new."""
    known: dict[object, list[Placement]] = defaultdict(list)
    for placed in map(graded, base):
        known[_sighting(placed)].append(placed)
    listed = list(map(graded, head))
    # Of several alike, those that still stand on the same line are the old ones.
    lines = {(sighting, one.occurrence.location) for sighting, alike in known.items() for one in alike}
    has_moved = [(_sighting(one), one.occurrence.location) not in lines for one in listed]
    for index in sorted(range(len(listed)), key=has_moved.__getitem__):
        placed = listed[index]
        is_old = False
        if alike := known.get(_sighting(placed)):
            old = alike.pop(next((at for at, old in enumerate(alike) if _spot(old) == _spot(placed)), 0))
            is_old = placed.occurrence.severity != "error" or old.occurrence.severity == "error"
        if is_old if placed.occurrence.is_old is None else placed.occurrence.is_old:
            listed[index] = placed._replace(state="existing")
    return listed + [placed._replace(state="fixed") for alike in known.values() for placed in alike]


def doubting_age(placed: Placement, base: SideResult | None) -> Placement:
    """A fault at a step that the base does not reach may be an old one."""
    step = (placed.occurrence.step or INSTALL)._replace(probe=None)
    if is_fault(placed) and base and base["failed"] and str(step) not in base["steps"]:
        return placed._replace(occurrence=placed.occurrence.doubted("base-fails"))
    return placed


def was_rechecked(placed: Placement, head: SideResult | None) -> bool:
    """Whether the head was checked where the base has a fault, so that it can be called fixed."""
    step, reports = placed.occurrence.step, checks.named(placed.policy.check).reports
    if head is None or reports == "gaps":
        return reports != "gaps"
    if reports == "failures":
        return str(step) in head["steps"] or (not placed.occurrence.gap and head["failed"])
    return not head["failed"] and (step is None or str(step) in head["steps"])


def is_fault(placed: Placement) -> bool:
    """As opposed to a failure to render, or a gap."""
    return checks.named(placed.policy.check).reports == "faults" and not placed.occurrence.gap


def graded(placed: Placement) -> Placement:
    return placed.but(severity=grade(placed.occurrence, placed.policy))


def _sighting(placed: Placement) -> object:
    return placed.fault, placed.scenario, placed.occurrence.step, placed.occurrence.gap


def _spot(placed: Placement) -> object:
    return placed.occurrence.severity, placed.occurrence.location, placed.occurrence.field
