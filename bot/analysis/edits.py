"""Which lines a change edited."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from functools import cache
from itertools import pairwise
from os.path import commonprefix

from bot.git.tree import Tree
from bot.model.findings import Location
from bot.plumbing.errors import BadInput

# Above this many lines between the first edit and the last, the comparison goes by the lines that occur
# once, and between those skips lines that are everywhere. Else it could take minutes.
_EXACT = 500

_Block = tuple[bool, range, range]  # runs of lines side by side, and whether they are the same


def lines_of(tree: Tree, path: str) -> list[str]:
    """No lines if the file cannot be read."""
    try:
        return [line.removesuffix("\r") for line in tree.text(path).split("\n")]
    except BadInput:
        return []


class Edits:
    """With no base, nothing is edited. `renames` leads from the base's paths to the head's."""

    def __init__(self, base: Tree | None, head: Tree, renames: Mapping[str, str]) -> None:
        self._base, self._head, self._renames = base or head, head, renames
        self._old_paths = {new: old for old, new in renames.items()}
        self._lines = cache(lines_of)
        self._blocks: dict[str, list[_Block]] = {}

    def is_edited(self, location: Location) -> bool:
        """Whether a line of the head is new or changed."""
        return any(not same for same, _, _ in self._around(location))

    def edited(self, path: str) -> Iterator[tuple[Location, str]]:
        """The lines of a file that are new or changed."""
        lines = self._lines(self._head, path)
        for same, _, new in self._compared(path):
            yield from ((Location(path, line), lines[line - 1]) for line in (() if same else new))

    def before(self, location: Location) -> str | None:
        """The base's text of a line that was changed in place."""
        for same, old, new in self._around(location):
            if not same and location.line and len(old) == len(new):
                path = self._old_paths.get(location.path, location.path)
                return self._lines(self._base, path)[old[new.index(location.line)] - 1]
        return None

    def at_head(self, location: Location) -> Location | None:
        """A line of the base as the head has it, changed or not. None if it was removed."""
        path = self._renames.get(location.path, location.path)
        for same, old, new in self._compared(path):
            if not location.line or location.line not in old:
                continue
            if same:
                return Location(path, new[old.index(location.line)])
            # A changed line is known by how it starts: with the same key, or the same keyword.
            start = _start(self._lines(self._base, location.path)[location.line - 1])
            lines = self._lines(self._head, path)
            alike = [line for line in new if _start(lines[line - 1]) == start]
            if len(old) == len(new) and (line := new[old.index(location.line)]) in alike:
                return Location(path, line)
            return Location(path, alike[0]) if len(alike) == 1 else None
        return None

    def _around(self, location: Location) -> list[_Block]:
        """The block with that line of the head, if it has one."""
        blocks = self._compared(location.path)
        at = bisect_right(blocks, location.line or 0, key=lambda block: block[2].stop)
        return [block for block in blocks[at : at + 1] if (location.line or 0) in block[2]]

    def _compared(self, path: str) -> list[_Block]:
        if path not in self._blocks:
            old = lines_of(self._base, self._old_paths.get(path, path))
            self._blocks[path] = _blocks(old, lines_of(self._head, path))
        return self._blocks[path]


def _start(line: str) -> list[str]:
    return line.replace("{{-", " ").replace("{{", " ").replace("- ", " ").split()[:1]


def _blocks(old: list[str], new: list[str]) -> list[_Block]:
    start = len(commonprefix([old, new]))
    end = len(commonprefix([old[start:][::-1], new[start:][::-1]]))
    old_end, new_end = len(old) - end, len(new) - end
    between = _runs(old[start:old_end], new[start:new_end])
    runs = [(same, *(start + at for at in ends)) for same, *ends in between]
    runs = [(True, 0, start, 0, start), *runs, (True, old_end, len(old), new_end, len(new))]
    return [(bool(same), range(a + 1, b + 1), range(c + 1, d + 1)) for same, a, b, c, d in runs]


def _runs(old: list[str], new: list[str]) -> Iterator[tuple[bool, int, int, int, int]]:
    """As difflib's opcodes, for one section after another."""
    cuts = [(0, 0), *(_anchors(old, new) if len(new) > _EXACT else ()), (len(old), len(new))]
    for (old_at, new_at), (old_end, new_end) in pairwise(cuts):
        matcher = SequenceMatcher(None, old[old_at:old_end], new[new_at:new_end], new_end - new_at > _EXACT)
        for tag, a, b, c, d in matcher.get_opcodes():
            yield tag == "equal", old_at + a, old_at + b, new_at + c, new_at + d


def _anchors(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """The most lines that each side has once, and in the same order, as in git's patience diff."""
    old_counts, new_counts = Counter(old), Counter(new)
    places = {line: at for at, line in enumerate(old) if old_counts[line] == new_counts[line] == 1}
    ends: list[tuple[int, int]] = []  # of the best chain of each length
    earlier = {}
    for pair in ((places[line], at) for at, line in enumerate(new) if line in places):
        length = bisect_left(ends, pair)
        earlier[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    chain = ends[-1:]
    while chain and (before := earlier[chain[-1]]):
        chain.append(before)
    return chain[::-1]
