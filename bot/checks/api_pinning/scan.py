"""What one file holds: calls, API versions, and comments that waive them. It is JSON, to be cached."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any, NamedTuple

from bot.checks.api_pinning import embedded
from bot.checks.api_pinning.calls import Call, Target, calls_of
from bot.checks.api_pinning.source_map import ACTION, MappedText, untemplated
from bot.plumbing.cache import key

_API_VERSION = r"(?P<api>[a-z0-9.-]++/v\d\w*+)"
_REFERENCE = re.compile(rf"""[aA]piVersion\\?["']? *: *\\?["']?{_API_VERSION}""")
_KIND = re.compile(r"""\bkind\\?["']? *: *\\?["']?([A-Z]\w*)""")
_LOOKUP = re.compile(rf"""\blookup\s+\\?["`]{_API_VERSION}\\?["`]\s+(?:\\?["`](?P<kind>\w+))?""")
_COMMENTED = re.compile(r"(?:^|\s)#(?:\s|api|$)|^\s*#")
_ALLOW = re.compile(r"(?<!\S)#+[ \t]*daytwo:[ \t]*allow\b(.*)", re.IGNORECASE)


class Placed(NamedTuple):
    call: Call
    line: int
    identity: str  # of its text, which is kept from any output
    first_line: int  # of its pipeline
    last_line: int
    script: int  # the line at which its script starts


class Reference(NamedTuple):
    """An API version in a manifest, an object reference or a `lookup`."""

    api_version: str
    kind: str  # empty if it is not plain to see
    lookup: bool
    place: int
    line: int


class Comment(NamedTuple):
    text: str  # what follows `# daytwo: allow`
    line: int
    trailing: bool


class Scan(NamedTuple):
    calls: list[Placed]
    references: list[Reference]
    comments: list[Comment]

    @staticmethod
    def load(stored: Any) -> "Scan":
        return Scan(
            [Placed(load_call(call), *rest) for call, *rest in stored[0]],
            [Reference(*reference) for reference in stored[1]],
            [Comment(*comment) for comment in stored[2]],
        )


def load_call(stored: Any) -> Call:
    targets = tuple(Target(name, tuple(reads), *rest) for name, reads, *rest in stored[-1])
    return Call(*stored[:-1], targets)  # type: ignore[call-arg]


class Lines:
    def __init__(self, text: str) -> None:
        self._text = text
        self._starts = [0, *(newline.end() for newline in re.finditer("\n", text))]

    def number(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def column(self, offset: int) -> int:
        return offset - self._starts[self.number(offset) - 1]

    def text(self, number: int) -> str:
        if not 0 < number <= len(self._starts):
            return ""
        end = self._starts[number] - 1 if number < len(self._starts) else None
        return self._text[self._starts[number - 1] : end]

    def before(self, offset: int, most: int = 200) -> str:
        return self._text[offset - min(self.column(offset), most) : offset]


def scan(path: str, text: str) -> Scan:
    file, lines = untemplated(text), Lines(text)
    calls = [
        Placed(
            call,
            lines.number(call.start),
            _identity(text, call),
            lines.number(call.pipeline),
            lines.number(call.end),
            lines.number(script.mapped.origin(0)),
        )
        for script in embedded.in_file(path, file)
        if embedded.MENTION.search(script.mapped.text)
        for call in calls_of(script, text)
    ]
    comments = [
        Comment(
            found[1].strip(), lines.number(found.start()), bool(lines.before(found.start()).strip(" \t-"))
        )
        for found in _ALLOW.finditer(text)
    ]
    references = [*_references(file, lines), *_lookups(text, lines)]
    return Scan(sorted(calls, key=lambda placed: placed.call.start), references, comments)


def _identity(text: str, call: Call) -> str:
    """The same however the call is indented or wrapped."""
    return key([word for word in text[call.start : call.end].split() if word != "\\"])[:16]


def _references(file: MappedText, lines: Lines) -> Iterator[Reference]:
    for document in embedded.documents(file):
        if embedded.CRD.search(document.text):
            continue
        for found in _REFERENCE.finditer(document.text):
            place = document.origin(found.start("api"))
            if not _COMMENTED.search(lines.before(place)):
                kind = _kind_beside(lines, document.origin(found.start()))
                yield Reference(found["api"], kind, False, place, lines.number(place))


def _kind_beside(lines: Lines, place: int) -> str:
    """The `kind` of the mapping that has a key at that place."""
    number, column = lines.number(place), lines.column(place)
    line = lines.text(number)
    if lines.before(place).strip(" -"):
        braces = (
            re.split(r"[{}]", line[max(column - 200, 0) : column])[-1]
            + line[column : column + 200].split("}")[0]
        )
        return found[1] if (found := _KIND.search(braces)) else ""
    for direction in (1, -1):
        for other in range(number, number + 8 * direction, direction):
            text = lines.text(other)
            opens = text.startswith("---") or bool(text[:column].strip())
            if opens and direction == 1 and other != number:
                break
            if found := _KIND.match(text, column):
                return found[1]
            if opens and direction == -1:
                break
    return ""


def _lookups(text: str, lines: Lines) -> Iterator[Reference]:
    for action in ACTION.finditer(text):
        if not re.match(r"\{\{-?\s*/\*", action[0]) and not _COMMENTED.search(lines.before(action.start())):
            for found in _LOOKUP.finditer(text, *action.span()):
                place = found.start("api")
                yield Reference(found["api"], found["kind"] or "", True, place, lines.number(place))
