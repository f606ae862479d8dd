"""All the occurrences of one side: from its jobs, from comparing its scenarios, and from its files."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Any, Literal

from bot import checks
from bot.checks import Notes, SourceFiles, renders
from bot.checks.coverage.files import unread_policy
from bot.kube.redaction import Redactor
from bot.model.findings import Occurrence
from bot.model.messages import MATCHES_NOTHING
from bot.model.names import Names
from bot.model.policy import Policy
from bot.model.scenario import Scenario, WaiverRule
from bot.plumbing.cache import Cache, code_version, key
from bot.plumbing.globs import selected
from bot.policy.grade import grade
from bot.policy.load import idle_files
from bot.review import moves, toggles, waiving
from bot.review.comparison import Placement
from bot.review.gaps import Gap
from bot.review.outcome import Outcome, SideResult, loaded, sealed
from bot.review.plan import Job, Plan, policies_beside
from bot.review.rules import Rules
from bot.review.side import Side

Done = list[tuple[Job, Outcome]]


@dataclass(frozen=True)
class Collector:
    plan: Plan
    rules: Rules
    done: Done
    which: Literal["base", "head"]
    partial: bool  # some jobs have not finished

    def collect(self, gaps: list[Gap], today: date) -> list[Placement]:
        found = [
            placed for digest, policy in self.rules.policies.items() for placed in self._of(digest, policy)
        ]
        found += self._unread_policies()
        if self.which == "head":
            found += [*self._coverage(gaps), *self._skipped_toggles()]
        found = [_graded(placed) for placed in found]
        if self.partial:
            return found
        policies = {policy.id: policy for policy in self.rules.policies.values()}
        complete = self._is_complete and not self.plan.request.only
        told = [placed for placed in found if not placed.occurrence.dormant]
        return [*found, *waiving.complaints(self._waivers(), told, policies, today, complete)]

    @property
    def _side(self) -> Side:
        return self.plan.base if self.which == "base" and self.plan.base else self.plan.head

    @cached_property
    def _results(self) -> list[tuple[Job, SideResult]]:
        return [(job, result) for job, outcome in self.done if (result := outcome[self.which])]

    @cached_property
    def _redactor(self) -> Redactor:
        both = (outcome[which] for _, outcome in self.done for which in ("base", "head"))
        return Redactor(secret for result in both if result for secret in result.get("secrets", ()))

    @cached_property
    def _is_complete(self) -> bool:
        """Whether every scenario was asked for, and rendered."""
        failed = any(
            result["failed"] and not (job.scenario.must_fail or job.is_derived)
            for job, result in self._results
        )
        return not (failed or self.partial or self.plan.request.scenarios or self.plan.request.charts)

    def _of(self, digest: str, policy: Policy) -> Iterator[Placement]:
        for job, result in self._results:
            yield from (_placed(policy, job.scenario, one) for one in loaded(result["found"].get(digest, ())))
        if not self.partial:
            yield from self._beyond_scenarios(digest, policy)
        if self._is_complete and policy.has_own_selectors and policy.steps:
            yield from self._if_idle(digest, policy)

    def _beyond_scenarios(self, digest: str, policy: Policy) -> Iterator[Placement]:
        plan = self.plan
        notes = {
            job.scenario: one["notes"][digest]
            for job, one in self._results
            if digest in one["notes"] and not job.is_derived
        }
        for scenario, occurrence in _across(policy, notes, plan.workspace.cache) if notes else ():
            yield _placed(policy, scenario, sealed(occurrence, Names(), self._redactor))
        if not (sources := checks.named(policy.check).sources):
            return
        peers = [peer for peer in self.rules.active if peer.check == policy.check]
        files = SourceFiles(self._side.tree, plan.workspace.cache, notes, peers)
        for source, occurrence in sources(files, policy):
            placed = _placed(policy, source, sealed(occurrence, Names(), self._redactor))
            placed = moves.in_chart(plan, self.which, placed)
            if selected(placed.chart or "", plan.request.charts):
                yield placed

    def _if_idle(self, digest: str, policy: Policy) -> Iterator[Placement]:
        if any(digest in result["selected"] for _, result in self._results):
            return
        idle = Occurrence(MATCHES_NOTHING, "warning", location=policy.location, gap=True, identity=("idle",))
        if any(digest in result["found"] for _, result in self._results):
            idle = idle.with_evidence(ran=True)
        elif checks.named(policy.check).sources and not policy.scenarios:
            return
        else:
            names = sorted({job.scenario.name for job, _ in self._results})[:20]
            idle = idle.with_evidence(steps=list(policy.steps), scenarios=names)
        yield Placement(replace(policy, remedy=None), None, None, idle)

    def _reporting(self, what: str) -> list[Policy]:
        return [one for one in self.rules.policies.values() if checks.named(one.check).reports == what]

    def _unread_policies(self) -> Iterator[Placement]:
        for policy in (one for one in self._reporting("gaps") if not one.own):
            for path, is_empty in idle_files(policies_beside(self.plan.request) or self._side.tree):
                yield Placement(policy, None, None, unread_policy(path, is_empty))

    def _coverage(self, gaps: list[Gap]) -> Iterator[Placement]:
        for policy in self._reporting("gaps"):
            for gap in gaps:
                if not gap.scenario or selected(gap.scenario, policy.scenarios):
                    placed = Placement(policy, gap.chart, gap.scenario, gap.occurrence)
                    blocks = policy.params.get("unchecked") == "error" and gap.occurrence.severity != "info"
                    yield placed.but(severity="error") if blocks else placed

    def _skipped_toggles(self) -> Iterator[Placement]:
        for policy in (one for one in self._reporting("failures") if not one.own):
            for job in (job for job in self.plan.jobs if job.skipped_toggles):
                yield _placed(
                    policy, job.scenario, renders.skipped_toggles(job.skipped_toggles, toggles.MOST)
                )

    def _waivers(self) -> list[WaiverRule]:
        """A waiver that the change adds cannot have been unused at the base."""
        known = {(one.policy, one.object, one.chart, one.scenario) for one in self._side.project.waivers}
        return [
            one
            for one in self.rules.waivers
            if self.which == "head" or (one.policy, one.object, one.chart, one.scenario) in known
        ]


def _across(policy: Policy, notes: Notes, cache: Cache) -> Iterator[tuple[Scenario, Occurrence]]:
    """Cached like the outcomes that it compares, so that the check is not imported for the same notes."""
    scenarios = list(notes)

    def compare() -> list[Any]:
        places = {scenario: index for index, scenario in enumerate(scenarios)}
        return [[places[at], one.to_json()] for at, one in checks.named(policy.check).across(notes, policy)]

    for index, found in cache.remember(key("across", code_version(), policy, [*notes.items()]), compare):
        yield scenarios[index], Occurrence.from_json(found)


def _placed(policy: Policy, scenario: Scenario | None, occurrence: Occurrence) -> Placement:
    return Placement(
        policy, scenario.chart if scenario else None, scenario.name if scenario else None, occurrence
    )


def _graded(placed: Placement) -> Placement:
    return placed.but(severity=grade(placed.occurrence, placed.policy).severity)
