"""Derived scenarios: a chart's own, with one of its `toggles` flipped, or with the switches set that its
changed template lines stand behind, or under which an edited condition decides otherwise than before.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from bot.git.tree import join
from bot.helm import values
from bot.kube.objects import Body, dig
from bot.model import steps
from bot.model.findings import Location
from bot.model.scenario import Scenario
from bot.plumbing.errors import BadInput
from bot.review.side import Side
from bot.review.touching import digest
from bot.templates.expressions import Call
from bot.templates.pieces import Piece, Templates
from bot.templates.switches import Conditions, Switches, Way, best
from bot.trace.edits import Edits

MOST = 8  # for one chart
_MOST_BRANCHES = 300  # of one chart, for which switches are sought
_STEPS = ("install", "upgrade", "reconcile", "steady")

Both = tuple[Scenario, Scenario]  # at the base, and at the head


class Changed:
    """The template lines of a chart that the other side lacks."""

    def __init__(self, side: Side, chart: str, other: Side, other_chart: str) -> None:
        self._side = side
        names = {path: path.removeprefix(f"{chart}/") for path in side.tree.below(join(chart, "templates"))}
        renames = {join(other_chart, name): path for path, name in names.items()}
        edited = [new for old, new in renames.items() if digest(other.tree, old) != digest(side.tree, new)]
        self.templates = Templates(_contents(side, names) if edited else {})
        self._conditions, edits = Conditions(self.templates), Edits(other.tree, side.tree, renames)
        self._edits_to_other = Edits(side.tree, other.tree, {new: old for old, new in renames.items()})
        self.lines: dict[Location, Piece] = {}
        self._ifs: dict[Location, list[Piece]] = defaultdict(list)  # of the edited files, by their first line
        for path in edited:
            for piece in (one for scope in self.templates.files.get(names[path], ()) for one in scope.pieces):
                at = (Location(path, line) for line in piece.lines if _is_worth_running(piece))
                self.lines |= {line: piece for line in at if edits.is_edited(line)}
                if piece.keyword.endswith(("if", "with")):
                    self._ifs[Location(path, piece.line)].append(piece)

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
                if old.expression != new.expression and _is_worth_running(new):
                    yield old, new

    def way_to(
        self, piece: Piece, scenario: Scenario, holds: bool = True, start: Way | None = None
    ) -> Way | None:
        return self._conditions.way_to(piece, values_of(self._side, scenario), holds, start)


def branch_of(piece: Piece) -> object:
    return piece if piece.opens else piece.within or piece.scope


def changed(side: Side, chart: str, other: Side, other_chart: str) -> Changed:
    return side.workspace.memo(("changed", side, chart), partial(Changed, side, chart, other, other_chart))


def is_explored(scenario: Scenario) -> bool:
    return not (scenario.seeds or scenario.must_fail or scenario.is_flip) and "install" in steps.allowed(
        scenario
    )


def derived(base: Side, head: Side, pairs: Sequence[Both]) -> list[Both]:
    """For the scenarios of one chart. What a change removes is sought in the base's templates."""
    pairs = [(old, new) for old, new in pairs if is_explored(new)]
    if not any(new.explore for _, new in pairs):
        return []
    old, new = pairs[0]
    sides = changed(base, old.chart, head, new.chart), changed(head, new.chart, base, old.chart)
    found: list[Both] = []
    for goal in _goals(*sides):
        if len(found) == MOST:
            break
        # Of two alike, the one with the fewest values of its own is the easier to reason about.
        ways = [
            (way.cost, len(pair[1].values) + len(pair[1].set), at, way)
            for at, pair in enumerate([*pairs, *found])
            if (way := goal(pair)) and (not way.switches or (at < len(pairs) and pair[1].explore))
        ]
        if ways:
            *_, at, way = min(ways)
            found += [_switched(base, *pairs[at], way.switches)] if way.switches else []
    return list({new.name: (old, new) for old, new in found}.values())


