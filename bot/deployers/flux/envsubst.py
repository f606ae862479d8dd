"""`${VAR}` expressions, with the meaning that Flux gives them (fluxcd/pkg, envsubst).

That is not quite a shell's: `$VAR` is plain text, `$$` is one dollar, `${A-b}` is a mistake, and
`:?` and `:+` give a default just as `:-` does.
"""

import re
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from bot.kustomize.inputs import OutOfSight
from bot.model.unknown import placeholder
from bot.plumbing import limits
from bot.plumbing.errors import BadInput

_DEEPEST = 20
_OPENING = re.compile(r"\$\$|\$\{")
_HEAD = re.compile(r"(?P<length>#)?(?P<name>\w+)(?P<operator>:[-=?+]|[:=]|,,?|\^\^?|/[/#%]?|##?|%%?|)")
_DEFAULTS = ("=", ":=", ":-", ":?", ":+")
_CASES: dict[str, Callable[[str], str]] = {
    ",": lambda value: value[:1].lower() + value[1:],
    ",,": str.lower,
    "^": lambda value: value[:1].upper() + value[1:],
    "^^": str.upper,
}
_WORD = re.compile(r"(?:(?!\$\{)[^}])+")
_OFFSET = re.compile(r"(?:(?!\$\{)[^:}])+")
_PATTERN = re.compile(r"(?:\\[/\\]|\$\$|(?!\$\{)[^/])+")
_REPLACEMENT = re.compile(r"(?:\$\$|(?!\$\{)[^}])+")
_ESCAPED = re.compile(r"\\([/\\])|\$(\$)")
_COLONS, _SLASHES = re.compile(":+"), re.compile("/+")


class Expression(NamedTuple):
    name: str
    operator: str
    arguments: tuple["str | Expression", ...]


Template = tuple[str | Expression, ...]


def parse(text: str) -> Template:
    parts: list[str | Expression] = []
    position = 0
    while opening := _OPENING.search(text, position):
        parts.append(text[position : opening.start()])
        reader = _Parser(text, opening.end())
        parts.append("$" if opening[0] == "$$" else reader.expression(0))
        position = reader.position
    return (*parts, text[position:])


class _Parser:
    def __init__(self, text: str, position: int) -> None:
        self.text = text
        self.start = self.position = position

    def expression(self, depth: int) -> Expression:
        head = self._take(_HEAD)
        operator = head["operator"]
        if depth > _DEEPEST or (head["length"] and operator):
            raise self._problem()
        arguments: list[str | Expression] = []
        if operator in _DEFAULTS:
            while not self._at("}"):
                arguments.append(self._argument(_WORD, depth))
        elif operator.startswith((":", "/")):
            first, between, second = (
                (_OFFSET, _COLONS, _WORD) if operator == ":" else (_PATTERN, _SLASHES, _REPLACEMENT)
            )
            arguments.append(self._argument(first, depth))
            if operator != ":" or not self._at("}"):
                self._take(between)
                if operator == ":" or not self._at("}"):
                    arguments.append(self._argument(second, depth))
        elif operator.startswith(("#", "%")):
            arguments.append(self._argument(_WORD, depth))
        if not self._at("}"):
            raise self._problem()
        self.position += 1
        return Expression(head["name"], "length" if head["length"] else operator, tuple(arguments))

    def _argument(self, form: re.Pattern[str], depth: int) -> str | Expression:
        if self._at("${"):
            self.position += 2
            return self.expression(depth + 1)
        text = self._take(form)[0]
        return _ESCAPED.sub(r"\1\2", text) if form in (_PATTERN, _REPLACEMENT) else text

    def _at(self, text: str) -> bool:
        return self.text.startswith(text, self.position)

    def _take(self, form: re.Pattern[str]) -> re.Match[str]:
        match = form.match(self.text, self.position)
        if not match:
            raise self._problem()
        self.position = match.end()
        return match

    def _problem(self) -> BadInput:
        # Only as far as the name: what follows may be part of a password.
        start = re.match(r"\W?\w{0,40}\W?", self.text[self.start : self.start + 42])
        return BadInput(f"Flux cannot read the expression ${{{start[0].strip() if start else ''}…")


def evaluate(
    template: Template, values: Mapping[str, str | None], complete: bool
) -> tuple[str, list[str], set[str]]:
    """The text, the variables that it needed and that are not defined, and those that are not known.

    An expression stays as `${NAME}` when its value is not known: None, or absent from `values`
    that are not `complete`.
    """
    undefined: list[str] = []
    unknown: set[str] = set()
    room = limits.FILE_SIZE

    def spend(size: int) -> None:
        nonlocal room
        room -= size
        if room < 0:
            raise OutOfSight(f"its variables expand to more than {limits.FILE_SIZE // limits.MB} MB")

    def text_of(part: str | Expression) -> str:
        if isinstance(part, str):
            return part
        value = values.get(part.name, "" if complete else None)
        if value is None:
            unknown.add(part.name)
            return placeholder(part.name)
        spend(len(value))
        arguments = list(map(text_of, part.arguments))  # even a default that is not needed
        if part.operator in _DEFAULTS:
            return value or "".join(arguments)
        if part.name not in values:
            undefined.append(part.name)
        if part.operator == "//":
            spend(value.count(arguments[0]) * len(arguments[-1]))
        elif part.operator.startswith(("#", "%")):
            spend(len(value) ** 2 // 100)  # every length is tried
        return _transformed(value, part.operator, *arguments)

    return "".join(map(text_of, template)), list(dict.fromkeys(undefined)), unknown


def _transformed(value: str, operator: str, first: str = "", second: str | None = None) -> str:
    match operator:
        case "length":
            return str(len(value.encode(errors="replace")))
        case "," | ",," | "^" | "^^":
            return _CASES[operator](value)
        case ":":
            try:
                return value[int(first) :][: None if second is None else int(second)]
            except ValueError:
                return value
        case "/" | "//":
            return value.replace(first, second or "", 1 if operator == "/" else -1)
        case "/#" if second is not None and value.startswith(first):
            return second + value.removeprefix(first)
        case "/%" if second is not None and value.endswith(first):
            return value.removesuffix(first) + second
        case "#" | "##" | "%" | "%%":
            sizes = range(1, len(value) + 1)[:: -1 if len(operator) == 2 else 1]
            if operator[0] == "#":
                return next((value[size:] for size in sizes if fnmatchcase(value[:size], first)), value)
            return next((value[:-size] for size in sizes if fnmatchcase(value[-size:], first)), value)
    return value
