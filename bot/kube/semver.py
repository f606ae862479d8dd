"""Semantic versions, as Kubernetes' CEL library reads and orders them."""

import re
from collections.abc import Iterable
from typing import Any

_NUMBER = r"0|[1-9]\d{,17}"
_PRERELEASE = rf"(?:{_NUMBER}|\d*[A-Za-z-][\dA-Za-z-]*)"
_BUILD = r"[\dA-Za-z-]+"
_SEMVER = re.compile(
    rf"({_NUMBER})\.({_NUMBER})\.({_NUMBER})(?:-({_PRERELEASE}(?:\.{_PRERELEASE})*))?(?:\+{_BUILD}(?:\.{_BUILD})*)?",
    re.ASCII,
)


def parsed(text: str, normalize: bool = False) -> tuple[list[int], str] | None:
    """The three numbers and the prerelease."""
    if normalize and (loose := re.fullmatch(r"v?(\d{1,18}(?:\.\d{1,18}){,2})([-+].*)?", text, re.ASCII)):
        numbers = [str(int(number)) for number in loose[1].split(".")]
        # As in Kubernetes, a short version cannot have a suffix.
        text = ".".join(numbers + ["0"] * (0 if loose[2] else 3 - len(numbers))) + (loose[2] or "")
    found = _SEMVER.fullmatch(text)
    return ([int(number) for number in found.groups()[:3]], found[4] or "") if found else None


def precedence(numbers: Iterable[int], prerelease: str) -> tuple[Any, ...]:
    ranks = [(0, int(part)) if part.isdigit() else (1, part) for part in prerelease.split(".")]
    return *numbers, not prerelease, ranks
