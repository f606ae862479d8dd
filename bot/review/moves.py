"""Where the charts and scenarios of the base are at the head."""

from functools import partial

from bot.git.tree import join
from bot.kube import documents
from bot.model.scenario import Scenario
from bot.plumbing.errors import BadInput
from bot.project import discovery
from bot.project.clusters import clusters
from bot.project.environments import environments
from bot.review.comparison import Placement
from bot.review.pairing import moved_charts
from bot.review.plan import Plan


def still_exists(plan: Plan, chart: str, name: str) -> bool:
    removed = (job.base for job in plan.jobs if job.base and not job.head)
    return any(present(plan, old) for old in removed if (old.chart, old.name) == (chart, name))


def in_chart(plan: Plan, which: str, placed: Placement) -> Placement:
    """An occurrence in a file, given the chart that holds the file, under the head's path for both."""
    location = placed.occurrence.location
    side = plan.base if which == "base" and plan.base else plan.head
    if not location:
        return placed
    charts = plan.workspace.memo((side, "charts"), lambda: {one.chart for one in side.project.scenarios})
    parts = location.path.split("/")
    chart = next(
        (path for end in range(len(parts), -1, -1) if (path := "/".join(parts[:end]) or ".") in charts), None
    )
    moved = _moved(plan).get(chart) if chart and which == "base" else None
    # A file is no part of a cluster for lying in its folder.
    is_chart = bool(chart and side.tree.is_file(join(chart, "Chart.yaml")))
    if not moved:
        return placed._replace(chart=placed.chart or (chart if is_chart else None))
    inner = location.path.removeprefix(f"{chart}/")
    path = inner if moved == "." else f"{moved}/{inner}"
    identity = tuple(part.replace(location.path, path) for part in placed.occurrence.identity)
    return placed._replace(chart=moved if is_chart or placed.chart else None).but(identity=identity)


def _moved(plan: Plan) -> dict[str, str]:
    return plan.workspace.memo("moved", partial(moved_charts, plan.base, plan.head)) if plan.base else {}


def present(plan: Plan, old: Scenario) -> str | None:
    """The chart's path at the head, if it and the scenario's values files are still there."""
    assert plan.base
    head, base = plan.head, plan.base
    if old.seeds:
        return old.chart if _is_still_cluster(plan, old) else None
    chart: str | None = _moved(plan).get(old.chart, old.chart)
    if not head.chart_name(chart or "."):
        name = base.chart_name(old.chart)
        arrived = (path for path in discovery.charts(head.tree) if not base.chart_name(path))
        chart = next((path for path in arrived if head.chart_name(path) == name), None)
    if not chart:
        return None
    if chart not in {scenario.chart for scenario in head.project.scenarios}:
        return chart
    if old.is_environment and not any(old.name == one.name for one in environments(head.tree, chart)):
        return None  # if it is a values file still, it is reported as one that no scenario reads
    inside = "" if old.chart == "." else f"{old.chart}/"
    paths = (
        f"{chart}/{path.removeprefix(inside)}" if path.startswith(inside) else path for path in old.values
    )
    return chart if all(map(head.tree.is_file, paths)) else None


def _is_still_cluster(plan: Plan, old: Scenario) -> bool:
    """Not if its first objects are gone, or something else applies them now. Unreadable ones still count."""
    assert plan.base and old.seeds
    tree, sync = plan.head.tree, old.seeds.sync
    if old.chart not in clusters(plan.base.tree):  # the config named it
        return tree.is_folder(old.chart)
    try:
        for path in filter(tree.is_file, (sync.file,) if sync and sync.file else old.seeds.files):
            documents.load_all(tree.read(path))
    except BadInput:
        return True
    return old.chart in clusters(tree)
