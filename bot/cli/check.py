"""`daytwo check`."""

import importlib
import os
import sys
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from bot.cli import options
from bot.cli.progress import progress_bar
from bot.model.findings import Report
from bot.plumbing.errors import CannotCheck
from bot.report import text
from bot.review.engine import review

Format = StrEnum("Format", ["text", "markdown", "json", "codequality", "junit"])

_NOTHING = (
    "there is no Chart.yaml but those of libraries, no kustomization, "
    "and no folder that Flux or Argo CD applies"
)


def check(
    repo: options.Repo = Path(),
    base: options.Base = None,
    head: options.Head = None,
    config: options.Config = None,
    scenario: options.Scenarios = None,
    chart: options.Charts = None,
    format: Annotated[Format, typer.Option(help="What to print.")] = Format.text,
    output: Annotated[
        list[str] | None, typer.Option(metavar="FORMAT=FILE", help="Also write this report; repeatable.")
    ] = None,
    no_cache: options.NoCache = False,
    merged: options.Merged = False,
) -> None:
    """Rehearse each scenario and check the policies. Exit 0: no new error; 1: some; 2: could not check."""
    files = [_destination(entry) for entry in output or ()]
    request = options.request(repo, base, head, config, scenario, chart, no_cache, merged)
    # GitLab takes a finding that this report lacks for a fixed one.
    request = replace(request, whole=Format.codequality in (format, *(name for name, _ in files)))
    with progress_bar() as progress:
        report = review(request, progress)
    if report.is_empty:
        why = f"; not checked: {', '.join(report.unchecked)}" if report.unchecked else ""
        report = replace(report, error=f"no chart or cluster in {repo}: {_NOTHING}{why}")
    if format == Format.text:
        stream = sys.stderr if report.error else sys.stdout
        stream.write(text.render(report, color=stream.isatty() and not os.environ.get("NO_COLOR")))
    else:
        sys.stdout.write(_render(format, report))
        if report.error:
            sys.stderr.write(text.render(report))
    for name, path in files:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(_render(name, report), encoding="utf-8")
        except OSError as error:
            raise CannotCheck(f"{path} cannot be written: {error.strerror}") from None
    raise typer.Exit({"pass": 0, "fail": 1, "error": 2}[report.verdict])


def _destination(entry: str) -> tuple[str, Path]:
    name, _, path = entry.partition("=")
    if name not in list(Format) or not path:
        raise typer.BadParameter(f"write FORMAT=FILE, with one of {', '.join(Format)}", param_hint="--output")
    return name, Path(path)


def _render(name: str, report: Report) -> str:
    return str(importlib.import_module(f"bot.report.{name}").render(report))
