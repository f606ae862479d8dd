"""A file of a chart, read only when it is needed."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from bot.git.tree import blob_id


class ChartFile(NamedTuple):
    digest: str
    read: Callable[[], bytes]
    path: str | None = None  # in the repository, if it is there


def loose_file(content: bytes) -> ChartFile:
    """One that is nowhere in the repository."""
    return ChartFile(blob_id(content), partial(bytes, content))
