"""Which values a chart's text can read, whatever branches a render takes.

It errs towards "can be read": a value that is handed to a function unknown here counts as read, with all
below it. So only a "no" means anything, and a render then confirms it.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from bot.kube import documents
from bot.kube.objects import mappings_at
from bot.templates.expressions import Call, Expression, Literal, Selection
from bot.templates.pieces import Piece, Scope, Templates

Keys = tuple[str, ...]
_ANY = "*"  # a key that only the render knows
_LONGEST = 14  # keys in a path; a helper that calls itself would go on for ever
_MOST_STEPS = 400_000
_MOST_ITEMS = 200
_TESTS = re.compile(r"not|empty|kindIs|kindOf|typeIs|typeOf")
_PASSES_ON = re.compile(r"and|or|default|coalesce|ternary|required|omit|unset|pick|(mustD|d)eepCopy")
_MERGES = re.compile(r"(mustM|m)erge(Overwrite)?")
_NO_TEMPLATE = re.compile(r"(templates|charts|crds)/.*|.*\.md|values\.schema\.json")


class _Entry(NamedTuple):
    """Of a `dict`."""

    key: str
    items: "_Items"


# What an expression may stand for: paths from the top context, as in `Values`, `image`, and dicts' entries.
_Items = frozenset[tuple[str, ...] | _Entry]
_NOTHING: _Items = frozenset()
_TOP: _Items = frozenset([()])


class Reads:
    """A tree of the keys that are read."""

    def __init__(self) -> None:
        self.below: dict[str, Reads] = defaultdict(Reads)
        self.is_whole = False  # all that is below is read too
        self.is_tested = False  # a condition asks whether it is empty
        self.switches: frozenset[Keys] | None = None  # the values that must be true for any read of it
        self.actions: set[Piece] = set()  # those that read it

    def add(self, keys: Keys, whole: bool, switches: frozenset[Keys] = frozenset()) -> "Reads":
        node = self
        for key in keys:
            node = node.below[key]
        node.is_whole |= whole
        node.is_tested |= not whole
        node.switches = switches if node.switches is None else node.switches & switches
        return node

    def at(self, keys: Keys) -> list["Reads"]:
        nodes = [self]
        for key in keys:
            nodes = [one for one in nodes if one.is_whole] + [
                one.below[name]
                for one in nodes
                if not one.is_whole
                for name in {key, _ANY}
                if name in one.below
            ]
        return nodes

    def named(self, keys: Keys) -> "Reads | None":
        """That very value, if a template names it or something in it."""
        node: Reads | None = self
        for key in keys:
            node = node and (node.below.get(key) or node.below.get(_ANY))
        return node

    def actions_at(self, keys: Keys) -> set[Piece]:
        """Those that name this very value."""
        node = self
        for key in keys:
            if key not in node.below:
                return set()
            node = node.below[key]
        return node.actions

    def unread(self, keys: Keys) -> Keys | None:
        """The shortest start of a path that nothing reads."""
        return next((keys[:end] for end in range(1, len(keys) + 1) if not self.at(keys[:end])), None)

    def beside(self, keys: Keys) -> list[str]:
        """The keys that are read in the same mapping."""
        return sorted({key for node in self.at(keys[:-1]) for key in node.below} - {_ANY})

    def paths(self, under: Keys = ()) -> Iterator[Keys]:
        for key, node in self.below.items():
            if key != _ANY:
                yield (*under, key)
                yield from node.paths((*under, key))


def of_chart(contents: Mapping[str, bytes]) -> Reads:
    """Subcharts included, each under its name or alias."""
    reads, templates = Reads(), Templates(contents)
    _add_chart(reads, contents, templates, "", ())
    return reads


def of_templates(templates: Templates) -> Reads:
    reads = Reads()
    _Reader(reads, templates, ()).read([scope for scopes in templates.files.values() for scope in scopes])
    return reads


def of_texts(texts: Iterable[str]) -> Reads:
    """What values read, if `tpl` runs them."""
    reads = Reads()
    _Reader(reads, Templates({}), ()).read(_scopes(text.encode() for text in texts))
    return reads


def _scopes(texts: Iterable[bytes]) -> list[Scope]:
    named = {f"templates/{index}": text for index, text in enumerate(texts) if b"{{" in text}
    return [scope for scopes in Templates(named).files.values() for scope in scopes]


def _add_chart(
    reads: Reads, contents: Mapping[str, bytes], templates: Templates, folder: str, under: Keys
) -> None:
    inner = re.compile(re.escape(folder) + r"charts/[^/]+/(?=Chart\.yaml$)")
    about = {found[0]: documents.mapping(contents[name]) for name in contents if (found := inner.match(name))}
    # A library's helpers run with the values of the chart that uses it.
    own = tuple(
        f"{at}templates/" for at in (folder, *(at for at in about if about[at].get("type") == "library"))
    )
    scopes = [scope for name, listed in templates.files.items() if name.startswith(own) for scope in listed]
    files = (
        name
        for name in contents
        if name.startswith(folder) and not _NO_TEMPLATE.fullmatch(name[len(folder) :])
    )
    _Reader(reads, templates, under).read(scopes + _scopes(_runnable(name, contents[name]) for name in files))
    declared = [
        entry
        for name in ("Chart.yaml", "requirements.yaml")
        for entry in mappings_at(documents.mapping(contents.get(folder + name, b"")), "dependencies")
    ]
    for entry in declared:
        name = str(entry.get("alias") or entry.get("name"))
        for condition in filter(None, str(entry.get("condition") or "").split(",")):
            reads.add((*under, *condition.strip().split(".")), True)
        # One that is turned off may not have been fetched, and `import-values` moves values to other keys.
        if entry.get("import-values") or all(one.get("name") != entry.get("name") for one in about.values()):
            reads.add((*under, name), True)
    for at, subchart in about.items():
        name = str(subchart.get("name"))
        aliases = {one.get("alias") or name for one in declared if one.get("name") == name}
        for alias in aliases or {name}:
            _add_chart(reads, contents, templates, at, (*under, str(alias)))


def _runnable(name: str, content: bytes) -> bytes:
    """Within YAML's quotes, a template's own quotes are escaped or doubled."""
    return content.replace(b'\\"', b'"') if name.endswith(("values.yaml", "Chart.yaml")) else content


class _Frame(NamedTuple):
    dot: _Items
    variables: dict[str, _Items]
    switches: frozenset[Keys]
    actions: tuple[Piece, ...] = ()  # the one that runs


class _Reader:
    """Runs templates on paths instead of values, and takes every branch."""

    def __init__(self, reads: Reads, templates: Templates, under: Keys) -> None:
        self._reads, self._templates, self._under = reads, templates, under
        self._ran: set[tuple[Scope, _Items]] = set()
        self._todo: list[tuple[Scope, _Items]] = []

    def read(self, scopes: list[Scope]) -> None:
        steps = 0
        # A helper that no template names may be named by a value, or by a name that is put together.
        for scope in sorted(scopes, key=lambda scope: scope.name is not None):
            self._call(scope, _TOP)
            while self._todo:
                called, dot = self._todo.pop()
                if (steps := steps + len(called.pieces)) > _MOST_STEPS:
                    self._reads.add(self._under, True)
                    return
                try:
                    self._run(called, dot)
                except RecursionError:  # a pipeline of hundreds of calls
                    self._reads.add(self._under, True)

    def _call(self, scope: Scope, dot: _Items) -> None:
        if (scope, dot) not in self._ran:
            self._ran.add((scope, dot))
            self._todo.append((scope, dot))

    def _run(self, scope: Scope, dot: _Items) -> None:
        frames: dict[Piece | None, _Frame] = {None: _Frame(dot, {"$": dot}, frozenset())}
        for piece in scope.pieces:
            if piece.is_action:
                frames[piece] = self._action(piece, frames.get(piece.within, frames[None]))

    def _action(self, piece: Piece, frame: _Frame) -> _Frame:
        """Gives the frame of the branch that the action opens."""
        if not piece.pipeline:
            return frame
        frame = frame._replace(actions=(piece,))
        if piece.keyword.endswith("if"):
            frame = frame._replace(switches=frame.switches | set(self._required(piece.expression)))
        found = self._evaluate(piece.expression, frame)
        if piece.keyword == "range":
            found = _select(found, _ANY)
        for name in piece.variables[-1:]:
            frame.variables[name] = frame.variables.get(name, _NOTHING) | found
        self._use(found, frame, whole=piece.prints or piece.keyword == "block")
        return frame._replace(dot=found) if piece.keyword.endswith(("with", "range")) else frame

    def _required(self, condition: Expression) -> Iterator[Keys]:
        if isinstance(condition, Call) and condition.function == "and":
            for argument in condition.arguments:
                yield from self._required(argument)
        elif isinstance(condition, Selection) and condition.keys[:1] == ("Values",):
            yield *self._under, *condition.keys[1:]

    def _use(self, items: _Items, frame: _Frame, whole: bool) -> None:
        for item in items:
            if isinstance(item, _Entry):
                self._use(item.items, frame, whole)
            elif item[:1] == ("Values",):
                self._reads.add((*self._under, *item[1:]), whole, frame.switches).actions.update(
                    frame.actions
                )
            elif item[:1] == ("Subcharts",) and (whole or item[1:]):
                self._reads.add((*self._under, *item[1:2]), True)

    def _evaluate(self, expression: Expression, frame: _Frame) -> _Items:
        if isinstance(expression, Literal):
            return _NOTHING
        found = (
            self._applied(expression, frame)
            if isinstance(expression, Call)
            else self._selected(expression, frame)
        )
        if _size(found) <= _MOST_ITEMS:
            return found
        self._use(found, frame, whole=True)
        return _NOTHING

    def _selected(self, selection: Selection, frame: _Frame) -> _Items:
        of = selection.of
        if isinstance(of, str):
            found = frame.dot if of == "." else frame.variables.get(of, _NOTHING)
        else:
            found = self._evaluate(of, frame)
        for key in selection.keys:
            # Whatever has `Values` may be the top context, by a way that was not followed.
            found = found if key == "AsMap" else _select(found | _TOP if key == "Values" else found, key)
        return found

    def _applied(self, call: Call, frame: _Frame) -> _Items:
        name, given = call.function, [self._evaluate(one, frame) for one in call.arguments]
        keys = [one.text if isinstance(one, Literal) else _ANY for one in call.arguments]
        for items in given:
            self._use(items, frame, whole=False)
        if not given or _TESTS.fullmatch(name):
            return _NOTHING
        if _PASSES_ON.fullmatch(name):
            return _NOTHING.union(*given)
        if name in ("include", "template") and len(given) == 2 and keys[0] in self._templates.defines:
            for scope in self._templates.defines[keys[0]]:
                self._call(scope, given[1])
            return _NOTHING
        return self._of_mappings(name, given, keys, frame)

    def _of_mappings(self, name: str, given: list[_Items], keys: list[str], frame: _Frame) -> _Items:
        if name == "dict":
            return frozenset(_Entry(*pair) for pair in zip(keys[::2], given[1::2], strict=False) if pair[1])
        if name in ("index", "get", "hasKey"):
            return _path(given[0], keys[1:])
        if name == "tpl":  # the text's own `.Values` are read where that text stands
            passed = (one for one in _NOTHING.union(*given) if not _is_values(one))
            self._use(frozenset(passed), frame, whole=True)
            return _NOTHING
        if name == "dig" and len(given) > 2:
            return _path(given[-1], keys[:-2]) | given[-2]
        # `set` and `merge` also change their first argument, which may be read anywhere.
        changes = name == "set" or _MERGES.fullmatch(name)
        self._use(_NOTHING.union(*given[1 if changes else 0 :]), frame, whole=True)
        return given[0] if changes else _NOTHING


def _is_values(item: tuple[str, ...] | _Entry) -> bool:
    return item == _Entry("Values", frozenset([("Values",)]))


def _path(items: _Items, keys: Iterable[str]) -> _Items:
    for key in keys:
        items = _select(items, key)
    return items


def _select(items: _Items, key: str) -> _Items:
    found: set[tuple[str, ...] | _Entry] = set()
    for item in items:
        if isinstance(item, _Entry):
            found |= item.items if item.key == key or _ANY in (item.key, key) else _NOTHING
        else:
            found.add((*item, key)[:_LONGEST])
    return frozenset(found)


def _size(items: _Items) -> int:
    return sum(1 + _size(item.items) if isinstance(item, _Entry) else 1 for item in items)
