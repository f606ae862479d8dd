"""Values that lose their effect although a template still reads them, as behind a wrong condition.

The suspects come from what the objects lose, which takes no render. Markers then have to show that a suspect
has an effect at the base, has none at the head, and has none either once the change's edits to values and
switches are undone.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from os.path import commonprefix
from typing import Any

from bot.checks.values import losses
from bot.checks.values.effects import Effects, Group
from bot.checks.values.model import IdleValue, Keys
from bot.checks.values.release import Values, at
from bot.helm import values
from bot.kube.fields import MISSING
from bot.kube.objects import Ref
from bot.model.findings import emptied_field
from bot.templates.pieces import Piece
from bot.templates.reads import Reads

MOST = 6  # suspects of one release that get renders of their own


@dataclass(frozen=True)
class Ignored:
    base: Values
    head: Values
    only: tuple[Keys, ...] = ((),)  # the values to follow, with all that is below them

    def idle(self) -> Iterator[IdleValue]:
        if self.base.contents == self.head.contents or not self._kept or not self._losses:
            return
        for group, only in islice(self._suspects(), MOST):
            before, after = self.base.effects(only=only), self.head.effects(only=only)
            if only and not after.idle([group]):
                continue
            if before.renders and before.has_effect([group]) and not self._is_meant(group, after):
                yield self._found(group, only)

    def _suspects(self) -> Iterator[tuple[Group, Ref | None]]:
        """Those that have no effect at the head, then those that may have none on one object."""
        printed = [keys for keys, found in self._lost.items() if any(is_gone for _, is_gone in found)]
        tested = [keys for keys in self._kept if keys not in printed and self._is_use_edited(keys)]
        idle = self.head.effects().idle(self._groups(printed), self._groups(tested))
        yield from ((group, None) for group in idle)
        partly: dict[Ref, list[Keys]] = defaultdict(list)
        for keys, found in self._lost.items():
            for ref in dict.fromkeys(loss.object for loss, _ in found):
                if not any(keys in group for group in idle) and self._is_still_read_for(ref, keys):
                    partly[ref].append(keys)
        yield from ((group, ref) for ref, listed in partly.items() for group in self._groups(listed))

    def _found(self, group: Group, only: Ref | None) -> IdleValue:
        keys, node = _common(list(group)), self.head.node
        lost = (loss for one in group for loss, _ in self._lost.get(one, ()) if only in (None, loss.object))
        return IdleValue(
            "ignored",
            keys,
            self.head.layer_of(keys).place(keys),
            str(only or ""),
            node.id,
            str(node.request.source) if node.request else "",
            next((emptied_field(loss.object, loss.path) for loss in lost), ""),
        )

    @cached_property
    def _losses(self) -> losses.Losses:
        return losses.Losses(self.base.node, self.head.node)

    @cached_property
    def _given(self) -> dict[Keys, Any]:
        return {keys: value for keys, value in values.leaves(self.head.given) if value is not None}

    @cached_property
    def _kept(self) -> dict[Keys, Any]:
        """The values that both sides set alike, and that are not the default."""
        return {
            keys: value
            for keys, value in self._given.items()
            if value == at(self.base.given, keys)
            and value != at(self.head.defaults.values, keys)
            and any(keys[: len(one)] == one for one in self.only)
        }

    @cached_property
    def _new(self) -> list[Keys]:
        """The values that the change sets, or that only the head's chart reads."""
        return [
            keys
            for keys, value in self._given.items()
            if value != at(self.base.given, keys) or (self.base.unread(keys) and not self.head.unread(keys))
        ]

    @cached_property
    def _lost(self) -> dict[Keys, list[tuple[losses.Loss, bool]]]:
        replacements = losses.texts([{keys[-1]: self._given[keys]} for keys in self._new])
        return {
            keys: list(self._losses.of({keys[-1]: one}, replacements)) for keys, one in self._kept.items()
        }

    def _is_still_read_for(self, ref: Ref, keys: Keys) -> bool:
        """Whether the object's template reads the value as often as before. If not, the loss is intended."""
        return 0 < _reads_in_template(self.base, ref, keys) <= _reads_in_template(self.head, ref, keys)

    def _is_use_edited(self, keys: Keys) -> bool:
        """For a value that leaves no text of its own, such as a switch."""
        if not self._losses.is_anything_dropped:
            return False
        old, new = self.base.reads.actions_at(keys), self.head.reads.actions_at(keys)
        deciding = {one for action in new for one in (action, *action.conditions())}
        return bool(old) and bool(_wording(old) - _wording(new) or deciding & self._with_other_defaults)

    @cached_property
    def _with_other_defaults(self) -> set[Piece]:
        """The actions that read a default which the change edits."""
        old, new = (dict(values.leaves(side.defaults.values)) for side in (self.base, self.head))
        edited = (keys for keys in old | new if old.get(keys, MISSING) != new.get(keys, MISSING))
        return {action for keys in edited for action in self.head.reads.actions_at(keys)}

    def _groups(self, suspects: list[Keys]) -> list[Group]:
        """Those in a mapping that the base copies whole are one finding."""
        together: dict[Keys, list[Keys]] = defaultdict(list)
        for keys in suspects:
            if not self.head.unread(keys) and not self.head.layer_of(keys).is_shared(keys):
                together[_copied(self.base.reads, keys)].append(keys)
        return [
            {keys: value for keys, value in self._given.items() if keys[: len(start)] == start}
            for start in map(_common, together.values())
        ]

    def _is_meant(self, group: Group, after: Effects) -> bool:
        """Whether it is merely switched off, or gives way to a replacement that is set."""
        keys, old = _common(list(group)), self.base.node.chart
        assert old
        replacing = {other for other in (*self._new, *self._rivals(keys)) if other not in group}
        undone = [
            values.assignment(other, "null")
            for other in sorted(replacing)
            if self._given[other] == at(self.base.given, other)
        ]
        undone += [values.assignment(*switch) for switch in self._switches(keys) if switch[0] not in group]
        if not undone and self.base.given == self.head.given:
            return False
        effects = after.given(old.values, (*old.assignments, *undone))
        return not effects.renders or effects.has_effect([group])

    def _rivals(self, keys: Keys) -> Iterator[Keys]:
        """The values that only the head's chart weighs against this one."""

        def meet(reads: Reads, other: Keys) -> bool:
            deciding = {one for action in reads.actions_at(keys) for one in (action, *action.conditions())}
            return not deciding.isdisjoint(reads.actions_at(other))

        return (one for one in self._given if meet(self.head.reads, one) and not meet(self.base.reads, one))

    def _switches(self, keys: Keys) -> Iterator[tuple[Keys, bool]]:
        """Those that the change flips, as they were. Those of the value's own section, turned on."""
        needed = {switch for node in self.head.reads.at(keys) for switch in node.switches or ()}
        for switch, value in values.leaves(self.head.merged):
            was, section = at(self.base.merged, switch), switch[:-1]
            is_own = section == keys[: len(section)]
            if isinstance(value, bool) and was is (not value):
                yield switch, was
            elif (value is False and was is MISSING and (is_own or switch in needed)) or (
                value is False and is_own and section and (switch in needed or switch[-1] == "enabled")
            ):
                yield switch, True


def _reads_in_template(side: Values, ref: Ref, keys: Keys) -> int:
    assert side.node.chart
    sources, paths = {one.source for one in side.node.objects if one.ref == ref}, side.node.chart.paths
    actions = {action for node in side.reads.at(keys) for action in node.actions}
    return sum(paths.get(one.scope.file, "") in sources for one in actions)


def _wording(actions: set[Piece]) -> set[tuple[str, ...]]:
    """Each action with the branches around it."""
    return {
        tuple(one.text for one in (action, *action.branches(), *action.conditions())) for action in actions
    }


def _copied(reads: Reads, keys: Keys) -> Keys:
    starts = (keys[:end] for end in range(1, len(keys)))
    return next((start for start in starts if any(one.is_whole for one in reads.at(start))), keys)


def _common(paths: list[Keys]) -> Keys:
    return tuple(commonprefix(paths))
