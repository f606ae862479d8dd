"""The functions that daytwo adds to CEL. Their errors never quote the data, which may be a Secret's."""

from collections.abc import Callable
from typing import Any

from cel_expr_python import cel

from bot.kube import semver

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


def _is_semver(text: str, normalize: bool = False) -> bool:
    return semver.parsed(text, normalize) is not None


def _semver(text: str, normalize: bool = False) -> Version:
    if found := semver.parsed(text, normalize):
        return {"numbers": found[0], "prerelease": found[1]}
    advice = "; semver(text, true) also takes v1.2" if _is_semver(text, True) else ""
    raise ValueError(f"the text given to semver is not a semantic version{advice}")


def _order(version: Version) -> tuple[Any, ...]:
    if version.keys() != {"numbers", "prerelease"}:
        raise ValueError("the value is not one that semver made")
    return semver.precedence(version["numbers"], version["prerelease"])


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
