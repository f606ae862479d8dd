"""Reading a `Usage` from the actions of a template, or of a text that `tpl` may run."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from bot.model.usage import Usage
from bot.templates import pieces
from bot.templates.expressions import Call, Expression, Literal, Selection, parse
from bot.templates.stand_ins import DRAWS, ORDERS

# Only an action with one of these words is worth parsing.
_WORDS = re.compile(
    rf"Release\b(?!\.(?:Name|Namespace|Service)\b)|Is(?:Install|Upgrade)|Revision|Files|APIVersions|to[A-Z]"
    rf"|\b(?:lookup|tpl|{'|'.join((*DRAWS, *ORDERS))})\b"
)
_OF_REVISION = {"IsInstall", "IsUpgrade", "Revision"}
_IGNORES_ORDER = {"sortAlpha", "len", "has"}
_DIGESTS = re.compile(r"sha\d+sum|adler32sum|b\d\denc|len|trunc")
_PRINTS_WHOLE = re.compile(r"to(?:Yaml\w*|\w*Json|Toml|String)")
_CONTEXTS = {"context", "root", "ctx"}

_Use = tuple[str, str]  # a field of Usage, and an item of it


def of_text(text: str, is_template: bool) -> Usage:
    found: dict[str, Any] = defaultdict(frozenset)
    for field, item in set(_in_text(text, is_template)):
        found[field] |= {item}
    return Usage(**found)


def _in_text(text: str, is_template: bool) -> Iterator[_Use]:
    for pipeline in filter(_WORDS.search, pieces.pipelines(text)):
        todo: list[tuple[Expression | str, tuple[str, ...]]] = [(parse(pipeline), ())]
        for expression, callers in todo:
            if isinstance(expression, Literal):
                yield from _in_literal(expression.text)
            elif isinstance(expression, Selection):
                yield from _in_selection(expression)
                todo.append((expression.of, callers))
            elif isinstance(expression, Call):
                yield from _in_call(expression, callers, is_template)
                arguments = expression.arguments[1:] if _named_files(expression) else expression.arguments
                todo += [(argument, (*callers, expression.function)) for argument in arguments]


def _in_literal(text: str) -> Iterator[_Use]:
    """A text may be a key for `index`, or a part of a template that is put together for `tpl`."""
    words = set(re.findall(r"\w+", text))
    if words & _OF_REVISION or re.search(r"(^|\.)Release(\.?$|\.%)", text):
        yield from (("traits", "revision"), ("traits", "number"))
    if text == "Files":
        yield "prefixes", ""
    if text in DRAWS:
        yield "traits", "tpl-draws"
    yield from _in_text(text.replace('\\"', '"'), is_template=False)


def _in_selection(selection: Selection) -> Iterator[_Use]:
    keys = selection.keys
    if _OF_REVISION.intersection(keys) or keys[-1:] == ("Release",):
        yield "traits", "revision"
    if "Revision" in keys or keys[-1:] == ("Release",):
        yield "traits", "number"
    if "Files" in keys:
        yield "prefixes", ""


def _in_call(call: Call, callers: tuple[str, ...], is_template: bool) -> Iterator[_Use]:
    function, arguments = call
    texts = [one.text for one in arguments if isinstance(one, Literal)]
    first = arguments[0] if arguments else None
    if named := _named_files(call):
        yield named
    elif not function and isinstance(first, Selection) and first.keys[-2:] == ("APIVersions", "Has"):
        yield from (("apis", text) for text in texts)
    elif function == "lookup":
        yield "traits", "lookup"
        if all(isinstance(one, Literal) for one in arguments[:2]):
            yield "lookups", " ".join(texts[:2])
    elif function in ORDERS and arguments and _IGNORES_ORDER.isdisjoint(callers):
        yield "traits", "order" if is_template else "tpl-draws"
    elif (function in DRAWS and not is_template) or (function == "tpl" and _is_assembled(first)):
        yield "traits", "tpl-draws"
    elif _PRINTS_WHOLE.fullmatch(function) and isinstance(first, Selection):
        if first == Selection("$", ()):
            yield "prefixes", ""
        # If the whole context is printed, the render shows it. A digest of it does not.
        if (not first.keys or first.keys[-1] in _CONTEXTS) and any(map(_DIGESTS.fullmatch, callers)):
            yield from (("traits", "revision"), ("traits", "number"))


def _named_files(call: Call) -> _Use | None:
    """For a method of `.Files` that is given a plain text."""
    match call:
        case Call("", (Selection(_, (*_, "Files", method)), Literal(name))) if "\\" not in name:
            return ("prefixes", re.split(r"[*?\[{]", name)[0]) if method == "Glob" else ("files", name)
    return None


def _is_assembled(text: Expression | None) -> bool:
    """Whether a text for `tpl` is put together from parts, so that no part shows what it calls."""
    if not isinstance(text, Call):
        return False
    return text.function in ("print", "printf", "cat", "replace", "b64dec") or any(
        map(_is_assembled, text.arguments)
    )
