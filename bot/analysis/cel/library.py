"""The functions that daytwo adds to CEL. Their errors never quote the data, which may be a Secret's."""

import re
from collections.abc import Callable
from typing import Any

from cel_expr_python import cel

_NUMBER = r"0|[1-9]\d{,17}"
_PRERELEASE = rf"(?:{_NUMBER}|\d*[A-Za-z-][\dA-Za-z-]*)"
_BUILD = r"[\dA-Za-z-]+"
_SEMVER = re.compile(
    rf"({_NUMBER})\.({_NUMBER})\.({_NUMBER})(?:-({_PRERELEASE}(?:\.{_PRERELEASE})*))?(?:\+{_BUILD}(?:\.{_BUILD})*)?",
    re.ASCII,
)
# The runtime has no opaque types. A map cannot be given to `<`, which would compare a text by its letters.
_VERSION = cel.Type.Map(cel.Type.STRING, cel.Type.DYN)
Version = dict[str, Any]


def _as_stored(value: Any) -> Any:
    """As an API server would read it: a null field is absent, a huge number is a float."""
    if isinstance(value, dict):
        return {key: _as_stored(one) for key, one in value.items() if one is not None}
    if isinstance(value, list):
        return [_as_stored(one) for one in value]
    return float(value) if isinstance(value, int) and abs(value) >= 2**63 else value


def _from_yaml(text: str | bytearray) -> Any:
    # Few policies need these, and the process starts for each run.
    from bot.kube import documents
    from bot.plumbing.errors import BadInput

    try:
        found = documents.load_all(text if isinstance(text, str) else bytes(text))
    except BadInput:
        raise ValueError("the text given to fromYaml is not valid YAML") from None
    if len(found) > 1:
        raise ValueError("the text given to fromYaml has several documents")
    return _as_stored(found[0]) if found else {}


def _parsed(text: str, normalize: bool) -> re.Match[str] | None:
    if normalize and (loose := re.fullmatch(r"v?(\d{1,18}(?:\.\d{1,18}){,2})([-+].*)?", text, re.ASCII)):
        numbers = [str(int(number)) for number in loose[1].split(".")]
        # As in Kubernetes, a short version cannot have a suffix.
        text = ".".join(numbers + ["0"] * (0 if loose[2] else 3 - len(numbers))) + (loose[2] or "")
    return _SEMVER.fullmatch(text)


def _is_semver(text: str, normalize: bool = False) -> bool:
    return _parsed(text, normalize) is not None


def _semver(text: str, normalize: bool = False) -> Version:
    if found := _parsed(text, normalize):
        return {"numbers": [int(number) for number in found.groups()[:3]], "prerelease": found[4] or ""}
    advice = "; semver(text, true) also takes v1.2" if _is_semver(text, True) else ""
    raise ValueError(f"the text given to semver is not a semantic version{advice}")


def _order(version: Version) -> tuple[Any, ...]:
    if version.keys() != {"numbers", "prerelease"}:
        raise ValueError("the value is not one that semver made")
    parts = version["prerelease"].split(".")
    ranks = [(0, int(part)) if part.isdigit() else (1, part) for part in parts]
    return *version["numbers"], not version["prerelease"], ranks


def _compare(one: Version, other: Version) -> int:
    return (_order(one) > _order(other)) - (_order(one) < _order(other))


def _declared(name: str, run: Callable[..., Any], gives: Any, *takes: list[Any]) -> Any:
    overloads = [
        cel.Overload(f"{name}_{number}", gives, parameters, is_member=parameters[0] is _VERSION, impl=run)
        for number, parameters in enumerate(takes)
    ]
    return cel.FunctionDecl(name, overloads)


def functions() -> list[Any]:
    text, flag, number = cel.Type.STRING, cel.Type.BOOL, cel.Type.INT
    pair = [_VERSION, _VERSION]
    return [
        _declared("fromYaml", _from_yaml, cel.Type.DYN, [text], [cel.Type.BYTES]),
        _declared("isSemver", _is_semver, flag, [text], [text, flag]),
        _declared("semver", _semver, _VERSION, [text], [text, flag]),
        _declared("major", lambda version: _order(version)[0], number, [_VERSION]),
        _declared("minor", lambda version: _order(version)[1], number, [_VERSION]),
        _declared("patch", lambda version: _order(version)[2], number, [_VERSION]),
        _declared("compareTo", _compare, number, pair),
        _declared("isLessThan", lambda one, other: _compare(one, other) < 0, flag, pair),
        _declared("isGreaterThan", lambda one, other: _compare(one, other) > 0, flag, pair),
    ]
