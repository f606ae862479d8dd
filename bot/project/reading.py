"""Reading hand-written YAML in the light of its schema, and remembering where everything stands.

The schema decides what a bare word means, so `1.30`, `off` and `2027-03-01` stay as they were typed.
"""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from bot.kube import documents, fields
from bot.kube.fields import FieldPath
from bot.model.findings import Location
from bot.plumbing import limits
from bot.plumbing.errors import BadInput
from bot.plumbing.phrases import quoted
from bot.project.validation import Problem, Schema, against, types_of

SUFFIXES = (".yaml", ".yml")

_MOST_VALUES = 20_000
_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"
_SLIPS = (
    (r"^ *\t", "indent with spaces, not tabs"),
    (r"\xa0", "a no-break space stands where a plain one should"),
    (r"^(<{7}|={7}|>{7})", "the file holds a merge conflict"),
    (r"^```", "delete the Markdown fence"),
    (r"[-:,\[]\s*[*!]", "quote text that begins with * or !"),
    (r"^[^{#]*: [^{#]*: ", 'quote text that holds ": "'),
    (
        r""": ("[^"]*"|'[^']*'|\[.*]) +[\w=!<>]""",
        "text that begins with a quote or [ must be quoted as a whole",
    ),
)


@dataclass
class Document:
    """One YAML document's value, with the errors found in it so far."""

    file: str
    value: Any = None
    lines: dict[FieldPath, int] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    _faulty: set[FieldPath] = field(default_factory=set)

    def location(self, path: FieldPath = ()) -> Location:
        while path and path not in self.lines:
            path = path[:-1]
        return Location(self.file, self.lines.get(path, 1))

    def object_to(self, path: FieldPath, cause: str) -> None:
        self._faulty.update(path[:length] for length in range(len(path) + 1))
        self.problems.append(
            Problem(self.location(path), f"{fields.spell(path)}: {cause}" if path else cause)
        )

    def is_sound(self, *path: str | int) -> bool:
        """Whether no error was found at a place or below it."""
        return path not in self._faulty


def parse(file: str, content: bytes, problems: list[Problem]) -> list[yaml.Node]:
    """The documents that are not empty. If the file is not YAML there are none, and one more error."""
    try:
        if len(content) > limits.MB:
            raise BadInput("the file is larger than 1 MB")
        documents.load_all(content)  # bounds nesting and aliases, which the composer does not
        # The composer drops a lone `!`, which would turn a condition into its opposite.
        for event in yaml.parse(content, yaml.CSafeLoader):
            if getattr(event, "tag", None) == "!" and event.start_mark:
                place = Location(file, event.start_mark.line + 1)
                problems.append(Problem(place, "YAML drops a lone !; quote text that begins with !"))
        nodes = [node for node in yaml.compose_all(content, yaml.CSafeLoader) if node.tag != _NULL]
        _refuse_too_many(nodes)
        return nodes
    except (BadInput, yaml.YAMLError) as error:
        problems.append(_not_yaml(file, content, str(error)))
        return []


def _refuse_too_many(nodes: list[yaml.Node]) -> None:
    """Each value is validated and may be looked for in the tree, once for every alias of it."""
    found = list(nodes)
    for node in found:
        if isinstance(node, yaml.CollectionNode):
            found.extend(item[1] if isinstance(item, tuple) else item for item in node.value)
        if len(found) > _MOST_VALUES:
            raise BadInput(f"it holds more than {_MOST_VALUES:,} values")


def _not_yaml(file: str, content: bytes, problem: str) -> Problem:
    placed = re.fullmatch(r"line (\d+): (.*)", problem)
    if not placed:
        return Problem(Location(file), f"cannot be read: {' '.join(problem.split())}")
    number = int(placed[1])
    # The parser often stumbles one line after the slip.
    lines = content.decode("utf-8-sig", "replace").splitlines()[max(number - 2, 0) : number]
    likely = (
        f"; {advice}" for line in lines[::-1] for sign, advice in _SLIPS if re.search(sign, line[:1000])
    )
    return Problem(Location(file, number), f"not valid YAML: {placed[2]}{next(likely, '')}")


