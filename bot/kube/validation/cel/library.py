"""CEL's functions, with the libraries that Kubernetes adds. A method takes its target as its first argument.

They may take what the server would call an error, since a rule that passes in spite of one passes anyway.
Where the server's result is not known for certain, they raise an error.
"""

import math
import operator
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from fractions import Fraction
from ipaddress import IPv4Address, IPv6Address
from typing import Any, NamedTuple
from urllib.parse import parse_qs, quote, unquote, urlsplit

from bot.kube import quantities, semver
from bot.kube.validation import formats, strings
from bot.kube.validation.budget import Budget
from bot.kube.validation.cel.values import Optional, Unordered, contains, contains_all, equal, known, reaches

Functions = dict[str, Callable[..., Any]]

TYPES = {"string": str, "double": float, "map": dict, "null_type": type(None)}
TYPES |= {kind.__name__: kind for kind in (int, bool, bytes, list)}


class _Quantity(Fraction):
    is_plain = False  # the server's `isInteger` also depends on how a quantity is spelt


class _Network(NamedTuple):
    address: IPv4Address | IPv6Address
    bits: int

    def masked(self) -> "_Network":
        free = self.address.max_prefixlen - self.bits
        return _Network(type(self.address)(int(self.address) >> free << free), self.bits)

    def holds(self, other: "_Network") -> bool:
        is_within = self.address.version == other.address.version and self.bits <= other.bits
        return is_within and _Network(other.address, self.bits).masked() == self.masked()


def call(budget: Budget, name: str, arguments: list[Any]) -> Any:
    if name in _METERED:
        result = _METERED[name](budget, *arguments)
    else:
        budget.spend(5)
        for argument in arguments:
            budget.read(argument)
            for item in argument if isinstance(argument, list) else ():
                known(item)
        result = _PLAIN[name](*arguments)
    if type(result) is int and not -(1 << 63) <= result < 1 << 63:
        raise OverflowError
    return result


def _sure(is_sure: object, value: Any) -> Any:
    if not is_sure:
        raise ValueError
    return value


def _succeeds(function: Callable[..., Any]) -> Callable[..., bool]:
    def succeeds(text: str, *more: Any) -> bool:
        try:
            function(text, *more)
        except ValueError:
            return False
        return True

    return succeeds


def _scalars(values: Any) -> Any:
    """Python would also order lists and repeat texts, at no cost to the budget."""
    return _sure(not any(isinstance(value, list | dict) for value in values), values)


def _add(budget: Budget, one: Any, other: Any) -> Any:
    budget.read(one)
    budget.read(other)
    if not isinstance(one, Unordered):
        return one + other
    merged = Unordered(one)
    merged.keys = one.keys
    for item in other:
        mine, *theirs = ([known(each)[key] for key in one.keys] or each for each in (item, *merged))
        budget.spend(len(theirs) * (1 + len(one.keys)))
        index = next((index for index, each in enumerate(theirs) if equal(budget, mine, each)), len(merged))
        merged[index : index + 1] = [item]
    return merged


def _divide(one: Any, other: Any) -> Any:
    return math.trunc(Fraction(one, other)) if type(one) is int else one / other


def _string(value: Any) -> str:
    if type(value) is float:
        return repr(_sure(not value or 1e-4 <= abs(value) < 1e6, value)).removesuffix(".0")
    if isinstance(value, _Network):
        return f"{value.address}/{value.bits}"
    if type(value) in (bool, bytes):
        return str(value.decode() if type(value) is bytes else "true" if value else "false")
    return str(_sure(isinstance(value, str | int | IPv4Address | IPv6Address), value))


