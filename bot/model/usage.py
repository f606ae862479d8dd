"""What a chart's templates and values call on, whatever branches a render takes."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

# revision    tells one release from the next, as `.Release.IsUpgrade` does
# number      reads `.Release.Revision`
# lookup      calls `lookup`
# order       takes `keys` or `values` without sorting them
# tpl-draws   holds a text that is random, or reads the clock, if `tpl` runs it
Trait = Literal["revision", "number", "lookup", "order", "tpl-draws"]


class Usage(NamedTuple):
    traits: frozenset[Trait] = frozenset()
    files: frozenset[str] = frozenset()  # named through `.Files`
    prefixes: frozenset[str] = frozenset()  # of the files that a glob may name; an empty one: any file
    lookups: frozenset[str] = frozenset()  # those that are spelt out, as `apiVersion kind`
    apis: frozenset[str] = frozenset()  # what `.Capabilities.APIVersions.Has` is asked


def union(parts: Iterable[Usage]) -> Usage:
    return Usage(*(frozenset().union(*column) for column in zip(*parts, strict=True)))
