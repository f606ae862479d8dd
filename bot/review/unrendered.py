"""Diff coverage for templates: the changed lines that no scenario rendered, derived ones included."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from bot.checks.coverage import files
from bot.model import steps
from bot.model.findings import Location
from bot.model.steps import STEPS
from bot.plumbing.cache import code_version, key
from bot.review import exploring
from bot.review.gaps import Gap
from bot.review.job import digest_of, run_of
from bot.review.outcome import Outcome, loaded
from bot.review.plan import Job, Plan
from bot.trace import reach

MOST_PROBES = 12  # renders for one chart


class Unrendered:
    def __init__(self, plan: Plan, done: Sequence[tuple[Job, Outcome]]) -> None:
        self._plan = plan
        self._charts: dict[str, list[tuple[Job, Outcome]]] = defaultdict(list)
        for job, outcome in done:
            if job.head and exploring.is_explored(job.head):
                self._charts[job.head.chart].append((job, outcome))
        self.renders = 0

    def gaps(self) -> Iterator[Gap]:
        for chart, done in self._charts.items():
            old = next((job.base for job, _ in done if job.base), None)
            installed = [job for job, outcome in done if "install" in _steps(outcome)]
            if self._plan.base and old and installed and (old.chart != chart or self._plan.touches(chart)):
                changed = exploring.changed(self._plan.head, chart, self._plan.base, old.chart)
                if left := self._left(changed, installed, dict(done)):
                    refused = [line for job, outcome in done if job.is_derived for line in _why(job, outcome)]
                    yield Gap("", files.unrendered(left[0], list(_runs(left)), refused), chart)

    def _left(
        self, changed: exploring.Changed, jobs: list[Job], outcomes: dict[Job, Outcome]
    ) -> list[Location]:
        """Scenarios are probed in the order of how many of the lines their values promise to reach."""
        left = {line: one for line, one in changed.lines.items() if not reach.always_runs(one)}
        promised = {
            job: {
                piece
                for piece in changed.branches()
                if (way := changed.way_to(piece, job.scenario)) and not way.switches
            }
            for job in (jobs if left else ())
        }
        ranked = sorted(jobs, key=lambda job: -len(promised.get(job, ())))
        rows = [(job, step) for step in ("install", "reconcile") for job in ranked]
        tried = 0
        for job, step in rows:
            branches = {exploring.branch_of(piece) for piece in left.values()}
            is_promised = any(exploring.branch_of(piece) in branches for piece in promised.get(job, ()))
            # What the text tells may be wrong, so the first scenario is always probed.
            if left and (is_promised or not tried) and step in _steps(outcomes[job]) and tried < MOST_PROBES:
                tried += 1
                ran = self._reached(job, step, sorted(left))
                left = {line: piece for line, piece in left.items() if line not in ran}
        return sorted(left)

    def _reached(self, job: Job, step: str, lines: list[Location]) -> set[Location]:
        plan, cache = self._plan, self._plan.workspace.cache
        name = key("reached", code_version(), digest_of(plan.head, job.scenario), step, lines)
        if (ran := cache.load(name)) is None:
            run = run_of(plan, Job(None, job.head, job.cost), {"head": (plan.head, job.scenario)})
            snapshot = run.head_at(STEPS[step]) if step in steps.allowed(job.scenario) else None
            found = reach.reached(snapshot.root.chart, lines) if snapshot and snapshot.root.chart else None
            self.renders += run.renders
            ran = [line for line in lines if found and found.get(line)]
            if found is not None:
                cache.save(name, ran)
        return {Location(*line) for line in ran}


def _steps(outcome: Outcome) -> list[str]:
    return outcome["head"]["steps"] if outcome["head"] else []


def _why(job: Job, outcome: Outcome) -> Iterator[str]:
    for gap in loaded(outcome["head"]["gaps"] if outcome["head"] else ()):
        if gap.code == "fails" and not gap.cause["step"]:
            yield f"{job.scenario.name} does not render: {gap.cause['error']}"


def _runs(lines: list[Location]) -> Iterator[str]:
    for path, places in groupby(lines, key=lambda one: one.path):
        numbers = enumerate(place.line or 0 for place in places)
        runs = [[line for _, line in run] for _, run in groupby(numbers, key=lambda one: one[1] - one[0])]
        yield f"{path}:" + ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
