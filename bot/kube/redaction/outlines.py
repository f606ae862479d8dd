"""The keys of the YAML or JSON that a Secret holds, without the values."""

import re
from typing import Any

from bot.kube import fields
from bot.kube.redaction.redactor import HIDDEN
from bot.kube.redaction.secrets import DATA, Hidden, is_password
from bot.plumbing import limits

# Under `tokens` or `apiKeys`, the keys may be the credentials.
_lists_credentials = re.compile(r"(?i)(passwords|tokens|secrets|keys|credentials|users)$").search
_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|\d+")
# Two letters that English seldom puts side by side, and chance does about every other time.
_ODD_PAIR = re.compile(
    r"(?=[jqxz][a-z]|[a-z][jqxz]|[^aeiouy\d]{2}|[aiuy][auy])"
    r"(?!(.)\1|[bcdfgpt][lr]|[cgpstw]h|[lnr][cdfgklmnpstv]|[bcdgkmpt]s|s[cklmpt]|[cpx]t|[mtx]p|mb|ck|ex|qu|iz|ze"
    r"|a[uy]|ia|ua)"
)


def outlined(tree: Any) -> Any:
    """A masked tree, in which a Secret's documents are opened and each of their values is a `Hidden`."""
    if isinstance(tree, list):
        return [outlined(item) for item in tree]
    if not isinstance(tree, dict):
        return tree
    return {
        key: {name: _data(name, one) for name, one in value.items()}
        if key in DATA and isinstance(value, dict)
        else outlined(value)
        for key, value in tree.items()
    }


def _data(name: str, value: Any) -> Any:
    if isinstance(value, Hidden) and _is_document(name, value.value):
        return _outline(name, value.value, 0)
    return outlined(value)


def _is_document(name: str, text: Any) -> bool:
    """A password such as `my: word` is valid YAML too, so one line needs a further sign."""
    if not isinstance(text, str):
        return False
    is_named = re.search(r"(?i)(ya?ml|json|values)$", name)
    return bool(is_named or "\n" in text.strip() or text.lstrip().startswith('{"'))


def _outline(name: str, value: Any, depth: int) -> Any:
    if is_password(name) or _lists_credentials(name) or depth > limits.YAML_NESTING:
        return Hidden(repr(value))
    if _is_document(name, value):
        value = fields.opened(value)
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        return [_outline("", item, depth + 1) for item in value]
    if not isinstance(value, dict):
        return Hidden(repr(value))  # as text, or true would equal 1
    shown = {key: _outline(key, one, depth + 1) for key, one in value.items() if _is_field_name(key)}
    rest = {key: one for key, one in value.items() if key not in shown}
    return shown | {HIDDEN: Hidden(rest)} if rest else shown


def _is_field_name(key: str) -> bool:
    """Whether it reads as words, like `podCIDRs` or `s3-bucket`, and not as something drawn at random."""
    if not re.fullmatch(r"[A-Za-z_.][\w./-]{,99}", key, re.ASCII) or re.search(r"\d{4}|[a-z]{24}", key):
        return False
    words = [word.lower() for word in _WORD.findall(re.sub(r"(?i)k8s|ipv[46]", "", key))]
    oddities = sum(len(_ODD_PAIR.findall(word)) + (len(word) <= 2) for word in words)
    return oddities <= (4 if len(key) <= 6 else 2 + len(key) // 20)
