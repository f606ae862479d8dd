"""Evaluates a rule's tree. Every step is paid for, which bounds both time and memory."""

import re
from typing import Any

from bot.kube.validation.budget import Budget
from bot.kube.validation.cel import library
from bot.kube.validation.cel.syntax import Node
from bot.kube.validation.cel.values import Optional, Record, known, reaches

Scope = dict[str, Any]

_ESCAPES = {"underscores": "__", "dot": ".", "dash": "-", "slash": "/"}
_ESCAPED = re.compile(r"__(underscores|dot|dash|slash)__|^__([a-z]+)__$")


class Interpreter:
    def __init__(self, budget: Budget) -> None:
        self.budget = budget

    def run(self, node: Node, scope: Scope) -> Any:
        self.budget.spend(1)
        return known(getattr(self, node[0])(scope, *node[1:]))

    def condition(self, node: Node, scope: Scope) -> bool:
        outcome = self.run(node, scope)
        if type(outcome) is not bool:
            raise TypeError
        return outcome

    def literal(self, scope: Scope, value: Any) -> Any:
        return value

    def name(self, scope: Scope, name: str) -> Any:
        return scope[name] if name in scope else library.TYPES[name]

    def items(self, scope: Scope, items: list[Node]) -> list[Any]:
        return [value for is_optional, item in items for value in self._present(is_optional, item, scope)]

    def entries(self, scope: Scope, entries: list[Node]) -> dict[Any, Any]:
        return {
            self.run(key, scope): value
            for is_optional, key, item in entries
            for value in self._present(is_optional, item, scope)
        }

    def _present(self, is_optional: bool, node: Node, scope: Scope) -> Any:
        return self.run(node, scope)[:1] if is_optional else [self.run(node, scope)]

    def choice(self, scope: Scope, test: Node, then: Node, otherwise: Node) -> Any:
        return self.run(then if self.condition(test, scope) else otherwise, scope)

    def logic(self, scope: Scope, is_or: bool, sides: list[Node]) -> bool:
        return reaches(is_or, lambda side: self.condition(side, scope), sides) == is_or

    def has(self, scope: Scope, _: str, arguments: list[Node]) -> bool:
        [(_, holder, key, _)] = arguments
        return bool(self.select(scope, holder, key, True))

    def select(self, scope: Scope, target: Node, index: Node, is_optional: bool) -> Any:
        holder, key = self.run(target, scope), self.run(index, scope)
        self.budget.read(key)
        if isinstance(holder, Optional):
            holder, is_optional = known(holder[0]) if holder else {}, True
        if isinstance(holder, Record) and "__" in key:
            key = _ESCAPED.sub(lambda found: found[2] or _ESCAPES[found[1]], key)
        if not isinstance(holder, dict | list):
            raise TypeError
        if key in holder if isinstance(holder, dict) else 0 <= key < len(holder):
            # A placeholder may come to nothing, so not even its presence is known.
            return Optional([known(holder[key])]) if is_optional else holder[key]
        return Optional() if is_optional else LookupError()

    def call(self, scope: Scope, name: str, nodes: list[Node]) -> Any:
        if nodes and nodes[0][0] == "name" and f"{nodes[0][1]}.{name}" in library.NAMES:
            name, nodes = f"{nodes[0][1]}.{name}", nodes[1:]
        if name in ("or", "orValue"):
            first = self.run(nodes[0], scope)
            return self.run(nodes[1], scope) if not first else first if name == "or" else first[0]
        return library.call(self.budget, name, [self.run(node, scope) for node in nodes])

    def macro(self, scope: Scope, name: str, nodes: list[Node]) -> Any:
        target, *rest, body = nodes
        count = 2 if name.startswith("transform") or (len(rest) == 2 and name != "map") else 1
        names, tests, holder = [node[1] for node in rest[:count]], rest[count:], self.run(target, scope)
        self.budget.spend(len(holder) * (3 + len(scope)))
        pairs = list(holder.items() if isinstance(holder, dict) else enumerate(holder))
        # A single variable takes the keys of a map, and the items of a list.
        first = 0 if count == 2 or isinstance(holder, dict) else 1
        rounds = [(pair, scope | dict(zip(names, pair[first:], strict=False))) for pair in pairs]
        if name in ("all", "exists"):
            is_any = name == "exists"
            return reaches(is_any, lambda each: self.condition(body, each[1]), rounds) == is_any
        rounds = [each for each in rounds if all(self.condition(test, each[1]) for test in tests)]
        results = [self.run(body, inner) for _, inner in rounds]
        if name in ("sortBy", "transformMapEntry"):
            self.budget.read(results)
            self.budget.spend(sum(len(result) for result in results if isinstance(result, dict)))
        return library.MACROS[name]([pair[0 if count == 2 else first] for pair, _ in rounds], results)
