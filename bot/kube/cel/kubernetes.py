"""The libraries that Kubernetes adds to CEL: quantities, versions, addresses, URLs and formats."""

import operator
import re
from collections.abc import Callable
from fractions import Fraction
from ipaddress import IPv4Address, IPv6Address
from typing import Any, NamedTuple
from urllib.parse import parse_qs, quote, unquote, urlsplit

from bot.kube import formats, quantities, string_formats
from bot.kube.cel.values import Failure, Optional, of_type, sure

_NUMBER = r"0|[1-9]\d{,17}"
_PRERELEASE = rf"(?:{_NUMBER}|\d*[A-Za-z-][\dA-Za-z-]*)"
_BUILD = r"[\dA-Za-z-]+"
_SEMVER = rf"({_NUMBER})\.({_NUMBER})\.({_NUMBER})"
_SEMVER += rf"(?:-({_PRERELEASE}(?:\.{_PRERELEASE})*))?(?:\+{_BUILD}(?:\.{_BUILD})*)?"


class Semver(NamedTuple):
    """Its fields are in the order of precedence."""

    major: int
    minor: int
    patch: int
    is_release: bool
    prerelease: list[tuple[int, Any]]


class Quantity(Fraction):
    is_plain = False  # the server's `isInteger` also depends on how a quantity is spelt


class Cidr(NamedTuple):
    address: IPv4Address | IPv6Address
    bits: int

    def __str__(self) -> str:
        return f"{self.address}/{self.bits}"

    def masked(self) -> "Cidr":
        free = self.address.max_prefixlen - self.bits
        return Cidr(type(self.address)(int(self.address) >> free << free), self.bits)

    def holds(self, other: "Cidr") -> bool:
        is_within = self.address.version == other.address.version and self.bits <= other.bits
        return is_within and Cidr(other.address, self.bits).masked() == self.masked()


ADDRESSES = (IPv4Address, IPv6Address, Cidr)


def _succeeds(function: Callable[..., Any]) -> Callable[..., bool]:
    def succeeds(text: str, *more: Any) -> bool:
        try:
            function(text, *more)
        except ValueError:
            return False
        return True

    return succeeds


def _quantity(text: str) -> Quantity:
    quantity = Quantity(sure(text == text.strip(), quantities.amount(text)))
    quantity.is_plain = abs(quantity) < 10**14 and bool(re.fullmatch(r"[-+]?\d{1,14}[kKMGT]?i?", text))
    return quantity


def _is_integer(quantity: Any) -> bool:
    return bool(quantity.denominator == 1 and sure(quantity.is_plain, True))


def _network(text: Any) -> Cidr:
    if isinstance(text, Cidr):
        return text
    host, _, bits = text.partition("/")
    address = _ip(host)
    is_length = re.fullmatch("0|[1-9][0-9]{,2}", bits) and int(bits) <= address.max_prefixlen
    return Cidr(address, int(sure(is_length, bits)))


def _ip(given: Any) -> Any:
    if not isinstance(given, str):
        return given.address if isinstance(given, Cidr) else given
    if ":" not in given:
        return IPv4Address(given)
    address = IPv6Address(given)
    return sure(not address.scope_id and not address.ipv4_mapped, address)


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


def _version(text: str, normalize: bool = False) -> Semver | None:
    if normalize and (loose := re.fullmatch(r"v?(\d{1,18}(?:\.\d{1,18}){,2})([-+].*)?", text, re.ASCII)):
        numbers = [str(int(number)) for number in loose[1].split(".")]
        # As in Kubernetes, a short version cannot have a suffix.
        text = ".".join(numbers + ["0"] * (0 if loose[2] else 3 - len(numbers))) + (loose[2] or "")
    found = len(text) < 300 and re.fullmatch(_SEMVER, text, re.ASCII)
    if not found:
        return None
    ranks = [(0, int(part)) if part.isdigit() else (1, part) for part in (found[4] or "").split(".")]
    return Semver(int(found[1]), int(found[2]), int(found[3]), not found[4], ranks)


def _semver(text: str, normalize: bool = False) -> Semver:
    if found := _version(text, normalize):
        return found
    advice = "; semver(text, true) also takes v1.2" if _version(text, True) else ""
    raise Failure(f"fails: the text given to semver is not a semantic version{advice}")


def _compare(one: Any, other: Any) -> int:
    """Texts are refused, since they would be compared by their letters."""
    of_type(other, type(of_type(one, Semver, Quantity)))
    return int(one > other) - int(one < other)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    # Quantities and versions
    "quantity": _quantity,
    "isQuantity": formats.is_quantity,
    "isInteger": _is_integer,
    "asInteger": lambda quantity: int(sure(quantity.denominator == 1, quantity)),
    "asApproximateFloat": float,
    "sign": lambda quantity: (quantity > 0) - (quantity < 0),
    "add": lambda one, other: Quantity(+one + other),
    "sub": lambda one, other: Quantity(one - other),
    "semver": _semver,
    "isSemver": lambda *arguments: _version(*arguments) is not None,
    **{part: operator.attrgetter(part) for part in ("major", "minor", "patch")},
    "isLessThan": lambda one, other: _compare(one, other) < 0,
    "isGreaterThan": lambda one, other: _compare(one, other) > 0,
    "compareTo": _compare,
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
    "containsIP": lambda network, ip: network.holds(Cidr(_ip(ip), _ip(ip).max_prefixlen)),
    "containsCIDR": lambda network, other: network.holds(_network(other)),
    "masked": Cidr.masked,
    "prefixLength": lambda network: network.bits,
    "url": lambda text: urlsplit(sure(len(text) < 2000 and string_formats.fits("uri", text), text)),
    "isURL": lambda text: string_formats.fits("uri", text),
    "getScheme": lambda url: url.scheme,
    "getHost": lambda url: unquote(url.netloc.rpartition("@")[2]),
    "getHostname": lambda url: _host(url)[0].removeprefix("[").removesuffix("]"),
    "getPort": lambda url: _host(url)[1],
    "getEscapedPath": _escaped_path,
    "getQuery": lambda url: parse_qs(sure(";" not in url.query, url.query), keep_blank_values=True),
    # Formats. The server's complaints are not known, only whether it has any.
    **{f"format.{name}": (lambda name=name: name) for name in string_formats.OF_RULES},
    "format.named": lambda name: Optional([name] if name in string_formats.OF_RULES else []),
    "validate": lambda name, text: Optional(
        []
        if string_formats.OF_RULES[name](text)
        else [[Failure("fails: the words of a complaint are not known")]]
    ),
}
