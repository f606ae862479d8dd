"""Regular expressions, run by RE2 as Go runs them: in linear time."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from bot.kube.cel.budget import Budget
from bot.kube.cel.values import Failure


def found(budget: Budget, pattern: str, text: str) -> Iterator[str]:
    """Each match in turn. Failure if the pattern does not compile."""
    budget.spend(5 + len(pattern) // 4)
    compiled = _compiled(pattern)
    if compiled is None:
        budget.spend(10_000)  # it may have been too large, which takes long to find out
        raise Failure("fails: invalid regular expression")
    cost, end = (len(text) + 100) * (compiled.programsize + 100) // 1000, -1
    budget.spend(cost)
    for match in compiled.finditer(text):
        if match.end() != end:  # Go skips an empty match right after another
            yield match[0]
        end = match.end()
        budget.spend(cost)


def matches(budget: Budget, text: str, pattern: str) -> bool:
    return next(found(budget, pattern, text), None) is not None


@lru_cache(maxsize=128)
def _compiled(pattern: str) -> Any:
    import re2  # most runs need no pattern

    options = re2.Options()
    options.log_errors, options.never_capture, options.max_mem = False, True, 2 << 20
    try:
        return re2.compile(pattern, options)
    except re2.error:
        return None
