"""CEL, compiled once."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

WHEN = ("objects", "scenario")


@lru_cache(maxsize=256)
def compiled(source: str, variables: tuple[str, ...]) -> Any:
    from cel_expr_python import cel

    return cel.NewEnv(variables=dict.fromkeys(variables, cel.Type.DYN)).compile(source)


def mistakes(source: str, variables: tuple[str, ...]) -> Iterator[str]:
    try:
        compiled(source, variables)
    except RuntimeError as error:
        yield str(error).splitlines()[0]
