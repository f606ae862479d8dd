"""Small pieces of sentences for messages: counts, short lists and suggested spellings."""

import json
import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

_MOST_CHOICES = 16


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def article(kind: str) -> str:
    """By the sound: an Ingress, an HTTPRoute, a User."""
    return "an" if re.match(r"[AEIO]|U[np](?!i)|[FHLMNRSX][A-Z\d]", kind) else "a"


def some(names: Sequence[str], most: int) -> str:
    """A list that stays short. One name more is shorter than saying that it was left out."""
    if len(names) <= most + 1:
        return ", ".join(names)
    return f"{', '.join(names[:most])} and {len(names) - most:,} more"


def quoted(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 80 else f"{text[:80]}…"


def nearest(word: Any, choices: Iterable[Any]) -> str | None:
    spellings = {str(choice).lower(): str(choice) for choice in choices}
    return next((spellings[near] for near in get_close_matches(str(word)[:200].lower(), spellings, 1)), None)


def hint(word: Any, choices: Iterable[Any]) -> str:
    """The end of a message: the nearest valid spelling, else all of them if they are few."""
    listed = [str(choice) for choice in choices]
    if near := nearest(word, listed):
        return f"; did you mean {quoted(near)}?"
    return f"; expected one of: {', '.join(listed)}" if 0 < len(listed) <= _MOST_CHOICES else ""


def shown(url: str) -> str:
    """An address without the parts that may hold a password or a signature."""
    return re.sub(r"//.*@", "//", url).partition("?")[0]
