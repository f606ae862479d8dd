"""Showing that a command is at work."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from bot.plumbing.escaping import printable
from bot.review.engine import Progress


@contextmanager
def progress_bar(prefix: str = "") -> Iterator[Progress | None]:
    """A bar on a terminal, once there is something to wait for."""
    with ExitStack() as stack:
        bars: list[Any] = []

        def show(done: int, total: int, title: str) -> None:
            from rich import console, progress

            if not bars:
                bar = progress.Progress(
                    progress.SpinnerColumn(),
                    progress.BarColumn(20),
                    progress.MofNCompleteColumn(),
                    progress.TimeElapsedColumn(),
                    progress.TextColumn("{task.description}", markup=False),
                    console=console.Console(stderr=True),
                    transient=True,
                )
                bars.extend((stack.enter_context(bar), bar.add_task("")))
            bars[0].update(bars[1], completed=done, total=total, description=printable(prefix + title))

        yield show if sys.stderr.isatty() else None
