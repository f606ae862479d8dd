"""A bound on the work for one custom resource, since a merge request can bring any CRD."""

from typing import Any

STEPS = 1_000_000  # a step takes about a microsecond, and makes a few dozen bytes


class Spent(Exception):
    pass


class Budget:
    """It counts steps and not time, so that every machine gives the same answer."""

    def __init__(self) -> None:
        self._left = STEPS

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise Spent

    def read(self, value: Any) -> None:
        """For one pass over a text, or over a list and the texts in it."""
        if isinstance(value, list):
            self.spend(len(value) + sum(len(item) for item in value if type(item) in (str, bytes)) // 16)
        else:
            self.spend(1 + len(value) // 16 if type(value) in (str, bytes) else 1)
