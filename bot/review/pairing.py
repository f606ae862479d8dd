"""Which scenario of the base each scenario of the head continues, through moves and renames."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial

from bot.git.tree import Tree, digest_of
from bot.kube import documents
from bot.model.scenario import Pair, Scenario
from bot.plumbing.errors import BadInput
from bot.project import discovery
from bot.project.clusters import clusters
from bot.project.environments import environments
from bot.project.references import references
from bot.review.side import Side

_Traits = list[Callable[[Side, str], Hashable]]

# What a root that has moved is known by, the surest first.
_OF_CHART: _Traits = [
    Side.chart_name,
    lambda _, chart: chart.rpartition("/")[2],
    lambda side, chart: frozenset(s.release for s in side.project.scenarios if s.chart == chart),
]
_OF_CLUSTER: _Traits = [
    lambda side, folder: frozenset(s.name for s in side.project.scenarios if s.chart == folder),
    lambda side, folder: frozenset(
        digest_of(side.tree, path) for path in side.tree.below(folder) if "flux-system/" not in path
    ),
    lambda side, folder: frozenset(path.removeprefix(f"{folder}/") for path in side.tree.below(folder)),
]


def moved_charts(base: Side, head: Side) -> dict[str, str]:
    """The head's path for each chart or cluster of the base that is elsewhere now."""
    before, after = _by_chart(base), _by_chart(head)
    moved: dict[str, str] = {}
    for of_cluster, traits in ((False, _OF_CHART), (True, _OF_CLUSTER)):
        old, new = (
            [path for path, its in side.items() if bool(its[0].root_manifests) == of_cluster]
            for side in (before, after)
        )
        gone = [
            path
            for path in old
            if path not in after and not head.chart_name(path) and not _is_cluster(head, path)
        ]
        came = [path for path in new if path not in before]
        moved |= _matched(base, gone, head, came, traits) if gone else {}
    return moved


def _is_cluster(side: Side, folder: str) -> bool:
    return folder in clusters(side.tree)


def _matched(base: Side, gone: list[str], head: Side, came: list[str], traits: _Traits) -> dict[str, str]:
    moved: dict[str, str] = {}
    for trait in traits:
        arrivals = {trait(head, chart): chart for chart in came if chart not in moved.values()}
        for chart in gone:
            if chart not in moved and trait(base, chart) in arrivals:
                moved[chart] = arrivals.pop(trait(base, chart))
    return moved


def pairs(base: Side | None, head: Side) -> list[Pair]:
    if not base:
        return [Pair(None, scenario) for scenario in head.project.scenarios]
    moved, after = moved_charts(base, head), _by_chart(head)
    origins: dict[Scenario, Scenario] = {}
    for chart, scenarios in _by_chart(base).items():
        origins |= _within_chart(base, scenarios, head, after.get(moved.get(chart, chart), []))
    continued = set(origins.values())
    return [
        *(Pair(origins.get(scenario), scenario) for scenario in head.project.scenarios),
        *(
            Pair(scenario, None, _stays_at(base, head, scenario, moved))
            for scenario in base.project.scenarios
            if scenario not in continued
        ),
    ]


def before_added(base: Side, head: Side, scenario: Scenario) -> tuple[Side, Scenario] | None:
    """What an added scenario is compared with: the base's chart under the head's values."""
    memo = head.workspace.memo
    was = {new: old for old, new in memo("moved", partial(moved_charts, base, head)).items()}
    chart = was.get(scenario.chart, scenario.chart)
    if scenario.must_fail or scenario.root_manifests or not base.chart_name(chart):
        return None
    side = memo("base with the head's values", partial(replace, base, values_from=head.tree))
    return side, replace(scenario, chart=chart)


def _within_chart(
    base: Side, before: list[Scenario], head: Side, after: list[Scenario]
) -> dict[Scenario, Scenario]:
    traits: list[Callable[[Side, Scenario], Hashable]] = [
        lambda _, scenario: scenario.name,
        lambda side, scenario: (_contents(side, scenario), scenario.set, scenario.namespace),
        lambda _, scenario: scenario.values or scenario,
    ]
    origins: dict[Scenario, Scenario] = {}
    for trait in traits:
        free = {trait(base, scenario): scenario for scenario in reversed(before)}
        origins |= {new: free.pop(trait(head, new)) for new in after if free and trait(head, new) in free}
        taken = set(origins.values())
        before = [scenario for scenario in before if scenario not in taken]
        after = [scenario for scenario in after if scenario not in origins]
    if len(before) == len(after) == 1 and not all(map(head.tree.is_file, before[0].values)):
        origins[after[0]] = before[0]  # its values file was renamed and edited at once
    return origins


def _contents(side: Side, scenario: Scenario) -> tuple[str, ...]:
    return tuple(side.tree.digest(path) if side.tree.is_file(path) else path for path in scenario.values)


def _by_chart(side: Side) -> dict[str, list[Scenario]]:
    charts = defaultdict(list)
    for scenario in side.project.scenarios:
        charts[scenario.chart].append(scenario)
    return dict(charts)


def _stays_at(base: Side, head: Side, old: Scenario, moved: dict[str, str]) -> str | None:
    """The root's path at the head, if it and the scenario's values files are still there."""
    if old.root_manifests:
        return old.chart if _is_still_cluster(base, head.tree, old) else None
    chart: str | None = moved.get(old.chart, old.chart)
    if not head.chart_name(chart or "."):
        arrived = (path for path in discovery.charts(head.tree) if not base.chart_name(path))
        chart = next((path for path in arrived if head.chart_name(path) == base.chart_name(old.chart)), None)
    if chart in references(head.tree).deployed_charts and not (old.values and not old.is_environment):
        return None  # it is rehearsed as it is deployed now
    if not chart or chart not in {scenario.chart for scenario in head.project.scenarios}:
        return chart
    if old.is_environment and not any(old.name == one.name for one in environments(head.tree, chart)):
        return None  # if it is a values file still, it is reported as one that no scenario reads
    inside = "" if old.chart == "." else f"{old.chart}/"
    paths = (
        f"{chart}/{path.removeprefix(inside)}" if path.startswith(inside) else path for path in old.values
    )
    return chart if all(map(head.tree.is_file, paths)) else None


def _is_still_cluster(base: Side, tree: Tree, old: Scenario) -> bool:
    """Not if its first objects are gone, or something else applies them now. Unreadable ones still count."""
    assert old.root_manifests
    if old.chart not in clusters(base.tree):  # the config named it
        return tree.is_folder(old.chart)
    sync = old.root_manifests.sync
    try:
        for path in filter(tree.is_file, (sync.file,) if sync and sync.file else old.root_manifests.files):
            documents.load_all(tree.read(path))
    except BadInput:
        return True
    return old.chart in clusters(tree)
