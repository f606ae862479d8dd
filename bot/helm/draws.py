"""The values of the stand-ins for Helm's random and clock functions. They follow from a seed alone.

From one seed to the next, every character of a text changes and a number moves on by one. So a second
render shows all that depends on chance, and `randInt 0 5` takes all its values in five.
"""

import base64
import hashlib
import json
import re
import string
import textwrap
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from bot.model import snapshot
from bot.model.snapshot import Draw
from bot.plumbing import limits
from bot.templates import stand_ins

# Stands among the paths of a render that used the real functions, so that no other seed reuses it.
UNSEEDED = "unseeded"

_PATH = re.compile(r"api/v1/namespaces/daytwo-draws/configmaps/([A-Z2-7=]+)(?:#(\d+))?")
_FIRST_RELEASE = datetime(2026, 3, 10, 9, 20, 30, tzinfo=UTC)
_BETWEEN_RELEASES = timedelta(days=1, hours=1, minutes=1, seconds=1)
_ALPHABETS = {
    "randAlphaNum": string.ascii_letters + string.digits,
    "randAlpha": string.ascii_letters,
    "randNumeric": string.digits,
    "randAscii": "".join(map(chr, range(32, 127))),
}
_ED25519 = bytes.fromhex("300506032b6570")
_P256 = bytes.fromhex("a00a06082a8648ce3d030107")


class Draws:
    """Those of one render. A call that runs twice draws twice, as the real function does."""

    def __init__(self) -> None:
        self._counts = Counter[str]()

    def numbered(self, path: str) -> str:
        if not _PATH.fullmatch(path):
            return path
        self._counts[path] += _call(path)[1] not in ("text", *stand_ins.CLOCKS)
        return f"{path}#{self._counts[path]}"


def is_draw(path: str) -> bool:
    return path == UNSEEDED or bool(_PATH.fullmatch(path))


def answer(path: str, seed: int) -> bytes:
    """For a path as `Draws.numbered` gives it."""
    value = str(seed)
    with suppress(ArithmeticError, LookupError, TypeError, ValueError):  # a chart may ask for anything
        value = _value(path, seed, *_call(path)[1:])
    return json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "data": {"value": value}}).encode()


def made(asked: Iterable[str]) -> Iterator[Draw]:
    for path in filter(is_draw, asked):
        _, function, *arguments = _call(path)
        id = hashlib.sha256(path.encode()).hexdigest()[:12]
        if path == UNSEEDED:
            yield snapshot.UNSEEDED
        elif function == "text":
            if answer(path, 0) != answer(path, 1):
                yield Draw("order", "")
        elif function == "randInt" and all(isinstance(one, int) for one in arguments):
            yield Draw("chance", id, arguments[1] - arguments[0] if arguments[1:] else 0)
        else:
            yield Draw("clock" if function in stand_ins.CLOCKS else "chance", id)


def _call(path: str) -> list[Any]:
    """The site, the function and its arguments."""
    found = _PATH.fullmatch(path)
    with suppress(ValueError, TypeError):
        site, function, *arguments = json.loads(base64.b32decode(found[1] if found else ""))
        return [site, str(function), *arguments]
    return ["", UNSEEDED]


def _value(path: str, seed: int, function: str, *arguments: Any) -> str:
    def fixed(size: int) -> bytes:
        return hashlib.shake_256(path.encode()).digest(min(size, limits.FILE_SIZE))

    def text(alphabet: str, size: int) -> str:
        return "".join(alphabet[(byte + seed) % len(alphabet)] for byte in fixed(size))

    def data(size: int) -> bytes:
        return bytes((byte + 97 * seed) % 256 for byte in fixed(size))

    def hashed() -> str:
        return f"$2a$10${text(_ALPHABETS['randAlphaNum'], 53)}"

    makers: dict[str, Callable[..., object]] = {
        "randBytes": lambda size: base64.b64encode(data(size)).decode(),
        "randInt": lambda low, high, _: low + (int.from_bytes(fixed(8)) + seed) % (high - low),
        "uuidv4": lambda: uuid.UUID(bytes=data(16), version=4),
        "shuffle": lambda given: given[(at := (fixed(1)[0] + seed) % (len(given) or 1)) :] + given[:at],
        "bcrypt": lambda _: hashed(),
        "htpasswd": lambda user, _: f"invalid username: {user}" if ":" in user else f"{user}:{hashed()}",
        "genPrivateKey": lambda kind: _private_key(kind, data(32)),
        "certificate": lambda _: _certificate(data(104)),
        "now": lambda: (_FIRST_RELEASE + seed * _BETWEEN_RELEASES).isoformat(),
        "ago": lambda _: f"{seed + 1}s",
        "text": lambda action: stand_ins.rewritten(action, stand_ins.table(True, bool(seed % 2), True)),
    }
    if function in _ALPHABETS:
        return text(_ALPHABETS[function], *arguments)
    return str(makers[function](*arguments))


def _private_key(kind: str, secret: bytes) -> str:
    """Any 32 bytes are an Ed25519 key, where Helm takes a quarter of a second to find one for RSA."""
    if kind not in ("", "rsa", "dsa", "ecdsa", "ed25519"):
        return f"Unknown type {kind}"
    if kind == "ecdsa":  # the first byte keeps the number below the order of the curve
        return _pem("EC PRIVATE KEY", _der(0x30, _der(2, b"\1"), _der(4, b"\1", secret[1:]), _P256))
    return _pem("PRIVATE KEY", _der(0x30, _der(2, b"\0"), _ED25519, _der(4, _der(4, secret))))


def _certificate(noise: bytes) -> str:
    """One that Go parses. No template can verify its signature."""
    nobody, validity = _der(0x30), _der(0x30, _der(0x17, b"260101000000Z"), _der(0x17, b"360101000000Z"))
    key = _der(0x30, _ED25519, _der(3, b"\0", noise[8:40]))
    signed = _der(0x30, _der(2, b"\1", noise[:8]), _ED25519, nobody, validity, nobody, key)
    return _pem("CERTIFICATE", _der(0x30, signed, _ED25519, _der(3, b"\0", noise[40:])))


def _der(tag: int, *parts: bytes) -> bytes:
    body = b"".join(parts)
    return bytes([tag, *([0x81] if len(body) > 127 else []), len(body)]) + body


def _pem(label: str, content: bytes) -> str:
    lines = textwrap.wrap(base64.b64encode(content).decode(), 64)
    return "\n".join([f"-----BEGIN {label}-----", *lines, f"-----END {label}-----", ""])
