"""What an action's result is made from, read from the templates' text.

It follows variables, `with`, `range`, `dict` and `include`. Any other function passes on all its arguments,
so this names what may feed a result, and the caller holds it against what was rendered.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from bot.templates import expressions
from bot.templates.expressions import Call, Expression, Literal, Selection
from bot.templates.pieces import Piece, Scope, Stack, Templates

ANY = "*"  # a key that only the render knows

_DRAWS = {
    "chance": r"rand[A-Z]\w+|uuidv4|gen(CA|PrivateKey|S\w+Cert)\w*|htpasswd|bcrypt|encryptAES|shuffle",
    "clock": "now|ago",
    "order": "keys|values",
    "lookup": "lookup",
}
_MUTATES = re.compile(r"\b(?:set|(?:must)?[mM]erge(?:Overwrite)?)\s+(\$\w+)\s")
# Helpers that interpret values call each other without end, as far as their text tells.
_MOST_STEPS = 20_000
_MOST_SOURCES = 400
_DEEPEST = 100


@dataclass(frozen=True)
class Read:
    path: tuple[str, ...]  # from the top context, as in `Values`, `image`, `tag`
    piece: Piece | None = None


@dataclass(frozen=True)
class Draw:
    """A call whose result may differ between renders of the same chart and values."""

    cause: str
    piece: Piece
    signer: "Draw | None" = None  # of a certificate: the draw of its authority


@dataclass(frozen=True)
class Via:
    """A piece that the result passes through or is printed by."""

    piece: Piece
    dot: "Sources"  # what its scope was called with


@dataclass(frozen=True)
class Entry:
    key: str
    sources: "Sources"


Source = Read | Draw | Via | Entry


class Sources(tuple[Source, ...]):
    """Equal only to itself, which keeps the hashes of nested ones cheap."""

    __hash__ = object.__hash__

    def __eq__(self, other: object) -> bool:
        return self is other


TOP = Sources([Read(())])
_NOTHING = Sources()


@cache
def cause_of(function: str) -> str | None:
    return next((cause for cause, names in _DRAWS.items() if re.fullmatch(names, function)), None)


def opened(sources: Iterable[Source]) -> Iterator[Read | Draw | Via]:
    """With what each `dict` holds in its place."""
    todo, seen = list(sources)[::-1], set()
    while todo:
        source = todo.pop()
        if not isinstance(source, Entry):
            yield source
        elif source not in seen:
            seen.add(source)
            todo += source.sources[::-1]


class Flows:
    def __init__(self, templates: Templates) -> None:
        self._templates = templates
        self._results: dict[tuple[Piece, Sources], Sources] = {}
        self._assignments: dict[Scope, dict[str, list[Piece]]] = {}
        self._running: list[Scope] = []
        self._steps = self._depth = 0
        self.is_cut_short = False  # a limit was met, so some result lacks sources

    def of(self, piece: Piece, dot: Sources) -> Sources:
        """The sources of an action's pipeline, where its scope is called with `dot`."""
        if not self._depth:
            self._steps = 0
        if (piece, dot) not in self._results:
            self._results[piece, dot] = self._value(piece.expression, piece, dot)
        return self._results[piece, dot]

    def value(self, expression: Expression, piece: Piece, dot: Sources) -> Sources:
        """The same for a part of its pipeline."""
        self._steps = 0
        return self._value(expression, piece, dot)

    def frames(self, stack: Stack) -> list[Via]:
        """Each piece of a stack, with what its scope was called with."""
        frames = [Via(stack[0], TOP)]
        for piece in stack[1:]:
            inner = opened(self.of(frames[-1].piece, frames[-1].dot))
            dots = {one.dot: None for one in inner if isinstance(one, Via) and one.piece.scope is piece.scope}
            frames.append(
                Via(piece, next(iter(dots)) if len(dots) == 1 else self._argument(frames[-1], piece))
            )
        return frames

    def _argument(self, caller: Via, callee: Piece) -> Sources:
        for call in expressions.calls(caller.piece.expression):
            if len(call.arguments) == 2 and call.arguments[0] == Literal(callee.scope.name or ""):
                return self._value(call.arguments[1], caller.piece, caller.dot)
        return _NOTHING

    def _value(self, expression: Expression, piece: Piece, dot: Sources) -> Sources:
        self._steps += 1
        if isinstance(expression, Literal):
            return _NOTHING
        if self._steps > _MOST_STEPS or self._depth > _DEEPEST:
            self.is_cut_short = True
            return _NOTHING
        self._depth += 1
        try:
            if isinstance(expression, Call):
                return _union(self._call(expression, piece, dot))
            if not isinstance(expression.of, str):
                sources = self._value(expression.of, piece, dot)
            elif expression.of == ".":
                sources = self._dot(piece, dot)
            else:
                sources = dot if expression.of == "$" else _union(self._variable(expression.of, piece, dot))
            return self._select(sources, expression.keys, piece)
        finally:
            self._depth -= 1

    def _select(self, sources: Sources, keys: tuple[str, ...], piece: Piece) -> Sources:
        return select(sources, keys, piece)

    def _dot(self, piece: Piece, dot: Sources) -> Sources:
        for branch in piece.branches():
            if branch.keyword.endswith("with"):
                return self.of(branch, dot)
            if branch.keyword == "range":
                return select(self.of(branch, dot), [ANY], branch)
        return dot

    def _variable(self, name: str, piece: Piece, dot: Sources) -> Iterator[Source]:
        earlier = [one for one in self._assigned(piece.scope).get(name, ()) if one.number < piece.number]
        around = {None, *piece.branches(), *piece.conditions()}
        declared = [
            index
            for index, one in enumerate(earlier)
            if one.declares and name in one.variables and (one if one.opens else one.within) in around
        ]
        for index, one in enumerate(earlier[declared[-1] :] if declared else ()):
            if index and one.declares and name in one.variables:
                continue  # another variable of that name, in a branch that has ended
            sources = self.of(one, dot)
            if one.keyword == "range":
                is_key = len(one.variables) == 2 and name == one.variables[0]
                sources = _union(s for s in sources if isinstance(s, Draw)) if is_key else sources
                sources = select(sources, [ANY], one)
            yield from (Via(one, dot), *sources)

    def _assigned(self, scope: Scope) -> dict[str, list[Piece]]:
        if scope not in self._assignments:
            found = self._assignments[scope] = {}
            for piece in scope.pieces:
                for name in {*piece.variables, *_MUTATES.findall(piece.pipeline)}:
                    found.setdefault(name, []).append(piece)
        return self._assignments[scope]

    def _call(self, call: Call, piece: Piece, dot: Sources) -> Iterable[Source]:
        function, arguments = call
        values = [self._value(argument, piece, dot) for argument in arguments]
        keys = [argument.text if isinstance(argument, Literal) else ANY for argument in arguments]
        if function in ("include", "template") and len(values) == 2:
            return self._printed(self._callee(arguments[0], piece), values[1])
        if function == "dict":
            return [Entry(key, value) for key, value in zip(keys[::2], values[1::2], strict=False)]
        if function in ("list", "tuple"):
            return [Entry(str(index), value) for index, value in enumerate(values)]
        if function == "set" and len(values) == 3:
            return [*values[0], Entry(keys[1], values[2])]
        if function in ("index", "get", "hasKey") and values:
            return select(values[0], keys[1:], piece)
        if function == "dig" and len(values) > 2:
            return [*select(values[-1], keys[:-2], piece), *values[-2]]
        passed = [source for value in (values[:1] if function == "tpl" else values) for source in value]
        if function in ("sortAlpha", "len"):
            return [one for one in passed if not (isinstance(one, Draw) and one.cause == "order")]
        if not (cause := cause_of(function)):
            return passed
        if function.startswith("genSignedCert"):
            signers = (
                [one for one in values[-1] if isinstance(one, Draw) and one.cause == cause] if values else []
            )
            return [Draw(cause, piece, signers[0] if len(signers) == 1 else None)]
        # What `lookup` is asked for is no part of what it gives.
        return [Draw(cause, piece), *(() if cause == "lookup" else passed)]

    def _callee(self, name: Expression, piece: Piece) -> Scope | None:
        if isinstance(name, Literal):
            return next(iter(self._templates.defines.get(name.text, ())), None)
        if isinstance(name, Call) and name.arguments and isinstance(name.arguments[-1], Literal):
            base = any(isinstance(one, Selection) and "BasePath" in one.keys for one in name.arguments)
            folder = piece.scope.file.partition("templates/")[0]
            file = f"{folder}templates/{name.arguments[-1].text.lstrip('/')}"
            return self._templates.files[file][0] if base and file in self._templates.files else None
        return None

    def _printed(self, scope: Scope | None, dot: Sources) -> list[Source]:
        if not scope or scope in self._running:
            return []
        self._running.append(scope)
        printing = [piece for piece in scope.pieces if piece.prints]
        found: list[Source] = [one for piece in printing if piece.is_action for one in self.of(piece, dot)]
        # A range over `keys` prints its text in map order, whatever that text is.
        for piece in scope.pieces:
            if piece.keyword == "range":
                found += [one for one in self.of(piece, dot) if isinstance(one, Draw)]
        self._running.pop()
        return [*(Via(piece, dot) for piece in printing[: _MOST_SOURCES // 2]), *found]


def _union(sources: Iterable[Source]) -> Sources:
    """Past the limit, draws are kept first: one that was lost would leave another to take the blame."""
    unique = list(dict.fromkeys(sources))
    if len(unique) > _MOST_SOURCES:
        unique.sort(key=lambda source: (not isinstance(source, Draw), isinstance(source, Via)))
    return Sources(unique[:_MOST_SOURCES])


def select(sources: Sources, keys: Iterable[str], piece: Piece) -> Sources:
    for key in keys:
        sources = _union(found for source in sources for found in _selected(source, key, piece))
    return sources


def _selected(source: Source, key: str, piece: Piece) -> Iterable[Source]:
    if isinstance(source, Read):
        return [Read((*source.path, key), piece)]
    if isinstance(source, Entry):
        return source.sources if source.key == key or ANY in (source.key, key) else ()
    # Of all that a helper printed, one key is read, and its text does not tell which line gave that.
    return () if isinstance(source, Via) and not source.piece.variables else [source]
