"""The charts that a chart depends on but does not hold: what `helm dependency build` would add."""

from bot.errors import BadInput


class Unreachable(BadInput):
    """A host gave no answer, or may not be asked. That says nothing about the chart."""
