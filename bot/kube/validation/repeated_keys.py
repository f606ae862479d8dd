"""Keys that a YAML text has twice in one map. Reading it leaves only the last."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml
from yaml.cyaml import CParser  # type: ignore[attr-defined]

from bot.kube.documents import scalar
from bot.kube.fields import FieldPath
from bot.plumbing.memoize import by_content


class Repeat(NamedTuple):
    path: FieldPath
    line: int
    earlier: int  # the line of the key before it
    differs: bool  # in its value


@dataclass
class _Open:
    """A map or a list that has not ended yet."""

    is_map: bool
    nodes: int = 0  # in a map, keys and values take turns
    key: str = ""
    keys: dict[str, int] = field(default_factory=dict)  # each with the number of its last event

    @property
    def place(self) -> str | int:
        return self.key if self.is_map else self.nodes - 1


@by_content
def repeated_keys(text: str) -> list[Repeat]:
    """Of a text that is known to be YAML."""
    found: list[Repeat] = []
    stack: list[_Open] = []
    events = list(iter(CParser(text).get_event, None))
    for at, event in enumerate(events):
        if isinstance(event, yaml.CollectionEndEvent):
            stack.pop()
        elif isinstance(event, yaml.NodeEvent) and stack:
            inner = stack[-1]
            inner.nodes += 1
            if inner.is_map and inner.nodes % 2:
                inner.key = getattr(event, "value", "<<")
                if inner.key in inner.keys and inner.key != "<<":
                    found.append(
                        _repeat(tuple(one.place for one in stack), events, at, inner.keys[inner.key])
                    )
                inner.keys[inner.key] = at
        if isinstance(event, yaml.CollectionStartEvent):
            stack.append(_Open(isinstance(event, yaml.MappingStartEvent)))
    return found


def _repeat(path: FieldPath, events: Sequence[Any], at: int, before: int) -> Repeat:
    line, earlier = (events[key].start_mark.line + 1 for key in (at, before))
    return Repeat(path, line, earlier, list(_node(events, at + 1)) != list(_node(events, before + 1)))


def _node(events: Sequence[Any], start: int) -> Iterator[object]:
    """What the events of one node say."""
    depth = 0
    for event in (events[at] for at in range(start, len(events))):
        yield type(event), *(getattr(event, name, None) for name in ("value", "anchor")), _is_text(event)
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if not depth:
            return


def _is_text(event: Any) -> bool:
    """`"false"` is another value than `false`, but `"web"` is `web`."""
    return isinstance(event, yaml.ScalarEvent) and (bool(event.style) or scalar(event.value) == event.value)
