"""The scripts that a file holds: itself, or its values, patches, ConfigMaps and container commands."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from bot.checks.api_pinning.outline import ITEM, Node, is_structured, outline
from bot.checks.api_pinning.source_map import BREAK, TEMPLATE, MappedText, joined

MENTION = re.compile(r"kubectl|KUBECTL")
SHELL_SUFFIXES = (".sh", ".bash", ".ksh", ".zsh")
CRD = re.compile(r"""^kind: *["']?CustomResourceDefinition""", re.MULTILINE)

_DOCUMENT = re.compile(r"^---.*", re.MULTILINE)
# Keys that hold prose, which often quotes commands for people to type.
_PROSE = re.compile(
    r"(?i)(description|details|summary|message|notes?|docs?|documentation|help|usage|runbook|remedy"
    r"|remediation|annotations|readme|examples?|\.md|\.txt)$"
)
_MOST_LAYERS = 8


class Script(NamedTuple):
    mapped: MappedText
    environment: Mapping[str, str]  # of its container, where that is known


def documents(mapped: MappedText) -> Iterator[MappedText]:
    edges = [0, *(found.start() for found in _DOCUMENT.finditer(mapped.text)), len(mapped.text)]
    return (mapped.part(start, end) for start, end in pairwise(edges))


def in_file(path: str, file: MappedText) -> Iterator[Script]:
    if path.endswith(SHELL_SUFFIXES) or file.text.startswith("#!"):
        yield Script(file, {})
        return
    for body in re.finditer(f"[^{BREAK}]+", file.text):
        mapped = file.part(*body.span())
        if path.endswith((".yaml", ".yml", ".json")) and not body.start():
            yield from _in_yaml(mapped, {}, 0)
        else:
            yield from in_text(mapped, {})


def in_text(mapped: MappedText, environment: Mapping[str, str], layer: int = 0) -> Iterator[Script]:
    if MENTION.search(mapped.text):
        if layer < _MOST_LAYERS and is_structured(mapped.text):
            yield from _in_yaml(mapped, environment, layer + 1)
        else:
            yield Script(mapped, environment)


def in_container(
    image: str, command: Sequence[MappedText], arguments: Sequence[MappedText], environment: Mapping[str, str]
) -> Iterator[Script]:
    """What a container runs: the script that it hands to a shell, or its words as one command."""
    words = [*command, *arguments]
    if not command and words and "kubectl" in image:
        words.insert(0, MappedText("kubectl", lambda _: arguments[0].origin(0)))
    for index, word in enumerate(words):
        if re.search(r"(^|/)kubectl$", word.text):
            yield Script(joined([word.decoded("kubectl "), *map(_quoted, words[index + 1 :])]), environment)
            return
        yield from in_text(_with_shell_variables(word, environment), environment)


def _with_shell_variables(word: MappedText, environment: Mapping[str, str]) -> MappedText:
    """Kubernetes fills in `$(NAME)` before any shell sees it."""
    text = re.sub(
        r"\$\((\w+)\)", lambda use: f"${{{use[1]}}}" if use[1] in environment else use[0], word.text
    )
    return MappedText(text, word.origin)


def _quoted(word: MappedText) -> MappedText:
    text = re.sub(r"\$\((\w+)\)", r"""'"${\1}"'""", word.text.replace("'", r"'\''"))
    return word.decoded(f"'{text}' ")


def _in_yaml(mapped: MappedText, environment: Mapping[str, str], layer: int) -> Iterator[Script]:
    for document in documents(mapped):
        if not MENTION.search(document.text) or CRD.search(document.text):
            continue
        stack = [outline(document)]
        while stack:
            node = stack.pop()
            if node.value:
                yield from in_text(node.value, environment, layer)
            command, arguments = node.child("command"), node.child("args")
            children = node.children
            if any(_words(part) for part in (command, arguments)):
                image = node.child("image")
                name = image.text or image.child("repository").text
                yield from in_container(name, _words(command), _words(arguments), _environment(node))
                children = [
                    child for child in children if not (child in (command, arguments) and _words(child))
                ]
            stack.extend(child for child in reversed(children) if not _PROSE.search(child.key))


def _words(node: Node) -> list[MappedText]:
    return [node.value] if node.value else [n.value for n in node.children if n.key == ITEM and n.value]


def _environment(container: Node) -> dict[str, str]:
    found: dict[str, str] = {}
    for entry in container.child("env").children:
        name = entry.child("name").text if entry.key == ITEM else entry.key
        values = [entry.text] if entry.value else [n.text for n in entry.children if n.key == "value"]
        # Two values for one name are a template's branches: only a render tells which is taken.
        found[name] = values[0] if len(values) == 1 and values[0] and name not in found else TEMPLATE
    return found
