"""CEL's grammar. A node is the name of a method of the interpreter, and then its arguments."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

Node = tuple[Any, ...]

_LONGEST = 10_000  # characters
_TOKEN = re.compile(
    r"""//[^\n]*|[bB]?[rR](?:"{3}.*?"{3}|'{3}.*?'{3}|"[^"\n]*"|'[^'\n]*')"""
    r"""|[bB]?("{3}|'{3}|"|')(?:\\.|[^\\])*?\1"""
    r"|0[xX]\w+|(?:\d*\.)?\d+(?:[eE][-+]?\d+|[uU])?|\w+|[=!<>]=|&&|\|\||\S",
    re.ASCII | re.DOTALL,
)
_LEVELS = ("||", "&&", "== != < <= > >= in", "+ -", "* / %")
_BINDING = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators.split()}
_WORDS = {"true": True, "false": False, "null": None}
_MACROS = {
    *("all", "exists", "exists_one", "existsOne", "map", "filter", "sortBy", "optMap", "optFlatMap"),
    *("transformList", "transformMap", "transformMapEntry"),
}


@lru_cache(maxsize=1024)
def parse(source: str) -> tuple[Node, set[str]]:
    """The tree and the names in it, or ValueError."""
    if len(source) > _LONGEST:
        raise ValueError
    parser = _Parser(source)
    return parser.until(""), parser.names


class _Parser:
    def __init__(self, source: str) -> None:
        self.tokens = (found[0] for found in _TOKEN.finditer(source) if not found[0].startswith("//"))
        self.ahead = next(self.tokens, "")
        self.names: set[str] = set()

    def take(self) -> str:
        token, self.ahead = self.ahead, next(self.tokens, "")
        return token

    def skips(self, token: str) -> bool:
        return self.ahead == token and self.take() == token

    def until(self, end: str) -> Node:
        node = self.expression()
        if not self.skips(end):
            raise ValueError
        return node

    def several(self, each: Callable[[], Any], end: str) -> list[Any]:
        items = []
        while not self.skips(end):
            items.append(each())
            if not self.skips(",") and self.ahead != end:
                raise ValueError
        return items

    def expression(self) -> Node:
        node = self.binary(0)
        return ("choice", node, self.until(":"), self.expression()) if self.skips("?") else node

    def binary(self, level: int) -> Node:
        node = self.unary()
        while _BINDING.get(self.ahead, -1) >= level:
            operator = self.take()
            sides = [node, self.binary(_BINDING[operator] + 1)]
            node = (
                ("logic", operator == "||", sides) if operator in ("||", "&&") else ("call", operator, sides)
            )
        return node

    def unary(self) -> Node:
        if self.ahead in ("!", "-"):
            return "call", f"{self.take()}_", [self.unary()]
        node = self.primary(self.take())
        while self.ahead in (".", "["):
            is_index, is_optional = self.take() == "[", self.skips("?")
            key = self.until("]") if is_index else ("literal", self.take())
            if not is_index and self.skips("("):
                kind = "macro" if key[1] in _MACROS else "call"
                node = kind, key[1], [node, *self.several(self.expression, ")")]
            else:
                node = "select", node, key, is_optional
        return node

    def primary(self, token: str) -> Node:
        if token == "(":
            return self.until(")")
        if token == "[":
            return "items", self.several(lambda: (self.skips("?"), self.expression()), "]")
        if token == "{":
            return "entries", self.several(lambda: (self.skips("?"), self.until(":"), self.expression()), "}")
        if token in _WORDS or not token.isidentifier():
            return "literal", _literal(token)
        if self.skips("("):
            return "has" if token == "has" else "call", token, self.several(self.expression, ")")
        self.names.add(token)
        return "name", token


def _literal(token: str) -> Any:
    if quoted := re.fullmatch(r"""([bB]?)([rR]?)("{3}|'{3}|"|')(.*)\3""", token, re.DOTALL):
        is_bytes, is_raw, _, text = quoted.groups()
        text = text.encode().decode("latin-1") if is_bytes else text
        text = text if is_raw else re.sub(r"\\(?:[xX]..|u.{4}|U.{8}|[0-3][0-7]{2}|.)", _unescaped, text)
        return text.encode("latin-1") if is_bytes else text
    if re.fullmatch(r"(?:0[xX][\da-fA-F]{1,16}|\d{1,20})[uU]?", token):
        return int(token.rstrip("uU"), 16 if "x" in token.lower() else 10)
    return _WORDS[token] if token in _WORDS else float(token)


def _unescaped(found: re.Match[str]) -> str:
    letter, rest = found[0][1], found[0][2:]
    if rest:
        return chr(int(letter + rest, 8) if letter.isdigit() else int(rest, 16))
    return dict(zip("abfnrtv\\?\"'`", "\a\b\f\n\r\t\v\\?\"'`", strict=True))[letter]
