"""Whether a render depends on some values, found out by rendering with others in their place."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from bot.checks.values.model import Keys
from bot.cluster.api import Api
from bot.helm import values
from bot.helm.inputs import ReleaseSpec
from bot.helm.release import LoadedChart
from bot.helm.renderer import Variant
from bot.kube import fields, kinds
from bot.kube.objects import Ref
from bot.model.chart_file import loose_file
from bot.model.snapshot import Cluster, Node, Release

MOST_RENDERS = 7  # with markers, for one question
_MARKER = "daytwo-marker"

Group = Mapping[Keys, Any]  # values that are one finding
Load = Callable[[ReleaseSpec], LoadedChart]


class Effects:
    """Of one release's values. If `alone`, of its chart's defaults, which scenarios then share.

    With `only`, the effects on that object alone count.
    """

    def __init__(
        self, node: Node, cluster: Cluster, load: Load, alone: bool = False, only: Ref | None = None
    ) -> None:
        assert node.chart and node.release
        self._chart, self._cluster, self._load, self._alone = node.chart, cluster, load, alone
        self._node, self._only = node, only
        self._release = Release(node.release.name, node.release.namespace, 1)

    @property
    def renders(self) -> bool:
        return self._plain is not None

    def given(self, files: tuple[tuple[str | None, bytes], ...], assignments: tuple[str, ...]) -> "Effects":
        """Of the same chart, with other values."""
        chart = self._chart._replace(values=files, assignments=assignments)
        return Effects(replace(self._node, chart=chart), self._cluster, self._load, only=self._only)

    def idle(self, *batches: Sequence[Group]) -> list[Group]:
        """Those that are shown to have no effect: a batch at once, then by halves while renders are left."""
        found: list[Group] = []
        todo = [groups for groups in batches if groups and self.renders]
        for _, some in zip(range(MOST_RENDERS), todo, strict=False):
            if not self.has_effect(some):
                found += some
            elif len(some) > 1:
                todo += [some[: len(some) // 2], some[len(some) // 2 :]]
        return found

    def has_effect(self, groups: Iterable[Group]) -> bool:
        """A render that fails depends on them too."""
        marked = self._render([_marker(keys, value) for group in groups for keys, value in group.items()])
        return marked is None or not fields.is_same(self._plain, marked)

    @cached_property
    def _plain(self) -> Any:
        return self._render([])

    @cached_property
    def _spec(self) -> ReleaseSpec:
        # A schema would refuse the markers.
        contents = self._chart.contents
        files = {
            name: loose_file(contents[name]) for name in contents if not name.endswith("values.schema.json")
        }
        if self._alone:
            return ReleaseSpec(self._release.name, files)
        given = tuple(loose_file(text) for _, text in self._chart.values)
        return ReleaseSpec(self._release.name, files, given, self._chart.assignments)

    def _loaded(self, markers: list[str]) -> LoadedChart:
        return self._load(self._spec._replace(assignments=(*self._spec.assignments, *markers)))

    def _render(self, markers: list[str]) -> dict[int, Any] | None:
        chart = self._loaded(markers)
        api = Api(self._cluster, chart.inputs.kube, kinds.known(), chart.inputs.lookups, blind=False)
        rendered = chart.render(self._release, api, (), Variant(), runs_hooks=False)
        bodies = (one.body for one in rendered.objects if self._only in (None, one.ref))
        return None if rendered.failure else dict(enumerate(bodies))


def _marker(keys: Keys, value: Any) -> str:
    """For `--set`: another value of the same type."""
    if isinstance(value, bool):
        return values.assignment(keys, not value)
    if isinstance(value, dict):
        return values.assignment((*keys, _MARKER), _MARKER)
    if isinstance(value, int | float):
        return values.assignment(keys, int(value) + 7)
    return values.assignment(keys, f"{{{_MARKER}}}" if isinstance(value, list) else _MARKER)
