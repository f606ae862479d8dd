"""Giving the new occurrences of a scenario their lines, while its snapshots are at hand."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from bot import checks
from bot.analysis.edits import Edits
from bot.model import steps
from bot.model.findings import Occurrence, StepId
from bot.model.scenario import RootManifests
from bot.model.steps import INSTALL, TWIN, UPGRADE
from bot.plumbing.cache import key
from bot.review.outcome import Placement
from bot.trace.places import Places, Step, Target, places
from bot.trace.quoting import Quoter

if TYPE_CHECKING:
    from bot.review.run import ScenarioRun

_MOST_TARGETS = 12  # of one cause


def with_given_line(placed: Placement, quoter: Quoter) -> Placement:
    """With an excerpt, if the check has named the line itself."""
    check, location = checks.named(placed.policy.check), placed.occurrence.location
    if placed.state != "new" or not (location and location.line) or check.quotes_source:
        return placed
    return placed.but(lines=quoter.given(location, check.hides_values))


def needs_tracing(placed: Placement) -> bool:
    one = placed.occurrence
    return (
        placed.state == "new" and bool(one.object and one.step) and not (one.location and one.location.line)
    )


def traced(found: Sequence[Placement], run: "ScenarioRun", quoter: Quoter) -> list[Placement]:
    """Tracing takes a render, so the scenarios of a chart share what does not stand in their own values."""
    wanted = dict(_wanted(found))
    sightings: dict[StepId, dict[Target, None]] = defaultdict(dict)
    for index, target in wanted.items():
        for step in _steps(found[index].occurrence):
            sightings[step][target] = None
    lock, shared = run.memo(
        ("traced", run.scenario.chart), lambda: (threading.Lock(), dict[Target, Places]())
    )
    with lock:
        known = dict(shared)
        # The upgrade knows what changed, and mostly shows all that the other steps do.
        for step in sorted(sightings, key=lambda step: (step != UPGRADE, -len(sightings[step]), str(step))):
            if targets := [target for target in sightings[step] if target not in known]:
                known |= {
                    one: at for one, at in zip(targets, _places(run, step, targets), strict=True) if at.leads
                }
        own = set(run.scenario.values)
        shared |= {
            one: at for one, at in known.items() if own.isdisjoint(lead.location.path for lead in at.leads)
        }
    result = [with_given_line(placed, quoter) for placed in found]
    for index, target in wanted.items():
        if target in known:
            placed = found[index]
            hides_values = checks.named(placed.policy.check).hides_values
            result[index] = placed.but(
                lines=quoter.traced(placed.occurrence, target, known[target], hides_values)
            )
    return result


def _wanted(found: Sequence[Placement]) -> Iterator[tuple[int, Target]]:
    counts: Counter[object] = Counter()
    for index, placed in enumerate(found):
        one = placed.occurrence
        cause = placed.policy.id, one.code, key(one.cause), one.step, one.together or one.field
        if needs_tracing(placed) and one.object and counts[cause] < _MOST_TARGETS:
            counts[cause] += 1
            field, drawn_by, _, ref, _ = one.pointer
            yield index, Target(ref or one.object, field or one.field, drawn_by, one.severity == "info")


def _steps(found: Occurrence) -> tuple[StepId, ...]:
    step = UPGRADE if found.pointer.removed or not found.step else found.step._replace(probe=None)
    return (
        (INSTALL, TWIN) if step == TWIN else (step,)
    )  # what a second release clashes with is the first one's


def _places(run: "ScenarioRun", id: StepId, targets: Sequence[Target]) -> list[Places]:
    from bot.trace.tracer import Tracer

    row = next((one for one in steps.rows(run.scenario, id.step) if one.id == id), None)
    snapshot = run.head_at(row) if row else None
    if not snapshot or snapshot.failure:
        return [Places([])] * len(targets)
    head = run.trees["head"]
    overlay = run.scenario.chart if run.scenario.root_manifests == RootManifests() else ""
    step = Step(Tracer(snapshot, head, overlay), None, None)
    if previous := snapshot.previous:
        side = run.side_of(previous)
        since = run.edits if side == "base" else None if side == "head" else Edits(run.trees[side], head, {})
        step = Step(step.tracer, Tracer(previous, run.trees[side], overlay), since)
    return places(targets, step, run.edits)