def _index(budget: Budget, holder: Any, wanted: Any, start: int | None = None, *, last: bool = False) -> int:
    budget.read(holder)
    if isinstance(holder, str):
        budget.spend(len(holder) * len(wanted) // 1000)
        end = None if start is None else start + len(wanted)
        return holder.rfind(wanted, 0, end) if last else holder.find(wanted, start)
    indexes = range(len(holder))[:: -1 if last else 1]
    return next((index for index in indexes if equal(budget, holder[index], wanted)), -1)


def _replace(budget: Budget, text: str, old: str, new: str, most: int = -1) -> str:
    budget.spend((len(text) + text.count(old) * len(new)) // 16)
    return text.replace(old, new, most)


def _split(budget: Budget, text: str, separator: str, most: int = -1) -> list[str]:
    budget.spend(len(text) // 16 + text.count(separator))
    parts = text.split(separator, max(most - 1, -1)) if separator else list(_sure(most < 0, text))
    return parts if most else []


def _join(budget: Budget, texts: list[Any], separator: str = "") -> str:
    budget.read(texts)
    budget.spend(len(texts) * len(separator) // 16)
    return separator.join(map(known, texts))


def _flatten(budget: Budget, items: list[Any], depth: int = 1) -> list[Any]:
    flat: list[Any] = []
    for item in items:
        budget.spend(1)
        flat += _flatten(budget, item, depth - 1) if depth and isinstance(known(item), list) else [item]
    return flat


def _distinct(budget: Budget, items: list[Any]) -> list[Any]:
    kept: list[Any] = []
    for item in items:
        kept += [] if contains(budget, kept, item) else [item]
    return kept


def _range(budget: Budget, count: int) -> list[int]:
    budget.spend(abs(count))
    return list(range(count))


def _find_all(budget: Budget, text: str, pattern: str, most: int = -1) -> list[str]:
    """RE2 is at hand only to say yes or no. Python's engine backtracks, so its worst case is paid for."""
    shape = re.sub(
        r"\\[^A-Za-z0-9]|\\[dDwW]|\[\^?(?:\\[^A-Za-z0-9]|\\[dw]|[^\\\[\]])+\]|(?<=\()\?:", "a", pattern[:300]
    )
    _sure(len(pattern) <= 300 and "\n" not in text and not re.search(r"[\\\[]|\(\?|\)[*+{]|\{,", shape), None)
    loops, forks = len(re.findall("[*+{]", shape)), len(re.findall("[?|]", shape))
    budget.spend(200 + len(text) + len(pattern) * 2**forks * (len(text) + 1) ** (loops + 1) // 1000)
    _sure(formats.search(budget, pattern, "") is False, None)  # the two differ on empty matches
    try:
        return [found[0] for found in re.finditer(pattern, text, re.ASCII)][: None if most < 0 else most]
    except re.error:
        raise ValueError from None


def _quantity(text: str) -> _Quantity:
    quantity = _Quantity(_sure(text == text.strip(), quantities.amount(text)))
    quantity.is_plain = abs(quantity) < 10**14 and bool(re.fullmatch(r"[-+]?\d{1,14}[kKMGT]?i?", text))
    return quantity


def _is_integer(quantity: Any) -> bool:
    return bool(quantity.denominator == 1 and _sure(quantity.is_plain, True))


def _network(text: Any) -> _Network:
    if isinstance(text, _Network):
        return text
    host, _, bits = text.partition("/")
    address = _ip(host)
    is_length = re.fullmatch("0|[1-9][0-9]{,2}", bits) and int(bits) <= address.max_prefixlen
    return _Network(address, int(_sure(is_length, bits)))


def _ip(given: Any) -> Any:
    if not isinstance(given, str):
        return given.address if isinstance(given, _Network) else given
    if ":" not in given:
        return IPv4Address(given)
    address = IPv6Address(given)
    return _sure(not address.scope_id and not address.ipv4_mapped, address)


def _is_global(ip: Any) -> bool:
    is_local = ip.is_unspecified or ip.is_loopback or ip.is_multicast or ip.is_link_local
    return not is_local and str(ip) != "255.255.255.255"


def _host(url: Any) -> tuple[str, str]:
    host = unquote(url.netloc.rpartition("@")[2])
    name, colon, port = host.rpartition(":")
    return (name, port) if colon and (port.isdigit() or not port) else (host, "")


def _escaped_path(url: Any) -> str:
    path = url.path if url.path.startswith("/") else ""
    is_escaped = re.fullmatch(r"[-\w.~!$&'()*+,;=:@\[\]%/]*", path, re.ASCII)
    return path if is_escaped else quote(unquote(path), "$&+,/:;=@")


def _version(text: str, normalize: bool = False) -> tuple[Any, ...]:
    found = semver.parsed(text, normalize)
    return semver.precedence(*_sure(found and len(text) < 300, found))


def _clock(part: str, unit: str) -> Callable[[Any], int]:
    def read(time: Any) -> int:
        if isinstance(time, timedelta):
            return math.trunc(time / timedelta(**{unit: 1}))
        return int(getattr(time, part))

    return read


def _ordered(compare: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda one, other: compare(*_scalars((one, other)))


# These pay for their own work, and know what to do with an item that is unknown.
_METERED: Functions = {
    "==": equal,
    "!=": lambda budget, one, other: not equal(budget, one, other),
    "!_": lambda _, value: not _sure(type(value) is bool, value),
    "+": _add,
    "in": lambda budget, item, items: contains(budget, items, item),
    "size": lambda _, value: len(value),
    "hasValue": lambda _, optional: bool(list(map(known, optional))),
    "indexOf": _index,
    "lastIndexOf": lambda *arguments: _index(*arguments, last=True),
    "replace": _replace,
    "split": _split,
    "join": _join,
    "flatten": _flatten,
    "distinct": _distinct,
    "lists.range": _range,
    "matches": lambda budget, text, pattern: _sure(
        (found := formats.search(budget, pattern, text)) is not None, found
    ),
    "find": lambda budget, text, pattern: "".join(_find_all(budget, text, pattern, 1)),
    "findAll": _find_all,
    "sets.contains": contains_all,
    "sets.equivalent": lambda budget, one, other: (
        contains_all(budget, one, other) and contains_all(budget, other, one)
    ),
    "sets.intersects": lambda budget, one, other: reaches(
        True, lambda item: contains(budget, one, item), other
    ),
}
_PLAIN: Functions = {
    "<": _ordered(operator.lt),
    "<=": _ordered(operator.le),
    ">": _ordered(operator.gt),
    ">=": _ordered(operator.ge),
    "-": operator.sub,
    "-_": operator.neg,
    "*": lambda one, other: +one * +other,  # a text or a list has no sign
    "/": _divide,
    "%": lambda one, other: one - _divide(+one, other) * other,
    "int": lambda value: math.floor(value.timestamp()) if isinstance(value, datetime) else int(value),
    "uint": int,
    "double": float,
    "bool": lambda value: value in (True, "1", "t", "true", "TRUE", "True"),
    "string": _string,
    "bytes": lambda value: value if type(value) is bytes else value.encode(),
    "dyn": lambda value: value,
    "type": lambda value: next((kind for kind in (dict, list) if isinstance(value, kind)), type(value)),
    # Texts
    "contains": str.__contains__,
    "startsWith": str.startswith,
    "endsWith": str.endswith,
    "charAt": lambda text, index: text[index : index + 1],
    "substring": lambda text, start, end=None: _sure(
        0 <= start <= (end or start) <= len(text), text[start:end]
    ),
    "lowerAscii": lambda text: text.encode().lower().decode(),
    "upperAscii": lambda text: text.encode().upper().decode(),
    "trim": str.strip,
    # Lists and optionals
    "isSorted": lambda items: sorted(_scalars(items)) == items,
    "sort": lambda items: sorted(_scalars(items)),
    "min": lambda items: min(_scalars(items)),
    "max": lambda items: max(_scalars(items)),
    "sum": lambda items: sum((+item for item in items[1:]), items[0] if items else 0),
    "slice": lambda items, start, end: items[start:end],
    "reverse": lambda items: items[::-1],
    "first": lambda items: Optional(items[:1]),
    "last": lambda items: Optional(items[-1:]),
    "value": lambda optional: optional[0],
    "optional.of": lambda value: Optional([value]),
    "optional.ofNonZeroValue": lambda value: Optional([value] if value else []),
    "optional.none": Optional,
    # Times
    "duration": lambda value: value if isinstance(value, timedelta) else strings.duration(value),
    "timestamp": lambda value: value if isinstance(value, datetime) else strings.timestamp(value),
    "getFullYear": lambda time: time.year,
    "getMonth": lambda time: time.month - 1,
    "getDate": lambda time: time.day,
    "getDayOfMonth": lambda time: time.day - 1,
    "getDayOfWeek": lambda time: time.isoweekday() % 7,
    "getDayOfYear": lambda time: time.timetuple().tm_yday - 1,
    **{f"get{part.title()}s": _clock(part, f"{part}s") for part in ("hour", "minute", "second")},
    # Quantities and versions
    "quantity": _quantity,
    "isQuantity": formats.is_quantity,
    "isInteger": _is_integer,
    "asInteger": lambda quantity: int(_sure(quantity.denominator == 1, quantity)),
    "asApproximateFloat": float,
    "sign": lambda quantity: (quantity > 0) - (quantity < 0),
    "add": lambda one, other: _Quantity(+one + other),
    "sub": lambda one, other: _Quantity(one - other),
    "semver": _version,
    "isSemver": lambda *arguments: semver.parsed(*arguments) is not None,
    **{part: operator.itemgetter(index) for index, part in enumerate(("major", "minor", "patch"))},
    "isLessThan": _ordered(operator.lt),
    "isGreaterThan": _ordered(operator.gt),
    "compareTo": _ordered(lambda one, other: (one > other) - (one < other)),
    # Addresses
    "ip": _ip,
    "isIP": _succeeds(lambda text: _ip(text + "")),
    "ip.isCanonical": lambda text: str(_ip(text)) == text,
    "family": lambda ip: ip.version,
    "isUnspecified": lambda ip: ip.is_unspecified,
    "isLoopback": lambda ip: ip.is_loopback,
    "isLinkLocalUnicast": lambda ip: ip.is_link_local,
    "isLinkLocalMulticast": lambda ip: bool(re.match(r"224\.0\.0\.|ff.2:", str(ip.exploded))),
    "isGlobalUnicast": _is_global,
    "cidr": _network,
    "isCIDR": _succeeds(_network),
    "containsIP": lambda network, ip: network.holds(_Network(_ip(ip), _ip(ip).max_prefixlen)),
    "containsCIDR": lambda network, other: network.holds(_network(other)),
    "masked": _Network.masked,
    "prefixLength": lambda network: network.bits,
    "url": lambda text: urlsplit(_sure(len(text) < 2000 and strings.fits("uri", text), text)),
    "isURL": lambda text: strings.fits("uri", text),
    "getScheme": lambda url: url.scheme,
    "getHost": lambda url: unquote(url.netloc.rpartition("@")[2]),
    "getHostname": lambda url: _host(url)[0].removeprefix("[").removesuffix("]"),
    "getPort": lambda url: _host(url)[1],
    "getEscapedPath": _escaped_path,
    "getQuery": lambda url: parse_qs(_sure(";" not in url.query, url.query), keep_blank_values=True),
    # Formats. The server's complaints are not known, only whether it has any.
    **{f"format.{name}": (lambda name=name: name) for name in strings.OF_RULES},
    "format.named": lambda name: Optional([name] if name in strings.OF_RULES else []),
    "validate": lambda name, text: Optional([] if strings.OF_RULES[name](text) else [[ValueError()]]),
}
NAMES = _METERED.keys() | _PLAIN.keys()

# Each is given the items or keys that a macro went over, and what its last argument came to for each.
MACROS: Functions = {
    **dict.fromkeys(("map", "transformList"), lambda _, results: results),
    **dict.fromkeys(("exists_one", "existsOne"), lambda _, results: results.count(True) == 1),
    "filter": lambda items, results: [item for item, is_kept in zip(items, results, strict=True) if is_kept],
    "sortBy": lambda items, keys: [
        items[index] for index in sorted(range(len(items)), key=_scalars(keys).__getitem__)
    ],
    "transformMap": lambda keys, results: dict(zip(keys, results, strict=True)),
    "transformMapEntry": lambda _, results: {key: item for result in results for key, item in result.items()},
    "optMap": lambda _, results: Optional(results),
    "optFlatMap": lambda _, results: results[0] if results else Optional(),
}
