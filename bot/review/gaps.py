"""Finding what a change touches and daytwo did not check. The check `coverage` words it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from bot.checks.coverage import files, settings
from bot.git.tree import is_within, join
from bot.model.findings import Occurrence
from bot.model.scenario import Scenario
from bot.model.steps import INSTALL
from bot.plumbing.errors import CannotCheck
from bot.plumbing.globs import selected
from bot.project import discovery
from bot.project.clusters import clusters
from bot.project.config import find_config, unmentioned
from bot.review import moves
from bot.review.outcome import Outcome, SideResult, loaded
from bot.review.plan import Job, Plan
from bot.review.side import Side
from bot.review.touching import digest, touches_folder, touches_scenario
from bot.review.unread import unread_values

_CHART_FILE = re.compile(r"chart\.ya?ml(\.\w+)?", re.IGNORECASE)


class Gap(NamedTuple):
    what: str  # a few words for the headline
    occurrence: Occurrence
    chart: str | None = None
    scenario: str | None = None


def gaps(plan: Plan, done: Sequence[tuple[Job, Outcome]], partial: bool) -> list[Gap]:
    by_chart = defaultdict(list)
    for job, outcome in done:
        if not job.is_derived:
            by_chart[job.scenario.chart].append((job, outcome))
    found = [gap for jobs in by_chart.values() for gap in _of_chart(plan, jobs, partial)]
    heads = filter(None, (outcome["head"] for _, outcome in done))
    deployed = {folder for head in heads for folder in head.get("deployed", ())}
    found += (
        gap for gap in _outside_scenarios(plan, deployed) if selected(gap.chart or "", plan.request.charts)
    )
    if plan.base and not (partial or plan.request.scenarios or plan.request.charts):
        unread = unread_values(plan, (outcome for _, outcome in done))
        found += (_gap(path, files.unread_values(path)) for path in unread)
    if isinstance(plan.proposed, CannotCheck):
        found.append(_gap("the edited policies", files.broken_policies(str(plan.proposed))))
    if plan.rules.problems:
        found.append(_gap("the target's policies", files.broken_target_policies(plan.rules.problems)))
    return found


def _gap(what: str, occurrence: Occurrence, chart: str | None = None, scenario: str | None = None) -> Gap:
    return Gap(what, replace(occurrence, identity=(occurrence.key,)), chart, scenario)


def _of_chart(plan: Plan, jobs: list[tuple[Job, Outcome]], partial: bool) -> Iterator[Gap]:
    installs = any(
        "install" in head["steps"]
        for job, outcome in jobs
        if (head := outcome["head"]) and not job.scenario.must_fail
    )
    whole = not (installs or partial or plan.request.scenarios)
    for job, outcome in jobs:
        chart, name = job.scenario.chart, job.scenario.name
        if job.head and outcome["head"]:
            yield from _unseen(plan, job, outcome["base"], outcome["head"], whole)
        if job.base and job.head:
            for occurrence in _loosened(plan, job.base, job.head, outcome):
                yield _gap(f"{chart} by the base's settings", occurrence, chart, name)
        elif job.base and (path := moves.present(plan, job.base)):
            is_checked = any(one.chart == path for one in plan.head.project.scenarios)
            what = f"{chart} in {name}" if is_checked else chart
            yield _gap(what, settings.left_out(job.base, path, is_checked), chart, name)


def _is_touched(plan: Plan, old: Scenario | None, new: Scenario) -> bool:
    return plan.workspace.memo(
        ("touched", old, new), lambda: touches_scenario(plan.base, old, plan.head, new)
    )


def _recorded(judged: SideResult | None) -> list[Occurrence]:
    return loaded(judged["gaps"]) if judged else []


def _unseen(plan: Plan, job: Job, base: SideResult | None, head: SideResult, whole: bool) -> Iterator[Gap]:
    """What the head's rehearsal did not see, if the change bears on it."""
    chart, name = job.scenario.chart, job.scenario.name
    known = {found.identity for found in _recorded(base)}
    for found in _recorded(head):
        if found.code == "unreleased":  # only the altered ones are recorded
            yield Gap(str(found.object), found, chart, name)
        elif found.object and found.location:
            folder = found.location.path
            edited = plan.base and folder != "." and touches_folder(plan.base.tree, plan.head.tree, folder)
            if base and "install" in base["steps"] and (edited or found.identity not in known):
                yield Gap(str(found.object), replace(found, location=None), chart, name)
        elif not found.object and _is_touched(plan, job.base, job.scenario):
            what = f"{chart} in {name}" if found.step == INSTALL else f"{found.step} of {chart}"
            found = replace(found, severity="error") if whole else found
            found = replace(found, identity=(*found.identity, name, str(found.step or "")))
            yield Gap(chart if whole else what, found, chart, name)
    trees = [side.tree for side in (plan.base, plan.head) if side]
    parts = [join(chart, "charts"), join(chart, "templates")]
    for path in plan.head.tree.submodules():
        is_empty = any(not tree.names(path) for tree in trees)
        if is_within(path, parts) and is_empty and _is_touched(plan, job.base, job.scenario):
            yield _gap(path, files.submodule(path))


