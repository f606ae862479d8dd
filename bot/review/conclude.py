"""Merging the jobs' outcomes into the report. Nothing here changes a severity."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime

from bot import checks
from bot.analysis.changes.merging import merged
from bot.model.findings import Finding, Report, Stats
from bot.model.scenario import WaiverRule
from bot.plumbing.errors import CannotCheck
from bot.review import waiving
from bot.review.causes import with_causes
from bot.review.comparison import compared, is_fault
from bot.review.defaults import Done, without_defaults
from bot.review.grouping import grouped
from bot.review.outcome import Outcome, Placement, SideResult, loaded
from bot.review.overview import LastJob, Which
from bot.review.plan import Job, Plan
from bot.review.rules import Rules


def conclude(plan: Plan, outcomes: Mapping[int, Outcome], partial: bool = False) -> Report:
    """`outcomes` go by position in `plan.jobs`. If `partial`, only what missing ones cannot change."""
    done = [(job, outcome) for index, job in enumerate(plan.jobs) if (outcome := outcomes.get(index))]
    if not partial and len(done) < len(plan.jobs):
        raise CannotCheck("some scenarios were not rehearsed")
    kept = without_defaults(plan, done)
    report = Report(
        stats=_stats(kept, done),
        head=(plan.merge.head if plan.merge else plan.head.tree).commit,
        base=plan.base.tree.commit if plan.base else None,
        merged=plan.merge is not None,
        conflict=plan.conflict,
        advisory=plan.rules.advisory,
    )
    if partial:
        sure = [
            (job, outcome) for job, outcome in kept if not (job.is_derived or _lacks_base(plan, job, outcome))
        ]
        found = [one for one in _of_jobs(plan, plan.rules, sure) if one.policy.severity != "off"]
        return replace(
            report, findings=_findings(plan, _without_repeated_failures(_waived(found, plan.rules)))
        )
    if_merged = Report(error=str(plan.proposed)) if isinstance(plan.proposed, CannotCheck) else None
    if isinstance(plan.proposed, Rules):
        if_merged = _under(plan.proposed, plan, report, done, kept)
    changes = merged({job.scenario: outcome["changes"] for job, outcome in kept if outcome["changes"]})
    return replace(_under(plan.rules, plan, report, done, kept), changes=changes, if_merged=if_merged)


def _stats(kept: Done, done: Done) -> Stats:
    asked = [(job, outcome) for job, outcome in kept if not job.is_derived]
    own = [(job, outcome) for job, outcome in asked if outcome["head"] or outcome["base"] or not job.head]
    return Stats(
        charts=len({job.head.chart for job, _ in own if job.head and not job.head.root_manifests}),
        clusters=sum(bool(job.head and job.head.root_manifests) for job, _ in own),
        scenarios=sum(bool(job.head) for job, _ in own),
        base_scenarios=sum(bool(job.base) for job, _ in own),
        unchecked=sum(_fails(outcome["head"]) and not job.scenario.must_fail for job, outcome in own),
        unreached=len(asked) - len(own),
        renders=sum(outcome["renders"] for _, outcome in done),
        cache_hits=sum(outcome["hits"] for _, outcome in done),
    )


def _fails(side: SideResult | None) -> bool:
    return bool(side and side["failed"] and "install" not in side["steps"])


def _lacks_base(plan: Plan, job: Job, outcome: Outcome) -> bool:
    return bool(plan.base and outcome["head"] and (not outcome["base"] or _fails(outcome["base"])))


def _under(rules: Rules, plan: Plan, report: Report, done: Done, kept: Done) -> Report:
    last = LastJob(plan, rules, done, kept)
    found = [*_of_jobs(plan, rules, kept), *last.found()]
    unchecked = tuple(
        dict.fromkeys(filter(None, (one.occurrence.unchecked for one in found if one.state == "new")))
    )
    found = [one for one in _without_repeated_failures(_waived(found, rules)) if one.policy.severity != "off"]
    found += _about_waivers(plan, rules, found, last)
    found = [one if one.state == "waived" else one.but(waiver=None) for one in found]
    coverage, stats = last.coverage(), replace(report.stats, renders=report.stats.renders + last.renders)
    return replace(
        report, findings=_findings(plan, found), unchecked=unchecked, coverage=coverage, stats=stats
    )


def _of_jobs(plan: Plan, rules: Rules, done: Done) -> Iterator[Placement]:
    """Each fault from the scenarios that know most about it."""
    left_out = {pair.base for pair in plan.pairs if pair.stays_at}  # what is no longer checked is not fixed
    found = [
        (job, outcome, one)
        for job, outcome in done
        if job.head or job.base not in left_out
        for one in loaded(outcome["found"], rules.policies, job.scenario)
    ]
    old = {one.fault for *_, one in found if one.state != "new"}
    own = {one.fault for job, _, one in found if one.state != "fixed" and not job.is_derived}
    certain = {one.fault for *_, one in found if one.state == "new" and not _may_be_old(one)}
    for job, outcome, one in found:
        is_old = one.state == "new" and is_fault(one) and _lacks_base(plan, job, outcome) and one.fault in old
        if job.is_derived and not job.scenario.is_flip:
            if one.fault not in own and not is_old:
                # Apart from the others, whose fingerprints must not depend on what is derived.
                yield one.but(cause={**one.occurrence.cause, "derived": True})
        elif not (_may_be_old(one) and one.fault in certain):
            yield one._replace(state="existing") if is_old else one


def _may_be_old(placed: Placement) -> bool:
    return any(doubt.kind == "base-fails" for doubt in placed.occurrence.doubts)


def _waived(found: Iterable[Placement], rules: Rules) -> list[Placement]:
    today = datetime.now(UTC).date()
    return [waiving.waived(one, rules.waivers, today) for one in found]


def _without_repeated_failures(found: list[Placement]) -> Iterator[Placement]:
    """A failure that is a new error, or is waived, needs no second finding for the gap that it leaves."""

    def place(one: Placement) -> object:
        return one.chart, one.scenario, one.occurrence.object

    reports = [checks.named(one.policy.check).reports for one in found]
    failures = {
        place(one)
        for one, what in zip(found, reports, strict=True)
        if what == "failures" and one.occurrence.severity == "error" and one.state in ("new", "waived")
    }
    for one, what in zip(found, reports, strict=True):
        if what != "gaps" or not one.occurrence.step or place(one) not in failures:
            yield one


def _about_waivers(plan: Plan, rules: Rules, found: list[Placement], last: LastJob) -> list[Placement]:
    """Those that have expired or are unused. One that the change adds cannot have been so at the base."""
    today, policies = datetime.now(UTC).date(), {one.id: one for one in rules.active}
    # A gap is reported only by the changes that touch it.
    gaps = {one.id for one in rules.active if plan.base and checks.named(one.check).reports == "gaps"}

    def complaints(waivers: Iterable[WaiverRule], which: Which, absent: str) -> Iterator[Placement]:
        is_complete = last.is_complete(which) and not plan.request.only
        there = [one for one in found if one.state != absent]
        return waiving.complaints(waivers, there, policies, today, lambda id: is_complete and id not in gaps)

    known = {one.covered for one in plan.base.project.waivers} if plan.base else set()
    base = (
        complaints((one for one in rules.waivers if one.covered in known), "base", "new") if plan.base else ()
    )
    return compared(base, complaints(rules.waivers, "head", "fixed"))


def _findings(plan: Plan, found: Iterable[Placement]) -> tuple[Finding, ...]:
    clusters = {job.scenario.chart for job in plan.jobs if job.scenario.root_manifests}
    groups = [(replace(one, of_cluster=one.chart in clusters), group) for one, group in grouped(found)]
    findings = with_causes(groups)
    return tuple(plan.merge.located(one) if plan.merge and one.state != "fixed" else one for one in findings)
