"""Keeping the values of Secrets out of what daytwo prints."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from bot.kube import fields
from bot.kube.objects import Ref, Resource, is_secret, mapping_at

HIDDEN = "(hidden)"

_SECRET_KEY = re.compile(r"(?i)(passw(or)?d|passphrase|token|secret|(api|access|private|secret)_?key)$")
_SHORTEST = 4
_UNMISTAKABLE = 12


def holds_secret(ref: Ref, path: fields.FieldPath) -> bool:
    """Whether a field is, or contains, a Secret's data, or is named like a password."""
    if is_secret(ref) and (not path or path[0] in ("data", "stringData")):
        return True
    in_patch = "patch" in path and "data" in path  # the patch's target may be a Secret
    return in_patch or "stringData" in path or bool(path and _SECRET_KEY.search(str(path[-1])))


def shown(ref: Ref, path: fields.FieldPath, value: Any, width: int = 100) -> str:
    """A field's value on one line, for a finding. Every value that a check prints goes through here."""
    if value is fields.MISSING:
        return repr(value)
    nested = isinstance(value, dict | list) and any(
        holds_secret(ref, inner) for inner, _ in fields.leaves(value, path=path)
    )
    if nested or holds_secret(ref, path):
        return HIDDEN
    text = json.dumps(value, ensure_ascii=False)
    # Cut between words: the rest of a Secret's value could not be recognised and scrubbed later.
    return text if len(text) <= width else re.sub(r"[^\s,:\[{]*$", "", text[:width]) + "…"


def passwords(values: Any) -> Iterator[str]:
    """The texts under keys named like a password."""
    for path, value in fields.leaves(values, enter=lambda _: False):
        if path and isinstance(value, str) and "{{" not in value and _SECRET_KEY.search(str(path[-1])):
            yield value


def parts(value: str) -> Iterator[str]:
    """What could be printed of a Secret's value by itself: a password in its YAML, or a line of a key."""
    opened = fields.opened(value)
    if isinstance(opened, dict | list):
        yield from passwords(opened)
    else:
        yield from (line.strip() for line in value.splitlines() if len(line.strip()) >= _UNMISTAKABLE)


def values_of(resources: Iterable[Resource]) -> Iterator[str]:
    for resource in resources:
        if is_secret(resource.ref):
            body = fields.readable(resource.body)
            for value in (mapping_at(body, "data") | mapping_at(body, "stringData")).values():
                if isinstance(value, str):
                    yield value.strip()


def scrub(text: str, secrets: Iterable[str]) -> str:
    """The text less those values, plain or in base64: the net under messages that a chart words itself."""
    for secret in secrets:
        if _SHORTEST <= len(secret) <= len(text):
            encoded = base64.b64encode(secret.encode(errors="replace")).decode()
            for form in (secret, json.dumps(secret)[1:-1], encoded):
                if form in text and len(form) >= _UNMISTAKABLE:
                    text = text.replace(form, HIDDEN)
                elif form in text:
                    text = re.sub(rf"(?<![\w./-]){re.escape(form)}(?![\w/-]|\.\w)", HIDDEN, text)
    return text