def _loosened(plan: Plan, old: Scenario, new: Scenario, outcome: Outcome) -> Iterator[Occurrence]:
    yield from settings.narrowed(old, new)
    for found in (*settings.changed_settings(old, new), *_fixtures(plan, old, new)):
        if found.severity == "error" or _is_touched(plan, old, new):
            yield found
    if old.sources != new.sources:
        before, after = (
            {one.object for one in _recorded(side)} for side in (outcome["base"], outcome["head"])
        )
        if lost := sorted(map(str, after - before - {None})):
            yield settings.setting("error", "sources", "no-longer-covers", dropped=lost[0])


def _fixtures(plan: Plan, old: Scenario, new: Scenario) -> Iterator[Occurrence]:
    assert plan.base
    base, head = plan.base.tree, plan.head.tree
    if unlisted := [path for path in old.fixtures if path not in new.fixtures and head.is_file(path)]:
        yield settings.setting("error", "cluster", "no-longer-lists", dropped=unlisted)
    elif {digest(base, path) for path in old.fixtures} != {digest(head, path) for path in new.fixtures}:
        yield settings.setting("warning", "cluster", "other-objects")


def _outside_scenarios(plan: Plan, deployed: set[str]) -> Iterator[Gap]:
    """Changes to what is, or may be, a chart that no scenario renders."""
    if not plan.base:
        return
    base, head = plan.base, plan.head
    for path, commit in head.tree.submodules().items():
        if base.tree.submodules().get(path) != commit:
            yield _gap(path, files.submodule(path))
    for folder, misnamed in _without_chart_file(plan):
        if touches_folder(base.tree, head.tree, folder):
            yield _gap(folder, files.no_chart_file(folder, misnamed), folder)
    for gap in _unlisted(plan, base, head):
        if not any(is_within(folder, [join(gap.what, "templates")]) for folder in deployed):
            yield gap


def _unlisted(plan: Plan, base: Side, head: Side) -> Iterator[Gap]:
    if config := plan.config or find_config(head.tree):
        # One that has only moved is reported with its scenarios, as an error.
        known = {one.chart for one in (*base.project.scenarios, *head.project.scenarios)}
        known |= {moves.present(plan, old) or "" for old, new in plan.pairs if old and not new}
        others = (
            chart for chart in (*discovery.charts(head.tree), *clusters(head.tree)) if chart not in known
        )
        changed = [chart for chart in others if touches_folder(base.tree, head.tree, chart)]
        for chart in unmentioned(head.tree, config, changed) if changed else ():
            if chart in clusters(head.tree):
                yield _gap(chart, files.unlisted_cluster(chart), chart)
            else:
                yield _gap(chart, files.unlisted(chart, is_new=not base.chart_name(chart)), chart)


def _without_chart_file(plan: Plan) -> Iterator[tuple[str, str | None]]:
    """Folders with templates, whose Chart.yaml the change took away or that have one by another name."""
    tree = plan.head.tree
    folders: dict[str, str | None] = {
        old.chart: None for old, new in plan.pairs if old and not new and not old.seeds
    }
    for path in tree.paths():
        folder, _, name = path.rpartition("/")
        if name != "Chart.yaml" and _CHART_FILE.fullmatch(name):
            folders[folder or "."] = path
    for folder, misnamed in folders.items():
        if tree.below(join(folder, "templates")) and not tree.is_file(join(folder, "Chart.yaml")):
            yield folder, misnamed
