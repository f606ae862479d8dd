"""Whether a change touches a folder or a scenario. This works on charts that cannot be loaded, too."""

from collections.abc import Iterator
from contextlib import suppress

from bot.git.tree import Tree
from bot.helm.dependencies.declared import local_folders
from bot.model.scenario import Scenario
from bot.plumbing.errors import BadInput
from bot.review.side import Side


def touches_folder(base: Tree, head: Tree, folder: str) -> bool:
    return dict(_digests(base, folder)) != dict(_digests(head, folder))


def touches_scenario(base: Side | None, old: Scenario | None, head: Side, new: Scenario) -> bool:
    """Whether the chart's files or the scenario's values differ. With no base, everything is touched."""
    if not base or not old:
        return True
    if new.seeds:
        return old.chart != new.chart or touches_folder(base.tree, head.tree, new.chart)
    with suppress(BadInput):
        before, after = base.inputs(old), head.inputs(new)
        return (before.chart_digest, _values(base, old)) != (after.chart_digest, _values(head, new)) or (
            _submodules(base.tree, old.chart) != _submodules(head.tree, new.chart)
        )
    return (_files(base, old), _values(base, old)) != (_files(head, new), _values(head, new))


def touches_values(base: Side, old: Scenario, head: Side, new: Scenario) -> bool:
    return _values(base, old) != _values(head, new)


def digest(tree: Tree, path: str) -> str:
    try:
        return tree.digest(path)
    except BadInput:
        return "unreadable"


def _values(side: Side, scenario: Scenario) -> object:
    return [digest(side.tree, path) for path in scenario.values], scenario.set


def _submodules(tree: Tree, folder: str) -> list[tuple[str, str]]:
    prefix = "" if folder == "." else f"{folder}/"
    return [(path, commit) for path, commit in tree.submodules().items() if path.startswith(prefix)]


def _files(side: Side, scenario: Scenario) -> list[tuple[str, str]]:
    """All that Helm might read: everything but documentation and the values of scenarios."""
    values = {path for one in side.project.scenarios if one.chart == scenario.chart for path in one.values}
    return [
        (path, found)
        for folder in local_folders(side.tree, scenario.chart)
        for path, found in _digests(side.tree, folder)
        if not path.endswith(".md") and path not in values
    ]


def _digests(tree: Tree, top: str) -> Iterator[tuple[str, str]]:
    folders = [top]
    for folder in folders:
        yield from _submodules(tree, folder)
        for path in tree.below(folder):
            if not tree.is_folder(path):
                yield path, digest(tree, path)
            elif (target := tree.resolve(path)) not in folders:
                folders.append(target)
