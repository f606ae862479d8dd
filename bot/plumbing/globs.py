"""Name patterns, as policies and the command line spell them."""

from collections.abc import Iterable
from fnmatch import fnmatchcase


def selected(name: str, patterns: Iterable[str]) -> bool:
    """Whether a pattern matches and no `!pattern` does. With no plain pattern, every name matches."""
    listed = list(patterns)
    wanted = [pattern for pattern in listed if not pattern.startswith("!")]
    if any(fnmatchcase(name, pattern[1:]) for pattern in listed if pattern.startswith("!")):
        return False
    return not wanted or any(fnmatchcase(name, pattern) for pattern in wanted)
