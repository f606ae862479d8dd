"""The values files that a change edits and no scenario reads."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from bot.git.tree import Tree, join
from bot.plumbing.errors import BadInput
from bot.project import discovery
from bot.project.environments import is_values_file
from bot.project.manifests import is_deployed
from bot.project.reading import SUFFIXES
from bot.review.outcome import Outcome
from bot.review.plan import Plan
from bot.review.touching import digest


def may_be_values(path: str) -> bool:
    return path.endswith(SUFFIXES) and ("values" in path or "env" in path)


def unread_values(plan: Plan, outcomes: Iterable[Outcome]) -> list[str]:
    assert plan.base
    base, head, scenarios = plan.base.tree, plan.head.tree, plan.head.project.scenarios
    clusters = tuple(f"{one.chart}/" for one in scenarios if one.seeds)
    changed = [
        path
        for path in head.paths()
        if may_be_values(path) and is_deployed(path) and not path.startswith(clusters)
        if digest(base, path) != digest(head, path) and is_values_file(head, path)
    ]
    if not changed:
        return []
    read = {path for outcome in outcomes for path in outcome.get("read", ())}
    read.update(_real(head, (path for one in scenarios for path in (*one.values, *one.fixtures))))
    checked = {one.chart for one in scenarios}
    return [
        path
        for path in changed
        if read.isdisjoint(_real(head, [path])) and not _is_of_chart(head, path, checked)
    ]


def _real(tree: Tree, paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        with suppress(BadInput):
            yield tree.resolve(path)


def _is_of_chart(tree: Tree, path: str, checked: set[str]) -> bool:
    """Whether Helm reads it as a part of a chart, or the chart that holds it is not checked at all."""
    parts = path.split("/")
    for depth in range(len(parts) - 1, -1, -1):
        chart = join(".", *parts[:depth])
        if discovery.exists(tree, join(chart, "Chart.yaml")):
            return chart not in checked or parts[depth] in ("values.yaml", "files")
    return False
