"""Which values would make a render reach a template line, read from the conditions around it.

What the text does not tell, such as a `lookup`, is taken to hold, and counted as a doubt.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from bot.kube import fields, kinds
from bot.kube.fields import MISSING
from bot.kube.fields import FieldPath as Path
from bot.kube.objects import Body
from bot.model.made_up import API, Kind, marker, placed
from bot.templates import expressions
from bot.templates.evaluation import FUNCTIONS
from bot.templates.expressions import Call, Expression, Literal, Selection
from bot.templates.flows import ANY, TOP, Flows, Read, Sources
from bot.templates.pieces import Piece, Scope, Templates

_MOST_ROUTES = 12  # from a file to one `define`
_MOST_STEPS = 2000  # for one line
_MOST_PARTS = 60  # of a comparison
_DEEPEST = 6
_SAME_TRUTH = ("", "trim", "lower", "upper", "len")
# A template that reads these from a value has mistaken its dot for the top context.
CONTEXT = frozenset(("Values", "Release", "Chart", "Capabilities", "Template", "Files"))


class Choice(NamedTuple):
    value: Any
    kind: Kind = "switch"
    others: Sequence[Any] = ()  # as of MadeUp


class Way(NamedTuple):
    values: Body  # all of them, the switches included
    switches: Mapping[Path, Choice] = {}
    doubts: int = 0
    kept: frozenset[Path] = frozenset()  # the values that it needs as they are

    @property
    def cost(self) -> tuple[int, int, int]:
        return self.doubts, len(self.switches), sum(one.kind != "switch" for one in self.switches.values())

    def at(self, path: Path) -> Any:
        value = fields.get(self.values, path)
        return None if value is MISSING else value

    def setting(self, path: Path, choice: Choice) -> "Way | None":
        """None if that would undo what it has settled."""
        if any(
            one[: len(path)] == path or (path[: len(one)] == one and not self.at(one))
            for one in (*self.switches, *self.kept)
        ):
            return None
        values = placed(self.values, path, choice.value)
        return self._replace(values=values, switches={**self.switches, path: choice})

    def keeping(self, *paths: Path) -> "Way":
        return self._replace(kept=self.kept.union(paths))

    def doubted(self) -> "Way":
        return self._replace(doubts=self.doubts + 1)


class _At(NamedTuple):
    piece: Piece
    dot: Sources  # what its scope was called with
    depth: int = 0
    holds: bool = True  # whether the piece's own condition is to be true


class Conditions:
    """`choices` gives the values that are not empty and may be meant for a path, the likeliest first."""

    def __init__(self, templates: Templates, choices: Callable[[Path], Sequence[Choice]]) -> None:
        self._templates, self._flows, self._choices = templates, Flows(templates), choices
        self._routes: dict[Scope, list[list[_At]]] = {}
        self._steps = 0

    def way_to(self, piece: Piece, start: Way, holds: bool = True, fills: bool = False) -> Way | None:
        """The least to change beyond `start`, to run a piece or the branch that it opens.

        Without `holds`, to reach its condition and find it false. With `fills`, no value that it reads is
        left empty.
        """
        self._steps = 0

        def along(route: list[_At]) -> Way | None:
            way: Way | None = start
            for at in route:
                way = way and self._reach(at, way)
            return self._filled(piece.expression, route[-1], way) if way and fills else way

        routes = self._routes_to(piece.scope, 0)
        try:
            return best(along([*one[:-1], one[-1]._replace(piece=piece, holds=holds)]) for one in routes)
        except RecursionError:  # a pipeline of hundreds of calls
            return start.doubted()

    def _routes_to(self, scope: Scope, depth: int) -> list[list[_At]]:
        """The calls that lead from a file to a scope, each list ending with a piece of that scope."""
        if scope.name is None:
            is_rendered = not scope.file.rpartition("/")[2].startswith("_")
            return [[_At(scope.pieces[0], TOP)]] if is_rendered else []
        if scope not in self._routes:
            self._routes[scope] = []  # a helper may call itself
            found = (
                [*route[:-1], at, _At(piece, self._flows.value(call.arguments[-1], piece, at.dot))]
                for piece, call in (self._templates.callers.get(scope.name, ()) if depth < _DEEPEST else ())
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

    def _filled(self, expression: Expression, at: _At, way: Way) -> Way:
        for part in islice(expressions.parts(expression), _MOST_PARTS):
            path = self._path(part, at, way)
            if path and way.at(path) in (None, "", [], {}):
                way = self._first(path, self._choices(path), way) or way
        return way

    def _make(self, expression: Expression, truth: bool, at: _At, way: Way) -> Way | None:
        """The way, with what more it takes to give an expression that truth. None if no value does."""
        self._steps += 1
        if self._steps > _MOST_STEPS or at.depth > _DEEPEST:
            return way.doubted()
        if isinstance(expression, Literal):
            return way if (expression.text not in ("", "false", "nil", "0")) == truth else None
        if declared := self._declaration(expression, at):
            return self._make(declared.piece.expression, truth, declared, way)
        if len(given := self._assignments(expression, at)) > 1:
            ways = (self._giving(one, way) for one in given)
            found = best(ways) if truth else self._make(given[0].piece.expression, False, given[0], way)
            return (found or way).doubted()
        if not (path := self._path(expression, at, way)):
            return self._call(expression, truth, at, way) if isinstance(expression, Call) else way.doubted()
        value = way.at(path)
        if bool(value) == truth:
            return way.keeping(path)
        if isinstance(value, bool):
            return way.setting(path, Choice(truth))
        alike = sorted(self._choices(path), key=lambda one: type(one.value) is not type(value))
        return self._first(path, alike if truth else [_emptied(value)], way)

    def _first(self, path: Path, choices: Sequence[Choice], way: Way) -> Way | None:
        return way.setting(path, choices[0]) if choices else None

    def _call(self, call: Call, truth: bool, at: _At, way: Way) -> Way | None:
        function, arguments = call
        if function in ("append", "prepend") and truth:
            return way
        if function in ("not", "empty", *_SAME_TRUTH) and len(arguments) == 1:
            return self._make(arguments[0], truth == (function in _SAME_TRUTH), at, way)
        if function == "tpl" and arguments:
            return self._make(arguments[0], truth, at, way)
        if function in ("and", "or", "default", "coalesce", "concat", "merge", "mergeOverwrite"):
            if truth != (function == "and"):
                return best(self._make(one, truth, at, way) for one in arguments)
            found: Way | None = way
            for one in arguments:
                found = found and self._make(one, truth, at, found)
            return found
        if scopes := self._templates.defines.get(call.included):
            dot = self._flows.value(arguments[-1], at.piece, at.dot)
            printing = (piece for piece in scopes[0].pieces if piece.prints)
            ways = (self._giving(_At(piece, dot, at.depth + 1), way) for piece in printing)
            return best(ways) if truth else way.doubted()
        return self._asked(call, truth, at, way)

    def _asked(self, call: Call, truth: bool, at: _At, way: Way) -> Way | None:
        function, arguments = call
        if function == "hasKey" and (path := self._path(Call("get", arguments), at, way)):
            if (fields.get(way.values, path) is not MISSING) == truth:
                return way.keeping(path)
            return self._first(path, self._choices(path) if truth else (), way)
        if api := _custom_api(call):
            path, is_served = (*API, api), bool(way.at((*API, api)))
            return way.keeping(path) if is_served == truth else way.setting(path, Choice(truth))
        return self._compared(call, truth, at, way)

    def _giving(self, at: _At, way: Way) -> Way | None:
        """To run a piece, and have it give something."""
        found = self._reach(at, way)
        return found and (self._make(at.piece.expression, True, at, found) if at.piece.is_action else found)

    def _compared(self, call: Call, truth: bool, at: _At, way: Way) -> Way | None:
        """Tries each value that it reads with the values that it names, and with those meant for that one."""
        paths: list[Path] = []
        of_kind = any(one.function in ("kindIs", "typeIs", "kindOf") for one in expressions.calls(call))
        evaluate = partial(self._evaluate, call, at, paths)
        try:
            if bool(evaluate(way)) == truth:
                return way if of_kind else way.keeping(*paths)
        except (LookupError, TypeError, ArithmeticError, RecursionError):
            # Few functions make something of nothing.
            return (self._filled(call, at, way) if truth else way).doubted()

        def holds(other: Way | None) -> bool:
            with suppress(LookupError, TypeError, ArithmeticError):
                return other is not None and bool(evaluate(other)) == truth
            return False

        words = [
            one.text for one in islice(expressions.parts(call), _MOST_PARTS) if isinstance(one, Literal)
        ][::-1]
        for path in dict.fromkeys(paths):
            meant = self._choices(path)
            tries = (*meant, *_of_each_kind(path)) if of_kind else _tries(way.at(path), words, meant)
            if fitting := [one for one in tries if holds(way.setting(path, one))]:
                first = fitting[0]._replace(others=[one.value for one in fitting[1:]])
                found = way.setting(path, first)
                return found and found.keeping(*paths)
        return None

    def _evaluate(self, expression: Expression, at: _At, paths: list[Path], way: Way) -> Any:
        """Adds the values that it reads to `paths`."""
        if isinstance(expression, Literal):
            return {"true": True, "false": False, "nil": None}.get(expression.text, expression.text)
        if declared := self._declaration(expression, at):
            return self._evaluate(declared.piece.expression, declared, paths, way)
        if path := self._path(expression, at, way):
            paths.append(path)
            return way.at(path)
        if isinstance(expression, Selection) or at.depth > _DEEPEST:
            raise LookupError(expression)
        function = FUNCTIONS[expression.function]
        return function(*(self._evaluate(one, at, paths, way) for one in expression.arguments))

    def _declaration(self, variable: Expression, at: _At) -> _At | None:
        """Of a plain variable that is given a value once."""
        given = self._assignments(variable, at)
        return given[0] if len(given) == 1 else None

    def _assignments(self, variable: Expression, at: _At) -> list[_At]:
        if not isinstance(variable, Selection) or variable.keys or variable.of in (".", "$"):
            return []
        given = [
            one
            for one in at.piece.scope.pieces
            if variable.of in one.variables and one.number < at.piece.number
        ]
        last = max((index for index, one in enumerate(given) if one.declares), default=0)
        return [] if given and given[last].opens else [_At(one, at.dot, at.depth + 1) for one in given[last:]]

    def _path(self, expression: Expression, at: _At, way: Way) -> Path:
        """Within the values, if the expression is one value and nothing else. A `range` is at its first."""
        if isinstance(expression, Call) and expression.function not in ("index", "get"):
            return ()
        sources = self._flows.value(expression, at.piece, at.dot)
        paths = {one.path for one in sources if isinstance(one, Read)}
        keys = paths.pop() if len(paths) == 1 else ()
        path: Path = ()
        if keys[:1] == ("Values",):
            for key in keys[1:]:
                above = way.at(path) if path else None
                if key in CONTEXT or (key == ANY and not (above and isinstance(above, list | dict))):
                    return ()
                if key != ANY and above is not None and not isinstance(above, dict):
                    return ()
                path += (key if key != ANY else 0 if isinstance(above, list) else next(iter(above or ())),)
        return path


def _custom_api(call: Call) -> str:
    """What `.Capabilities.APIVersions.Has` asks for, unless Kubernetes' version decides that."""
    match call:
        case Call("", (Selection(_, (*_, "APIVersions", "Has")), Literal(api))) if "/" in api:
            return (
                ""
                if any(api.startswith(f"{one.group}/") for one in kinds.served(kinds.NEWEST))
                or "." not in api
                else api
            )
    return ""


