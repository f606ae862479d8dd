"""Derived scenarios: a chart's own, with one of its `toggles` flipped, or with the switches set that its
changed template lines stand behind, or under which an edited condition decides otherwise than before.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from bot.analysis import changed_lines
from bot.analysis.changed_lines import Changed, changed
from bot.git.tree import join
from bot.helm import values
from bot.kube.objects import Body, dig
from bot.model import steps
from bot.model.scenario import Scenario
from bot.review.side import Side
from bot.templates.pieces import Piece
from bot.templates.switches import Switches, Way, best

MOST = 8  # for one chart
_MOST_BRANCHES = 300  # of one chart, for which switches are sought
_STEPS = ("install", "upgrade", "reconcile", "steady")

Both = tuple[Scenario, Scenario]  # at the base, and at the head


def derived(base: Side, head: Side, pairs: Sequence[Both]) -> list[Both]:
    """For the scenarios of one chart. What a change removes is sought in the base's templates."""
    pairs = [(old, new) for old, new in pairs if steps.is_explored(new)]
    if not any(new.explore for _, new in pairs):
        return []
    old, new = pairs[0]
    before, after, memo = (base.tree, old.chart), (head.tree, new.chart), head.workspace.memo
    sides = changed(*before, *after, memo), changed(*after, *before, memo)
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
    return any(re.search(word.encode(), text) for text in changed_lines.contents(base.tree, paths).values())


def _with_set(old: Scenario, new: Scenario, assignments: Sequence[str], wanted: Sequence[str]) -> Both:
    def derive(scenario: Scenario) -> Scenario:
        return replace(
            scenario,
            name=f"{new.name} with {','.join(assignments)}",
            origin=new.name,
            set=(*scenario.set, *assignments),
            steps=tuple(step for step in steps.allowed(new) if step in wanted),
            upgrade_from=(),
            skipped_toggles=(),
            reuse_values=False,
        )

    return derive(old), derive(new)


def values_of(side: Side, scenario: Scenario) -> Body:
    return changed_lines.values_of(side.tree, scenario, side.workspace.memo)
