"""The values that daytwo lays over a scenario's own, to derive another from it."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from bot.kube import fields
from bot.kube.objects import Body

# switch     the templates ask for this very value, such as a boolean or what they compare with
# tested     one of the chart's unit tests sets it
# invented   it stands for any value of its shape, and may not fit the others
# name       another name for the release or its objects
Kind = Literal["switch", "tested", "invented", "name"]

# In place of a value's keys. The second is followed by an API that the cluster is to serve.
RELEASE_NAME, API = ("", "Release", "Name"), ("", "Capabilities")
MARKER = re.compile(r"(?i)example[-_][0-9a-f]{6}\b")
_MOST_NAMED = 4


class MadeUp(NamedTuple):
    """One value. It is held as JSON, so that a scenario can be a key."""

    keys: tuple[str, ...]
    text: str
    kind: Kind = "switch"
    others: tuple[str, ...] = ()  # what might be meant instead, the likeliest first
    is_known: bool = True  # to the base's chart
    needs: tuple[tuple[str, ...], ...] = ()  # the values without which it has no effect

    @staticmethod
    def from_json(stored: Sequence[Any]) -> "MadeUp":
        keys, text, kind, others, is_known, needs = stored
        return MadeUp(tuple(keys), text, kind, tuple(others), is_known, tuple(map(tuple, needs)))

    @property
    def value(self) -> Any:
        return json.loads(self.text)

    def __str__(self) -> str:
        value = self.value
        brief = self.text[0] + "…" + self.text[-1] if value and isinstance(value, dict | list) else self.text
        return f"{'.'.join(self.keys)}={value if isinstance(value, str) and value.isprintable() else brief}"


def marker(*place: object) -> str:
    """A text that is valid as nearly any name, and that tells where it came from."""
    return f"example-{hashlib.sha256(repr(place).encode()).hexdigest()[:6]}"


def layer(made_up: Iterable[MadeUp]) -> Body:
    found: Body = {}
    for one in sorted(made_up, key=lambda one: len(one.keys)):
        found = placed(found, one.keys, one.value) if one.keys[0] else found
    return found


def apis(made_up: Iterable[MadeUp]) -> list[tuple[str, str]]:
    """Each as a version and a kind. Any kind will do for a template that asks only for the version."""
    asked = ([*one.keys[-1].split("/"), "Example"] for one in made_up if one.keys[:-1] == API)
    return [(f"{group}/{version}", kind) for group, version, kind, *_ in asked]


def placed(tree: Any, path: fields.FieldPath, value: Any) -> Any:
    """A copy that has the value at that path."""
    if not path:
        return value
    key = path[0]
    if isinstance(key, int):
        items = tree if isinstance(tree, list) else []
        return [placed(one, path[1:], value) if at == key else one for at, one in enumerate(items)]
    mapping = tree if isinstance(tree, dict) else {}
    return mapping | {key: placed(mapping.get(key), path[1:], value)}


def title(origin: str, made_up: Sequence[MadeUp]) -> str:
    more = f" and {len(made_up) - _MOST_NAMED} more" if made_up[_MOST_NAMED:] else ""
    return f"{origin} with {','.join(map(str, made_up[:_MOST_NAMED]))}{more}"
