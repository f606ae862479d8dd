"""The switches under `toggles` that a change to the values is near, each flipped."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from bot.helm import values
from bot.kube import fields
from bot.kube.objects import dig
from bot.model.scenario import Scenario
from bot.review.exploring import values_of
from bot.review.side import Side

_Path = tuple[str, ...]


def flips(base: Side, old: Scenario, head: Side, new: Scenario) -> list[str]:
    """As `--set` assignments: first the switches whose part of the values changed, then those it names."""
    if not new.toggles or new.must_fail:
        return []
    before, after = values_of(base, old), values_of(head, new)
    switches = [path for pattern in new.toggles for path in _matching(after, fields.parse(pattern), ())]
    touched = [path for path in switches if dig(before, *path[:-1]) != dig(after, *path[:-1])]
    # A unit that gains a dependency breaks when that dependency, not the unit, is switched off.
    words = {
        word
        for path in touched
        for difference in fields.differences(dig(before, *path[:-1]), dig(after, *path[:-1]))
        for word in re.findall(r"[\w-]+", repr(difference))
    }
    named = [path for path in switches if len(path) > 1 and path[-2] in words]
    return [
        values.assignment(path, value)
        for path in dict.fromkeys(touched + named)
        # A switch that is absent or computed may stand either way.
        for value in (False, True)
        if dig(after, *path) is not value
    ]


def _matching(node: Any, pattern: fields.FieldPath, path: _Path) -> Iterator[_Path]:
    if not isinstance(node, dict):
        return
    glob = str(pattern[0])
    keys = [key for key in node if fnmatchcase(key, glob)] if re.search(r"[*?]", glob) else [glob]
    for key in keys:
        if len(pattern) > 1:
            yield from _matching(node.get(key), pattern[1:], (*path, key))
        elif isinstance(node.get(key), bool) or (key == glob and not isinstance(node.get(key), dict | list)):
            yield (*path, key)
