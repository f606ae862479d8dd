"""The values of a scenario's releases that do nothing."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from bot.checks import Change
from bot.checks.values.effects import Effects
from bot.checks.values.ignored import Ignored
from bot.checks.values.model import IdleValue, Keys, ValuePlace, ValuesReview
from bot.checks.values.moved import moved
from bot.checks.values.release import Comparison, Values
from bot.checks.values.written import written
from bot.git.tree import Tree
from bot.kube.objects import Ref
from bot.model.findings import Location, Occurrence
from bot.model.snapshot import Cluster, Node, Rehearsal, Snapshot
from bot.templates import expressions
from bot.templates.expressions import Selection
from bot.templates.reads import Reads


def review(change: Change) -> ValuesReview:
    releases = _releases(change, change.head, change.head_files)
    idle = [one for release in releases.values() for one in _repeated(release)]
    install, base = change.head.get("install"), change.base and change.base.get("install")
    if not (install and base and change.base and change.base_files):
        return ValuesReview(tuple(idle))
    files: set[str | None] = set()
    before = _releases(change, change.base, change.base_files)
    for id, release in releases.items():
        if id is not None and id not in (change.head.altered or ()):
            continue
        # A release that did not render at the base had its values all the same.
        if id in before or id not in base.children:
            idle += Comparison(before.get(id), release, change.adds_scenario, install.is_unknown).idle()
        if id in before:
            idle += Ignored(before[id], release).idle()
        files.update(layer.file for layer in (release.defaults, *release.layers))
    return ValuesReview(tuple(_in_every_release(idle, install)), tuple(sorted(filter(None, files))))


def followed(change: Change) -> Iterator[Occurrence]:
    """In a derived scenario: the invented values that land elsewhere than at the base, or nowhere."""
    if not (change.base and change.base_files):
        return
    old, new = (one.get("install") for one in (change.base, change.head))
    invented = [one for one in change.base.scenario.made_up if one.kind == "invented" and one.value]
    if not (invented and old and new):
        return
    base = _releases(change, change.base, change.base_files)[None]
    head = _releases(change, change.head, change.head_files)[None]
    for value in invented:
        yield from moved(value, (old, new), (base.reads, head.reads))
    # A further condition around a value is there to switch it off.
    kept = tuple(one.keys for one in invented if not _deciding(base, one.keys) < _deciding(head, one.keys))
    for one in Ignored(base, head, kept).idle():
        actions = sorted(head.reads.actions_at(tuple(map(str, one.keys))), key=lambda action: action.number)
        paths = head.node.chart.paths if head.node.chart else {}
        lines = (Location(paths[at.scope.file], at.line) for at in actions if at.scope.file in paths)
        yield one._replace(why="unlanded", place=ValuePlace(next(lines, None))).occurrence


def _deciding(side: Values, keys: Keys) -> set[tuple[str, ...]]:
    """What the conditions at and around a value's actions read."""
    actions = (side.reads.named(keys) or Reads()).all_actions()
    conditions = (one for action in actions for one in (action, *action.conditions()) if one.opens)
    parts = (part for one in conditions for part in expressions.parts(one.expression))
    return {one.keys for one in parts if isinstance(one, Selection) and one.keys}


def _in_every_release(idle: list[IdleValue], install: Snapshot) -> Iterator[IdleValue]:
    """One file or ConfigMap may hold the values of several charts."""
    requests = (node.request for node in (install.children.values() if idle else ()))
    users = Counter(
        source
        for request in filter(None, requests)
        for source in {layer.holder.ref if layer.holder else layer.file for layer in request.layers}
    )
    alike = Counter((one.why, one.place) for one in idle)
    for one in idle:
        source = one.place.object or (one.place.location and one.place.location.path)
        if one.why == "repeated" or not source or alike[one.why, one.place] >= users[source]:
            yield one


def _releases(change: Change, rehearsal: Rehearsal, tree: Tree) -> dict[Ref | None, Values]:
    def values(node: Node, cluster: Cluster) -> Values:
        return Values(node, tree, change.memo, partial(Effects, node, cluster, change.render))

    return {
        node.id: values(node, Cluster() if node.id else install.before)
        for install in rehearsal.at(["install"])
        for node in install.releases
        if node.chart and not node.failure
    }


def _repeated(release: Values) -> Iterator[IdleValue]:
    chart = release.node.chart
    defaults = [release.defaults] if chart and "values.yaml" in chart.paths else []
    for layer in (*defaults, *release.layers):
        if layer.file:
            for keys, line, earlier, _ in written(layer.text).repeats:
                yield IdleValue("repeated", keys, ValuePlace(Location(str(layer.file), line)), str(earlier))
