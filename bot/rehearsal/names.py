"""Names that change with the revision or by chance, learnt by comparing renders."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from os.path import commonprefix

from bot.kube.objects import Ref, Resource

REVISION = "<revision>"
RANDOM = "<random>"

_NUMBER = re.compile(r"(?<!\d)\d+(?!\d)")
_MARK = re.compile(f"({REVISION}|{RANDOM})")
_STANDS_FOR = {REVISION: r"\d+"}


@dataclass(frozen=True)
class Names:
    """Patterns such as `migrate-<revision>`, each with the length of its random part."""

    patterns: frozenset[tuple[str, int]] = frozenset()

    def __or__(self, other: "Names") -> "Names":
        return Names(self.patterns | other.patterns)

    @cached_property
    def _ordered(self) -> list[tuple[str, int]]:
        return sorted(self.patterns, key=lambda pattern: (-len(pattern[0]), pattern))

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
        return self._search.sub(lambda match: self._ordered[(match.lastindex or 1) - 1][0], text)

    def ref(self, ref: Ref) -> Ref:
        return ref._replace(name=self.stable(ref.name)) if self.patterns else ref


def learn(
    releases: Sequence[tuple[int, Sequence[Resource]]],
    samples: Iterable[tuple[Sequence[Resource], Sequence[Resource]]],
) -> Names:
    """From renders with their revisions, and from pairs of renders of the same input."""
    found = [_by_chance(one, other) for one, other in samples]
    # One render of each revision is enough to compare the others with.
    first = dict(reversed(releases))
    found += [_by_revision(first[number - 1], objects) for number, objects in releases if number - 1 in first]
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


def _by_chance(one: Sequence[Resource], other: Sequence[Resource]) -> Names:
    """Names that differ between two renders of the same input."""
    patterns = set()
    for first, second in zip(_unmatched(one, other), _unmatched(other, one), strict=False):
        if len(first) == len(second):
            # Back to the last separator, since two random parts may begin or end alike.
            prefix = re.sub(r"[^-.]*$", "", commonprefix([first, second]))
            suffix = re.sub(r"[^-.]*$", "", commonprefix([first[::-1], second[::-1]]))[::-1]
            if prefix or suffix:
                patterns.add((prefix + RANDOM + suffix, len(first) - len(prefix) - len(suffix)))
    return Names(frozenset(patterns))


def _unmatched(resources: Sequence[Resource], others: Sequence[Resource]) -> Iterator[str]:
    known = {resource.ref for resource in others}
    names = defaultdict(list)
    for resource in resources:
        if resource.ref not in known:
            names[resource.source or "", resource.ref.kind].append(resource.ref.name)
    for place in sorted(names):
        yield from names[place]
