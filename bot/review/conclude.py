"""From the jobs' outcomes to the report."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime

from bot import checks
from bot.analysis.changes.merging import merged
from bot.model.findings import Finding, Report, Stats
from bot.plumbing.errors import CannotCheck
from bot.review import moves, news, waiving
from bot.review.causes import with_causes
from bot.review.collecting import Collector, Done
from bot.review.comparison import Placement, grouped
from bot.review.defaults import without_defaults
from bot.review.gaps import Gap, gaps
from bot.review.locating import Locator
from bot.review.outcome import Outcome, SideResult
from bot.review.plan import Job, Plan
from bot.review.rules import Rules
from bot.review.unrendered import Unrendered


def conclude(
    plan: Plan, outcomes: Mapping[int, Outcome] | Iterable[Outcome | None], partial: bool = False
) -> Report:
    """`outcomes` go by position in `plan.jobs`. If `partial`, only what missing ones cannot change."""
    numbered = outcomes if isinstance(outcomes, Mapping) else dict(enumerate(outcomes))
    done = [(job, outcome) for index, job in enumerate(plan.jobs) if (outcome := numbered.get(index))]
    if not partial and len(done) < len(plan.jobs):
        raise CannotCheck("some scenarios were not rehearsed")
    done, dropped = without_defaults(plan, done)
    unchecked = [*gaps(plan, done, partial), *dropped]
    report = Report(
        stats=Stats(
            charts=len({job.head.chart for job, _ in done if job.head and not job.head.seeds}),
            clusters=sum(bool(job.head and job.head.seeds) for job, _ in done),
            scenarios=sum(bool(job.head and not job.is_derived) for job, _ in done),
            base_scenarios=sum(bool(job.base and not job.is_derived) for job, _ in done),
            unchecked=sum(_is_unchecked(job, outcome["head"]) for job, outcome in done if not job.is_derived),
            renders=sum(outcome["renders"] for _, outcome in done),
            cache_hits=sum(outcome["hits"] for _, outcome in done),
        ),
        head=(plan.merge.head if plan.merge else plan.head.tree).commit,
        merged=plan.merge is not None,
        conflict=plan.conflict,
        unchecked=tuple(dict.fromkeys(gap.what for gap in unchecked)),
        base=plan.base.tree.commit if plan.base else None,
        advisory=plan.rules.advisory,
    )
    locator = None if partial else Locator(plan, done)
    unrendered = Unrendered(plan, [] if partial or plan.request.scenarios or plan.request.only else done)
    unchecked += unrendered.gaps()
    if_merged = None
    if isinstance(plan.proposed, Rules) and not partial:
        if_merged = replace(report, findings=_findings(plan, plan.proposed, done, unchecked, locator))
    elif isinstance(plan.proposed, CannotCheck):
        if_merged = Report(error=str(plan.proposed))
    changed = {job.scenario: outcome["changes"] for job, outcome in done if outcome["changes"]}
    findings = _findings(plan, plan.rules, done, unchecked, locator)
    spent = unrendered.renders + (locator.renders if locator else 0)
    stats = replace(report.stats, renders=report.stats.renders + spent)
    return replace(report, stats=stats, findings=findings, changes=merged(changed), if_merged=if_merged)


def _is_unchecked(job: Job, head: SideResult | None) -> bool:
    return bool(head and head["failed"] and "install" not in head["steps"] and not job.scenario.must_fail)


def _is_advisory(job: Job) -> bool:
    """A change cannot exempt itself by editing the config."""
    return job.scenario.advisory and (not job.base or job.base.advisory)


def _findings(
    plan: Plan, rules: Rules, done: Done, unchecked: list[Gap], locator: Locator | None
) -> tuple[Finding, ...]:
    """A partial report has no locator: it is made often, and must not wait for a render."""
    clusters = {job.scenario.chart for job, _ in done if job.scenario.seeds}
    advisory = {job.scenario.chart for job, _ in done if _is_advisory(job)}
    compared = (
        placed.but(severity="warning", evidence={**placed.occurrence.evidence, "advisory": True})
        if placed.chart in advisory and placed.occurrence.severity == "error"
        else placed
        for placed in _compared(plan, rules, done, unchecked, partial=not locator)
    )
    groups = [(replace(one, of_cluster=one.chart in clusters), group) for one, group in grouped(compared)]
    found = locator.located(groups) if locator else [finding for finding, _ in groups]
    found = with_causes(found, [[placed.occurrence for placed in group] for _, group in groups])
    return tuple(plan.merge.located(one) if plan.merge and one.state != "fixed" else one for one in found)


def _compared(plan: Plan, rules: Rules, done: Done, unchecked: list[Gap], partial: bool) -> list[Placement]:
    today = datetime.now(UTC).date()
    base = Collector(plan, rules, done, "base", partial).collect(unchecked, today) if plan.base else []
    head = Collector(plan, rules, done, "head", partial).collect(unchecked, today)
    heads = {(job.scenario.chart, job.scenario.name): outcome["head"] for job, outcome in done}
    bases = {(job.scenario.chart, job.scenario.name): outcome["base"] for job, outcome in done}
    compared = [
        waiving.waived(placed, rules.waivers, today)
        for placed in _doubting_old_faults(news.of_derived(news.compared(base, head, done), done), bases)
        if placed.state != "fixed" or _was_rechecked(placed, heads, plan)
    ]
    return list(_without_repeated_failures(compared))


def _reports(placed: Placement) -> str:
    return checks.named(placed.policy.check).reports


def _without_repeated_failures(compared: list[Placement]) -> Iterator[Placement]:
    """A failure that is a new error needs no second finding, and one that is waived must not block."""
    failures = {
        (placed.chart, placed.scenario, placed.occurrence.step, placed.occurrence.object): placed.state
        for placed in compared
        if _reports(placed) == "failures"
        and placed.occurrence.severity == "error"
        and placed.state != "fixed"
    }
    for placed in compared:
        place = placed.chart, placed.scenario, placed.occurrence.step, placed.occurrence.object
        state = failures.get(place) if _reports(placed) == "gaps" else None
        if state == "waived":
            yield placed.but(severity="warning")
        elif state != "new":
            yield placed


def _doubting_old_faults(
    compared: list[Placement], bases: Mapping[tuple[str, str], SideResult | None]
) -> Iterator[Placement]:
    """A fault that shows only where the base does not render may be an old one, so it does not block."""

    def is_hidden(placed: Placement) -> bool:
        base, step = bases.get((placed.chart or "", placed.scenario or "")), placed.occurrence.step
        return bool(base and base["failed"] and str(step or "install") not in base["steps"])

    new = [placed for placed in compared if placed.state == "new"]
    certain = {
        (placed.policy.id, placed.chart, placed.occurrence.identity)
        for placed in new
        if not is_hidden(placed)
    }
    for placed in compared:
        found = placed.occurrence
        is_fault = _reports(placed) == "faults" and not found.gap
        if (
            placed.state == "new"
            and is_fault
            and (placed.policy.id, placed.chart, found.identity) not in certain
        ):
            severity = "warning" if found.severity == "error" else found.severity
            placed = placed.but(severity=severity, evidence={**found.evidence, "base_fails": True})
        yield placed


def _was_rechecked(placed: Placement, heads: Mapping[tuple[str, str], SideResult | None], plan: Plan) -> bool:
    """A fault is fixed only if the head was checked where it stood, or that place is gone."""
    if not placed.chart or not placed.scenario:
        return True
    head = heads.get((placed.chart, placed.scenario))
    if head is None:
        return not moves.still_exists(plan, placed.chart, placed.scenario)
    step = placed.occurrence.step
    if _reports(placed) == "failures":
        return str(step) in head["steps"] or (not placed.occurrence.gap and head["failed"])
    return not head["failed"] and (step is None or str(step) in head["steps"])
