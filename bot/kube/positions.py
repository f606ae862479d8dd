"""Where in a YAML text each field stands."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

import yaml

from bot.kube import documents
from bot.kube.fields import FieldPath
from bot.kube.objects import dig
from bot.plumbing.errors import BadInput

_SEPARATOR = re.compile(r"(?m)^(?=---)")
# YAML ends a line at these too, but git and editors do not.
_BREAKS = re.compile("\r(?!\n)|[\x85\u2028\u2029]")


class Span(NamedTuple):
    """Offsets of a key with its value, or of a list's item."""

    start: int
    key_end: int  # of an item: past its first character, which may follow a quote
    end: int


class Text:
    def __init__(self, text: str) -> None:
        self.text = _BREAKS.sub(" ", text)

    @cached_property
    def starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))]

    def line(self, offset: int) -> int:
        return bisect_right(self.starts, offset)

    def lines(self, path: FieldPath) -> range:
        """Those of a field, in the last document that has it."""
        return next(filter(None, (one.lines(path) for one in reversed(self.documents))), range(0))

    @cached_property
    def documents(self) -> list["Document"]:
        """Those that can be read."""
        parts = _SEPARATOR.split(self.text)
        lines = accumulate((part.count("\n") for part in parts), initial=0)
        found = (_document(self, part, line) for part, line in zip(parts, lines, strict=False))
        return [document for document in found if document]

    def objects(self) -> Iterator["Document"]:
        """The documents that are mappings, with the items in place of a List."""
        for document in self.documents:
            body = document.body
            if isinstance(body, dict) and str(body.get("kind")).endswith("List") and body.get("items"):
                items = (document.below(("items", index)) for index in range(len(body["items"])))
                yield from (item for item in items if item and isinstance(item.body, dict))
            elif isinstance(body, dict):
                yield document

    @cached_property
    def by_name(self) -> dict[tuple[str, str | None], list["Document"]]:
        """The objects by kind and name. Under no name are all of that kind."""
        found: dict[tuple[str, str | None], list[Document]] = {}
        for one in self.objects():
            for name in (str(dig(one.body, "metadata", "name")), None):
                found.setdefault((str(one.body.get("kind")), name), []).append(one)
        return found


class Document:
    def __init__(self, text: Text, source: str, line: int, body: Any, root: FieldPath = ()) -> None:
        self.text, self.body = text, body
        self._source, self._line, self._root = source, line, root

    def below(self, path: FieldPath) -> "Document | None":
        body = self.body
        try:
            for part in path:
                body = body[part]
        except (LookupError, TypeError):
            return None
        return Document(self.text, self._source, self._line, body, (*self._root, *path))

    def spans(self, path: FieldPath) -> list[Span]:
        """One for each part of the path, as far as it leads. It goes on into YAML in a `|` block."""
        return list(self._spans((*self._root, *path)))[len(self._root) :]

    def lines(self, path: FieldPath) -> range:
        """Those of a field, or none if the path does not lead there."""
        spans = self.spans(path)
        if not spans or len(spans) < len(path):
            return range(0)
        start, _, end = spans[-1]
        return range(self.text.line(start), self.text.line(max(start, end - 1)) + 1)

    @cached_property
    def _node(self) -> Any:
        try:
            return yaml.compose(self._source, Loader=yaml.CSafeLoader)
        except yaml.YAMLError:
            return None

    def _spans(self, path: FieldPath) -> Iterator[Span]:
        node = self._node
        for depth, part in enumerate(path):
            if isinstance(node, yaml.ScalarNode) and node.style == "|":
                lines = self._source.split("\n")[node.start_mark.line + 1 : node.end_mark.line + 1]
                block = "\n".join(lines if node.end_mark.column else lines[:-1])
                inner = _document(self.text, block, self._line + node.start_mark.line + 1)
                yield from inner.spans(path[depth:]) if inner else ()
                return
            if not (entry := _entry(node, part)):
                return
            key, node = entry
            start = self._offset(key.start_mark)
            key_end = start + 2 if key is node else self._offset(key.end_mark)
            yield Span(start, key_end, max(start + 1, self._end(node)))

    def _offset(self, mark: Any) -> int:
        return int(self.text.starts[min(self._line + mark.line, len(self.text.starts) - 1)] + mark.column)

    def _end(self, node: Any) -> int:
        """A block collection's own end is where the next token starts, so take its last scalar's."""
        while isinstance(node, yaml.CollectionNode) and node.value and not node.flow_style:
            node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
        start = self._offset(node.start_mark)
        return start + len(self.text.text[start : self._offset(node.end_mark)].rstrip())


def _document(text: Text, source: str, line: int) -> Document | None:
    try:
        body = documents.load(source)  # which also bounds the nesting, before libyaml recurses into it
    except BadInput:
        return None
    return None if body is None else Document(text, source, line, body)


def _entry(node: Any, part: str | int) -> tuple[Any, Any] | None:
    """The key and the value. A list's item is both."""
    if isinstance(node, yaml.SequenceNode) and isinstance(part, int) and part < len(node.value):
        return node.value[part], node.value[part]
    if not isinstance(node, yaml.MappingNode):
        return None
    if own := [(key, value) for key, value in node.value if key.value == part]:
        return own[-1]
    for value in (value for key, value in node.value if key.value == "<<"):
        for merged in value.value if isinstance(value, yaml.SequenceNode) else [value]:
            if entry := _entry(merged, part):
                return entry
    return None
