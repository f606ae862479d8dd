"""What it takes to hold a value against any schema."""

import re
from collections.abc import Iterable
from typing import Any

from bot.kube.fields import FieldPath
from bot.kube.objects import Body, mapping_at
from bot.kube.validation.refusal import UNKNOWN, Refusal, When
from bot.plumbing.phrases import nearest, some

UNKNOWN_VALUE = "<unknown>"
# A variable that Flux could not be seen to substitute, a value that SOPS or Argo CD's Vault plugin fills
# in, and daytwo's own stand-ins for a generated name and for the stamp on a chart's version.
_PLACEHOLDER = re.compile(r"<unknown>|ENC\[|<path:|<random>|\d\+(?:[\w.-]{1,99}\.)?next\b")
_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "string": ((str,), "text"),
    "integer": ((int,), "a whole number"),
    "number": ((int, float), "a number"),
    "boolean": ((bool,), "true or false"),
    "array": ((list,), "a list"),
    "object": ((dict,), "a map"),
}
_FOUND = {str: "text", int: "a number", float: "a fraction", bool: "a boolean", list: "a list", dict: "a map"}
_MOST_HINTS = 20  # each costs a pass over a type's fields


def is_placeholder(value: Any) -> bool:
    return type(value) is str and bool(_PLACEHOLDER.search(value))


class Walk:
    """What built-in types and CRDs have in common."""

    def __init__(self, exact: bool) -> None:
        self.exact = exact  # whether the schema is known to be the cluster's
        self.found: list[Refusal] = []
        # Counts the values that are mistyped or not known. No rule compares the fields of what holds one.
        self.doubts = 0

    def refuse(self, path: FieldPath, cause: str, when: When = "always") -> None:
        self.found.append(Refusal(path, cause, when))

    def has_type(self, value: Any, schema: Body, path: FieldPath) -> bool:
        name = schema.get("type")
        if schema.get("x-kubernetes-int-or-string"):
            types, wanted = (int, str), "a whole number or text"
        elif type(name) is str and name in _TYPES:
            types, wanted = _TYPES[name]  # type: ignore[assignment]
        else:
            return True
        if type(value) in types or (int in types and type(value) is float and value.is_integer()):
            return True
        self.doubts += 1
        if not is_placeholder(value):
            self.refuse(path, f"must be {wanted}, not {_FOUND.get(type(value), 'null')}")
        return False

    def choice(self, value: Any, choices: list[Any], path: FieldPath) -> None:
        if value not in choices:
            self.doubts += 1
            if not is_placeholder(value):
                listed = some([str(choice) for choice in choices if choice != ""], 8)
                self.refuse(path, f"must be one of {listed}", "always" if self.exact else "maybe")

    def unknown(self, key: str, known: Iterable[str], path: FieldPath) -> None:
        if is_placeholder(key) or not self.exact:
            self.doubts += 1
        if not is_placeholder(key):
            near = nearest(key, known) if len(self.found) < _MOST_HINTS else None
            cause = UNKNOWN + (f"; did you mean {near}?" if near else "")
            self.refuse((*path, key), cause, "server-side" if self.exact else "maybe")

    def is_refused(self, path: FieldPath) -> bool:
        return any(refusal.path == path for refusal in self.found[-_MOST_HINTS:])

    def missing(self, key: str, path: FieldPath) -> None:
        """A required field that is only misspelt is one fault."""
        for index, earlier in enumerate(self.found[-_MOST_HINTS:], max(0, len(self.found) - _MOST_HINTS)):
            if earlier.path[:-1] == path and earlier.cause.endswith(f"did you mean {key}?"):
                self.found[index] = earlier._replace(when="always")
                return
        self.refuse((*path, key), "is required")

    def repeats(self, items: list[Any], keys: Any, fields: Body, path: FieldPath, when: When) -> None:
        """In a list whose items are told apart by `keys`, or by themselves if there are none."""
        seen = set()
        for index, item in enumerate(items):
            if keys and not isinstance(item, dict):
                continue
            identity = (
                [item.get(key, mapping_at(fields, key).get("default")) for key in keys] if keys else item
            )
            if repr(identity) in seen and not is_placeholder(repr(identity)):
                what = f"the {' and '.join(keys)} of an earlier item" if keys else "an earlier item"
                self.refuse((*path, index, *keys[:1]), f"repeats {what}", when)
            seen.add(repr(identity))
