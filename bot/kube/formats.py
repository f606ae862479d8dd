"""The forms that names, labels, ports and schedules must have."""

import ipaddress
import re
from collections.abc import Callable
from typing import Any, NamedTuple

_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_SUBDOMAIN = rf"{_LABEL}(?:\.{_LABEL})*"
_WORD = r"[A-Za-z0-9](?:[-\w.]{0,61}[A-Za-z0-9])?"
_KEY = rf"(?:{_SUBDOMAIN}/)?{_WORD}"
DURATION = r"[-+]?(?:0|(?:(?:\d+(?:\.\d*)?|\.\d+)(?:ns|us|µs|μs|ms|s|m|h))+)"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_CRON_FIELDS = ((0, 59, ()), (0, 23, ()), (1, 31, ()), (1, 12, _MONTHS), (0, 6, _DAYS))


class Format(NamedTuple):
    fits: Callable[[Any], object]
    cause: str


def _matching(pattern: str, longest: int = 317) -> Callable[[str], bool]:
    compiled = re.compile(pattern, re.ASCII)
    return lambda text: len(text) <= longest and bool(compiled.fullmatch(text))


_is_port_name = _matching(r"(?=.*[a-z])[a-z0-9]+(?:-[a-z0-9]+)*", 15)
_is_percent = _matching(r"\d+%")
_is_subdomain = _matching(_SUBDOMAIN, 253)
_is_key = _matching(_KEY)
is_quantity = _matching(r"(?=.)[-+]?\d*(?:\.\d*)?(?:[KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?")
_is_descriptor = _matching(rf"@(?:yearly|annually|monthly|weekly|daily|midnight|hourly|every {DURATION})")
_BASE64 = re.compile(r"[A-Za-z0-9+/]*={0,2}")


def _is_amount(value: Any) -> bool:
    return is_quantity(value.strip()) if type(value) is str else type(value) in (int, float)


def _is_base64(text: str) -> bool:
    joined = text.replace("\n", "").replace("\r", "")
    return len(joined) % 4 == 0 and bool(_BASE64.fullmatch(joined))


def _is_address(text: str, network: bool = False) -> bool:
    address, slash, bits = text[:100].partition("/")
    try:
        # Older servers take leading zeros.
        plain = re.sub(r"\b0+(?=\d+(\.|$))", "", address) if "." in address else address
        width = ipaddress.ip_address(plain).max_prefixlen
        return bits.isdigit() and int(bits) <= width if network else not slash
    except ValueError:
        return False


def _is_schedule(text: str) -> bool:
    text = re.sub(r"^(CRON_)?TZ=\S+ +", "", text)
    if text.startswith("@"):
        return _is_descriptor(text)
    parts = text.lower().split()
    return len(parts) == len(_CRON_FIELDS) and all(
        _is_cron_range(item, *bounds)
        for part, bounds in zip(parts, _CRON_FIELDS, strict=True)
        for item in filter(None, part.split(","))
    )


def _is_cron_range(item: str, low: int, high: int, names: tuple[str, ...]) -> bool:
    match = re.fullmatch(
        r"(?:[*?](?:-[^/]*)?|\+?(\w{1,9})(?:-(\w{1,9}))?)(?:/\+?0*[1-9]\d*)?", item, re.ASCII
    )
    if not match:
        return False
    numbers = {name: number for number, name in enumerate(names, low)}
    ends = [int(end) if end.isdigit() else numbers.get(end, -1) for end in match.groups() if end]
    return ends == sorted(ends) and all(low <= end <= high for end in ends)


_LOWER = "lower-case letters, digits"
_ENDS = "with a letter or digit at each end"
_PORT_NAME = f"at most 15 {_LOWER} and single inner dashes, with at least one letter"
_KEY_CAUSE = f"must be an optional domain and `/`, then at most 63 letters, digits, `-`, `_` and `.`, {_ENDS}"
_SUBDOMAIN_CAUSE = f"must be at most 253 {_LOWER}, `-` and `.`, {_ENDS}"

