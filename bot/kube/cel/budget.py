"""A bound on work and memory, since a merge request can bring any CRD and propose any policy."""

from typing import Any


class Spent(Exception):
    pass


class Budget:
    """It counts steps and not time, so that every machine gives the same answer.

    A step takes about a microsecond, and makes a few dozen bytes at most.
    """

    def __init__(self, steps: int = 1_000_000) -> None:
        self.left = steps

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise Spent

    def read(self, value: Any) -> None:
        """For one pass over a text, or over a list and the texts in it."""
        if isinstance(value, list):
            self.spend(len(value) + sum(len(item) for item in value if type(item) in (str, bytes)) // 16)
        else:
            self.spend(1 + len(value) // 16 if type(value) in (str, bytes) else 1)
