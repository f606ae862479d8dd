"""The `format`s of text in a CRD's schema and in its rules."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from fractions import Fraction
from functools import cache, partial
from pathlib import Path
from typing import Any

from bot.kube import documents
from bot.kube.formats import DURATION, FORMATS

# The seconds in each unit, and the ways to write it.
_UNITS: dict[Fraction | int, str] = {
    Fraction(1, 10**9): "ns|nano.*",
    Fraction(1, 10**6): "[uµμ]s|micro.*",
    Fraction(1, 10**3): "ms|milli.*",
    1: "s|sec.*",
    60: "m|min.*",
    3600: "hr?|hour.*",
    86400: "d|day.*",
    604800: "wk?|week.*",
}
_TIME = r"t(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:.\d+)?(?:z|[-+]\d\d:\d\d)(?:t.*)?"


def fits(name: str, text: str) -> bool:
    """True too for a format that is not known."""
    name = name.replace("-", "")
    if name in _PARSED:
        return bool(_PARSED[name](text))
    return name not in _patterns() or bool(re.fullmatch(_patterns()[name], text, re.ASCII | re.VERBOSE))


def duration(text: str) -> timedelta:
    seconds = _seconds(text)
    if seconds is None or (seconds * 10**6).denominator != 1:
        raise ValueError
    return timedelta(microseconds=int(seconds * 10**6))


def timestamp(text: str) -> datetime:
    if not fits("datetime", text) or re.search(r"\.\d{6}0*[1-9]", text):
        raise ValueError
    return datetime.fromisoformat(text).astimezone(UTC)


def _seconds(text: str) -> Fraction | None:
    """Of a duration as Go writes it, else of whatever in the text reads like `3 days`."""
    text = text[:200]
    is_go = re.fullmatch(DURATION, text, re.ASCII)
    parts = re.findall(r"([\d.]+)([^\d.]+)" if is_go else r"(\d+)\s*([A-Za-zµ]+)", text, re.ASCII)
    terms = [
        Fraction(number) * seconds
        for number, unit in parts
        for seconds, spelling in _UNITS.items()
        if re.fullmatch(spelling, unit.lower())
    ]
    return sum(terms, Fraction()) * (-1 if is_go and text[0] == "-" else 1) if terms or is_go else None


def _is_date(text: str) -> bool:
    try:
        return date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False


@cache
def _patterns() -> Any:
    return documents.load(Path(__file__).with_suffix(".yaml").read_bytes())


def _prefix(form: str) -> Callable[[str], object]:
    return lambda text: FORMATS[form].fits(re.sub(r".-$", "a", text))


_PARSED: dict[str, Callable[[str], object]] = {
    "ipv4": lambda text: "." in text and "%" not in text and FORMATS["ip"].fits(text),
    "ipv6": lambda text: ":" in text and "%" not in text and FORMATS["ip"].fits(text),
    "cidr": lambda text: text == text.strip() and FORMATS["cidr"].fits(text),
    "date": _is_date,
    "datetime": lambda text: _is_date(text[:10]) and re.fullmatch(_TIME, text[10:].lower(), re.ASCII),
    "duration": lambda text: len(text) > 200 or _seconds(text) is not None,
}
# Those of the `format` library.
OF_RULES: dict[str, Callable[[str], object]] = {
    "dns1123Label": FORMATS["dns-label"].fits,
    "dns1123Subdomain": FORMATS["subdomain"].fits,
    "dns1035Label": FORMATS["identifier"].fits,
    "dns1123LabelPrefix": _prefix("dns-label"),
    "dns1123SubdomainPrefix": _prefix("subdomain"),
    "dns1035LabelPrefix": _prefix("identifier"),
    "qualifiedName": FORMATS["label-key"].fits,
    "labelValue": lambda text: not text or FORMATS["label-value"].fits(text),
    **{name: partial(fits, name) for name in ("uri", "uuid", "byte", "date", "datetime")},
}
