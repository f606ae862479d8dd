"""Derived scenarios: a chart's own, with the values made up that its changed template lines stand behind.

Some give each changed block of a file its values alone. Others give many blocks theirs at once, and others
again bear other names.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from bot.analysis import changed_lines
from bot.analysis.changed_lines import Changed, changed
from bot.helm import values
from bot.kube import fields
from bot.kube.fields import FieldPath
from bot.kube.objects import Body
from bot.model import made_up, steps
from bot.model.made_up import API, RELEASE_NAME, MadeUp, marker
from bot.model.scenario import Scenario
from bot.review import goals
from bot.review.goals import Goal
from bot.review.side import Side
from bot.templates.pieces import Piece
from bot.templates.switches import Choice, Way, best

MOST_ALONE, MOST_TOGETHER = 3, 5  # for one chart
_MOST_GUARDS = 100
_STEPS = ("install", "upgrade", "reconcile", "steady")
_LONGEST_RELEASE = "a-release-name-that-is-as-long-as-helm-lets-it-be-053"

Both = tuple[Scenario, Scenario]  # at the base, and at the head


@dataclass
class _Draft:
    """A scenario that is being put together."""

    origin: Both
    base: Body  # the base's values
    way: Way
    files: set[str] = field(default_factory=set)  # those for which it has values made up
    needs: dict[FieldPath, Iterable[FieldPath]] = field(default_factory=dict)


def derived(base: Side, head: Side, pairs: Sequence[Both]) -> list[Both]:
    """For the scenarios of one chart."""
    pairs = [(old, new) for old, new in pairs if steps.is_explored(new)]
    if not any(new.explore for _, new in pairs):
        return []
    before, after, memo = (base.tree, pairs[0][0].chart), (head.tree, pairs[0][1].chart), head.workspace.memo
    old, new = changed(*before, *after, memo), changed(*after, *before, memo)
    found = _Explorer(old, new, pairs).scenarios() if old.lines or new.lines else ()
    return list(
        {(both[1].origin, frozenset(one[:2] for one in both[1].made_up)): both for both in found}.values()
    )


class _Explorer:
    def __init__(self, old: Changed, new: Changed, pairs: Sequence[Both]) -> None:
        self._old, self._new = old, new
        # Of two alike, the one with the fewest values of its own is the easier to reason about.
        self._origins = [
            _Draft(pair, old.start(pair[0]).values, self._accepted(start) or start)
            for pair in sorted(pairs, key=lambda pair: len(pair[1].values) + len(pair[1].set))
            for start in [new.start(pair[1])]
        ]

    def scenarios(self) -> Iterator[Both]:
        wanted = list(self._solved(goals.of_lines(self._old, self._new)))
        lacking = [(goal, draft) for goal, draft in wanted if draft.way.switches]
        together = self._packed(wanted, MOST_TOGETHER)
        for goal in goals.of_neighbours(self._new):
            ways = ((draft.way, goal.reach(draft.way, draft.base)) for draft in together)
            if not any(way and way.switches == start.switches for start, way in ways):
                any(self._extend(draft, goal, only_adds=True) for draft in together)
        drafts = [*self._packed(lacking, MOST_ALONE, alone=True), *together]
        sets = [(draft, self._made_up(draft)) for draft in drafts if draft.way.switches]
        spare = {one.keys: one for _, some in sets for one in some if one.kind != "switch" and one.value}
        for draft in self._packed(self._solved(goals.of_names(self._new)), 1):
            sets += [(draft, (*self._made_up(draft), *names)) for names in self._names(draft)]
        for draft, some in sets:
            old, new = with_values(*draft.origin, some)
            yield old, replace(new, spare=tuple(spare.values()))

    def _solved(self, wanted: Iterable[Goal]) -> Iterator[tuple[Goal, _Draft]]:
        """Each goal with the least that it takes, from the scenario that is nearest to it."""
        for goal in wanted:
            drafts = [
                replace(origin, way=way)
                for origin in self._origins
                if (way := goal.reach(origin.way, origin.base))
                and (origin.origin[1].explore or not way.switches)
            ]
            if drafts and (draft := min(drafts, key=lambda one: one.way.cost)).origin[1].explore:
                yield goal, draft

    def _packed(self, wanted: Iterable[tuple[Goal, _Draft]], most: int, alone: bool = False) -> list[_Draft]:
        drafts: list[_Draft] = []
        for goal, least in wanted:
            # One that has the values already is asked first.
            ranked = sorted(drafts, key=lambda one: not least.way.switches.keys() <= one.way.switches.keys())
            fitting = (one for one in ranked if self._extend(one, goal, least, alone=alone))
            if not any(fitting) and len(drafts) < most:
                way = self._accepted(least.way) or least.way
                needs = dict.fromkeys(way.switches, way.switches)
                drafts.append(replace(least, way=way, files={goal.file}, needs=dict(needs)))
        return drafts

    def _extend(
        self,
        draft: _Draft,
        goal: Goal,
        least: _Draft | None = None,
        alone: bool = False,
        only_adds: bool = False,
    ) -> bool:
        way = goal.reach(draft.way._replace(doubts=0), draft.base)
        if not way or (least and way.doubts > least.way.doubts):
            return False
        if added := [one for path, one in way.switches.items() if path not in draft.way.switches]:
            if least and not least.way.switches:  # a scenario of the project's own reaches it
                return False
            if (alone and goal.file in draft.files) or (only_adds and not all(one.value for one in added)):
                return False
            if not (way := self._accepted(way)):
                return False
            draft.files.add(goal.file)
            new = [path for path in way.switches if path not in draft.way.switches]
            draft.needs |= dict.fromkeys(new, (*new, *(least.way.switches if least else ())))
        draft.way = way
        return True

    @cached_property
    def _guards(self) -> list[Piece]:
        pieces = self._new.templates.pieces
        return [one for one in pieces if one.calls("required") or one.calls("fail")][:_MOST_GUARDS]

    def _accepted(self, way: Way) -> Way | None:
        """With what it takes to pass the chart's `required` and `fail`."""
        way_to = self._new.conditions.way_to
        for guard in self._guards:
            reached = way_to(guard, way)
            if not reached or reached.cost != way.cost:
                continue
            around = set(guard.branches())
            past = (way_to(one, way, one not in around) for one in guard.conditions())
            if not (found := best(past) if guard.calls("fail") else way_to(guard, way, fills=True)):
                return None
            way = found._replace(doubts=way.doubts)
        return way

    def _made_up(self, draft: _Draft) -> tuple[MadeUp, ...]:
        way, found = draft.way, dict[tuple[str, ...], MadeUp]()

        def keys_of(path: FieldPath) -> tuple[str, ...]:
            """Helm replaces a list as a whole, and what was made up in one piece stays so."""
            ends = (at for at, key in enumerate(path) if isinstance(key, int) or path[:at] in way.switches)
            return tuple(map(str, path[: next(ends, None)]))

        for path, choice in way.switches.items():
            keys = keys_of(path)
            needs = tuple(dict.fromkeys(map(keys_of, draft.needs.get(path, ()))))
            others = [_json(fields.get(made_up.placed(way.values, path, one), keys)) for one in choice.others]
            if keys in found:
                found[keys] = found[keys]._replace(kind="invented", others=(*others, *found[keys].others))
            else:
                kind, is_known = (
                    choice.kind if keys == path else "invented",
                    self._base_knows(draft, keys, choice),
                )
                found[keys] = MadeUp(keys, _json(way.at(keys)), kind, tuple(others), is_known, needs)
        return tuple(found.values())

    def _base_knows(self, draft: _Draft, keys: tuple[str, ...], choice: Choice) -> bool:
        if keys[:-1] == API:
            return True
        if choice.kind == "switch" and isinstance(choice.value, str):
            return any(f'"{choice.value}"' in one.pipeline for one in self._old.templates.pieces)
        return fields.get(draft.base, keys) is not fields.MISSING or bool(
            self._old.inventor.reads.named(keys)
        )

    def _names(self, draft: _Draft) -> Iterator[list[MadeUp]]:
        usual = _json(draft.origin[1].release)
        release = [MadeUp(RELEASE_NAME, _json(_LONGEST_RELEASE), "name", (usual,))]
        short, full = (
            [MadeUp((key,), _json(marker(key)), "name", (), bool(self._old.inventor.reads.named((key,))))]
            if self._new.inventor.reads.named((key,)) and (key,) not in draft.way.switches
            else []
            for key in ("nameOverride", "fullnameOverride")
        )
        yield from filter(None, (release, short + full))


