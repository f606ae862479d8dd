"""What is secret. A Secret can be anywhere: in a Flux patch, a HelmRelease's values, a here-document."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from bot.kube import documents, fields
from bot.kube.objects import Body, Ref, is_secret
from bot.plumbing import limits

_WORDS = "passw(?:or)?d|passphrase|token|secret"
_PASSWORD = rf"(?:{_WORDS}|(?:api|access|private|secret)_?key)"
is_password = re.compile(rf"(?i){_PASSWORD}$").search
# Looser, for a key that is known to be a Secret's, and for a line that is only withheld.
names_credential = re.compile(rf"(?i){_WORDS}|cookie|[\w.-]key$").search
may_hold_password = re.compile(rf"(?i){_WORDS}|pass|pwd|credential|bearer|auth|key\b|://\S*@").search

DATA = ("data", "stringData")
_SECRET_IN_TEXT = re.compile(r"""\bkind["']?\s*:\s*["']?Secret\b|--from-literal\b""")
_DATA_IN_TEXT = re.compile(r"""\b(?:data|stringData)["']?\s*:|--from-literal\b""")
_ASSIGNED = re.compile(rf"""(?i)(?:{_PASSWORD} ?=|--from-literal[= ]["']?[\w.-]+=) ?["']?([^\s"']+)""")
# A URL's password, a token in the place of its user, or one in its query.
_IN_URL = re.compile(
    r"""://[^\s/:@"']*:([^\s/"']+)@(?!sha256:)|https?://([^\s/:@"']{16,})@"""
    r"""|[?&](?:\w*token|password|sig|signature)=([^\s&"']{8,})"""
)
_LINE = re.compile(r"(?m)^[ \t]*+(?!#|-----)(.{12,})")  # but no comment, nor the frame of a PEM block
_VARIABLE_OR_PATH = re.compile(r"\{\{.*\}\}|\$[({].*[)}]|\$[A-Z_]+|(/[a-z._-]+)+")
_NAME = re.compile(r"[a-z]+\d?[a-z]?([-_.][a-z]+\d?[a-z]?)*|[A-Z][A-Z\d]*(_[A-Z\d]+)+")


@dataclass(frozen=True)
class Hidden:
    """Compares like the value that it covers."""

    value: Any
    # Whether the value is secret wherever it is copied, or only passwords within it are.
    secret: Literal["whole", "within"] = field(default="whole", compare=False)

    def __repr__(self) -> str:
        """Lists are aligned by their items' `repr`. Python salts the hash anew in each process."""
        return f"Hidden({hash(repr(self.value)):x})"


class Reopened(list[Any]):
    """The documents of a text that had to be opened to hide something, and is to be printed as text."""


def is_secret_field(ref: Ref, path: fields.FieldPath) -> bool:
    """Whether the field is secret, judging by its path alone."""
    if is_secret(ref) and (not path or path[0] in DATA):
        return True
    in_patch = "patch" in path and "data" in path  # the patch's target may be a Secret
    return in_patch or "stringData" in path or bool(path and is_password(str(path[-1])))


def masked(value: Any, keep_text: bool = False, target: str | None = None, depth: int = 0) -> Any:
    """A copy with each secret as a `Hidden`, and embedded YAML and JSON opened.

    `target` is the kind that the enclosing patch applies to; empty for any kind.
    """
    if depth > limits.YAML_NESTING:
        return Hidden(value, "within")
    if isinstance(value, dict):
        body = fields.readable(value)
        return {key: _entry(body, key, keep_text, target, depth + 1) for key in body}
    if isinstance(value, list | tuple):
        return [masked(item, keep_text, target, depth + 1) for item in value]
    if not isinstance(value, str):
        return value
    opened = fields.opened(value)
    if isinstance(opened, str):
        writes_secret = _SECRET_IN_TEXT.search(value) and _DATA_IN_TEXT.search(value)
        return Hidden(value, "within") if writes_secret or _may_be_secret(target) else value
    covered = masked(opened, keep_text, target, depth + 1)
    if not keep_text:
        return covered
    if covered == opened:
        return value
    return Reopened(covered if len(documents.load_all(value)) > 1 else [covered])


def _entry(mapping: Body, key: str, keep_text: bool, target: str | None, depth: int) -> Any:
    value = mapping[key]
    if _is_secret_data(mapping, key, target):
        return {k: Hidden(v) for k, v in value.items()} if isinstance(value, dict) else Hidden(value)
    if key == "secretGenerator":
        return Hidden(value, "within")
    if type(value) in (str, int, float) and value != "":
        for name in map(str, (mapping.get("name"), mapping.get("path")) if key == "value" else (key,)):
            if is_password(name):
                # `existingSecret: db-login` and `secretKey: DB_LOGIN` name a Secret and its key.
                refers = "secret" in name.lower()[-10:] and _NAME.fullmatch(str(value))
                return Hidden(value, "within" if refers else "whole")
    # A patch's target says nothing of what lies deeper in it.
    is_patch = key == "patch" and isinstance(mapping.get("target"), dict)
    return masked(value, keep_text, str(mapping["target"].get("kind") or "") if is_patch else None, depth)


def _is_secret_data(mapping: Body, key: str, target: str | None) -> bool:
    if key == "value" and "op" in mapping:
        key, target = str(mapping.get("path")).strip("/").partition("/")[0], target or ""
    return key == "stringData" or (
        key == "data" and (mapping.get("kind") == "Secret" or _may_be_secret(target))
    )


def _may_be_secret(target: str | None) -> bool:
    """A target's kind is a regular expression, so all but the plain name of another kind may match."""
    return target is not None and (target == "Secret" or not target.isalnum())


def _assigned(text: str) -> list[str]:
    """The pattern is slow, and no match of it goes past the end of a line."""
    return [value for line in text.split("\n") if "=" in line for value in _ASSIGNED.findall(line)]


def values_in(tree: Any, depth: int = 0) -> Iterator[str]:
    """The secrets of a masked tree, and the parts of them that could be printed alone."""
    for _, leaf in fields.leaves(tree, enter=lambda _: False):
        if isinstance(leaf, str):
            yield from (secret for _, secret in in_urls(leaf))
        if isinstance(leaf, Hidden):
            for _, value in fields.leaves(leaf.value, lambda _: False):
                for text in {str(value).removesuffix(".0"), fields.decoded(str(value))}:
                    found, opened = (
                        _assigned(text) + [found[1] for found in in_urls(text)],
                        fields.opened(text),
                    )
                    if leaf.secret == "whole":
                        is_plain = isinstance(opened, str) and not text.startswith("#!")
                        found += [text, *(_LINE.findall(text) if is_plain else ())]
                    yield from (one for one in map(str.strip, found) if not _VARIABLE_OR_PATH.fullmatch(one))
                    if depth < 3 and not isinstance(opened, str):
                        yield from values_in(masked(opened), depth + 1)


def in_urls(text: str) -> Iterator[tuple[int, str]]:
    """The secrets in a text's addresses, each with where it starts."""
    if "://" in text:
        for found in _IN_URL.finditer(text):
            if not _VARIABLE_OR_PATH.fullmatch(secret := found[found.lastindex or 0]):
                yield found.start(found.lastindex or 0), secret


def as_secret(value: Any) -> Body:
    """An object that makes a secret of every value within, at any depth of YAML or JSON in a text."""
    leaves = (leaf for _, leaf in fields.leaves(value) if leaf is not None)
    return {"stringData": {str(number): leaf for number, leaf in enumerate(leaves)}}
