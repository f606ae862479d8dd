"""The `x-kubernetes-validations` of a CRD.

Policies run on a native CEL runtime in another process (bot/analysis/cel). These rules have an interpreter
of their own, because that runtime has no unknown values for placeholders, no lists that compare as sets, and
no count of its work. The server has checked a rule's types already, so nothing here does.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from bot.kube.fields import FieldPath
from bot.kube.objects import Body, mappings_at
from bot.kube.validation.budget import Budget, Spent
from bot.kube.validation.cel import syntax
from bot.kube.validation.cel.interpreter import Interpreter
from bot.kube.validation.cel.values import ERRORS, Optional, Unknown, typed
from bot.kube.validation.refusal import Refusal, Refusals, When

_PATH_PART = re.compile(r"\.([^.\[\]]+)|\['((?:\\.|[^'\\])*)'\]")


class Ruled(NamedTuple):
    """A value whose schema has rules."""

    value: Any
    old: Any
    schema: Body
    path: FieldPath
    is_excused: bool  # by ratcheting, from all but transition rules


def refusals(ruled: Ruled, budget: Budget, certainty: Callable[[str], When]) -> Refusals:
    """`certainty` is given the text of a rule that is broken."""
    value, old, schema, path, is_excused = ruled
    new, before = (typed(side, schema, budget) for side in (value, old))
    for rule in mappings_at(schema, "x-kubernetes-validations"):
        source = str(rule.get("rule") or "true")
        words = " ".join(str(rule.get("message") or source)[:1000].split())[:300]
        budget.spend(20 + len(source) // 4)
        when = certainty(source)
        try:
            tree, names = syntax.parse(source)
            is_optional = rule.get("optionalOldSelf") is True
            if (old is None and not is_optional) if "oldSelf" in names else is_excused:
                continue
            given = Optional([] if old is None else [before]) if is_optional else before
            if Interpreter(budget).condition(tree, {"self": new, "oldSelf": given}):
                continue
            cause = f"breaks a rule of its CRD: {words}"
        except Unknown:
            continue
        except (*ERRORS, Spent):  # an error's own words may quote a value
            cause, when = f"has a rule in its CRD that could not be evaluated: {words}", "unevaluated"
        parts = _PATH_PART.findall(str(rule.get("fieldPath", ""))[:1000])
        yield Refusal((*path, *(name or re.sub(r"\\(.)", r"\1", key) for name, key in parts)), cause, when)
