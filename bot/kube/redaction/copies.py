"""Finding copies of secrets in a text.

Both are compared without escapes, quotes and white space, so no quoting or wrapping needs a rule of its own.
"""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from urllib.parse import quote, unquote

from bot.plumbing.memoize import by_content

_ESCAPE = re.compile(
    r"(?:%(?:25)*[\dA-Fa-f]{2})+|\\+(?:(u[Dd][\dA-Fa-f]{3}\\+)?u[\dA-Fa-f]{4}|x[\dA-Fa-f]{2}|U000[\dA-Fa-f]{5}|[nrt]|)"
)
_PIECE = re.compile(rf"(?s){_ESCAPE.pattern}|.")
_IGNORED = str.maketrans("", "", " \t\r\n\"'\\+")  # `+` is a URL's space
_SHORTEST = 4
# What ordinary text could hold by chance counts only as a word of its own, or glued to a flag.
_ORDINARY = re.compile(r".{,5}|\d{,7}|(?=.{,11}$)([A-Z]?[a-z._-]+|[A-Z_]+)")


class Copies:
    """The time to search a text does not grow with the number of secrets."""

    def __init__(self, secrets: Iterable[str]) -> None:
        self._forms = {form for secret in secrets for form in _bare_forms(secret)}
        self._lengths: dict[str, set[int]] = {}
        for form in self._forms:
            self._lengths.setdefault(form[:_SHORTEST], set()).add(len(form))

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Where they start and end, in order of their start. They may overlap."""
        bare, lengths = _bare(text) if self._forms else "", self._lengths
        starts = [at for at in range(len(bare) - _SHORTEST + 1) if bare[at : at + _SHORTEST] in lengths]
        found = [
            (at, bare[at : at + length])
            for at in starts
            for length in lengths[bare[at : at + _SHORTEST]]
            if at + length <= len(bare) and bare[at : at + length] in self._forms
        ]
        places = [piece.span() for piece in _PIECE.finditer(text) for _ in _bare(piece[0])] if found else []
        for at, form in found:
            start, end = places[at][0], places[at + len(form) - 1][1]
            if not _ORDINARY.fullmatch(form) or _stands_alone(text, start, end):
                yield start, end


def fits(secret: str, length: int) -> bool:
    """Whether any form of a secret could be in a text that long."""
    if len(secret) <= 2 * length:
        return True
    # A long secret, such as a whole file, can usually be ruled out by its start.
    return len(_bare(secret[: 8 * length])) <= 3 * length and len(_bare(secret)) <= 2 * length


def _stands_alone(text: str, start: int, end: int) -> bool:
    before, after = (
        _ESCAPE.sub(_unescaped, part)
        for part in (" " + text[max(start - 12, 0) : start], text[end : end + 12])
    )
    if re.search(r"""[\s"'\[]-[A-Za-z]\Z""", before):
        before = ""
    joins = r"[^\W_]" if end - start >= 8 else r"[\w/-]|\.\w|(?<=\w)\."
    return not re.search(rf"({joins})\Z", before) and not re.match(joins, after)


@by_content
def _bare_forms(secret: str) -> frozenset[str]:
    return frozenset(map(_bare, _forms(secret)))


def _forms(secret: str) -> Iterator[str]:
    if len(secret) < _SHORTEST:
        return
    data = secret.encode(errors="replace")
    yield from (secret, base64.b64encode(data).decode())
    if "%" in secret or "\\" in secret or not secret.isascii():  # any other is the same once unescaped
        yield quote(data)
    if re.fullmatch(r"[1-9]\d{6,20}|\d\.\d+e\+\d\d", secret):  # Helm prints a large number as a float
        mantissa, exponent = f"{Decimal(secret).normalize():e}".split("e+")
        yield from (f"{mantissa}e+{exponent:0>2}", f"{Decimal(secret):f}")
    for inner in {data, json.dumps(secret)[1:-1].encode(), base64.b64encode(data)}:
        for shift in range(3):  # within a longer base64 text: the characters that depend on it alone
            encoded = base64.b64encode(bytes(shift) + inner).decode()
            if len(core := encoded[(shift * 4 + 2) // 3 : (shift + len(inner)) * 4 // 3]) >= 7:
                yield core


def _bare(text: str) -> str:
    has_escapes = "%" in text or "\\" in text
    return (_ESCAPE.sub(_unescaped, text) if has_escapes else text).translate(_IGNORED)


def _unescaped(escape: re.Match[str]) -> str:
    if escape[0][0] == "%":
        return unquote(re.sub(r"%(?:25)+(?=\w\w)", "%", escape[0]))
    codes = re.findall(r"[uxU](\w+)", escape[0])
    text = "".join(chr(int(code, 16)) for code in codes)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace") or " "