def text_at(node: yaml.Node, key: str) -> str | None:
    """A top-level scalar, for choosing the schema to read the rest by."""
    pairs = _pairs(node) if isinstance(node, yaml.MappingNode) else []
    found = (value for name, value in reversed(pairs) if name.value == key and value.tag != _NULL)
    return next((value.value for value in found if isinstance(value, yaml.ScalarNode)), None)


def read(file: str, node: yaml.Node, schema: Schema) -> Document:
    document = Document(file, lines={(): node.start_mark.line + 1})
    document.value = _value(document, node, schema, ())
    for path, cause in list(against(schema, document.value)):
        if document.is_sound(*path) or not isinstance(fields.get(document.value, path), str):
            document.object_to(path, cause)
    return document


def _value(document: Document, node: yaml.Node, schema: Schema, path: FieldPath) -> Any:
    schema = _branch(schema, node)
    types = types_of(schema)
    if types == ["array"] and not isinstance(node, yaml.SequenceNode):
        if isinstance(node, yaml.ScalarNode) and not node.style and ", " in node.value:
            document.object_to(
                (*path, 0), f"write a list as [{node.value[:80]}], or quote it if it is one item"
            )
        document.lines[*path, 0] = node.start_mark.line + 1
        return [_value(document, node, schema.get("items", {}), (*path, 0))]
    if node.tag.startswith("!"):
        document.object_to(path, f"YAML reads {quoted(node.tag)} as a tag; quote text that begins with !")
        return node.tag
    if isinstance(node, yaml.MappingNode):
        return _mapping(document, node, schema, path)
    if isinstance(node, yaml.SequenceNode):
        document.lines |= {(*path, index): item.start_mark.line + 1 for index, item in enumerate(node.value)}
        inner = schema.get("items", {})
        return [_value(document, item, inner, (*path, index)) for index, item in enumerate(node.value)]
    return _scalar(node, schema)


def _branch(schema: Schema | bool, node: yaml.Node) -> Schema:
    """Of a schema's alternatives, the one that has the node's shape."""
    if isinstance(schema, bool):
        return {}
    shape = {"mapping": "object", "sequence": "array"}.get(getattr(node, "id", ""), "string")
    branches = [*schema.get("anyOf", ()), *schema.get("oneOf", ())]
    return next(({**schema, **branch} for branch in branches if shape in types_of(branch)), schema)


def _pairs(node: yaml.MappingNode) -> list[tuple[yaml.Node, yaml.Node]]:
    """Keys and values, those that `<<` merges first, so that a later one wins."""
    merged = [
        pair
        for key, value in node.value
        if key.tag == _MERGE
        for other in (reversed(value.value) if isinstance(value, yaml.SequenceNode) else [value])
        for pair in _pairs(other)
    ]
    return merged + [pair for pair in node.value if pair[0].tag != _MERGE]


def _mapping(document: Document, node: yaml.MappingNode, schema: Schema, path: FieldPath) -> dict[str, Any]:
    first: dict[str, int] = {}
    for key, _ in node.value:
        document.lines[*path, key.value] = key.start_mark.line + 1
        if key.value in first:
            advice = "; put --- between policies" if (*path, key.value) == ("id",) else ""
            document.object_to((*path, key.value), f"duplicate key, first on line {first[key.value]}{advice}")
        first.setdefault(key.value, key.start_mark.line + 1)
    mapping = {}
    for name, value in {key.value: value for key, value in _pairs(node)}.items():
        inner = _branch(schema.get("properties", {}).get(name, schema.get("additionalProperties", {})), value)
        # A key whose entries are all commented out says nothing.
        if value.tag != _NULL or not types_of(inner) or "null" in types_of(inner):
            mapping[name] = _value(document, value, inner, (*path, name))
    return mapping


def _scalar(node: yaml.Node, schema: Schema) -> Any:
    text: str = node.value
    types = set(types_of(schema))
    for choice in schema.get("enum", ()):
        if str(choice).lower() == text.lower():
            return choice
    if node.tag == _NULL:
        return None
    is_quoted = bool(getattr(node, "style", None))
    if types - {"array", "object"} == {"string"} or (is_quoted and (not types or "string" in types)):
        return text
    return documents.load(text) if re.fullmatch(r"[-+]?[\w.][-+\w.]*", text) else text
