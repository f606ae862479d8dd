"""The field of an object that a piece of a template writes, as far as the text's indentation tells."""

import re
from typing import NamedTuple

from bot.kube.fields import FieldPath
from bot.templates import expressions
from bot.templates.expressions import Literal
from bot.templates.pieces import Piece, Scope, Templates

_LINE = re.compile(r"""(?P<indent> *)(?P<dash>-(?: +|$))?(?:["']?(?P<key>[\w./-]+)["']? *:(?:\s+|$))?""")
_DEEPEST = 6


class Landing(NamedTuple):
    kind: str
    path: FieldPath


class Landings:
    def __init__(self, templates: Templates) -> None:
        self._templates = templates
        self._scopes: dict[Scope, dict[Piece, Landing]] = {}

    def of(self, piece: Piece, depth: int = 0) -> Landing:
        """A helper is taken to stand where it is first included."""
        scope = piece.scope
        if scope not in self._scopes:
            self._scopes[scope] = _landings(scope)
        own, callers = self._scopes[scope][piece], self._templates.callers.get(scope.name or "")
        if own.kind or not callers or depth == _DEEPEST:
            return own
        outer = self.of(callers[0][0], depth + 1)
        return Landing(outer.kind, outer.path + own.path)


def _landings(scope: Scope) -> dict[Piece, Landing]:
    found: dict[Piece, Landing] = {}
    around: list[tuple[int, str | int]] = []  # the keys and list items that are open, each with its column
    kind, column, is_first, awaits_value = "", 0, True, False
    for piece in scope.pieces:
        if not piece.is_action:
            line = _LINE.match(piece.text)
            assert line
            rest = piece.text[line.end() :].strip()
            if is_first and (line["dash"] or line["key"]):
                around, awaits_value = _opened(around, line), not rest
                kind = rest if line["key"] == "kind" and len(around) == 1 else kind
            elif piece.text.startswith("---"):
                around, kind = [], ""
            column = len(line["indent"])
        elif piece.prints:
            indent = _indent(piece)
            if not awaits_value and (is_first or indent is not None):
                around = [one for one in around if one[0] < (column if indent is None else indent)]
            awaits_value = False
        found[piece] = Landing(kind, tuple(key for _, key in around))
        is_first = piece.text.endswith("\n") or (is_first and not piece.prints)
    return found


def _opened(around: list[tuple[int, str | int]], line: re.Match[str]) -> list[tuple[int, str | int]]:
    column = len(line["indent"])
    # The items of a list may stand in the column of its key.
    kept = [(at, key) for at, key in around if at < column or (at == column and line["dash"] and key)]
    kept += [(column, 0)] if line["dash"] else []
    return kept + ([(column + len(line["dash"] or ""), line["key"])] if line["key"] else [])


def _indent(piece: Piece) -> int | None:
    for function, arguments in expressions.calls(piece.expression):
        if function in ("indent", "nindent") and arguments and isinstance(arguments[0], Literal):
            return int(arguments[0].text) if re.fullmatch(r"[0-9]{1,3}", arguments[0].text) else None
    return None
