"""Results that are kept in this process, because steps, sides and scenarios mostly hold the same objects."""

import hashlib
import marshal
from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, Generic, TypeVar, cast

T = TypeVar("T")
Function = TypeVar("Function", bound=Callable[..., Any])

_LARGE = 20_000  # bytes of arguments, from which on a result may be large too
_WITHOUT_REFERENCES = 2  # the last version of marshal that writes equal values alike


class _Digest(bytes):
    arguments: tuple[Any, ...]


def by_content(function: Function) -> Function:
    """`lru_cache` for a pure function whose arguments are plain data. Callers must not change the result."""

    def call(digest: _Digest) -> Any:
        arguments, digest.arguments = digest.arguments, ()  # the cache keeps the digest alone
        return function(*arguments)

    small, large = lru_cache(maxsize=16384)(call), lru_cache(maxsize=16)(call)

    @wraps(function)
    def cached(*arguments: Any) -> Any:
        written = marshal.dumps(arguments, _WITHOUT_REFERENCES)
        digest = _Digest(hashlib.sha256(written).digest())
        digest.arguments = arguments
        return (large if len(written) > _LARGE else small)(digest)

    return cast(Function, cached)


class unlocked_property(Generic[T]):
    """`cached_property` as Python 3.12 has it. Before that, all instances wait for one lock."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        value = vars(instance)[self._compute.__name__] = self._compute(instance)
        return value
