"""The template lines of a chart that a change edits, and the values that they stand behind."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property, partial

from bot.analysis.edits import Edits
from bot.analysis.inventing import Inventor
from bot.analysis.inventing.examples import SUITE
from bot.git.tree import Tree, digest_of, join
from bot.helm import values
from bot.kube.objects import Body
from bot.model import made_up
from bot.model.findings import Location
from bot.model.scenario import Scenario
from bot.plumbing.cache import Memo
from bot.plumbing.errors import BadInput
from bot.templates.pieces import Piece, Templates
from bot.templates.switches import Conditions, Way

_MOST_BRANCHES = 300  # of one chart, for which values are sought
_ABOUT_VALUES = re.compile(rf"values\.yaml|values\.schema\.json|{SUITE.pattern}")


class Changed:
    """The template lines of a chart that the other side lacks."""

    def __init__(self, tree: Tree, chart: str, other: Tree, other_chart: str, memo: Memo) -> None:
        self._tree, self._chart, self._memo = tree, chart, memo
        self._names = {path: path.removeprefix(f"{chart}/") for path in tree.below(join(chart, "templates"))}
        renames = {join(other_chart, name): path for path, name in self._names.items()}
        edited = [new for old, new in renames.items() if digest_of(other, old) != digest_of(tree, new)]
        edits = Edits(other, tree, renames)
        self._edits_to_other = Edits(tree, other, {new: old for old, new in renames.items()})
        self.lines: dict[Location, Piece] = {}
        self.pieces: list[Piece] = []  # all that stand on those lines
        self.demands: dict[Location, Piece] = {}  # those that call `required`
        self._ifs: dict[Location, list[Piece]] = defaultdict(list)  # of the edited files, by their first line
        for path in edited:
            for piece in (
                one for scope in self.templates.files.get(self._names[path], ()) for one in scope.pieces
            ):
                at = (Location(path, line) for line in piece.lines if is_worth_running(piece))
                lines = {line: piece for line in at if edits.is_edited(line)}
                self.lines |= lines
                self.demands |= lines if piece.calls("required") else {}
                self.pieces += [piece] * bool(lines)
                if piece.keyword.endswith(("if", "with")):
                    self._ifs[Location(path, piece.line)].append(piece)

    @cached_property
    def templates(self) -> Templates:
        return Templates(_contents(self._tree, self._names))

    @cached_property
    def inventor(self) -> Inventor:
        names = {path: path.removeprefix(f"{self._chart}/") for path in self._tree.below(self._chart)}
        wanted = {path: name for path, name in names.items() if _ABOUT_VALUES.fullmatch(name)}
        return Inventor(self.templates, _contents(self._tree, wanted))

    @cached_property
    def conditions(self) -> Conditions:
        return Conditions(self.templates, lambda path: self.inventor.choices(path))

    def branches(self) -> list[Piece]:
        """One piece of each, those with the most changed lines first."""
        first: dict[object, Piece] = {}
        counts = Counter(first.setdefault(branch_of(piece), piece) for piece in self.lines.values())
        return [piece for piece, _ in counts.most_common(_MOST_BRANCHES)]

    def edited_conditions(self, other: "Changed") -> Iterator[tuple[Piece, Piece]]:
        """Each with the one that the other side has in its place."""
        for line, pieces in self._ifs.items():
            there = self._edits_to_other.at_head(line)
            for old, new in zip(pieces, other._ifs.get(there, ()) if there else (), strict=False):
                if old.expression != new.expression and is_worth_running(new):
                    yield old, new

    def start(self, scenario: Scenario) -> Way:
        given = values_of(self._tree, scenario, self._memo)
        for one in scenario.made_up:
            given = made_up.placed(given, one.keys, one.value)
        return Way(given)


def branch_of(piece: Piece) -> object:
    return piece if piece.opens else piece.within or piece.scope


def values_of(tree: Tree, scenario: Scenario, memo: Memo) -> Body:
    """With the chart's own, and without those of its subcharts."""

    def read(path: str) -> Body:
        return values.of_file(tree.read(path))

    def merged() -> Body:
        paths = filter(tree.is_file, (join(scenario.chart, "values.yaml"), *scenario.values))
        layers = [memo(("values", tree.digest(path)), partial(read, path)) for path in paths]
        return values.merged([*layers, values.of_set(scenario.set)])

    return memo(("merged values", tree, scenario), merged)


def _contents(tree: Tree, names: Mapping[str, str]) -> dict[str, bytes]:
    def each() -> Iterator[tuple[str, bytes]]:
        for path, name in names.items():
            try:
                yield name, tree.read(path)
            except BadInput:
                continue  # the render says so

    return dict(each())


def is_worth_running(piece: Piece) -> bool:
    """False for a line that only refuses values, and for its condition: no valid scenario reaches it."""
    if piece.opens:
        inside = [one for one in piece.scope.pieces if one.within is piece and one.keyword != "end"]
        return any(map(is_worth_running, inside))
    is_comment = not piece.is_action and piece.text.lstrip().startswith("#")
    return bool(piece.text.strip()) and piece.keyword != "end" and not piece.calls("fail") and not is_comment


def changed(tree: Tree, chart: str, other: Tree, other_chart: str, memo: Memo) -> Changed:
    return memo(("changed", tree, chart), partial(Changed, tree, chart, other, other_chart, memo))
