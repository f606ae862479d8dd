"""A derived scenario's findings, each with the fewest made-up values that show it.

One render serves many changed lines, and further ones are made only if it shows something.
"""

import json
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from bot.kube.objects import dig
from bot.model import made_up
from bot.model.made_up import MARKER, RELEASE_NAME, MadeUp
from bot.model.steps import STEPS
from bot.review import blame
from bot.review.comparison import graded
from bot.review.outcome import Placement

if TYPE_CHECKING:
    from bot.review.run import Judged, ScenarioRun

Values = tuple[MadeUp, ...]

_MOST_TRIALS = 60  # sets of values that are tried to narrow down, in one job
_MOST_REPLACED = 6  # values of one set for which others are tried
_MOST_ROUNDS = 6  # sets that are judged in full


class Narrowing:
    def __init__(self, run: "ScenarioRun") -> None:
        self._run, self._failure = run, cache(self._failure_under)
        self._trials: set[Values] = set()
        self.rounds: list[tuple[Values, Judged]] = []
        self.found: list[Placement] = []
        seen: set[Hashable] = set()
        todo = [run.scenario.made_up]
        for values, _ in zip(todo, range(_MOST_ROUNDS), strict=False):
            judged = self._with(values).judged()
            self.rounds.append((values, judged))
            for placed in judged.found:
                if (sign := _sign(placed)) not in seen and not _is_ours(placed, judged):
                    seen.add(sign)
                    self.found += self._narrowed(values, placed)
            if failure := self._failure(values):
                todo += [one for one in self._mended(values, failure) if one and one not in todo]

    def _with(self, values: Values) -> "ScenarioRun":
        """Renders come from the cache the second time, so no trial's objects are kept."""
        self._trials.add(values)
        return self._run.with_values(values)

    def _failure_under(self, values: Values) -> Hashable:
        install = self._with(values).root_at(STEPS["install"])
        failure = install and install.failure
        return failure and (failure.location, failure.asks_for_values)

    def _fewest(self, values: Values, shows: Callable[[Values], bool]) -> Values:
        """Leaves out halves, then quarters and so on, while trials are left."""
        if shows(()):
            return ()
        size = len(values)
        while size > 1:
            size, at = (size + 1) // 2, 0
            while at < len(values):
                rest = values[:at] + values[at + size :]
                may_try = rest and (rest in self._trials or len(self._trials) < _MOST_TRIALS)
                values, at = (rest, at) if may_try and shows(rest) else (values, at + size)
        return values

    def _mended(self, values: Values, failure: Hashable) -> Iterator[Values]:
        """Values that do not render would hide all the other lines, so the one at fault is replaced."""
        if not (fewest := self._fewest(values, lambda some: self._failure(some) == failure)):
            return
        for old, new in _alternatives(fewest):
            if not self._failure(_replaced(fewest, old, new)):
                yield _replaced(values, old, new)
                return
        last = max(reversed(fewest), key=lambda one: one.kind != "switch")
        behind = [one for one in values if one == last or last.keys in one.needs]
        yield tuple(one for one in values if one not in behind)
        needed = {keys for one in behind for keys in (one.keys, *one.needs)}
        if any(one.keys not in needed for one in fewest):  # two that exclude each other
            yield tuple(one for one in values if one.keys in needed)

    def _narrowed(self, values: Values, placed: Placement) -> list[Placement]:
        sign, policy = _sign(placed), placed.policy
        # A value that the base refuses would make its old faults look new.
        may_be_old = any(doubt.kind == "base-fails" for doubt in placed.occurrence.doubts)
        failure = self._failure(values)

        def shows(some: Values) -> bool:
            if failure:
                return self._failure(some) == failure
            judged = self._with(some).judged(policy)
            return sign in map(_sign, judged.placed["head"] if may_be_old else judged.found)

        if not (fewest := self._fewest(values, shows)):
            return []
        # Nobody runs the base with a value that only the head knows, so there is no such upgrade.
        run = self._run.with_values(fewest, upgrades=all(one.is_known for one in fewest))
        judged = run.judged(policy)
        invented = [one for one in fewest if one.kind == "invented"]
        if failure and invented and not _base_takes(invented, run.judged()):
            tries = (_replaced(fewest, *pair) for pair in _alternatives(tuple(invented)))
            if not all(one.others for one in invented) or not all(map(self._failure, tries)):
                return []
        if any(
            blame.is_unfilled(one.occurrence, judged.rehearsals) for one in judged.found if _sign(one) == sign
        ):
            keys = {one.keys for one in fewest}
            spare = (one for one in self._run.scenario.spare if one.keys not in keys and keys & {*one.needs})
            if not (self._failure(filled := (*fewest, *spare)) or shows(filled)):
                return []
        return _reported(run, judged, sign)


