"""What a values file says that its parsed values no longer show: repeated keys and YAML anchors."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import yaml

from bot.kube import documents
from bot.kube.fields import FieldPath
from bot.kube.positions import Text
from bot.kube.validation.repeated_keys import Repeat, repeated_keys
from bot.plumbing.errors import BadInput


class Written(NamedTuple):
    repeats: tuple[Repeat, ...] = ()  # those that replace another value
    shared: frozenset[FieldPath] = frozenset()  # anchors that are used, and their aliases

    def is_shared(self, keys: FieldPath) -> bool:
        return any(path[: len(keys)] == keys[: len(path)] for path in self.shared)


@lru_cache(maxsize=64)
def written(content: bytes) -> Written:
    """Nothing if the file is broken: Helm will say so."""
    text = Text(content.decode("utf-8-sig", errors="replace")).text
    try:
        documents.load_all(text)  # which bounds the nesting, before libyaml recurses into it
        todo: list[tuple[FieldPath, Any]] = [
            ((), one) for one in yaml.compose_all(text, Loader=yaml.CSafeLoader)
        ]
    except (BadInput, yaml.YAMLError):
        return Written()
    paths: dict[Any, list[FieldPath]] = defaultdict(list)
    merged: set[FieldPath] = set()
    for path, node in todo:
        paths[node].append(path)
        if len(paths[node]) > 1:
            continue
        if isinstance(node, yaml.SequenceNode):
            todo += [((*path, index), item) for index, item in enumerate(node.value)]
        elif isinstance(node, yaml.MappingNode):
            todo += [((*path, str(key.value)), value) for key, value in node.value]
            merged.update((*path, key) for key in _merged(node))
    aliased = {path for listed in paths.values() if len(listed) > 1 for path in listed}
    return Written(tuple(one for one in repeated_keys(text) if one.differs), frozenset(aliased | merged))


def _merged(mapping: Any) -> Iterator[str]:
    """The keys that `<<` brings in."""
    for value in (value for key, value in mapping.value if key.value == "<<"):
        for other in value.value if isinstance(value, yaml.SequenceNode) else [value]:
            yield from (str(key.value) for key, _ in other.value)
            yield from _merged(other)
