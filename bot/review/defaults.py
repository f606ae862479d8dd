"""Dropping the scenario `default` of a chart that is only ever deployed with values."""

from collections.abc import Iterator

from bot.git.tree import is_within, join
from bot.model.scenario import Scenario
from bot.project.discovery import DEFAULT
from bot.review.outcome import Outcome, SideResult
from bot.review.plan import Job, Plan

Done = list[tuple[Job, Outcome]]


def without_defaults(plan: Plan, done: Done) -> Done:
    """Less each `default` that cannot render while an environment or a release of its chart does."""

    def is_dropped(scenario: Scenario, base: SideResult | None, head: SideResult | None) -> bool:
        is_default = scenario.name == DEFAULT and not (
            scenario.values or scenario.set or scenario.root_manifests
        )
        if not (is_default and head and (head["failed"] or head["fails_below"])) or _installs(head):
            return False
        # If the defaults did render, anything but a call for values is a fault of the change.
        return (not _installs(base) or head["asks_for_values"]) and any(_others(plan, done, scenario))

    return [(job, one) for job, one in done if not is_dropped(job.scenario, one["base"], one["head"])]


def _installs(result: SideResult | None) -> bool:
    return bool(result and "install" in result["steps"] and not result["fails_below"])


def _others(plan: Plan, done: Done, default: Scenario) -> Iterator[bool]:
    """For each job, whether it rendered the chart with values, or has not finished and yet may."""
    results = {job: outcome["head"] for job, outcome in done}
    own = join(default.chart, "templates"), join(default.chart, "charts")
    for job in plan.jobs:
        is_environment = job.scenario.is_environment and job.scenario.chart == default.chart
        if job not in results:
            yield is_environment or bool(job.scenario.root_manifests)
        elif result := results[job]:
            yield any(is_within(folder, own) for folder in result["deployed"]) or (
                is_environment and "install" in result["steps"]
            )
