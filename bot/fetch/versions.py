"""Version constraints in Helm's dialect, which neither npm's nor Python's libraries read alike."""

import re
from collections.abc import Iterable

from bot.plumbing.errors import BadInput

_SUFFIX = r"(?:-([0-9A-Za-z.-]+))?(?:\+[0-9A-Za-z.-]+)?"
_VERSION = re.compile(rf"v?(\d{{1,18}})(?:\.(\d{{1,18}}))?(?:\.(\d{{1,18}}))?{_SUFFIX}")
_PART = r"(?:\d{1,18}|[xX*])"
_TERM = re.compile(
    rf"[\s,]*+(!=|>=|=>|<=|=<|~>|[=<>~^]?)\s*+v?({_PART}(?:\.{_PART}){{0,2}}){_SUFFIX}(?![^\s,])"
)

Order = tuple[tuple[int, ...], bool, list[tuple[bool, int, str]]]


def is_exact(constraint: str) -> bool:
    found = _VERSION.fullmatch(constraint)
    return bool(found and found[3])


def is_strict(version: str) -> bool:
    """Three numbers and no `v`, as Helm demands of a registry's tags."""
    return is_exact(version) and bool(re.match(r"((0|[1-9]\d*)(\.|$|(?=[+-]))){3}", version))


def is_constraint(text: str) -> bool:
    """As opposed to a name such as `latest`."""
    return all(_terms(alternative) for alternative in _alternatives(text))


def satisfies(version: str, constraint: str) -> bool:
    found = _VERSION.fullmatch(version)
    if not found or not constraint:
        return bool(found)
    order = _of(version)
    for alternative in _alternatives(constraint):
        if not (terms := _terms(alternative)):
            return False
        welcome = not found[4] or any(prerelease for _, _, prerelease in terms)
        if welcome and all(_holds(order, *term) for term in terms):
            return True
    return False


def newest(versions: Iterable[str], constraint: str) -> str | None:
    return max((each for each in versions if satisfies(each, constraint or "*")), key=_of, default=None)


def example(constraint: str) -> str:
    """A version that fits, if one of its own bounds does."""
    bounds = [".".join([*one.split("."), "0", "0"][:3]) for one in re.findall(r"\d+(?:\.\d+)*", constraint)]
    return newest([constraint, *bounds, "0.0.0", "9999.0.0"], constraint) or "0.0.0"


def lacking(place: str, wanted: str, known: Iterable[str]) -> BadInput:
    latest = newest(known, "*")
    what = wanted if is_exact(wanted) else f"that fits {wanted or '*'}"
    return BadInput(f"{place} has no version {what}" + (f"; its newest is {latest}" if latest else ""))


def _alternatives(constraint: str) -> list[str]:
    return re.sub(r"(?<!\S)(\S++)\s++-\s++(\S++)", r">=\1 <=\2", constraint).split("||")


def _terms(alternative: str) -> list[tuple[str, str, str]]:
    return [] if _TERM.sub("", alternative).strip(" ,") else _TERM.findall(alternative)


def _of(version: str) -> Order:
    found = _VERSION.fullmatch(version)
    assert found
    return _order([int(number or 0) for number in found.groups()[:3]], found[4] or "")


def _order(numbers: list[int], prerelease: str) -> Order:
    parts = [(not part.isdigit(), len(part) * part.isdigit(), part) for part in prerelease.split(".")]
    return tuple([*numbers, 0, 0, 0][:3]), not prerelease, parts


def _holds(version: Order, operator: str, spelt: str, prerelease: str) -> bool:
    given = [int(number) for number in re.findall(r"\d+", re.split(r"[xX*]", spelt)[0])]
    low = _order(given, prerelease)

    def shares(count: int) -> bool:
        return list(version[0][:count]) == given[:count]

    equal = version == low if len(given) == 3 else shares(len(given))
    match operator:
        case "" | "=":
            return equal and version >= low
        case "!=":
            return not equal
        case ">=" | "=>":
            return version >= low
        case ">":
            return version > low and not equal
        case "<":
            return version < low
        case "<=" | "=<":
            return version < low or equal
        case "^":
            return version >= low and shares(next((at + 1 for at, n in enumerate(given) if n), len(given)))
        case _:
            return version >= low and shares(min(len(given), 2))
