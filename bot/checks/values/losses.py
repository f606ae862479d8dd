"""What a release's objects hold at the base and no longer at the head."""

import re
from collections.abc import Collection, Iterator
from functools import cache, cached_property
from typing import Any, NamedTuple

from bot.kube import fields
from bot.kube.fields import MISSING
from bot.kube.objects import Body, Ref
from bot.model.snapshot import Node


class Loss(NamedTuple):
    object: Ref
    path: fields.FieldPath
    old: Any
    new: Any


class Losses:
    def __init__(self, base: Node, head: Node) -> None:
        self._after = {one.ref: fields.readable(one.body) for one in head.objects}
        self._all = [
            Loss(one.ref, *change)
            for one in base.objects
            for change in fields.differences(fields.readable(one.body), self._after.get(one.ref, MISSING))
            if change[1] is not MISSING
        ]
        self._text_of = cache(lambda ref: _text(self._after.get(ref)))

    def __bool__(self) -> bool:
        return bool(self._all)

    @cached_property
    def is_anything_dropped(self) -> bool:
        """Whether a field or some words are gone. A changed version or an added label does not count."""
        return any(_is_dropped(one.old, one.new) for one in self._all)

    def of(self, value: Body, replacements: Collection[str]) -> Iterator[tuple[Loss, bool]]:
        """Where an object loses a text of the value, and whether all objects now lack that text."""
        suspects = [text for text in texts(value) if _holds(self._old, text)]
        if suspects:
            for loss, old, new in self._texts:
                gone = [
                    one
                    for one in suspects
                    if _holds(old, one) and not _holds(self._text_of(loss.object), one)
                ]
                if gone and not any(_holds(new, one) and not _holds(old, one) for one in replacements):
                    yield loss, any(not _holds(self._new, one) for one in gone)

    @cached_property
    def _texts(self) -> list[tuple[Loss, str, str]]:
        def keyed(loss: Loss, value: Any) -> str:
            return "" if value is MISSING else _text({_key(loss.path): value})

        return [(one, keyed(one, one.old), keyed(one, one.new)) for one in self._all]

    @cached_property
    def _old(self) -> str:
        return "\n".join(old for _, old, _ in self._texts)

    @cached_property
    def _new(self) -> str:
        return "\n".join(map(self._text_of, self._after))


def texts(value: Any) -> set[str]:
    """The keys and lines that a value leaves where it is printed. Booleans are too common to count."""
    found = set()
    for path, leaf in fields.leaves(value):
        if leaf is not None:
            found.add(_key(path))
            found.update(() if isinstance(leaf, bool) else map(str.strip, str(leaf).splitlines()))
    return found - {""}


def _key(path: fields.FieldPath) -> str:
    return next((part for part in reversed(path) if isinstance(part, str)), "")


def _text(value: Any) -> str:
    return "\n".join(texts(value))


def _holds(text: str, part: str) -> bool:
    """Not within a longer word or number, as `1` is in `0.1.0`."""
    if part not in text:
        return False
    before = r"(?<!\w)(?<!\d\.)" if part[0].isalnum() else ""
    after = r"(?!\w|\.\d)" if part[-1].isalnum() else ""
    return bool(re.search(before + re.escape(part) + after, text))


def _is_dropped(old: Any, new: Any) -> bool:
    if isinstance(old, str) and isinstance(new, str) and old.lower() not in ("true", "false"):
        return len(new.split()) < len(old.split())
    return new is MISSING or new is None or isinstance(old, bool | str)
