"""The values of a scenario's releases that do nothing, for the check `values`."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from bot.git.tree import Tree
from bot.kube.objects import Ref
from bot.model.findings import Location
from bot.model.snapshot import Cluster, Node, Rehearsal
from bot.model.values import IdleValue, ValuePlace, ValuesReview
from bot.plumbing.cache import Memo
from bot.review.values.effects import Effects, Load
from bot.review.values.ignored import Ignored
from bot.review.values.release import Comparison, Values
from bot.review.values.written import written


@dataclass(frozen=True)
class ValuesReviewer:
    rehearsals: Mapping[str, Rehearsal]
    trees: Mapping[str, Tree]
    load: Load
    memo: Memo
    is_added: bool  # the change adds the scenario

    def review(self, side: str) -> ValuesReview:
        releases = self._releases(side)
        idle = [one for release in releases.values() for one in _repeated(release)]
        if side != "head" or "base" not in self.rehearsals or not self.rehearsals["base"].get("install"):
            return ValuesReview(tuple(idle))
        files: set[str | None] = set()
        before, altered = self._releases("base"), self.rehearsals[side].altered or ()
        for id, release in releases.items():
            if id is None or id in altered:
                idle += self._idle(Comparison(before.get(id), release, self.is_added))
                files.update(layer.file for layer in (release.defaults, *release.layers))
        return ValuesReview(tuple(self._in_every_release(idle)), tuple(sorted(filter(None, files))))

    def _idle(self, comparison: Comparison) -> Iterator[IdleValue]:
        # A release that did not render at the base had its values all the same.
        base = self.rehearsals["base"].snapshots["install"]
        if comparison.base or comparison.head.node.id not in base.children:
            yield from comparison.idle()
        # In a derived scenario, nobody has set the switches.
        if comparison.base and not self.rehearsals["head"].scenario.origin:
            yield from Ignored(comparison.base, comparison.head).idle()

    def _in_every_release(self, idle: list[IdleValue]) -> Iterator[IdleValue]:
        """One file or ConfigMap may hold the values of several charts."""
        install = self.rehearsals["head"].get("install")
        requests = (node.request for node in (install.children.values() if install and idle else ()))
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

    def _releases(self, side: str) -> dict[Ref | None, Values]:
        install = self.rehearsals[side].get("install")
        return {
            node.id: self._values(node, side, install.before if install and not node.id else Cluster())
            for node in (install.releases if install else ())
            if node.chart and not node.failure
        }

    def _values(self, node: Node, side: str, cluster: Cluster) -> Values:
        return Values(node, self.trees[side], self.memo, partial(Effects, node, cluster, self.load))


def _repeated(release: Values) -> Iterator[IdleValue]:
    chart = release.node.chart
    defaults = [release.defaults] if chart and "values.yaml" in chart.paths else []
    for layer in (*defaults, *release.layers):
        for keys, line, earlier, _ in written(layer.text).repeats if layer.file else ():
            yield IdleValue("repeated", keys, ValuePlace(Location(str(layer.file), line)), str(earlier))
