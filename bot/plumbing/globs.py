"""Name patterns, as policies and the command line spell them."""

from collections.abc import Iterable
from fnmatch import fnmatchcase


def selected(name: str, patterns: Iterable[str], *other_names: str) -> bool:
    """Whether a pattern matches and no `!pattern` does. With no plain pattern, every name matches."""

    def matches(pattern: str) -> bool:
        return any(fnmatchcase(one, pattern) for one in (name, *other_names))

    listed = list(patterns)
    wanted = [pattern for pattern in listed if not pattern.startswith("!")]
    if any(matches(pattern[1:]) for pattern in listed if pattern.startswith("!")):
        return False
    return not wanted or any(map(matches, wanted))


def selects_scenario(name: str, patterns: Iterable[str]) -> bool:
    """A cluster whose name has further folders, to tell it from another, also answers to the last alone."""
    return selected(name, patterns, name.rpartition("/")[2])
