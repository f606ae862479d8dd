"""Which values would make a render reach a template line, read from the conditions around it.

A switch is a boolean, a word that a condition compares with, or an empty map of labels or annotations. Any
other value needs knowledge that only the chart's user has. What the text does not tell, such as a `lookup`,
is taken to hold, and counted as a doubt.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from bot.kube.objects import Body, dig
from bot.templates import expressions
from bot.templates.expressions import Call, Expression, Literal, Selection
from bot.templates.flows import ANY, TOP, Flows, Read, Sources
from bot.templates.pieces import Piece, Scope, Templates

Path = tuple[str, ...]
Switches = Mapping[Path, bool | str]

_MOST_ROUTES = 12  # from a file to one `define`
_MOST_STEPS = 2000  # for one line
_DEEPEST = 6
_MAP_OF_TEXTS = re.compile(r"(?i).*(annotations|labels|nodeSelector)")
_WORD = re.compile(r"[A-Za-z][\w./-]*")
_SAME_TRUTH = ("", "toString", "trim", "lower", "upper")


class Way(NamedTuple):
    switches: Switches
    doubts: int = 0
    kept: frozenset[Path] = frozenset()  # the values that it needs as they are

    @property
    def cost(self) -> tuple[int, int]:
        return self.doubts, len(self.switches)


class _At(NamedTuple):
    piece: Piece
    dot: Sources  # what its scope was called with
    depth: int = 0
    holds: bool = True  # whether the piece's own condition is to be true


class Conditions:
    def __init__(self, templates: Templates) -> None:
        self._templates, self._flows = templates, Flows(templates)
        self._routes: dict[Scope, list[list[_At]]] = {}
        self._values: Body = {}
        self._steps = 0

    def way_to(self, piece: Piece, values: Body, holds: bool = True, start: Way | None = None) -> Way | None:
        """The least to change in those values, beyond `start`, to run a piece or the branch that it opens.

        Without `holds`, to reach its condition and find it false.
        """
        self._values, self._steps = values, 0

        def along(route: list[_At]) -> Way | None:
            way: Way | None = start or Way({})
            for at in route:
                way = way and self._reach(at, way)
            return way

        routes = self._routes_to(piece.scope, 0)
        return best(along([*route[:-1], route[-1]._replace(piece=piece, holds=holds)]) for route in routes)

    @cached_property
    def _callers(self) -> Mapping[str, list[tuple[Piece, Call]]]:
        found = defaultdict(list)
        for piece in self._templates.pieces:
            if "include" in piece.pipeline or "template" in piece.pipeline:
                for call in expressions.calls(piece.expression):
                    if name := _included(call):
                        found[name].append((piece, call))
        return found

    def _routes_to(self, scope: Scope, depth: int) -> list[list[_At]]:
        """The calls that lead from a file to a scope, each list ending with a piece of that scope."""
        if scope.name is None:
            is_rendered = not scope.file.rpartition("/")[2].startswith("_")
            return [[_At(scope.pieces[0], TOP)]] if is_rendered else []
        if scope not in self._routes:
            self._routes[scope] = []  # a helper may call itself
            found = (
                [*route[:-1], at, _At(piece, self._flows.value(call.arguments[-1], piece, at.dot))]
                for piece, call in (self._callers[scope.name] if depth < _DEEPEST else ())
                for route in self._routes_to(piece.scope, depth + 1)
                for at in [route[-1]._replace(piece=piece)]
            )
            self._routes[scope] = list(islice(found, _MOST_ROUTES))
        return self._routes[scope]

    def _reach(self, at: _At, way: Way | None) -> Way | None:
        for opening in reversed([*([at.piece] if at.piece.opens else []), *at.piece.branches()]):
            branch: Piece | None = opening
            while branch and way:
                if branch.pipeline and branch.keyword != "block":
                    truth = at.holds if branch is at.piece else branch is opening
                    way = self._make(branch.expression, truth, at._replace(piece=branch), way)
                branch = branch.otherwise
        return way

    def _make(self, expression: Expression, truth: bool, at: _At, way: Way) -> Way | None:
        """The way, with what more it takes to give an expression that truth. None if no switch does."""
        self._steps += 1
        if self._steps > _MOST_STEPS or at.depth > _DEEPEST:
            return _doubted(way)
        if isinstance(expression, Literal):
            return way if (expression.text not in ("", "false", "nil", "0")) == truth else None
        if isinstance(expression, Call):
            return self._call(expression, truth, at, way)
        if declared := self._declaration(expression, at.piece):
            return self._make(declared.expression, truth, _At(declared, at.dot, at.depth + 1), way)
        if not (path := self._path(expression, at)):
            return _doubted(way)
        value = self._value(path, way)
        if bool(value) == truth:
            return _keeping(way, path)
        if value == {} and _MAP_OF_TEXTS.fullmatch(path[-1]):
            return _with(way, (*path, _unused_key(way)), "text")
        is_switch = isinstance(value, bool) or (value is None and self._is_only_tested(path[-1]))
        return _with(way, path, truth) if is_switch else None

    def _call(self, call: Call, truth: bool, at: _At, way: Way) -> Way | None:
        function, arguments = call
        if function in ("not", "empty", *_SAME_TRUTH) and len(arguments) == 1:
            return self._make(arguments[0], truth == (function in _SAME_TRUTH), at, way)
        if function in ("and", "or", "default", "coalesce"):
            if truth != (function == "and"):
                return best(self._make(one, truth, at, way) for one in arguments)
            found: Way | None = way
            for one in arguments:
                found = found and self._make(one, truth, at, found)
            return found
        if function in ("eq", "ne") and len(arguments) == 2:
            other, literal = sorted(arguments, key=lambda one: isinstance(one, Literal))
            if isinstance(literal, Literal):
                return self._compare(other, literal.text, truth == (function == "eq"), at, way)
        if truth and (scopes := self._templates.defines.get(_included(call))):
            dot = self._flows.value(arguments[-1], at.piece, at.dot)
            printing = (piece for piece in scopes[0].pieces if piece.prints)
            return best(self._reach(_At(piece, dot, at.depth + 1), way) for piece in printing)
        return _doubted(way)

    def _compare(self, expression: Expression, word: str, is_equal: bool, at: _At, way: Way) -> Way | None:
        while isinstance(expression, Call) and expression.function == "toString" and expression.arguments:
            expression = expression.arguments[-1]
        if not (path := self._path(expression, at)):
            return _doubted(way)
        value = self._value(path, way)
        if ((str(value).lower() if isinstance(value, bool) else str(value)) == word) == is_equal:
            return _keeping(way, path)
        if word in ("true", "false"):
            return _with(way, path, is_equal == (word == "true"))
        return _with(way, path, word) if is_equal and _WORD.fullmatch(word) else None

    def _declaration(self, selection: Selection, piece: Piece) -> Piece | None:
        """Of a plain variable that is given a value once."""
        if selection.keys or not isinstance(selection.of, str):
            return None
        given = [one for one in piece.scope.pieces if selection.of in one.variables]
        return given[0] if len(given) == 1 and not given[0].opens else None

    def _path(self, expression: Expression, at: _At) -> Path:
        """Within the values, if the expression is one value and nothing else."""
        if not isinstance(expression, Selection):
            return ()
        sources = self._flows.value(expression, at.piece, at.dot)
        paths = {one.path for one in sources if isinstance(one, Read)}
        path = paths.pop() if len(paths) == 1 else ()
        return path[1:] if path[:1] == ("Values",) and ANY not in path else ()

    def _value(self, path: Path, way: Way) -> Any:
        if path in way.switches:
            return way.switches[path]
        is_filled = any(one[: len(path)] == path for one in way.switches)
        return is_filled or dig(self._values, *path)

    def _is_only_tested(self, key: str) -> bool:
        """Whether a value that the chart leaves unset is a boolean: nothing but an `if` reads it."""
        word = re.compile(rf"\.{re.escape(key)}\b(?P<more>\.)?")
        uses = ((piece, found) for piece in self._templates.pieces for found in word.finditer(piece.pipeline))
        return key == "enabled" or all(one.keyword.endswith("if") and not use["more"] for one, use in uses)


def _included(call: Call) -> str:
    name = call.arguments[0] if call.function in ("include", "template") and call.arguments else None
    return name.text if isinstance(name, Literal) else ""


def _unused_key(way: Way) -> str:
    """Two maps may be printed into one. If they shared a key, it would be rendered twice by our own doing."""
    taken = sum(path[-1].startswith("example") for path in way.switches)
    return f"example{taken + 1}" if taken else "example"


def _with(way: Way, path: Path, value: bool | str) -> Way | None:
    is_settled = path in way.switches or path in way.kept
    return None if is_settled else way._replace(switches={**way.switches, path: value})


def _keeping(way: Way, path: Path) -> Way:
    return way._replace(kept=way.kept | {path})


def _doubted(way: Way) -> Way:
    return way._replace(doubts=way.doubts + 1)


def best(ways: Iterable[Way | None]) -> Way | None:
    return min(filter(None, ways), key=lambda way: way.cost, default=None)
