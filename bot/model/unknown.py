"""Values that daytwo could not know, such as a variable from an encrypted Secret.

Where a substitution fails, `${NAME}` takes the value's place and the name is recorded. Any other `${` is
text.
"""

import re
from collections.abc import Collection
from typing import Any

from bot.kube.validation.walk import UNKNOWN_VALUE

_PLACEHOLDER = re.compile(r"\$\{([\w.-]+)\}?")


def placeholder(name: str) -> str:
    return f"${{{name}}}"


def holds(value: Any, names: Collection[str]) -> bool:
    """Whether the placeholder of one of those names stands anywhere in the value."""
    return bool(names) and any(_is_of(found, names) for found in _PLACEHOLDER.finditer(str(value)))


def marked(value: Any, names: Collection[str]) -> Any:
    """With those placeholders spelt as validation knows them."""
    if not holds(value, names):
        return value
    if isinstance(value, dict):
        return {marked(key, names): marked(item, names) for key, item in value.items()}
    if isinstance(value, list):
        return [marked(item, names) for item in value]
    return _PLACEHOLDER.sub(lambda found: UNKNOWN_VALUE if _is_of(found, names) else found[0], value)


def _is_of(found: re.Match[str], names: Collection[str]) -> bool:
    """A template may have changed its case or its separators, or cut it short."""
    seen, is_whole = _plain(found[1]), found[0].endswith("}")
    return any(seen == name if is_whole else seen[:4] in name for name in map(_plain, names))


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
