"""The pipelines within a Go template's actions."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from bot.plumbing import limits

STRING = r'"(?:\\.|[^"\\\n])*+"|`[^`]*+`|' + r"'(?:\\.|[^'\\\n])*+'"
_TOKEN = re.compile(rf"{STRING}|[(|]|\)[\w.]*|[^\s()|\"`']+")


class Literal(NamedTuple):
    text: str


class Selection(NamedTuple):
    """`.a.b`, `$x.a` or `(pipeline).a`."""

    of: "str | Expression"  # `.`, a variable, or what the parentheses hold
    keys: tuple[str, ...]


class Call(NamedTuple):
    function: str
    arguments: tuple["Expression", ...]  # what is piped in comes last

    @property
    def included(self) -> str:
        """The name of the `define` that it runs, if that is spelt out."""
        name = self.arguments[0] if self.function in ("include", "template") and self.arguments else None
        return name.text if isinstance(name, Literal) else ""


Expression = Literal | Selection | Call


def parse(pipeline: str) -> Expression:
    return _pipeline(iter(_TOKEN.findall(pipeline)), 0)[0]


def parts(expression: Expression) -> Iterator[Expression]:
    """The expression and all within it, the outermost first."""
    todo = [expression]
    while todo:
        yield (one := todo.pop())
        if isinstance(one, Call):
            todo += one.arguments
        elif isinstance(one, Selection) and not isinstance(one.of, str):
            todo.append(one.of)


def calls(expression: Expression) -> Iterator[Call]:
    return (one for one in parts(expression) if isinstance(one, Call))


def _pipeline(tokens: Iterator[str], depth: int) -> tuple[Expression, str]:
    """Up to the closing parenthesis, which is returned with the keys that follow it."""
    piped: list[Expression] = []
    words: list[Expression] = []
    for token in tokens:
        if token[0] == ")":
            return _command(words, piped), token
        if token == "|":
            piped, words = [_command(words, piped)], []
        elif token == "(" and depth < limits.YAML_NESTING:
            inner, closing = _pipeline(tokens, depth + 1)
            words.append(Selection(inner, _keys(closing)) if "." in closing else inner)
        else:
            words.append(_word(token))
    return _command(words, piped), ""


def _command(words: list[Expression], piped: list[Expression]) -> Expression:
    first, *rest = words or [Literal("")]
    if isinstance(first, Call):
        return Call(first.function, (*first.arguments, *rest, *piped))
    return Call("", (first, *rest, *piped)) if rest or piped else first  # a method, such as .Files.Get


def _word(token: str) -> Expression:
    if token[0] in "\"`'":
        return Literal(token[1:-1])
    if token[0] in ".$":
        return Selection(token.partition(".")[0] or ".", _keys(token))
    if token[0].isalpha() and token not in ("true", "false", "nil"):
        return Call(token.partition(".")[0], ())
    return Literal(token)


def _keys(token: str) -> tuple[str, ...]:
    return tuple(filter(None, token.split(".")[1:]))