def _json(value: object) -> str:
    return json.dumps(value, default=str)


def with_values(old: Scenario, new: Scenario, values: Sequence[MadeUp], upgrades: bool = True) -> Both:
    """In place of any that they have made up. The base is given only those that it knows."""
    origin = new.origin or new.name
    usual = next((json.loads(one.others[0]) for one in new.made_up if one.keys == RELEASE_NAME), None)
    release = next((one.value for one in values if one.keys == RELEASE_NAME), usual)

    def derive(scenario: Scenario, given: Iterable[MadeUp]) -> Scenario:
        return replace(
            scenario,
            name=made_up.title(origin, values),
            origin=origin,
            release=release or scenario.release,
            made_up=tuple(given),
            spare=(),
            steps=tuple(
                one for one in steps.allowed(new) if one in _STEPS and (upgrades or one != "upgrade")
            ),
            upgrade_from=(),
            skipped_toggles=(),
            reuse_values=False,
        )

    return derive(old, (one for one in values if one.is_known)), derive(new, values)


def flipped(old: Scenario, new: Scenario, assignment: str) -> Both:
    flip = [MadeUp(keys, _json(value)) for keys, value in values.leaves(values.of_set([assignment]))]
    before, after = with_values(old, new, flip)
    only = tuple(step for step in steps.allowed(after) if step == "install")
    return replace(before, is_flip=True, steps=only), replace(after, is_flip=True, steps=only)


def values_of(side: Side, scenario: Scenario) -> Body:
    return changed_lines.values_of(side.tree, scenario, side.workspace.memo)
