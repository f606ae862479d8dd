"""Objects with their embedded documents opened, and with what must not be printed covered up.

A Secret can hide anywhere: in a Flux patch, in a HelmRelease's values, in a script's here-document.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from bot import limits
from bot.kube import documents, fields, secrets
from bot.kube.objects import Body, Ref, dig

_NO_OBJECT = Ref("", "", "", "")
_DATA = ("data", "stringData")
# Go reads some of these as a boolean or a number where PyYAML sees no need for quotes.
_WORD_OR_NUMBER = re.compile(r"[yYnN]|[-+]?\.?\d[\w.+-]{0,99}")
_SECRET_IN_TEXT = re.compile(r"""\bkind["']?\s*:\s*["']?Secret\b|--from-literal\b""")
_DATA_IN_TEXT = re.compile(r"""\b(?:data|stringData)["']?\s*:|--from-literal\b""")


@dataclass(frozen=True)
class Hidden:
    """Compares like the value that it covers."""

    value: Any = field(repr=False)
    certain: bool = field(default=True, compare=False)  # a Secret's data, not merely named like a password


@dataclass(frozen=True)
class _Within:
    """Where a value stands."""

    depth: int = 0
    target: str | None = None  # the kind that the enclosing patch applies to; empty for any kind
    keep_text: bool = False


class _Reopened(list[Any]):
    """The documents of a text that had to be opened to hide something, and is to be printed as text."""


def masked(body: Body) -> Any:
    """For comparing: all embedded YAML and JSON is opened."""
    return _masked(fields.readable(body), _Within())


def covers(body: Body, path: fields.FieldPath) -> bool:
    """Whether a field that the object has is one that must not be printed."""
    value = fields.get(masked(body), path)
    return value is fields.MISSING or any(isinstance(leaf, Hidden) for _, leaf in fields.leaves(value))


def printed(body: Body, known: tuple[str, ...]) -> str:
    """As YAML. Embedded text stays as it was written, unless it holds a secret."""
    return _dump(_plain(_masked(body, _Within(keep_text=True)), known))


def lines(value: Any, known: tuple[str, ...]) -> list[str]:
    """A part of a masked object, as YAML. A text of several lines is those lines."""
    plain = _plain(value, known)
    if isinstance(plain, str) and "\n" in plain.rstrip("\n"):
        return plain.rstrip("\n").split("\n")
    return _dump(plain).removesuffix("...\n").rstrip("\n").split("\n")


def secret_values(bodies: Iterable[Body]) -> tuple[str, ...]:
    """What Secrets hold, to hide copies elsewhere too. The longest first, since one may hold another."""
    found: set[str] = set()
    public = {"true", "false"}  # and what names an object, such as a database's user
    for body in {id(body): body for body in bodies}.values():
        found.update(text.strip() for text in _covered_texts(masked(body)))
        public.update(str(dig(body, "metadata", key)) for key in ("name", "namespace"))
    return tuple(sorted(found - public, key=lambda text: (-len(text), text)))


def _covered_texts(tree: Any) -> Iterator[str]:
    for _, leaf in fields.leaves(tree, enter=lambda _: False):
        if isinstance(leaf, Hidden) and leaf.certain:
            for _, value in fields.leaves(leaf.value, enter=lambda _: False):
                if isinstance(value, str | int) and not isinstance(value, bool):
                    yield from (str(value), fields.decoded(str(value)))
                    yield from secrets.passwords(fields.opened(fields.decoded(value)))


def _masked(value: Any, within: _Within) -> Any:
    inner = _Within(within.depth + 1, within.target, within.keep_text)
    if within.depth > limits.YAML_NESTING:
        return Hidden(value, certain=False)
    if isinstance(value, dict):
        return _masked_mapping(value, inner)
    if isinstance(value, list):
        return [_masked(item, inner) for item in value]
    if not isinstance(value, str):
        return value
    opened = fields.opened(value)
    if isinstance(opened, str):
        writes_secret = _SECRET_IN_TEXT.search(value) and _DATA_IN_TEXT.search(value)
        patches_secret = within.target is not None and _may_be_secret(within.target)
        return Hidden(value, certain=False) if writes_secret or patches_secret else value
    covered = _masked(opened, inner)
    if not within.keep_text:
        return covered
    if covered == opened:
        return value
    several = len(documents.load_all(value)) > 1
    return _Reopened(covered if several else [covered])


def _masked_mapping(mapping: Body, within: _Within) -> Body:
    found = {}
    for key, value in mapping.items():
        if _is_secret_data(mapping, key, within.target):
            found[key] = (
                {k: Hidden(v) for k, v in value.items()} if isinstance(value, dict) else Hidden(value)
            )
        elif _is_password(mapping, key):
            found[key] = Hidden(value, certain=False)
        elif key == "patch" and isinstance(mapping.get("target"), dict):
            target = str(mapping["target"].get("kind") or "")
            found[key] = _masked(value, _Within(within.depth, target, within.keep_text))
        else:
            # A patch's target says nothing of what lies deeper in it.
            found[key] = _masked(value, _Within(within.depth, None, within.keep_text))
    return found


def _is_secret_data(mapping: Body, key: str, target: str | None) -> bool:
    if key == "data":
        return mapping.get("kind") == "Secret" or (target is not None and _may_be_secret(target))
    if key == "value" and "op" in mapping:
        first = str(mapping.get("path")).strip("/").partition("/")[0]
        return first == "stringData" or (first in _DATA and _may_be_secret(target or ""))
    return key in ("stringData", "secretGenerator")


def _may_be_secret(target: str) -> bool:
    """A target's kind is a regular expression, so all but the plain name of another kind may match."""
    return target == "Secret" or not target.isalnum()


def _is_password(mapping: Body, key: str) -> bool:
    """Named like one: by its key, or by the `name` of its variable or the `path` of its patch."""
    if type(mapping[key]) not in (str, int, float) or mapping[key] == "":
        return False
    names = (mapping.get("name"), mapping.get("path")) if key == "value" else (key,)
    return any(isinstance(name, str) and secrets.holds_secret(_NO_OBJECT, (name,)) for name in names)


def _plain(value: Any, known: tuple[str, ...]) -> Any:
    if isinstance(value, Hidden):
        return secrets.HIDDEN
    if isinstance(value, _Reopened):
        return "---\n".join(_dump(_plain(document, known)) for document in value)
    if isinstance(value, dict):
        return {key: _plain(item, known) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item, known) for item in value]
    return secrets.scrub(value, known) if isinstance(value, str) else value


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.Node:
        misread = _WORD_OR_NUMBER.fullmatch(text) and documents.load(text) != text
        style = "|" if "\n" in text else "'" if misread else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def _dump(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 30)
