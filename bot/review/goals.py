"""What some scenario of a chart should do for a change. Each tells which values a scenario lacks."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

from bot.analysis.changed_lines import Changed, is_worth_running
from bot.kube.objects import Body
from bot.model.made_up import placed
from bot.templates.pieces import Piece
from bot.templates.switches import Way, best

_MOST = 300  # of one sort
_MOST_NEIGHBOURS = 10  # in one file
_NAMED = re.compile(r"(^|[{,] *)(name|\w+Name):")
# A helper that makes a name, a use of one, or an address in the cluster.
_NAMING = re.compile(r'[nN]ame"|\.Release\.Name\b|[nN]ameOverride|://[a-z0-9-]+[:/]|\.svc\b')
# The items of these lists have names that are no object's.
_UNNAMED = {
    "env",
    "ports",
    "containers",
    "initContainers",
    "volumes",
    "volumeMounts",
}


class Goal(NamedTuple):
    file: str
    # From a way through the head's values, and the values of the base. None if no values reach it.
    reach: Callable[[Way, Body], Way | None]


def of_lines(old: Changed, new: Changed) -> Iterator[Goal]:
    """The most needed first. What a change removes is sought in the base's templates."""
    for piece in new.branches():
        yield _at_head(new, piece)
    for piece in islice((one for one in new.pieces if one.is_action and not one.opens), _MOST):
        yield _at_head(new, piece, fills=True)
    for piece in old.branches():
        yield Goal(piece.scope.file, partial(_at_base, old, piece, True))
    conditions = list(islice(old.edited_conditions(new), _MOST))
    for held in (True, False):
        yield from (Goal(two[1].scope.file, partial(_to_disagree, old, new, two, held)) for two in conditions)
    for piece in islice((one for one in new.pieces if one.keyword.endswith("if")), _MOST):
        yield Goal(piece.scope.file, partial(_to_fail, new, piece))


def of_neighbours(new: Changed) -> Iterator[Goal]:
    """The blocks nearest to the changed lines, which those may cut in two or run into."""
    for scope in dict.fromkeys(one.scope for one in new.pieces if not one.scope.file.endswith("NOTES.txt")):
        edited = {one.number for one in new.pieces if one.scope is scope}
        blocks = (one for one in scope.pieces if one.opens and one.number not in edited and not one.otherwise)
        nearest = sorted(blocks, key=lambda block: min(abs(block.number - one) for one in edited))
        yield from (_at_head(new, one) for one in nearest[:_MOST_NEIGHBOURS] if is_worth_running(one))


def of_names(new: Changed) -> Iterator[Goal]:
    """The changed lines that give a name or refer to one."""
    for piece in new.pieces[:_MOST]:
        keys = [str(key) for key in new.inventor.landings.of(piece).path if key != 0]
        in_field = piece.prints and _NAMED.search(f"{keys[-1] if keys else ''}: {piece.text}")
        if (in_field and _UNNAMED.isdisjoint(keys[-2:])) or _NAMING.search(
            f'{piece.scope.name}" {piece.text}'
        ):
            yield _at_head(new, piece)


def _at_head(lines: Changed, piece: Piece, fills: bool = False) -> Goal:
    return Goal(piece.scope.file, lambda way, _: lines.conditions.way_to(piece, way, fills=fills))


def _to_fail(lines: Changed, piece: Piece, way: Way, _: Body) -> Way | None:
    """To find a condition false, by a switch or a number. Emptying a value would mostly break others."""
    found = lines.conditions.way_to(piece, way, holds=False)
    added = (one for path, one in found.switches.items() if path not in way.switches) if found else ()
    return None if any(not one.value and one.kind != "switch" for one in added) else found


def _at_base(lines: Changed, piece: Piece, holds: bool, way: Way, base: Body) -> Way | None:
    found = lines.conditions.way_to(piece, _over(base, way), holds)
    return found and _over(way.values, found)


def _over(values: Body, way: Way) -> Way:
    for path, choice in way.switches.items():
        values = placed(values, path, choice.value)
    return way._replace(values=values)


def _to_disagree(
    old: Changed, new: Changed, pieces: tuple[Piece, Piece], held: bool, way: Way, base: Body
) -> Way | None:
    """To give the base's condition the truth `held`, and the head's the opposite."""
    sides: list[Callable[[Way], Way | None]] = [
        lambda start: _at_base(old, pieces[0], held, start, base),
        lambda start: new.conditions.way_to(pieces[1], start, not held),
    ]
    # The side that is settled first may choose a value that the other needs, so each gets to be first.
    return best((found := first(way)) and second(found) for first, second in (sides, sides[::-1]))
