"""CEL conditions: checking them, evaluating them within bounds, and wording what goes wrong."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence

from bot.kube.cel import library, syntax
from bot.kube.cel.budget import Budget, Spent
from bot.kube.cel.interpreter import Interpreter, Scope
from bot.kube.cel.values import TYPES, Absent, Failure, without_nulls
from bot.kube.objects import Body, text_at
from bot.plumbing.errors import BadInput
from bot.plumbing.phrases import hint, quoted

WHEN = ("objects", "scenario")
ASSERT = ("object", "oldObject", "objects", "scenario", "step")

STEPS_FOR_ONE = 2_000_000  # for one object, which bounds the memory
STEPS_FOR_ALL = 30_000_000  # for all the objects of one step of a rehearsal

_MOST_VIOLATIONS = 100

Bindings = list[Scope]  # the variables of each evaluation

# What other languages, Helm's templates among them, would lead one to write.
_FOREIGN = (
    (r"\{\{", "a policy is no template"),
    (r"(?<![.\w])and\b", "write && for and"),
    (r"(?<![.\w])or\b", "write || for or"),
    (r"(?<![.\w])not\b", "write ! for not, as in !(a in b)"),
    (r"(?<![=!<>])=(?![=~])", "write == to compare"),
    (r"=~", 'write text.matches("pattern")'),
    (r"\.\w+(-[A-Za-z]|[.\w]*/[A-Za-z])", 'write a key that holds - or / like ["a-b"]'),
)


def mentioned(source: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", source)).intersection(ASSERT)


def validate(source: str, variables: tuple[str, ...]) -> Iterator[str]:
    """Why an expression is no condition, as far as that shows without an object."""
    try:
        parsed = syntax.parse(source)
    except syntax.Malformed as error:
        before, at = source[: error.offset].split("\n"), source[error.offset : error.offset + 1]
        line = f"line {len(before)}, " if "\n" in source.strip() else ""
        culprit = "" if at.isascii() else f" ({unicodedata.name(at, at).lower()}?)"
        yield f"not valid CEL at {line}column {len(before[-1]) + 1}: {error}{culprit}{_foreign(source)}"
        return
    if name := next((name for name in parsed.variables if name not in (*variables, *TYPES)), None):
        yield f"unknown variable {quoted(name)}{_foreign(source) or hint(name, variables)}"
    elif name := next((name for name in parsed.functions if name not in library.NAMES), None):
        yield f"unknown function {quoted(name)}{_foreign(source)}"
    elif not parsed.variables:
        try:
            [outcome] = evaluate(source, [{}])
        except BadInput as error:
            outcome = str(error)
        if isinstance(outcome, str):
            yield f"the expression {outcome}"


def _foreign(source: str) -> str:
    code = re.sub(r""""(\\.|[^"\\])*+"|'(\\.|[^'\\])*+'""", '""', source[:2000])
    return next((f"; {advice}" for sign, advice in _FOREIGN if re.search(sign, code)), "")


def inputs(
    read: Collection[str],
    pairs: Sequence[tuple[Body | None, Body | None]],
    objects: Sequence[Body],
    **names: str,
) -> Bindings:
    """For one evaluation per `object` and `oldObject`, with only the variables that are read."""
    unbounded = Budget(1 << 60)  # their size was bounded when they were read
    shared: Scope = {**names, "objects": without_nulls(list(objects), unbounded) if "objects" in read else []}
    sides = [(name, side) for side, name in enumerate(("object", "oldObject")) if name in read]
    return [shared | {name: without_nulls(pair[side], unbounded) for name, side in sides} for pair in pairs]


def evaluate(source: str, given: Bindings) -> list[bool | str]:
    """True, false, or why neither, for each evaluation. BadInput if it passes a bound."""
    tree, left = syntax.parse(source).tree, STEPS_FOR_ALL
    outcomes: list[bool | str] = []
    for scope in given:
        steps = min(STEPS_FOR_ONE, left)
        budget = Budget(steps)
        try:
            outcomes.append(Interpreter(budget).condition(tree, scope))
        except Absent as error:  # a key that comes from the data may be a Secret's
            is_written = isinstance(error.key, str) and error.key in source
            outcomes.append(f"reads {quoted(error.key)}, which is absent" if is_written else str(error))
        except Failure as error:
            outcomes.append(str(error))
        except RecursionError:
            outcomes.append("reads values that are nested too deeply")
        except Spent:
            bounds = f"{STEPS_FOR_ONE:,} operations for one object, and {STEPS_FOR_ALL:,} for all"
            raise BadInput(f"was stopped: it may take {bounds}") from None
        left -= steps - budget.left
    return outcomes


def violations(source: str, scope: Scope) -> list[str]:
    """Of a condition that is false: the operands of its `&&` and the items of its `all` that are.

    Each is spelt as the operands' places and the items' names, such as `#2 sidecar`.
    """
    interpreter = Interpreter(Budget(STEPS_FOR_ONE))

    def find(node: syntax.Node, scope: Scope) -> list[str]:
        try:
            if interpreter.condition(node, scope):
                return []
            if node[:2] == ("logic", "&&"):
                return [f"#{at} {one}" for at, part in enumerate(node[2], 1) for one in find(part, scope)]
            if node[0] == "logic":
                return find(node[2][-1], scope) or [""]  # the others are guards
            if node[:2] == ("macro", "all") and len(node[3]) == 1:
                return [
                    f"{text_at(item, 'name')} {one}"
                    for item in interpreter.run(node[2], scope)
                    for one in find(node[4][0], {**scope, node[3][0]: item})
                ]
        except Failure:  # as of an operand that another one guards
            return []
        return [""]

    try:
        return [one.strip() for one in find(syntax.parse(source).tree, scope)[:_MOST_VIOLATIONS]] or [""]
    except (Spent, RecursionError):
        return [""]
