"""A chart's templates, cut into actions and lines of text, each within its `define` and its branches."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from bot.templates import expressions
from bot.templates.expressions import STRING, Call, Expression

_TEMPLATE = re.compile(r"(charts/[^/]+/)*templates/.*")
_ACTION = re.compile(
    rf"(?s)\{{\{{(-\s)?(\s*/\*.*?(?:\*/|\Z)(?:\s-)?|(?:{STRING}|[^}}\"`']++|\}}(?!\}}))*+)(?:\}}\}})?"
)
_HEAD = re.compile(
    r"(?:(?P<keyword>else\s+if|else\s+with|if|else|with|range|define|block|end|break|continue)\b\s*)?"
    r"(?:(?P<names>\$\w*(?:\s*,\s*\$\w*)?)\s*(?P<sign>:?=))?"
)
_SPACE = " \t\r\n"


@dataclass(eq=False)
class Scope:
    """A `define`, or what a file holds outside them."""

    file: str
    name: str | None
    pieces: list["Piece"] = field(default_factory=list, repr=False)


@dataclass(eq=False)
class Piece:
    """An action less its braces, or text within one line. White space is trimmed as the actions ask."""

    number: int
    scope: Scope
    line: int
    text: str
    is_action: bool = False
    keyword: str = ""
    variables: tuple[str, ...] = ()  # those that it declares or assigns
    declares: bool = False
    pipeline: str = ""
    within: "Piece | None" = field(default=None, repr=False)  # the action that opens its branch
    otherwise: "Piece | None" = field(default=None, repr=False)  # of an `else`: the branch before it

    @cached_property
    def expression(self) -> Expression:
        return expressions.parse(self.pipeline)

    @property
    def prints(self) -> bool:
        return not (self.keyword or self.variables) if self.is_action else bool(self.text.strip())

    @property
    def opens(self) -> bool:
        return self.keyword not in ("", "end", "break", "continue")

    @property
    def lines(self) -> range:
        return range(self.line, self.line + 1 + self.text.rstrip().count("\n"))

    def calls(self, function: str) -> bool:
        found = expressions.calls(self.expression) if function in self.pipeline else ()
        return any(call.function == function for call in found)

    def branches(self) -> Iterator["Piece"]:
        """The actions that open the branches around it, the innermost first."""
        branch = self.within
        while branch:
            yield branch
            branch = branch.within

    def conditions(self) -> Iterator["Piece"]:
        """The actions that decide whether it runs, the innermost first."""
        for opening in self.branches():
            branch: Piece | None = opening
            while branch:
                if branch.pipeline:
                    yield branch
                branch = branch.otherwise


Stack = tuple[Piece, ...]  # a piece, after the actions that included it


class Templates:
    """Files are named as within the chart."""

    def __init__(self, contents: Mapping[str, bytes]) -> None:
        self.pieces: list[Piece] = []
        self.files: dict[str, list[Scope]] = {}  # the file's own scope, then its defines
        self.defines: dict[str, list[Scope]] = defaultdict(list)  # the one that Helm uses comes first
        for name in sorted(filter(_TEMPLATE.fullmatch, contents), key=lambda name: (name.count("/"), name)):
            self._read(name, contents[name].decode("utf-8-sig", errors="replace"))

    def at(self, file: str, line: int) -> list[Piece]:
        scopes = self.files.get(file, ())
        return [one for scope in scopes for one in scope.pieces if line in one.lines and one.text.strip()]

    @cached_property
    def callers(self) -> Mapping[str, list[tuple[Piece, Call]]]:
        """By the name of the `define` that they include."""
        found = defaultdict(list)
        for piece in self.pieces:
            if "include" in piece.pipeline or "template" in piece.pipeline:
                for call in expressions.calls(piece.expression):
                    if call.included:
                        found[call.included].append((piece, call))
        return dict(found)

    def _read(self, file: str, source: str) -> None:
        scope = top = Scope(file, None)
        self.files[file] = [top]
        within: Piece | None = None
        for line, text, is_action in _tokens(source):
            piece = Piece(len(self.pieces), scope, line, text, is_action, within=within)
            if is_action:
                _read_head(piece)
            if piece.keyword == "define":
                scope = Scope(file, piece.pipeline[1:-1])
                self.files[file].append(scope)
                self.defines[piece.pipeline[1:-1]].append(scope)
                continue
            if piece.keyword == "end" and not within:
                scope = top
                continue
            if within and piece.keyword.startswith(("else", "end")):
                piece.otherwise, piece.within = within, within.within
            within = piece if piece.opens else piece.within
            self.pieces.append(piece)
            scope.pieces.append(piece)


def pipelines(source: str) -> Iterator[str]:
    """Those of a text's actions, for a reader that needs no lines and no branches."""
    return (source[start:end] for start, end in _pipeline_spans(source))


def with_pipelines(source: str, change: Callable[[str], str]) -> str:
    parts, done = [], 0
    for start, end in _pipeline_spans(source):
        parts += [source[done:start], change(source[start:end])]
        done = end
    return "".join(parts) + source[done:]


def _pipeline_spans(source: str) -> Iterator[tuple[int, int]]:
    for action in _ACTION.finditer(source):
        body = re.sub(r"\s-\Z", "", action[2]).rstrip()
        start = len(body) - len(body.lstrip())
        if not body.startswith("/*", start) and (head := _HEAD.match(body, start)):
            rest = body[head.end() :]
            yield action.start(2) + len(body) - len(rest.lstrip()), action.start(2) + len(body)


def _read_head(piece: Piece) -> None:
    head = _HEAD.match(piece.text)
    assert head
    piece.keyword = " ".join((head["keyword"] or "").split())
    piece.variables = tuple(re.findall(r"\$\w*", head["names"] or ""))
    piece.declares = head["sign"] == ":="
    piece.pipeline = piece.text[head.end() :].strip()


def _tokens(source: str) -> Iterator[tuple[int, str, bool]]:
    """Each action and each line's text, with the number of its line. Comments are left out."""
    line, done, trim = 1, 0, False
    for action in _ACTION.finditer(source):
        yield from _text(source[done : action.start()], line, trim, bool(action[1]))
        line += source.count("\n", done, action.start())
        trim = bool(re.fullmatch(r"\s-", action[2][-2:]))
        body = (action[2][:-1] if trim else action[2]).strip()
        if not body.startswith("/*"):
            yield line + action[0].count("\n", 0, action[0].find(body)), body, True
        line += action[0].count("\n")
        done = action.end()
    yield from _text(source[done:], line, trim, False)


def _text(text: str, line: int, trim_start: bool, trim_end: bool) -> Iterator[tuple[int, str, bool]]:
    kept = text.lstrip(_SPACE) if trim_start else text
    line += text.count("\n", 0, len(text) - len(kept))
    for offset, part in enumerate(re.findall(r"[^\n]*\n|[^\n]+", kept.rstrip(_SPACE) if trim_end else kept)):
        yield line + offset, part, False
