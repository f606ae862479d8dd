"""`daytwo diff`."""

import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from bot.cli import options
from bot.plumbing.errors import CannotCheck
from bot.plumbing.escaping import code
from bot.report import changes, digest, wording
from bot.review.engine import review

Format = StrEnum("Format", ["text", "markdown"])


def diff(
    repo: options.Repo = Path(),
    base: Annotated[
        str | None,
        typer.Option(metavar="REV", help="As for check. Default: the last commit, or the one before --head."),
    ] = None,
    head: options.Head = None,
    config: options.Config = None,
    scenario: options.Scenarios = None,
    chart: options.Charts = None,
    format: Annotated[Format, typer.Option(help="What to print.")] = Format.text,
    no_cache: options.NoCache = False,
    merged: options.Merged = False,
) -> None:
    """Show what a change does to the rendered objects and to the order of units."""
    base = base or (f"{head}^" if head else "HEAD")
    # The whole review: `daytwo check` has it cached.
    report = review(options.request(repo, base, head, config, scenario, chart, no_cache, merged))
    if report.error is not None:
        raise CannotCheck(report.error)
    if report.is_empty and not report.changes:
        raise CannotCheck(f"no chart or cluster in {repo}")
    if format == Format.markdown:
        blocks = digest.markdown(report.changes, code(wording.command(report, "diff")))
        print(f"### What changed: {changes.summary(report.changes)}", *blocks, sep="\n\n")
    else:
        color = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        sys.stdout.write(changes.text(report.changes, color))
