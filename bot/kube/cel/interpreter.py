"""Evaluates an expression's tree. Every step is paid for, which bounds both time and memory."""

import re
from collections.abc import Callable
from typing import Any

from bot.kube.cel import library
from bot.kube.cel.budget import Budget
from bot.kube.cel.syntax import Node
from bot.kube.cel.values import (
    TYPES,
    Absent,
    Failure,
    Optional,
    Record,
    Unknown,
    known,
    reaches,
    type_name,
    type_of,
)

Scope = dict[str, Any]

_UNBOUND = Failure("reads a variable that is unknown")
_ESCAPES = {"underscores": "__", "dot": ".", "dash": "-", "slash": "/"}
_ESCAPED = re.compile(r"__(underscores|dot|dash|slash)__|^__([a-z]+)__$")
# Each is given the items or keys that a macro went over, and what its last argument came to for each.
_COLLECTORS: dict[str, Callable[[list[Any], list[Any]], Any]] = {
    **dict.fromkeys(("map", "transformList"), lambda _, results: results),
    **dict.fromkeys(("exists_one", "existsOne"), lambda items, _: len(items) == 1),
    "filter": lambda items, _: items,
    "optMap": lambda _, results: Optional(results),
    "optFlatMap": lambda _, results: results[0] if results else Optional(),
}


class Interpreter:
    """It raises Failure for an expression's error, Unknown, and Spent."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget

    def run(self, node: Node, scope: Scope) -> Any:
        self.budget.spend(1)
        # These three are most of any expression, so they are spared a call of their own.
        kind = node[0]
        if kind == "literal":
            return node[1]
        if kind == "name":
            value = scope[node[1]] if node[1] in scope else TYPES.get(node[1], _UNBOUND)
        elif kind == "field":
            holder, key = self.run(node[1], scope), node[2]
            value = holder[key] if type(holder) is dict and key in holder else self._item(holder, key, False)
        else:
            value = getattr(self, kind)(scope, *node[1:])
        return known(value) if isinstance(value, Exception) else value

    def condition(self, node: Node, scope: Scope) -> bool:
        outcome = self.run(node, scope)
        if type(outcome) is not bool:
            raise Failure(f"gives {type_name(outcome)}, not true or false")
        return outcome

    def expect(self, node: Node, scope: Scope, *kinds: type) -> Any:
        value = self.run(node, scope)
        if type_of(value) not in kinds:
            raise Failure(f"applies an operator or function to the wrong types: {type_name(value)}")
        return value

    def items(self, scope: Scope, items: list[Node]) -> list[Any]:
        return [value for is_optional, item in items for value in self._present(is_optional, item, scope)]

    def entries(self, scope: Scope, entries: list[Node]) -> dict[Any, Any]:
        return {
            self.expect(key, scope, str, int, bool): value
            for is_optional, key, item in entries
            for value in self._present(is_optional, item, scope)
        }

    def _present(self, is_optional: bool, node: Node, scope: Scope) -> Any:
        return self.expect(node, scope, Optional) if is_optional else [self.run(node, scope)]

    def choice(self, scope: Scope, test: Node, then: Node, otherwise: Node) -> Any:
        return self.run(then if self.condition(test, scope) else otherwise, scope)

    def logic(self, scope: Scope, operator: str, sides: list[Node]) -> bool:
        is_or = operator == "||"
        return reaches(is_or, lambda side: self.condition(side, scope), sides) == is_or

    def has(self, scope: Scope, target: Node, key: str) -> bool:
        return bool(self._item(self.run(target, scope), key, True))

    def select(self, scope: Scope, target: Node, index: Node, is_optional: bool) -> Any:
        holder, key = self.run(target, scope), self.expect(index, scope, str, int, float, bool)
        return self._item(holder, int(key) if type(key) is float and key.is_integer() else key, is_optional)

    def _item(self, holder: Any, key: Any, is_optional: bool) -> Any:
        self.budget.read(key)
        if isinstance(holder, Optional):
            if not holder:
                return holder
            holder, is_optional = known(holder[0]), True
        if isinstance(holder, Record) and isinstance(key, str) and "__" in key:
            key = _ESCAPED.sub(lambda found: found[2] or _ESCAPES[found[1]], key)
        if not isinstance(holder, dict) and not (isinstance(holder, list) and type(key) is int):
            raise Failure("reads a field of null, or of something else that has no fields")
        if key in holder if isinstance(holder, dict) else 0 <= key < len(holder):
            # A placeholder may come to nothing, so not even its presence is known.
            return Optional([known(holder[key])]) if is_optional else holder[key]
        if is_optional:
            return Optional()
        raise Absent(key) if isinstance(holder, dict) else Failure("reads past the end of a list")

    def otherwise(self, scope: Scope, name: str, target: Node, fallback: Node) -> Any:
        first = self.expect(target, scope, Optional)
        return self.run(fallback, scope) if not first else first if name == "or" else first[0]

    def bind(self, scope: Scope, name: str, value: Node, body: Node) -> Any:
        try:
            bound = self.run(value, scope)
        except (Failure, Unknown) as error:
            bound = error
        return self.run(body, scope | {name: bound})

    def call(self, scope: Scope, name: str, nodes: list[Node]) -> Any:
        return library.call(self.budget, name, [self.run(node, scope) for node in nodes])

    def macro(self, scope: Scope, name: str, target: Node, names: list[str], nodes: list[Node]) -> Any:
        holder = self.expect(target, scope, *((Optional,) if name.startswith("opt") else (list, dict)))
        # A single variable takes the keys of a map, and the items of a list.
        first = 0 if len(names) == 2 or isinstance(holder, dict) else 1
        pairs = holder.items() if isinstance(holder, dict) else enumerate(holder)
        rounds = ((pair[first], scope | dict(zip(names, pair[first:], strict=False))) for pair in pairs)
        if name in ("all", "exists"):
            is_any = name == "exists"
            return reaches(is_any, lambda each: self.condition(nodes[0], each[1]), rounds) == is_any
        has_test = len(nodes) == 2 or name in ("filter", "exists_one", "existsOne")
        items, results = [], []
        for item, inner in rounds:
            if not has_test or self.condition(nodes[0], inner):
                items.append(item)
                results += [self.run(body, inner) for body in nodes[has_test:]]
        if name in _COLLECTORS:
            return _COLLECTORS[name](items, results)
        return library.call(self.budget, f"{name} of", [items, results])
