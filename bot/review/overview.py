"""The last job of a review: what shows only across scenarios, or in the repository's files."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from bot import checks
from bot.analysis.edits import Edits
from bot.checks import Overview, PolicyFiles, Version
from bot.git.tree import above, join
from bot.kube.redaction import Redactor
from bot.model.findings import Coverage, Occurrence
from bot.model.made_up import MadeUp
from bot.model.messages import MATCHES_NOTHING
from bot.model.names import Names
from bot.model.policy import Policy
from bot.model.scenario import Pair, Scenario
from bot.model.snapshot import Snapshot
from bot.model.steps import STEPS
from bot.plumbing.errors import CannotCheck
from bot.plumbing.globs import selected
from bot.policy.load import idle_files
from bot.project.config import find_config
from bot.review import tracing
from bot.review.comparison import compared, doubting_age, was_rechecked
from bot.review.defaults import Done
from bot.review.exploring import with_values
from bot.review.job import recalled, run_of, sides_of
from bot.review.judge import identified
from bot.review.outcome import Placement, SideResult, dumped, loaded
from bot.review.pairing import moved_charts
from bot.review.plan import Job, Plan, policies_beside
from bot.review.rules import Rules
from bot.review.side import Side
from bot.trace.quoting import Quoter

if TYPE_CHECKING:
    from bot.review.run import ScenarioRun

Which = Literal["base", "head"]


class LastJob:
    def __init__(self, plan: Plan, rules: Rules, done: Done, kept: Done) -> None:
        """`kept` are those of `done` that the report speaks of."""
        self._plan, self._rules, self._done, self._kept = plan, rules, done, kept
        self._jobs = {(job.scenario.chart, job.scenario.name): (job, outcome) for job, outcome in kept}
        self._redactor = Redactor(secret for _, outcome in done for secret in outcome["secrets"])
        self._runs: list[ScenarioRun] = []
        self._tracing_renders = 0

    @property
    def renders(self) -> int:
        return self._tracing_renders + sum(run.renderer.renders for run in self._runs)

    def found(self) -> list[Placement]:
        """Compared with the base, graded and traced, as any job's."""
        base = self._of_side("base") if self._plan.base else ()
        head = (doubting_age(one, self._result(one, "base")) for one in self._of_side("head"))
        found = compared(base, head)
        return self._traced(
            [one for one in found if one.state != "fixed" or was_rechecked(one, self._result(one, "head"))]
        )

    def coverage(self) -> Coverage:
        policies = self._rules.policies.values()
        counted = (
            count(self._overview(one, "head"), one)
            for one in policies
            if (count := checks.named(one.check).coverage)
        )
        return next(counted, Coverage())

    def is_complete(self, which: Which) -> bool:
        """Whether every scenario was asked for, and all of each was rendered."""
        own = [(job.scenario, outcome) for job, outcome in self._kept if not job.is_derived]
        is_narrowed = self._plan.request.scenarios or self._plan.request.charts
        return not (is_narrowed or any(not (one["base"] or one["head"]) for _, one in own)) and not any(
            result["skips_releases"] or (result["failed"] and not scenario.must_fail)
            for scenario, outcome in own
            if (result := outcome[which])
        )

    def _result(self, placed: Placement, which: Which) -> SideResult | None:
        known = self._jobs.get((placed.chart or "", placed.scenario or ""))
        return known[1][which] if known else None

    def _of_side(self, which: Which) -> Iterator[Placement]:
        for policy in self._rules.policies.values():
            check = checks.named(policy.check)
            if check.across:
                for scenario, found in check.across(self._overview(policy, which), policy):
                    found = identified(found, Names(), self._redactor)
                    placed = Placement(
                        policy,
                        scenario.chart if scenario else None,
                        (scenario and scenario.name) or None,
                        found,
                    )
                    placed = self._in_chart(placed, which) if check.quotes_source else placed
                    if check.reports == "gaps" or selected(placed.chart or "", self._plan.request.charts):
                        yield placed
            if policy.has_own_selectors and policy.steps and self.is_complete(which):
                yield from self._if_idle(policy, which)

    def _overview(self, policy: Policy, which: Which) -> Overview:
        plan, request = self._plan, self._plan.request
        stays = {pair.base: pair.stays_at for pair in plan.pairs}
        return Overview(
            head=self._version(policy, which),
            base=self._version(policy, "base") if plan.base and which == "head" else None,
            peers=[peer for peer in self._rules.active if peer.check == policy.check],
            pairs=[
                Pair(job.base, job.head, stays.get(job.base)) for job, _ in self._kept if not job.is_derived
            ],
            config=plan.config or (find_config(plan.head.tree) if which == "head" else None),
            policy_files=self._policy_files(which),
            is_whole=not (request.scenarios or request.charts or request.only),
            render=self._render,
            cache=plan.workspace.cache,
            memo=plan.workspace.memo,
        )

    def _version(self, policy: Policy, which: Which) -> Version:
        side = self._side(which)
        version = Version(side.tree, side.project, {}, {})
        notes: dict[bool, dict[Scenario, object]] = {False: {}, True: {}}
        for job, outcome in self._done:
            if (result := outcome[which]) and policy.digest in result["notes"]:
                notes[job.is_derived][job.scenario] = result["notes"][policy.digest]
            if which == "head":
                for values, result in outcome["rounds"]:
                    scenario = with_values(job.scenario, job.scenario, list(map(MadeUp.from_json, values)))[1]
                    if policy.digest in result["notes"]:
                        notes[True][scenario] = result["notes"][policy.digest]
        return version._replace(notes=notes[False], derived=notes[True])

    def _policy_files(self, which: Which) -> PolicyFiles:
        plan = self._plan
        idle = tuple(idle_files(policies_beside(plan.request) or self._side(which).tree))
        broken = str(plan.proposed) if isinstance(plan.proposed, CannotCheck) else ""
        return PolicyFiles(idle, broken, plan.rules.problems) if which == "head" else PolicyFiles(idle)

    def _side(self, which: Which) -> Side:
        return self._plan.base if which == "base" and self._plan.base else self._plan.head

    def _render(self, scenario: Scenario, step: str) -> Snapshot | None:
        self._runs.append(run_of(self._plan, Job(None, scenario, 0), {"head": (self._plan.head, scenario)}))
        return self._runs[-1].head_at(STEPS[step])

    def _if_idle(self, policy: Policy, which: Which) -> Iterator[Placement]:
        results = {job.scenario: result for job, outcome in self._kept if (result := outcome[which])}
        if any(policy.digest in result["selected"] for result in results.values()):
            return
        idle = Occurrence(MATCHES_NOTHING, "warning", location=policy.location, gap=True, identity=("idle",))
        if any(policy.digest in result["ran"] for result in results.values()):
            idle = idle.with_evidence(ran=True)
        elif checks.named(policy.check).quotes_source and not policy.scenarios:
            return
        else:
            names = sorted({scenario.name for scenario in results})[:20]
            idle = idle.with_evidence(steps=list(policy.steps), scenarios=names)
        yield Placement(replace(policy, remedy=None), None, None, idle)

    def _in_chart(self, placed: Placement, which: Which) -> Placement:
        """An occurrence in a file, given the chart that holds the file, under the head's path for both."""
        plan, location = self._plan, placed.occurrence.location
        side = self._side(which)
        if not location:
            return placed
        roots = plan.workspace.memo((side, "roots"), lambda: {one.chart for one in side.project.scenarios})
        chart = next((path for path in (location.path, *above(location.path)) if path in roots), None)
        moved = self._moved.get(chart) if chart and which == "base" else None
        # A file is no part of a cluster for lying in its folder.
        is_chart = bool(chart and side.tree.is_file(join(chart, "Chart.yaml")))
        if not moved:
            return placed._replace(chart=placed.chart or (chart if is_chart else None))
        path = join(moved, location.path.removeprefix(f"{chart}/"))
        identity = tuple(part.replace(location.path, path) for part in placed.occurrence.identity)
        return placed._replace(chart=moved if is_chart or placed.chart else None).but(identity=identity)

    @cached_property
    def _moved(self) -> dict[str, str]:
        return moved_charts(self._plan.base, self._plan.head) if self._plan.base else {}

    def _traced(self, found: list[Placement]) -> list[Placement]:
        """A fault is traced in the first scenario that shows it."""
        plan = self._plan
        edits = Edits(plan.base.tree if plan.base else None, plan.head.tree, plan.renames)
        quoter, seen = Quoter(plan.head.tree, edits, self._redactor), set[object]()
        waiting: dict[Job, list[int]] = defaultdict(list)
        for index, placed in enumerate(found):
            found[index] = tracing.with_given_line(placed, quoter)
            known = self._jobs.get((placed.chart or "", placed.scenario or ""))
            if known and known[0].head and tracing.needs_tracing(placed) and placed.fault not in seen:
                seen.add(placed.fault)
                waiting[known[0]].append(index)
        for job, indexes in waiting.items():
            for index, placed in zip(
                indexes, self._trace(job, [found[index] for index in indexes]), strict=True
            ):
                found[index] = placed
        return found

    def _trace(self, job: Job, found: list[Placement]) -> Iterator[Placement]:
        plan, what = self._plan, ["lines", dumped(found), sorted(self._redactor.secrets)]
        entry = recalled(
            plan, job, sides_of(plan, job), what, lambda run: dumped(run.traced(found, self._redactor))
        )
        assert entry
        self._tracing_renders += entry.renders
        return loaded(entry.value, self._rules.policies, job.scenario)