def _emptied(value: Any) -> Choice:
    """Helm merges mappings, so only null takes a default's entries away."""
    return Choice(None if isinstance(value, dict) else type(value)(), "invented")


def _of_each_kind(path: Path) -> Iterator[Choice]:
    one, two = marker(*path, 0), marker(*path, 1)
    values = (one, [one, two], {one: two, two: one}, [{one: two}], {one: {two: one}}, 3, True, None)
    return (Choice(value, "invented") for value in values)


def _tries(value: Any, words: list[str], meant: Sequence[Choice]) -> Iterator[Choice]:
    if isinstance(value, bool) or (value is None and {"true", "false"}.intersection(words)):
        yield from (Choice(True), Choice(False))
        return
    yield from (one for one in meant if one.kind != "invented" and not isinstance(one.value, dict))
    for word in words:
        if (number := re.fullmatch(r"(-?[0-9]{1,9})(\.[0-9]*)?", word)) and not isinstance(
            value, list | dict
        ):
            numbers = (int(number[1]) + step for step in (0, 1, -1, 2))
            yield from (Choice(str(one) if value and isinstance(value, str) else one) for one in numbers)
    # A mapping that has entries is a part of the chart, and no value to be replaced.
    yield from () if value and isinstance(value, dict) else meant
    for word in filter(None, words if not isinstance(value, dict) else ()):
        is_whole = word[0].isalnum() and word[-1].isalnum()
        yield Choice(
            [*value, word] if isinstance(value, list) else word, "switch" if is_whole else "invented"
        )
    if value:
        yield _emptied(value)


def best(ways: Iterable[Way | None]) -> Way | None:
    return min(filter(None, ways), key=lambda way: way.cost, default=None)
