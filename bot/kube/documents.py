"""YAML as Helm and the API server read it.

Go's reader differs from PyYAML's: keys are strings, dates and `1:30` stay text, `1e3` is a number.
Values are built from libyaml's events without recursion, which is also where nesting and aliases
are bounded.
"""

import math
import re
from collections.abc import Iterator
from typing import Any

import yaml
from yaml.cyaml import CParser  # type: ignore[attr-defined]

from bot.plumbing import limits
from bot.plumbing.errors import BadInput
from bot.plumbing.memoize import by_content

_WORDS: dict[str, bool | None] = {
    spelling: value
    for words, value in (("true yes on y", True), ("false no off n", False), ("null ~", None))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
} | {"": None}
_INTEGER = re.compile(r"[-+]?(?:(?P<octal>0[0-7]+)|0|[1-9]\d*|0x[\da-fA-F]+|0o[0-7]+|0b[01]+)")
_FLOAT = re.compile(r"[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?")
_NO_KEY: Any = object()


def load_all(text: str | bytes) -> list[Any]:
    """Every document that is not empty."""
    try:
        return [document for document in _documents(CParser(text)) if document is not None]
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise BadInput(f"{line}{error.problem}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise BadInput(str(error).splitlines()[0]) from None


def load(text: str | bytes) -> Any:
    """The first document, or None."""
    return next(iter(load_all(text)), None)


def scalar(text: str) -> Any:
    """The value of a text with no quotes."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] in "0123456789+-." and len(text) < 100:
        digits = text.replace("_", "")
        if match := _INTEGER.fullmatch(digits):
            return int(digits, 8 if match["octal"] else 0)
        if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)):
            return float(digits)
    return text


def _documents(parser: Any) -> Iterator[Any]:  # noqa: C901 - runs for every YAML node, so it stays one loop
    anchors: dict[str, tuple[Any, int]] = {}
    stack: list[tuple[Any, Any, str | None, int]] = []
    container: Any = None
    key = _NO_KEY
    nodes = aliased = 0
    for event in iter(parser.get_event, None):
        kind = type(event)
        nodes += 1
        if kind is yaml.ScalarEvent:
            value = event.value
            if event.implicit[0] or event.tag not in (None, "!", "tag:yaml.org,2002:str"):
                value = scalar(value)
            if event.anchor:
                anchors[event.anchor] = value, 1
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if len(stack) >= limits.YAML_NESTING:
                raise BadInput(f"YAML is nested more than {limits.YAML_NESTING} deep")
            stack.append((container, key, event.anchor, nodes))
            container, key = {} if kind is yaml.MappingStartEvent else [], _NO_KEY
            continue
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            value = container
            container, key, anchor, first = stack.pop()
            if anchor:
                anchors[anchor] = value, nodes - first
        elif kind is yaml.AliasEvent:
            if event.anchor not in anchors:
                raise BadInput(f"line {event.start_mark.line + 1}: alias to an unknown anchor")
            value, size = anchors[event.anchor]
            nodes += size
            aliased += size
            if aliased > limits.YAML_ALIASED_NODES:
                raise BadInput(f"YAML aliases expand to more than {limits.YAML_ALIASED_NODES:,} values")
        else:
            continue

        if container is None:
            yield value
        elif type(container) is list:
            container.append(value)
        elif key is _NO_KEY:
            if isinstance(value, dict | list):
                raise BadInput(f"line {event.start_mark.line + 1}: a key is not text")
            key = value if type(value) is str else str(value).lower()
        else:
            if key == "<<":
                _merge(container, value)
            else:
                container[key] = value
            key = _NO_KEY


def _merge(mapping: dict[str, Any], merged: Any) -> None:
    for other in merged if isinstance(merged, list) else [merged]:
        if not isinstance(other, dict):
            raise BadInput("`<<` merges something that is not a mapping")
        for key, value in other.items():
            mapping.setdefault(key, value)


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.Node:
        # Go reads some texts as a boolean or a number where PyYAML sees no need for quotes.
        style = "|" if "\n" in text else "'" if scalar(text) != text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def dump(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 30)


def mapping(content: bytes) -> dict[str, Any]:
    """A file's keys; none if it is broken, which the program that needs it will explain."""
    try:
        found = load(content)
    except BadInput:
        return {}
    return found if isinstance(found, dict) else {}


@by_content
def parsed(content: bytes) -> Any:
    """As `load`, for a small file that is read again and again. The result is shared: never change it."""
    return load(content)
