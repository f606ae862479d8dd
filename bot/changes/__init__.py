"""What a change really does: the objects and edges that differ between the base and the head."""

from bot.changes.comparing import STEPS, between
from bot.changes.merging import merged

__all__ = ["STEPS", "between", "merged"]
