"""The values that a chart made up for its Secrets, and whether a release still has them."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from bot.helm import hooks
from bot.kube import fields
from bot.kube.defaults import folded
from bot.kube.fields import FieldPath
from bot.kube.objects import Body, Ref, is_secret, mapping_at
from bot.model.snapshot import Snapshot
from bot.rehearsal import pruning


class Generated:
    """A value is generated if a second sample of the install has another. That render is made when needed."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = self._install = snapshot
        while self._install.previous:
            self._install = self._install.previous

    def lost(self, ref: Ref) -> list[FieldPath]:
        """Where the Secret had generated values that no Secret of the release holds now."""
        made = self._made.get(ref, {})
        if all(repr(value) in self._remaining for _, value in fields.leaves(made)):
            return []
        return [
            path
            for path, value, _ in fields.differences(made, self._remade.get(ref, made), ("data",))
            if repr(value) not in self._remaining
        ]

    def replaced(self, again: Snapshot | None) -> Iterator[tuple[Ref, FieldPath]]:
        """Generated values that a remaining Secret loses. Skips Secrets that change at every release."""
        if not again or not again.previous:
            return
        first, second, now = map(_secrets, (again.previous, again, self._snapshot))
        for old in self._install.manifest:
            if old.ref in now and old.ref in first and first[old.ref] == second.get(old.ref):
                lost = self.lost(old.ref)
                # Two releases within one second agree on the time, which a later one does not.
                if lost and (later := again.again()) and _secrets(later).get(old.ref) == first[old.ref]:
                    yield from ((old.ref, path) for path in lost)

    @cached_property
    def _made(self) -> Mapping[Ref, Body]:
        return _secrets(self._install)

    @cached_property
    def _remade(self) -> Mapping[Ref, Body]:
        again = self._install.again()
        return _secrets(again) if again else {}

    @cached_property
    def _remaining(self) -> set[str]:
        # A hook of that name is written before Helm deletes the object, unless it runs afterwards.
        late = {hook.ref for hook in self._snapshot.rendered if "post-upgrade" in hooks.events(hook)}
        gone = set(pruning.by_root(self._snapshot)) - late
        kept = [data for ref, data in _secrets(self._snapshot).items() if ref not in gone]
        return {repr(value) for _, value in fields.leaves(kept)}


def _secrets(snapshot: Snapshot) -> dict[Ref, Body]:
    """Each Secret's decoded data."""
    return {
        resource.ref: mapping_at(fields.readable(folded(resource.body)), "data")
        for resource in snapshot.rendered
        if is_secret(resource.ref)
    }
