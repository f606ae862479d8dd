"""`daytwo graph`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from bot import globs
from bot.cli import one_step, options
from bot.errors import CannotCheck
from bot.kube import edges
from bot.report import diagrams

app = typer.Typer()

Format = StrEnum("Format", ["mermaid", "dot"])


@app.command("graph")
def graph(
    repo: options.Repo = Path(),
    scenario: options.Scenarios = None,
    chart: options.Charts = None,
    step: one_step.Step = one_step.INSTALL,
    unit: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Only the edges from and to these units.")
    ] = None,
    reduce: Annotated[
        bool, typer.Option("--reduce", help="Leave out edges that a longer path implies.")
    ] = False,
    format: Annotated[Format, typer.Option(help="What to print.")] = Format.mermaid,
    base: one_step.Base = None,
    head: options.Head = None,
    config: options.Config = None,
    no_cache: options.NoCache = False,
) -> None:
    """Print the dependsOn graph at one step. An arrow points from a unit to what it waits for."""
    request = options.request(repo, base, head, config, scenario, chart, no_cache)
    with one_step.rehearsed(request, step) as (_, release):
        whole = edges.graph(release.objects)
        rendered = {resource.ref for resource in release.rendered}
    chosen = {ref for ref in whole.units if globs.selected(ref.name, unit or ())}
    if not chosen:
        which = f" matches {' '.join(unit)}" if unit else " is rendered"
        raise CannotCheck(f"no Flux Kustomization or HelmRelease{which} at {step}")
    drawn = tuple(
        edge for edge in (whole.reduced() if reduce else whole).edges if not chosen.isdisjoint(edge)
    )
    # A unit that Flux applies, and that has no edge of its own, only stands for its Kustomization.
    diagram = diagrams.Diagram(tuple(sorted(chosen & rendered or chosen)), drawn)
    sys.stdout.write(diagrams.dot(diagram) if format == Format.dot else diagrams.mermaid(diagram))
