"""Names that change with the revision or by chance, learnt by comparing renders."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from os.path import commonprefix
from string import digits

from bot.kube.objects import Ref, Resource

REVISION = "<revision>"
RANDOM = "<random>"

_NUMBER = re.compile(r"(?<!\d)\d+(?!\d)")
_MARK = re.compile(f"({REVISION}|{RANDOM})")
_DATE_SO_FAR = re.compile(r"(?<!\d)20\d\d-[-.\dt]*$")
_SEPARATED = re.compile(f"[-.]{RANDOM}|{RANDOM}[-.]|{REVISION}")
_STANDS_FOR = {REVISION: r"\d+"}
_SHORTEST = 2  # characters that a name must keep, to be known by them

_Place = tuple[str, str]  # a template and a kind


@dataclass(frozen=True)
class Names:
    """Patterns such as `migrate-<revision>`, each with the length of its random part."""

    patterns: frozenset[tuple[str, int]] = frozenset()
    fixed: frozenset[str] = frozenset()  # names that never change, though they may look like a random one

    def __or__(self, other: "Names") -> "Names":
        return Names(self.patterns | other.patterns, self.fixed | other.fixed)

    @cached_property
    def _ordered(self) -> list[tuple[str, int]]:
        # Random ones first: a time stamp that rose by one second looks like a revision too.
        return sorted(
            self.patterns, key=lambda pattern: (RANDOM not in pattern[0], -len(pattern[0]), pattern)
        )

    @cached_property
    def _search(self) -> re.Pattern[str]:
        choices = (
            "".join(
                f"[A-Za-z0-9-]{{{length}}}" if part == RANDOM else _STANDS_FOR.get(part, re.escape(part))
                for part in _MARK.split(pattern)
            )
            for pattern, length in self._ordered
        )
        return re.compile(rf"(?<![\w-])(?:{'|'.join(f'({choice})' for choice in choices)})(?![\w-])")

    def stable(self, text: str) -> str:
        """The text with each such name replaced by its pattern."""
        if not self.patterns:
            return text
        return self._search.sub(self._pattern, text)

    def _pattern(self, match: re.Match[str]) -> str:
        pattern = self._ordered[(match.lastindex or 1) - 1][0]
        return match[0] if RANDOM in pattern and match[0] in self.fixed else pattern

    def identity(self, text: str) -> str:
        """As `stable`, but a fixed name such as `job-cleanup` goes by `job-<random>`: waivers hold that."""
        separated = frozenset(one for one in self.patterns if _SEPARATED.search(one[0]))
        return Names(separated).stable(text) if text in self.fixed else self.stable(text)

    def ref(self, ref: Ref) -> Ref:
        return ref._replace(name=self.stable(ref.name)) if self.patterns else ref


def by_revision(releases: Sequence[tuple[int, Sequence[Resource]]]) -> Names:
    """From renders with their revisions."""
    # One render of each revision is enough to compare the others with.
    first = dict(reversed(releases))
    found = [_by_revision(first[number - 1], objects) for number, objects in releases if number - 1 in first]
    return Names(frozenset(pattern for names in found for pattern in names.patterns))


def _by_revision(old: Iterable[Resource], new: Iterable[Resource]) -> Names:
    """Names that left while the same name arrived with the next number."""
    before, after = {resource.ref for resource in old}, {resource.ref for resource in new}
    return Names(
        frozenset(
            (ref.name[: number.start()] + REVISION + ref.name[number.end() :], 0)
            for ref in before - after
            for number in _NUMBER.finditer(ref.name)
            for name in [f"{ref.name[: number.start()]}{int(number[0]) + 1}{ref.name[number.end() :]}"]
            if ref._replace(name=name) in after and ref._replace(name=name) not in before
        )
    )


def by_chance(first: Sequence[Resource], again: Sequence[Resource]) -> Names:
    """From two renders that differ in their seed alone."""
    fixed = {one.ref.name for one in first} & {one.ref.name for one in again}
    patterns = frozenset(filter(None, (_pattern(*pair) for pair in _replaced(first, again))))
    return Names(patterns, frozenset(fixed if patterns else ()))


def _pattern(first: str, second: str) -> tuple[str, int] | None:
    """What they share, back to a separator if there is one: two draws may begin or end alike."""
    start, end = commonprefix([first, second]), commonprefix([first[::-1], second[::-1]])
    prefix, suffix = re.sub(r"[^-.]*$", "", start), re.sub(r"[^-.]*$", "", end)[::-1]
    if date := _DATE_SO_FAR.search(prefix):  # the rest of a date changes too, on another day
        prefix, suffix = prefix[: date.start()], re.sub(r"^([-.]\d+\b)+", "", suffix)
    if not (prefix or suffix):
        prefix, suffix = start.rstrip(digits), end.rstrip(digits)[::-1]
    is_known = len(prefix + suffix) >= _SHORTEST
    return (prefix + RANDOM + suffix, len(first) - len(prefix) - len(suffix)) if is_known else None


def _replaced(one: Sequence[Resource], other: Sequence[Resource]) -> Iterator[tuple[str, str]]:
    """The names that stand for each other in two renders of the same input."""
    gone, come = _unmatched(one, other), _unmatched(other, one)
    for place, names in gone.items():
        for first, second in zip(names, come.get(place, ()), strict=False):
            if len(first) == len(second) and first != second:
                yield first, second


def _unmatched(resources: Sequence[Resource], others: Sequence[Resource]) -> dict[_Place, list[str]]:
    known = {resource.ref for resource in others}
    names = defaultdict(list)
    for resource in resources:
        if resource.ref not in known:
            names[_place(resource)].append(resource.ref.name)
    return names


def _place(resource: Resource) -> _Place:
    return resource.source or "", resource.ref.kind
