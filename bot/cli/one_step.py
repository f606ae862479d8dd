"""`daytwo graph` and `daytwo render`, which show one step of one scenario."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from bot.cli import options
from bot.kube import documents, edges
from bot.kube.objects import Resource
from bot.model.snapshot import Rehearsal, Snapshot
from bot.model.steps import LIFE, STEPS
from bot.plumbing import globs
from bot.plumbing.errors import CannotCheck
from bot.plumbing.escaping import printable
from bot.report import diagrams, wording
from bot.review.engine import review
from bot.review.job import rehearse_both
from bot.review.plan import planned
from bot.review.request import Request

StepName = StrEnum("StepName", {name: name for name in LIFE})  # type: ignore[misc]
Step = Annotated[StepName, typer.Option(help="The step of the rehearsal.")]
Base = Annotated[
    str | None, typer.Option(metavar="REV", help="Where `upgrade` starts from. Default: the head.")
]
INSTALL = StepName("install")

Format = StrEnum("Format", ["mermaid", "dot"])

_LISTED = 50


@contextmanager
def rehearsed(request: Request, step: str) -> Iterator[tuple[Rehearsal, Snapshot]]:
    """Flux's part of a render is built when it is read, so read it before leaving."""
    with planned(request) as plan:
        jobs = [job for job in plan.jobs if job.head and not job.is_derived]
        if not jobs:
            raise CannotCheck(f"no chart or cluster in {request.repo}")
        usual = [job for job in jobs if not job.scenario.is_environment]
        usual = [job for job in usual if not job.scenario.root_manifests] or usual
        if len(usual) == 1 and not request.scenarios:
            jobs = usual
        if len(jobs) > 1:
            choices = [f"--chart {job.scenario.chart} --scenario {job.scenario.name}" for job in jobs]
            lines = [f"there are {len(jobs)} scenarios; choose one:", *choices[:_LISTED]]
            raise CannotCheck("\n".join(map(printable, lines)))
        _, rehearsal = rehearse_both(plan, jobs[0], [STEPS[step]])
        render = rehearsal.get(step) if rehearsal else None
        if not rehearsal or not render:
            raise CannotCheck("\n".join([f"{step} does not render", *_why(request)]))
        yield rehearsal, render
        gaps = [why for _, why in rehearsal.gaps]
        gaps += [f"{name} starts from a chart that does not render" for name in rehearsal.no_start]
        gaps += [f"what {unseen} applies is left out" for unseen in render.unseen]
        for gap in gaps:
            print(printable(f"daytwo: {gap}"), file=sys.stderr)


def _why(request: Request) -> Iterator[str]:
    """Helm's error as `renders` tells it, which is with no secret in it."""
    for finding in review(replace(request, only=("renders", "coverage"))).findings:
        if finding.severity != "info" and finding.state != "fixed":
            yield from (wording.headline(finding), *wording.body(finding, chart=False))


def graph(
    repo: options.Repo = Path(),
    scenario: options.Scenarios = None,
    chart: options.Charts = None,
    step: Step = INSTALL,
    unit: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Only the edges from and to these units.")
    ] = None,
    reduce: Annotated[
        bool, typer.Option("--reduce", help="Leave out edges that a longer path implies.")
    ] = False,
    format: Annotated[Format, typer.Option(help="What to print.")] = Format.mermaid,
    base: Base = None,
    head: options.Head = None,
    config: options.Config = None,
    no_cache: options.NoCache = False,
) -> None:
    """Print the dependsOn graph at one step. An arrow points from a unit to what it waits for."""
    request = options.request(repo, base, head, config, scenario, chart, no_cache)
    with rehearsed(request, step) as (_, release):
        whole = edges.graph(release.objects)
        rendered = {resource.ref for resource in release.root.objects}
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


def render(
    repo: options.Repo = Path(),
    scenario: options.Scenarios = None,
    chart: options.Charts = None,
    step: Step = INSTALL,
    base: Base = None,
    head: options.Head = None,
    config: options.Config = None,
    no_cache: options.NoCache = False,
) -> None:
    """Print what Helm renders at one step and what Flux or Argo CD then applies, with secrets hidden."""
    request = options.request(repo, base, head, config, scenario, chart, no_cache)
    with rehearsed(request, step) as (rehearsal, release):
        for resource in release.objects:
            sys.stdout.write(
                f"---\n{_origin(resource)}{documents.dump(rehearsal.redactor.data(resource.body))}"
            )


def _origin(resource: Resource) -> str:
    comments = {"Source": resource.source, "Applied by": resource.applier, "Cluster": resource.ref.cluster}
    return "".join(printable(f"# {label}: {value}") + "\n" for label, value in comments.items() if value)