def _reported(run: "ScenarioRun", judged: "Judged", sign: Hashable) -> list[Placement]:
    values, redactor = run.scenario.made_up, judged.rehearsals["head"].redactor
    found = [one for one in judged.found if _sign(one) == sign and not _is_ours(one, judged)]
    # A base that fails on invented values has not shown that they are sound.
    unsure = {"made-up-values", *("base-fails" for one in values if one.kind != "switch")}
    found = [one for one in found if unsure.isdisjoint(doubt.kind for doubt in one.occurrence.doubts)]
    if any(one.kind == "name" for one in values):
        # A chart that has never coped with such a name is not told so again for each new object.
        is_long = any(one.keys == RELEASE_NAME for one in values)
        found = [one for one in found if not (is_long and _base_has_its_like(one, judged))]
        found = [graded(one._replace(occurrence=one.occurrence.doubted("other-names"))) for one in found]
    # A marker is no secret, even if it lands in one.
    plain = [
        one if MARKER.fullmatch(str(one.value)) else one._replace(text=json.dumps(dig(hidden, *one.keys)))
        for one in values
        for hidden in [redactor.data(made_up.placed({}, one.keys, one.value))]
    ]
    shown = made_up.title(run.scenario.origin or "", plain), made_up.layer(plain)
    return [one.but(made_up=shown) for one in run.traced(found, redactor)]


def _is_ours(placed: Placement, judged: "Judged") -> bool:
    """Whether it rests on invented values, and the base does not show that those are sound.

    So it is if the base has the very same fault in another object: these values lack something.
    """
    if placed.occurrence.field and _said(placed) in map(_said, judged.placed.get("base", ())):
        return True
    values = blame.rests_on(placed.occurrence, judged.rehearsals["head"])
    return bool(values) and (_base_has_its_like(placed, judged) or not _base_takes(values, judged))


def _base_has_its_like(placed: Placement, judged: "Judged") -> bool:
    return _sort(placed) in map(_sort, judged.placed.get("base", ()))


def _said(placed: Placement) -> object:
    one = placed.occurrence
    return (
        _sort(placed),
        one.step,
        repr(one.cause).replace(one.object.kind if one.object else "", ""),
        one.evidence,
    )


def _base_takes(values: Sequence[MadeUp], judged: "Judged") -> bool:
    base = judged.rehearsals["base"]
    at_fault = (value for one in judged.placed["base"] for value in blame.rests_on(one.occurrence, base))
    return blame.base_prints(values, judged.rehearsals) and set(values).isdisjoint(at_fault)


def _sort(placed: Placement) -> Hashable:
    keys = [key for key in placed.occurrence.field if isinstance(key, str)]
    return placed.policy.id, placed.occurrence.code, *keys[-2:]


def _sign(placed: Placement) -> Hashable:
    """What stays the same about a fault when other values go, and with them names and list items."""
    one = placed.occurrence
    path = [MARKER.sub("", key) for key in (*one.field, *one.pointer.field) if isinstance(key, str)]
    return placed.policy.id, one.code, one.object and one.object.kind, one.location, *path


def _alternatives(values: Values) -> Iterator[tuple[MadeUp, MadeUp]]:
    for one in values[:_MOST_REPLACED]:
        for at, text in enumerate(one.others if one.kind in ("invented", "tested") else ()):
            yield one, one._replace(text=text, others=one.others[at + 1 :])


def _replaced(values: Values, old: MadeUp, new: MadeUp) -> Values:
    return tuple(new if one == old else one for one in values)
