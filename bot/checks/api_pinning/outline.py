"""The shape of a YAML file, read from its indentation.

A chart's template is seldom valid YAML before it is rendered, so no parser can be given the whole
of it. Only single values go to one, and a value that it refuses is taken as it stands.
"""

import re
import textwrap
from dataclasses import dataclass, field

import yaml

from bot.checks.api_pinning.source_map import MappedText
from bot.plumbing import limits

ITEM = "-"

_KEY = r"""(?P<key>"[^"\n]*+"|'[^'\n]*+'|[^\s"'\[{#:|>][^\s:]*+(?::[^\s:]++)*+) *:(?=\s|$)"""
_ENTRY = re.compile(rf" *+(?P<entry>-(?=\s|$)|{_KEY}) *+(?:[&!]\S*+ *+)*+")
_LINE = re.compile(r"^(?P<indent> *+)[ \t]*+(?P<first>\S).*", re.MULTILINE)
_STRUCTURED = re.compile(rf"""(?!#!)(?:\s++|#.*+|---)*+(?:-\s|{_KEY}|[\[{{]\s*+["'{{]|\[\s*+\w+,)""")


@dataclass(frozen=True, eq=False)
class Node:
    key: str  # ITEM in a list
    value: MappedText | None = None
    children: list["Node"] = field(default_factory=list)

    def child(self, key: str) -> "Node":
        return next((child for child in self.children if child.key == key), Node(key))

    @property
    def text(self) -> str:
        return self.value.text if self.value else ""


def is_structured(text: str) -> bool:
    return bool(_STRUCTURED.match(text))


def outline(mapped: MappedText) -> Node:
    text = mapped.text
    root = Node("")
    stack = [(-1.0, root)]
    lines = list(_LINE.finditer(text))
    index = 0
    while index < len(lines):
        line = lines[index]
        index += 1
        if line["first"] == "#" or line[0].startswith("---"):
            continue
        position = _open_entries(text, line, stack)
        rest = text[position : line.end()].lstrip()
        if not rest or rest[0] == "#":
            continue
        if position == line.start():
            while stack[-1][0] > len(line["indent"]) + (0.25 if rest[0] in "[{" else -0.25):
                stack.pop()
        depth, node = stack[-1]
        if node.children or (node is root and rest[0] not in "[{"):
            continue
        while index < len(lines) and (
            len(lines[index]["indent"]) > depth or (rest[0] in "[{" and lines[index]["first"] in "]}")
        ):
            index += 1
        value = _value(node.key, mapped.part(line.end() - len(rest), lines[index - 1].end()))
        if node is root:
            return value
        stack[-2][1].children[-1] = value
        stack.pop()
    return root


def _open_entries(text: str, line: re.Match[str], stack: list[tuple[float, Node]]) -> int:
    """Adds the keys and dashes that start the line. Gives the position after them."""
    position = line.start()
    while entry := _ENTRY.match(text, position, line.end()):
        # A list's dashes may stand in the column of its key.
        depth = entry.start("entry") - line.start() + (0 if entry["key"] else 0.5)
        while stack[-1][0] >= depth:
            stack.pop()
        node = Node((entry["key"] or ITEM).strip("\"'"))
        stack[-1][1].children.append(node)
        stack.append((depth, node))
        position = entry.end()
    return position


def _value(key: str, source: MappedText) -> Node:
    style = source.text[0]
    if style in "|>":
        header, _, body = source.text.partition("\n")
        body = textwrap.dedent(body)
        if style == ">":
            body = re.sub(r"(?m)^(\S.*)\n(?=\S)", r"\1 ", body)
        return Node(key, source.part(len(header)).decoded(body))
    if style not in "\"'[{":
        return Node(key, source.decoded(re.sub(r"\n *", " ", re.sub(r"\s#.*", "", source.text)).strip()))
    try:
        return _flow(key, source)
    except yaml.YAMLError:
        return Node(key, source.decoded(source.text.strip(style)))


def _flow(key: str, source: MappedText) -> Node:
    top = Node("")
    stack: list[tuple[Node, bool]] = [(top, False)]
    pending: str | None = key
    for event in yaml.parse(source.text, yaml.CSafeLoader):
        parent, is_mapping = stack[-1]
        if isinstance(event, yaml.CollectionEndEvent):
            stack.pop()
        elif is_mapping and pending is None and isinstance(event, yaml.ScalarEvent):
            pending = event.value
        elif isinstance(event, yaml.ScalarEvent) and event.start_mark and event.end_mark:
            value = source.part(event.start_mark.index, event.end_mark.index).decoded(event.value)
            parent.children.append(Node(pending or ITEM, value))
            pending = None
        elif isinstance(event, yaml.NodeEvent):
            parent.children.append(Node(pending or ITEM))
            pending = None
            if isinstance(event, yaml.CollectionStartEvent):
                stack.append((parent.children[-1], isinstance(event, yaml.MappingStartEvent)))
        if len(stack) > limits.YAML_NESTING:
            break
    return top.children[0] if top.children else Node(key)
