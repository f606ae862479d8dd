"""Which values a chart's text can read, whatever branches a render takes.

It errs towards "can be read": a value that is handed to a function unknown here counts as read, with all
below it. So only a "no" means anything, and a render then confirms it.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import partial
from itertools import takewhile
from operator import attrgetter

from bot.kube import documents
from bot.kube.objects import mappings_at
from bot.templates import expressions
from bot.templates.expressions import Call, Expression, Selection
from bot.templates.flows import ANY, TOP, Entry, Flows, Read, Source, Sources, opened, select
from bot.templates.pieces import Piece, Scope, Templates

Keys = tuple[str, ...]
_LONGEST = 14  # keys in a path; a helper that calls itself would go on for ever
_MOST_STEPS = 400_000
_TESTS = re.compile(r"not|empty|kindIs|kindOf|typeIs|typeOf")
# These read no more of a value than what is then done with their result.
_FOLLOWED = re.compile(
    rf"{_TESTS.pattern}|and|or|default|coalesce|ternary|required|omit|unset|pick|(mustD|d)eepCopy"
    "|dict|index|get|hasKey|dig"
)
_CHANGES = re.compile(r"set|(mustM|m)erge(Overwrite)?")  # their first argument, which may be read anywhere
_NO_TEMPLATE = re.compile(r"(templates|charts|crds)/.*|.*\.md|values\.schema\.json")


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
                for name in {key, ANY}
                if name in one.below
            ]
        return nodes

    def named(self, keys: Keys) -> "Reads | None":
        """That very value, if a template names it or something in it."""
        node: Reads | None = self
        for key in keys:
            node = node and (node.below.get(key) or node.below.get(ANY))
        return node

    def actions_at(self, keys: Keys) -> set[Piece]:
        """Those that name this very value."""
        node = self
        for key in keys:
            if key not in node.below:
                return set()
            node = node.below[key]
        return node.actions

    def all_actions(self) -> Iterator[Piece]:
        """Those that name it or something in it."""
        yield from self.actions
        for node in self.below.values():
            yield from node.all_actions()

    def unread(self, keys: Keys) -> Keys | None:
        """The shortest start of a path that nothing reads."""
        return next((keys[:end] for end in range(1, len(keys) + 1) if not self.at(keys[:end])), None)

    def beside(self, keys: Keys) -> list[str]:
        """The keys that are read in the same mapping."""
        return sorted({key for node in self.at(keys[:-1]) for key in node.below} - {ANY})

    def paths(self, under: Keys = ()) -> Iterator[Keys]:
        for key, node in self.below.items():
            if key != ANY:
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


class _Reader(Flows):
    """Takes every branch, and runs each helper with each context that it is given."""

    def __init__(self, reads: Reads, templates: Templates, under: Keys) -> None:
        super().__init__(templates)
        self._reads, self._under = reads, under
        self._ran: set[tuple[Scope, Hashable]] = set()
        self._todo: list[tuple[Scope, Sources]] = []

    def read(self, scopes: list[Scope]) -> None:
        steps = 0
        # A helper that no template names may be named by a value, or by a name that is put together.
        for scope in sorted(scopes, key=lambda scope: scope.name is not None):
            self._queue(scope, TOP)
            while self._todo and not self.is_cut_short:
                called, dot = self._todo.pop()
                self.is_cut_short = (steps := steps + len(called.pieces)) > _MOST_STEPS
                for piece in filter(attrgetter("pipeline"), called.pieces):
                    self._action(piece, dot)
        if self.is_cut_short:
            self._reads.add(self._under, True)

    def _queue(self, scope: Scope, dot: Sources) -> None:
        if (scope, known := _shape(dot, _LONGEST)) not in self._ran:
            self._ran.add((scope, known))
            self._todo.append((scope, dot))

    def _action(self, piece: Piece, dot: Sources) -> None:
        ifs = (one for one in (piece, *piece.branches()) if one.keyword.endswith("if"))
        switches = frozenset((*self._under, *keys) for one in ifs for keys in _required(one.expression))
        use, found = partial(self._use, piece, switches), self.of(piece, dot)
        whole = piece.prints or piece.keyword == "block"
        use(select(found, [ANY], piece) if piece.keyword == "range" else found, whole)
        for call in takewhile(lambda _: not self.is_cut_short, expressions.calls(piece.expression)):
            given = [self.value(one, piece, dot) for one in call.arguments]
            callees = self._templates.defines.get(call.included, ()) if len(given) == 2 else ()
            for scope in callees:
                self._queue(scope, given[1])
            for at, sources in enumerate(given):
                # The text that `tpl` runs reads its own `.Values` where it stands.
                kept = (one for one in sources if call.function != "tpl" or not _is_values(one))
                is_changed = not at and _CHANGES.fullmatch(call.function)
                use(kept, not (callees or is_changed or _FOLLOWED.fullmatch(call.function)))

    def _use(self, piece: Piece, switches: frozenset[Keys], sources: Iterable[Source], whole: bool) -> None:
        for path in (one.path[:_LONGEST] for one in opened(sources) if isinstance(one, Read)):
            if path[:1] == ("Values",):
                self._reads.add((*self._under, *path[1:]), whole, switches).actions.add(piece)
            elif path[:1] == ("Subcharts",) and (whole or path[1:]):
                self._reads.add((*self._under, *path[1:2]), True)

    def _call(self, call: Call, piece: Piece, dot: Sources) -> Iterable[Source]:
        """What any other function is given counts as read, so its result need not be followed."""
        if _CHANGES.fullmatch(call.function) and call.arguments:
            return self._value(call.arguments[0], piece, dot)
        is_passed = _FOLLOWED.fullmatch(call.function) and not _TESTS.fullmatch(call.function)
        return super()._call(call, piece, dot) if is_passed else ()

    def _select(self, sources: Sources, keys: Keys, piece: Piece) -> Sources:
        for key in (key for key in keys if key != "AsMap"):
            # Whatever has `Values` may be the top context, by a way that was not followed.
            sources = select(Sources([*sources, *TOP]) if key == "Values" else sources, [key], piece)
        return sources


def _required(condition: Expression) -> Iterator[Keys]:
    todo = [condition]
    for one in todo:
        if isinstance(one, Call) and one.function == "and":
            todo += one.arguments
        elif isinstance(one, Selection) and one.keys[:1] == ("Values",):
            yield one.keys[1:]


def _is_values(source: Source) -> bool:
    return isinstance(source, Entry) and source.key == "Values" and _shape(source.sources, 1) == {("Values",)}


def _shape(sources: Sources, depth: int) -> frozenset[Hashable]:
    """The same for two contexts that hold the same, or differ only deep down."""
    paths = {one.path[:_LONGEST] for one in sources if isinstance(one, Read)}
    entries = (one for one in sources if isinstance(one, Entry) and depth > 1)
    inner = {(one.key, shape) for one in entries if (shape := _shape(one.sources, depth // 2))}
    return frozenset(paths | inner)
