"""What a change moves, and what it takes out of the checks although it still exists."""

from collections.abc import Iterator
from functools import partial

from bot.checks import coverage as check
from bot.errors import CannotCheck
from bot.findings import Location, Occurrence
from bot.globs import selected
from bot.project import discovery
from bot.project.model import Scenario
from bot.project.tree import join
from bot.review.comparison import Seen
from bot.review.pairing import moved_charts
from bot.review.plan import Plan, Rules


def coverage(plan: Plan, rules: Rules) -> Iterator[Seen]:
    for policy in rules.policies.values():
        if policy.check != "coverage":
            continue
        if isinstance(plan.proposed, CannotCheck):
            yield Seen(policy, None, None, check.broken_policies(str(plan.proposed)), ("policies",))
        checked = {scenario.chart for scenario in plan.head.project.scenarios}
        for job in plan.jobs:
            if job.base and selected(job.base.name, policy.scenarios):
                if job.head:
                    found = list(check.narrowed(job.base, job.head))
                elif chart := _present(plan, job.base):
                    found = [check.left_out(job.base, chart, chart in checked)]
                else:
                    continue
                for occurrence in found:
                    yield Seen(policy, job.scenario.chart, job.scenario.name, occurrence, (occurrence.key,))
        # One that has only moved is told above, as an error.
        moved = (
            {_present(plan, old) for old, new in plan.pairs if old and not new} if plan.overlooked else set()
        )
        for chart in plan.overlooked:
            if chart not in moved and selected(chart, plan.request.charts):
                yield Seen(policy, chart, None, _never_checked(chart), ("new chart",))


def _never_checked(chart: str) -> Occurrence:
    return Occurrence(
        "warning",
        f"the new chart {chart} is in no scenario, so it is not checked",
        location=Location(join(chart, "Chart.yaml")),
        remedy=f'List it under `charts` in .daytwo.yaml, or leave it out with `- path: "!{chart}"`.',
        gap=True,
    )


def still_exists(plan: Plan, chart: str, name: str) -> bool:
    removed = (job.base for job in plan.jobs if job.base and not job.head)
    return any(_present(plan, old) for old in removed if (old.chart, old.name) == (chart, name))


def in_chart(plan: Plan, which: str, seen: Seen) -> Seen:
    """An occurrence in a file, given the chart that holds the file, under the head's path for both."""
    location = seen.occurrence.location
    side = plan.base if which == "base" and plan.base else plan.head
    if not location:
        return seen
    charts = plan.workshop.memo((side, "charts"), lambda: {one.chart for one in side.project.scenarios})
    parts = location.path.split("/")
    chart = next(
        (path for end in range(len(parts), -1, -1) if (path := "/".join(parts[:end]) or ".") in charts), None
    )
    moved = _moved(plan).get(chart) if chart and which == "base" else None
    if not moved:
        return seen._replace(chart=seen.chart or chart)
    inner = location.path.removeprefix(f"{chart}/")
    path = inner if moved == "." else f"{moved}/{inner}"
    return seen._replace(
        chart=moved, identity=tuple(part.replace(location.path, path) for part in seen.identity)
    )


def _moved(plan: Plan) -> dict[str, str]:
    return plan.workshop.memo("moved", partial(moved_charts, plan.base, plan.head)) if plan.base else {}


def _present(plan: Plan, old: Scenario) -> str | None:
    """The chart's path at the head, if it and the scenario's values files are still there."""
    assert plan.base
    head, base = plan.head, plan.base
    chart: str | None = _moved(plan).get(old.chart, old.chart)
    if not head.chart_name(chart or "."):
        name = base.chart_name(old.chart)
        arrived = (path for path in discovery.charts(head.tree) if not base.chart_name(path))
        chart = next((path for path in arrived if head.chart_name(path) == name), None)
    if not chart:
        return None
    if chart not in {scenario.chart for scenario in head.project.scenarios}:
        return chart
    inside = "" if old.chart == "." else f"{old.chart}/"
    paths = (
        f"{chart}/{path.removeprefix(inside)}" if path.startswith(inside) else path for path in old.values
    )
    return chart if all(map(head.tree.is_file, paths)) else None
