"""The values of one release that do nothing since the change.

The suspects come from the chart's text, which takes no render. Only those are then tried with markers.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

from bot.checks.values import layers
from bot.checks.values.effects import Effects, Group
from bot.checks.values.layers import Layer
from bot.checks.values.model import IdleValue, Keys
from bot.git.tree import Tree
from bot.helm import values
from bot.kube import fields
from bot.kube.fields import MISSING
from bot.kube.objects import Body
from bot.model.snapshot import Node
from bot.plumbing.cache import Memo
from bot.plumbing.phrases import nearest
from bot.templates.reads import Reads, of_chart, of_texts

_MOST_VALUES = 500  # that get a marker
# Top keys that are meant for other charts, or by their spelling for no chart.
_FOR_OTHERS = re.compile(r"global|tags|exports|enabled|x-.*|[_.$].*")


@dataclass(frozen=True)
class Values:
    """Of one release on one side."""

    node: Node
    tree: Tree
    memo: Memo
    effects: Callable[..., Effects]

    @cached_property
    def contents(self) -> tuple[tuple[str, bytes], ...]:
        assert self.node.chart
        return tuple(self.node.chart.contents.items())

    @cached_property
    def defaults(self) -> Layer:
        assert self.node.chart
        chart = self.node.chart
        key = "defaults", chart.contents.get("values.yaml"), chart.paths.get("values.yaml")
        return self.memo(key, partial(layers.defaults, self.node))

    @cached_property
    def layers(self) -> list[Layer]:
        return list(layers.given(self.node, self.tree))

    @cached_property
    def given(self) -> Body:
        return values.merged(layer.values for layer in self.layers)

    @cached_property
    def merged(self) -> Body:
        return values.merged([self.defaults.values, self.given])

    @cached_property
    def reads(self) -> Reads:
        return self.memo(("reads", self.contents), partial(of_chart, dict(self.contents)))

    @cached_property
    def _own_reads(self) -> Reads:
        return of_texts(
            leaf for _, leaf in fields.leaves(self.given, lambda _: False) if isinstance(leaf, str)
        )

    def unread(self, keys: Keys) -> Keys | None:
        """The shortest start of a value's path that nothing reads."""
        by_chart = self.reads.unread(keys)
        by_values = by_chart and self._own_reads.unread(keys)
        if not by_chart or not by_values:
            return None
        start = max(by_chart, by_values, key=len)
        # The only key of a mapping makes `if` take it for true.
        is_alone = len(at(self.merged, start[:-1]) or ()) == 1 and len(start) > 1
        return None if is_alone and any(one.is_tested for one in self.reads.at(start[:-1])) else start

    def switch_off(self, keys: Keys) -> Keys | None:
        """A switch that is off, and that every read of the value needs."""
        nodes = self.reads.at(keys)
        if not nodes or any(one.below or not one.switches for one in nodes):
            return None
        needed = frozenset.intersection(*(one.switches or frozenset() for one in nodes))
        off = sorted(switch for switch in needed if at(self.merged, switch) is False)
        return off[0] if off and all(switch[0] != keys[0] for switch in off) else None

    def layer_of(self, keys: Keys) -> Layer:
        return next(one for one in reversed(self.layers) if at(one.values, keys) is not MISSING)


class _Suspect(NamedTuple):
    why: Literal["unread", "lost", "overruled"]
    keys: Keys
    layer: Layer
    switch: Keys = ()


_Suspects = Mapping[_Suspect, Group]


@dataclass(frozen=True)
class Comparison:
    base: Values | None  # None for a release that the change adds
    head: Values
    is_added: bool  # the base has no such values, if it has the chart
    is_unknown: Callable[[object], bool]

    def idle(self) -> Iterator[IdleValue]:
        own, given = self._suspects(self._own()), self._suspects(self._given())
        # If the chart does not read a key of its own, that is the one cause.
        offered = {one.keys for one in own}
        given = {one: group for one, group in given.items() if one.keys not in offered}
        alone = self.head.effects(alone=True)
        if own and alone.renders:
            yield from self._confirmed(own, alone)
        else:
            given = {**own, **given}
        yield from self._confirmed(given, self.head.effects())

    @cached_property
    def _is_chart_edited(self) -> bool:
        return bool(self.base and self.base.contents != self.head.contents)

    def _own(self) -> Iterator[tuple[_Suspect, Keys, Any]]:
        if self.base and self._is_chart_edited and self.head.defaults.file:
            for keys, value in values.leaves(self.head.defaults.values):
                if found := self._unread(keys, value, at(self.base.defaults.values, keys)):
                    yield _Suspect(*found, self.head.defaults), keys, value

    def _given(self) -> Iterator[tuple[_Suspect, Keys, Any]]:
        before = self.base.given if self.base and not self.is_added else {}
        for keys, value in values.leaves(self.head.given):
            was = at(before, keys)
            if value is None or (was == value and not self._is_chart_edited):  # null deletes a default
                continue
            if value != at(self.head.defaults.values, keys) and (found := self._unread(keys, value, was)):
                yield _Suspect(*found, self.head.layer_of(keys)), keys, value
            elif value is True and was != value and (switch := self._overruling(keys)):
                yield _Suspect("overruled", keys, self.head.layer_of(keys), switch), keys, value

    def _unread(self, keys: Keys, value: Any, was: Any) -> tuple[Literal["unread", "lost"], Keys] | None:
        if _FOR_OTHERS.fullmatch(keys[0]) or self.is_unknown(keys) or not (start := self.head.unread(keys)):
            return None
        if was is not MISSING and self.base and not self.base.unread(keys):
            return "lost", start
        return ("unread", start) if was != value else None

    def _overruling(self, keys: Keys) -> Keys | None:
        """Only in values that are deployed, and all known: a chart's tests may mean such a pair."""
        request = self.head.node.request
        return self.head.switch_off(keys) if request and not request.unknown else None

    def _suspects(self, found: Iterator[tuple[_Suspect, Keys, Any]]) -> _Suspects:
        groups: dict[_Suspect, dict[Keys, Any]] = defaultdict(dict)
        plain = (one for one in found if not one[0].layer.is_shared(one[1]))
        for _, (suspect, keys, value) in zip(range(_MOST_VALUES), plain, strict=False):
            groups[suspect][keys] = value
        return groups

    def _confirmed(self, suspects: _Suspects, effects: Effects) -> Iterator[IdleValue]:
        idle = effects.idle(list(suspects.values()))
        node = self.head.node
        for (why, keys, layer, switch), group in suspects.items():
            if group in idle:
                other = fields.spell(switch or self._nearest(keys))
                chart = str(node.request.source) if node.request else ""
                yield IdleValue(why, keys, layer.place(keys), other, node.id, chart)

    def _nearest(self, keys: Keys) -> Keys:
        """A key of the same mapping that is spelled alike, else the same key at another depth."""
        known = self.head.reads
        # One that is set beside it is not what it was meant to be.
        free = [key for key in known.beside(keys) if at(self.head.given, (*keys[:-1], key)) is MISSING]
        if near := nearest(keys[-1], free):
            return *keys[:-1], near
        moved = [
            path
            for path in known.paths()
            if path[-1] == keys[-1] and (_within(path, keys) or _within(keys, path))
        ]
        return moved[0] if len(moved) == 1 else ()


def _within(short: Keys, long: Keys) -> bool:
    return set(short) < set(long)


def at(given: Any, keys: Keys) -> Any:
    for key in keys:
        given = given.get(key, MISSING) if isinstance(given, dict) else MISSING
    return given
