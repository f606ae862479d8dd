"""Which occurrences are new, where matching them one by one is not enough: added and derived scenarios."""

from collections.abc import Iterator

from bot import checks
from bot.checks import renders
from bot.review.collecting import Done
from bot.review.comparison import Placement, compare


def compared(base: list[Placement], head: list[Placement], done: Done) -> list[Placement]:
    added = {(job.scenario.chart, job.scenario.name): job.scenario for job, _ in done if not job.base}
    steps = {
        (job.scenario.chart, job.scenario.name): result["steps"]
        for job, outcome in done
        if (result := outcome["base"])
    }
    known = [
        placed
        for placed in base
        # A fault that stands in the values of an added scenario came with them.
        if not ((scenario := added.get(_scenario(placed))) and _is_in(placed, scenario.values))
    ]
    for chart, name in added.keys() - steps.keys():
        known += _of_other_scenarios(base, chart, name)
    traits = {_trait(placed) for placed in known}
    return [
        _by_trait(placed, traits, steps.get(_scenario(placed), []))
        for placed in compare(known, head)
        if not placed.occurrence.dormant and (placed.state != "fixed" or _scenario(placed) not in added)
    ]


def of_derived(compared: list[Placement], done: Done) -> list[Placement]:
    """Nobody need run a derived scenario, so it tells only of new faults that no other scenario shows."""
    derived = {(job.scenario.chart, job.scenario.name) for job, _ in done if job.is_derived}
    broken = {
        (job.scenario.chart, job.scenario.name) for job, one in done if job.scenario.is_flip and one["head"]
    }
    # The user has asked for a flip, so its failure is told like that of any scenario, a `fail` included.
    own = [
        placed
        for placed in compared
        if _scenario(placed) not in derived
        or (_scenario(placed) in broken and placed.state == "new" and placed.occurrence.code == "fails")
    ]
    told = {_fault(placed) for placed in own if placed.state != "fixed"}
    return own + [
        # Apart from the others, whose fingerprints must not depend on what is derived.
        _unless_asked_for(placed.but(cause={**placed.occurrence.cause, "derived": True}))
        for placed in compared
        if _scenario(placed) in derived and placed.state == "new" and _fault(placed) not in told
        if placed.occurrence.severity != "info" and not renders.is_refusal(placed.occurrence)
    ]


def _unless_asked_for(placed: Placement) -> Placement:
    """Charts let users turn off the `lookup` that keeps a value. If we did that, a new value is no fault."""
    turns_off = "=false" in (placed.scenario or "").rpartition(" with ")[2]
    return placed.but(severity="info") if turns_off and placed.policy.check == "converges" else placed


def _fault(placed: Placement) -> object:
    return placed.policy.id, placed.chart, placed.occurrence.identity


def _scenario(placed: Placement) -> tuple[str, str]:
    return placed.chart or "", placed.scenario or ""


def _is_in(placed: Placement, paths: tuple[str, ...]) -> bool:
    return bool(placed.occurrence.location and placed.occurrence.location.path in paths)


def _of_other_scenarios(base: list[Placement], chart: str, name: str) -> Iterator[Placement]:
    """The base's faults under any values, for an added scenario whose values the base's chart refuses."""
    for placed in base:
        is_fault = checks.named(placed.policy.check).reports == "faults" and not placed.occurrence.gap
        if is_fault and placed.chart == chart and placed.scenario:
            yield placed._replace(scenario=name)


def _trait(placed: Placement) -> object:
    return placed.policy.id, _scenario(placed), placed.occurrence.trait


def _by_trait(placed: Placement, traits: set[object], base_steps: list[str]) -> Placement:
    """A trait of the whole chart is a fault only in the change that brings it. Elsewhere it is a note."""
    found = placed.occurrence
    if not found.trait:
        return placed
    if placed.state == "new" and _trait(placed) in traits:
        # It stays a finding of its own, so that the one about the older objects keeps its fingerprint.
        placed = placed.but(together="added")._replace(state="existing")
    elif placed.state == "new" and str(found.step) in base_steps:
        return placed.but(evidence={**found.evidence, "brought": True})
    return placed if placed.policy.severity else placed.but(severity="info")