def _goals(old: Changed, new: Changed) -> Iterator[Callable[[Both], Way | None]]:
    """What some scenario should do, the most needed first. Each tells what a scenario lacks to do it."""
    for index, lines in ((1, new), (0, old)):
        yield from (partial(_to_render, lines, piece, index) for piece in lines.branches())
    conditions = list(islice(old.edited_conditions(new), _MOST_BRANCHES))
    for held in (True, False):
        yield from (partial(_to_disagree, (old, new), pieces, held) for pieces in conditions)


def _to_render(lines: Changed, piece: Piece, index: int, pair: Both) -> Way | None:
    return lines.way_to(piece, pair[index])


def _to_disagree(sides: Sequence[Changed], pieces: Sequence[Piece], held: bool, pair: Both) -> Way | None:
    """To give the base's condition the truth `held`, and the head's the opposite."""

    def settle(index: int, start: Way | None = None) -> Way | None:
        return sides[index].way_to(pieces[index], pair[index], held == (index == 0), start)

    # The side that is settled first may choose a switch that the other needs, so each gets to be first.
    return best((way := settle(first)) and settle(1 - first, way) for first in (0, 1))


def _switched(base: Side, old: Scenario, new: Scenario, switches: Switches) -> Both:
    assignments = [values.assignment(path, value) for path, value in switches.items()]
    # Nobody runs the base with a switch that only the head knows, so there is no such upgrade.
    is_known = all(_knows(base, old, path, value) for path, value in switches.items())
    wanted = [step for step in _STEPS if is_known or step != "upgrade"]
    return _with_set(old, new, assignments, wanted)


def flipped(old: Scenario, new: Scenario, assignment: str) -> Both:
    return _with_set(replace(old, is_flip=True), replace(new, is_flip=True), [assignment], ["install"])


def _knows(base: Side, scenario: Scenario, path: tuple[str, ...], value: bool | str) -> bool:
    if isinstance(value, bool) and isinstance(dig(values_of(base, scenario), *path), bool):
        return True
    if path[:-1] and isinstance(value, str) and dig(values_of(base, scenario), *path[:-1]) == {}:
        return True
    word = rf"\.{re.escape('.'.join(path))}\b" if isinstance(value, bool) else re.escape(f'"{value}"')
    paths = {path: path for path in base.tree.below(join(scenario.chart, "templates"))}
    return any(re.search(word.encode(), text) for text in _contents(base, paths).values())


def _with_set(old: Scenario, new: Scenario, assignments: Sequence[str], wanted: Sequence[str]) -> Both:
    def derive(scenario: Scenario) -> Scenario:
        return replace(
            scenario,
            name=f"{new.name} with {','.join(assignments)}",
            origin=new.name,
            set=(*scenario.set, *assignments),
            steps=tuple(step for step in steps.allowed(new) if step in wanted),
            upgrade_from=(),
            reuse_values=False,
        )

    return derive(old), derive(new)


def values_of(side: Side, scenario: Scenario) -> Body:
    """With the chart's own, and without those of its subcharts."""

    def read(path: str) -> Body:
        return values.of_file(side.tree.read(path))

    def merged() -> Body:
        paths = filter(side.tree.is_file, (join(scenario.chart, "values.yaml"), *scenario.values))
        layers = [memo(("values", side.tree.digest(path)), partial(read, path)) for path in paths]
        return values.merged([*layers, values.of_set(scenario.set)])

    memo = side.workspace.memo
    return memo(("merged values", side, scenario), merged)


def _contents(side: Side, names: Mapping[str, str]) -> dict[str, bytes]:
    def each() -> Iterator[tuple[str, bytes]]:
        for path, name in names.items():
            try:
                yield name, side.tree.read(path)
            except BadInput:
                continue  # the render says so

    return dict(each())


def _is_worth_running(piece: Piece) -> bool:
    """A line that only refuses values is one that no good scenario reaches. Nor is the test before it."""
    if piece.opens:
        inside = [one for one in piece.scope.pieces if one.within is piece and one.keyword != "end"]
        return any(map(_is_worth_running, inside))
    refuses = piece.is_action and isinstance(piece.expression, Call) and piece.expression.function == "fail"
    is_comment = not piece.is_action and piece.text.lstrip().startswith("#")
    return bool(piece.text.strip()) and piece.keyword != "end" and not refuses and not is_comment