# By the `format` of a field's schema.
OF_SCHEMA = {
    "quantity": Format(_is_amount, "must be a quantity such as 500m, 2G or 2Gi"),
    "byte": Format(_is_base64, "must be base64"),
}
# By the names that constraints.yaml uses.
FORMATS = {
    "dns-label": Format(_matching(_LABEL, 63), f"must be at most 63 {_LOWER} and `-`, {_ENDS}"),
    "subdomain": Format(_is_subdomain, _SUBDOMAIN_CAUSE),
    "name-prefix": Format(lambda text: _is_subdomain(re.sub(r".-$", "a", text)), _SUBDOMAIN_CAUSE),
    "domain": Format(lambda text: _is_subdomain(text.removesuffix(".")), _SUBDOMAIN_CAUSE),
    "host": Format(
        lambda text: _is_subdomain(text.removeprefix("*.")),
        "must be a host name in lower case, with no scheme, port or path",
    ),
    "identifier": Format(_matching(rf"(?=[a-z]){_LABEL}", 63), f"must be a letter, then {_LOWER} and `-`"),
    "domain-path": Format(
        _matching(rf"{_SUBDOMAIN}/.+"), "must be a domain and a path, such as example.com/controller"
    ),
    "webhook-name": Format(
        lambda text: _is_subdomain(text) and text.count(".") >= 2, "must be a domain of three parts or more"
    ),
    "path-segment": Format(
        lambda text: text not in (".", "..") and "/" not in text and "%" not in text,
        "may not hold `/` or `%`",
    ),
    "label-key": Format(_is_key, _KEY_CAUSE),
    "annotation-key": Format(lambda text: _is_key(text.lower()), _KEY_CAUSE),
    "label-value": Format(_matching(_WORD), f"must be at most 63 letters, digits, `-`, `_` and `.`, {_ENDS}"),
    "data-key": Format(
        _matching(r"(?!\.\.|\.$)[-\w.]+", 253), "must be at most 253 letters, digits, `-`, `_` and `.`"
    ),
    "variable": Format(_matching(r"[ -<>-~]+", 1 << 20), "must be printable ASCII without `=`"),
    "header": Format(_matching(r"[-A-Za-z0-9]+", 1 << 20), "must be letters, digits and `-`"),
    "port-name": Format(_is_port_name, f"must be {_PORT_NAME}"),
    "port": Format(
        lambda port: _is_port_name(port) if type(port) is str else 0 <= port <= 65535,
        f"must be a number from 1 to 65535 without quotes, or a name of {_PORT_NAME}",
    ),
    "count-or-percent": Format(
        lambda count: _is_percent(count) if type(count) is str else count >= 0,
        "must be a number from 0 up without quotes, or a percentage",
    ),
    "not-negative": Format(lambda amount: not re.match(r"-[0.]*[1-9]", str(amount)), "may not be negative"),
    "relative-path": Format(
        lambda text: not text.startswith("/") and ".." not in text.split("/"),
        "must be a relative path without `..`",
    ),
    "direct-path": Format(lambda text: ".." not in text.split("/"), "may not hold `..`"),
    "absolute-path": Format(lambda text: text.startswith("/"), "must start with `/`"),
    "pod-field": Format(
        _matching(
            r"metadata\.(?:name|namespace|uid|(?:labels|annotations)(?:\['.*'\])?)"
            r"|spec\.(?:nodeName|host|serviceAccountName)|status\.(?:host|pod)IPs?",
            400,
        ),
        "is no field that a pod can be told",
    ),
    "ip": Format(_is_address, "must be an IP address"),
    "cluster-ip": Format(lambda text: text == "None" or _is_address(text), "must be an IP address or None"),
    "cidr": Format(
        lambda text: _is_address(text.strip(), network=True), "must be a range such as 10.0.0.0/8"
    ),
    "schedule": Format(_is_schedule, "must be a cron schedule of five fields, or one such as @daily"),
    "text": Format(lambda _: True, ""),
}
