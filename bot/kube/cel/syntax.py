"""CEL's grammar. A node is its kind, as the interpreter names it, and then its parts."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from bot.kube.cel import library
from bot.kube.cel.values import Failure

Node = tuple[Any, ...]

_LONGEST = 100_000  # characters
_DEEPEST = 100  # nodes, which keeps the interpreter within Python's stack
_TOKEN = re.compile(
    r"""//[^\n]*|[bB]?[rR](?:"{3}.*?"{3}|'{3}.*?'{3}|"[^"\n]*"|'[^'\n]*')"""
    r"""|[bB]?("{3}|'{3}|"|')(?:\\.|[^\\])*?\1|`[-\w./ ]+`"""
    r"|0[xX]\w+|(?:\d*\.)?\d+(?:[eE][-+]?\d+|[uU])?|\w+|[=!<>]=|&&|\|\||\S",
    re.ASCII | re.DOTALL,
)
_LEVELS = ("||", "&&", "== != < <= > >= in", "+ -", "* / %")
_BINDING = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators.split()}
_FUNCTIONS = library.NAMES | {"cel.bind"}
_WORDS = {"true": True, "false": False, "null": None}
# By name and number of arguments: how many of those are variables.
_MACROS = {
    **{(name, count + 1): count for name in ("all", "exists", "existsOne", "exists_one") for count in (1, 2)},
    **{(name, 2): 1 for name in ("map", "filter", "sortBy", "optMap", "optFlatMap")},
    **{(f"transform{name}", count): 2 for name in ("List", "Map", "MapEntry") for count in (3, 4)},
    ("map", 3): 1,
}


class Malformed(Failure):
    def __init__(self, cause: str, offset: int) -> None:
        super().__init__(cause)
        self.offset = offset


class Parsed(NamedTuple):
    tree: Node
    variables: list[str]  # that it reads and does not bind itself
    functions: list[str]


@lru_cache(maxsize=1024)
def parse(source: str) -> Parsed:
    if len(source) > _LONGEST:
        raise Malformed(f"it has more than {_LONGEST:,} characters", 0)
    parser = _Parser(source)
    return Parsed(parser.until(""), parser.variables, parser.functions)


class _Parser:
    def __init__(self, source: str) -> None:
        self.tokens = (found for found in _TOKEN.finditer(source) if not found[0].startswith("//"))
        self.ahead, self.offset, self.end, self.depth = "", 0, len(source.rstrip()), 0
        self.variables: list[str] = []
        self.functions: list[str] = []
        self.take()

    def take(self) -> str:
        token, found = self.ahead, next(self.tokens, None)
        self.ahead, self.offset = (found[0], found.start()) if found else ("", self.end)
        return token

    def skips(self, token: str) -> bool:
        return self.ahead == token and self.take() == token

    def expecting(self, wanted: str) -> Malformed:
        return Malformed(f"mismatched input '{self.ahead[:40] or '<EOF>'}' expecting {wanted}", self.offset)

    def descend(self) -> None:
        self.depth += 1
        if self.depth > _DEEPEST:
            raise Malformed("it is nested too deeply", self.offset)

    def until(self, end: str) -> Node:
        node = self.expression()
        if not self.skips(end):
            raise self.expecting(end or "an operator")
        return node

    def several(self, each: Callable[[], Any], end: str) -> list[Any]:
        items = []
        while not self.skips(end):
            items.append(each())
            if not self.skips(",") and self.ahead != end:
                raise self.expecting(f", or {end}")
        return items

    def expression(self) -> Node:
        self.descend()
        node = self.binary(0)
        node = ("choice", node, self.until(":"), self.expression()) if self.skips("?") else node
        self.depth -= 1
        return node

    def binary(self, level: int) -> Node:
        depth, node = self.depth, self.unary()
        while _BINDING.get(self.ahead, -1) >= level:
            operator = self.take()
            sides = [node, self.binary(_BINDING[operator] + 1)]
            if node[:2] == ("logic", operator):
                node[2].append(sides[1])
            else:
                self.descend()
                node = "logic" if operator in ("||", "&&") else "call", operator, sides
        self.depth = depth
        return node

    def unary(self) -> Node:
        self.descend()
        if self.ahead in ("!", "-"):
            return "call", f"{self.take()}_", [self.unary()]
        node = self.primary()
        while self.ahead in (".", "["):
            self.descend()
            is_index, is_optional = self.take() == "[", self.skips("?")
            if not is_index and not re.fullmatch(r"[A-Za-z_]\w*|`.+`", self.ahead):
                raise self.expecting("a field")
            key = self.until("]") if is_index else ("literal", self.take().strip("`"))
            if not is_index and self.skips("("):
                node = self.method(node, key[1])
            else:
                node = (
                    ("select", node, key, is_optional) if is_index or is_optional else ("field", node, key[1])
                )
        return node

    def method(self, target: Node, name: str) -> Node:
        if target[0] == "name" and (whole := f"{target[1]}.{name}") in _FUNCTIONS:
            self.variables.pop()
            return self.function(whole)
        start = len(self.variables)
        arguments = self.several(self.expression, ")")
        if count := _MACROS.get((name, len(arguments))):
            return "macro", name, target, self.bound(arguments[:count], start), arguments[count:]
        if name in ("or", "orValue") and len(arguments) == 1:
            return "otherwise", name, target, *arguments
        self.functions.append(name)
        return "call", name, [target, *arguments]

    def function(self, name: str) -> Node:
        if name == "cel.bind":
            variable, value = self.until(","), self.until(",")
            start, body = len(self.variables), self.until(")")
            [name] = self.bound([variable], start)
            self.variables.remove(name)
            return "bind", name, value, body
        arguments = self.several(self.expression, ")")
        if name == "has":
            if [node[0] for node in arguments] != ["field"]:
                raise Malformed("has takes one field, as in has(a.b)", self.offset)
            return "has", *arguments[0][1:]
        self.functions.append(name)
        return "call", name, arguments

    def bound(self, nodes: list[Node], start: int) -> list[str]:
        if any(node[0] != "name" for node in nodes):
            raise Malformed("a macro takes the name of a variable first", self.offset)
        names = [node[1] for node in nodes]
        self.variables[start:] = [name for name in self.variables[start:] if name not in names]
        return names

    def primary(self) -> Node:
        if self.skips("("):
            return self.until(")")
        if self.skips("["):
            return "items", self.several(lambda: (self.skips("?"), self.expression()), "]")
        if self.skips("{"):
            return "entries", self.several(lambda: (self.skips("?"), self.until(":"), self.expression()), "}")
        if self.ahead in _WORDS or not (self.ahead.isidentifier() and self.ahead.isascii()):
            try:
                value = _literal(self.ahead)
            except (KeyError, OverflowError, ValueError):
                raise self.expecting("expression") from None
            self.take()
            return "literal", value
        name = self.take()
        if self.skips("("):
            return self.function(name)
        self.variables.append(name)
        return "name", name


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
