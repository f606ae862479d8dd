"""`daytwo replay`."""

import ctypes
import json
import platform
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from bot.cli import options
from bot.cli.progress import progress_bar
from bot.model.findings import Finding, Report
from bot.model.messages import MATCHES_NOTHING
from bot.model.scenario import Scenario
from bot.plumbing.escaping import printable
from bot.plumbing.phrases import count, some
from bot.report import once, wording
from bot.report.json import render
from bot.review.plan import planned
from bot.review.replay import PastMerge, Replay, Replayed

Format = StrEnum("Format", ["text", "json"])

_ROW = "{:<10} {:<10} {:>6} {:>8}  {}"
_MOST_SHOWN = 5
_M_ARENA_MAX = -8  # of malloc.h
_VERDICTS = {"pass": "pass", "fail": "blocked", "error": "unchecked"}


def replay(
    span: Annotated[str, typer.Argument(metavar="A..B", help="The merges after A, up to B.")],
    repo: options.Repo = Path(),
    config: options.Config = None,
    scenario: options.Scenarios = None,
    chart: options.Charts = None,
    policy: Annotated[list[str] | None, typer.Option(metavar="GLOB", help="Only these policies.")] = None,
    format: Annotated[Format, typer.Option(help="What to print.")] = Format.text,
) -> None:
    """Show which past merges today's policies would have blocked. Exit 2 if one could not be checked."""
    _share_one_heap()
    request = options.request(repo, base=span, config=config, scenarios=scenario, charts=chart)
    with planned(replace(request, base=None, only=tuple(policy or ()))) as today:
        past = Replay(today, span)
        done: list[Replayed] = []
        try:
            for merge in past.merges:
                with progress_bar(f"merge {len(done) + 1} of {len(past.merges)}: ") as progress:
                    if not progress:
                        typer.echo(f"daytwo: merge {len(done) + 1} of {len(past.merges)}", err=True)
                    done.append(_trimmed(past.review(merge, progress)))
                if format == Format.text:
                    heading = (
                        [] if done[1:] else [_ROW.format("merge", "verdict", "errors", "warnings", "subject")]
                    )
                    _print([*heading, *_rows(merge, done[-1].report)])
        finally:  # a signal or a full disk must not cost the merges that are done
            if format == Format.text:
                _print(_totals(done, len(past.merges)))
            else:
                typer.echo(_document(done, len(past.merges)))
    raise typer.Exit(2 if any(one.report.error for one in done) else 0)


def _share_one_heap() -> None:
    """glibc gives threads heaps of their own, each of which stays as large as it ever was."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def _print(lines: Iterable[str]) -> None:
    typer.echo("\n".join(map(printable, lines)))


def _trimmed(one: Replayed) -> Replayed:
    """Only what is printed at the end, since a replay may be long."""
    kept = tuple(finding for finding in one.report.findings if finding.state == "new" or _is_idle(finding))
    return one._replace(report=replace(one.report, findings=kept, changes=()))


def _is_idle(finding: Finding) -> bool:
    return finding.code == MATCHES_NOTHING and finding.state == "existing"


def _document(done: list[Replayed], total: int) -> str:
    listed = [
        json.loads(
            render(replace(report, findings=tuple(one for one in report.findings if one.state == "new")))
        )
        | {"head": merge.commit, "subject": merge.subject, "skipped": report.is_empty}
        for merge, report, _ in done
    ]
    return json.dumps(
        {"version": 1, "complete": len(done) == total, "total": total, "merges": listed}, indent=2
    )


def _noise(report: Report) -> list[Finding]:
    findings = once.reported(report).findings
    return [finding for finding in findings if finding.state == "new" and finding.severity != "info"]


def _rows(merge: PastMerge, report: Report) -> Iterator[str]:
    noise = _noise(report)
    counts = Counter(finding.severity for finding in noise)
    yield _ROW.format(merge.commit[:9], _verdict(report), counts["error"], counts["warning"], merge.subject)
    for finding in noise[:_MOST_SHOWN]:
        place = f" ({where})" if (where := _where(finding)) else ""
        yield f"    {finding.severity}[{finding.policy}]: {finding.message}{place}"
    if len(noise) > _MOST_SHOWN:
        yield f"    and {len(noise) - _MOST_SHOWN} more, which --format json lists"
    if report.error:
        yield from (f"    {line}" for line in report.error.splitlines())
    elif report.is_empty:
        yield "    none of today's scenarios existed then, so nothing was rehearsed"
    elif report.unchecked:
        yield f"    not checked: {some(report.unchecked, _MOST_SHOWN)}"


def _where(finding: Finding) -> str:
    objects = some(list(wording.labels(finding.objects).values()), 2)
    told = (one for place in (finding, *finding.elsewhere) for one in (place, *place.consequences))
    clusters = some(list(dict.fromkeys(one.chart for one in told if one.chart and one.of_cluster)), 3)
    place = finding.location or (None if clusters else finding.chart)
    return "; ".join(map(str, filter(None, (objects, place, clusters and f"in {clusters}"))))


def _verdict(report: Report) -> str:
    return "skipped" if report.is_empty else _VERDICTS[report.verdict]


def _gaps(report: Report, absent: tuple[Scenario, ...]) -> Iterator[str]:
    """What makes a pass say less than it seems to."""
    for scenario in absent:
        yield f"the scenario {scenario.name} of {scenario.chart} was left out: its files did not exist yet"
    for finding in report.findings:
        if _is_idle(finding):
            yield f"{finding.policy} matched nothing; it may need a scenario with other values"


def _totals(done: list[Replayed], total: int) -> Iterator[str]:
    reports = [one.report for one in done]
    gaps = Counter(gap for one in done for gap in _gaps(one.report, one.absent))
    counts = Counter((finding.policy, finding.severity) for report in reports for finding in _noise(report))
    blocked = Counter(name for report in reports for name in {f.policy for f in report.findings if f.blocks})
    names = sorted({name for name, _ in counts}, key=lambda name: (-blocked[name], name))
    row = f"{{:<{max(map(len, ['policy', *names]))}}} {{:>8}} {{:>6}} {{:>8}}".format
    if names:
        yield from ("", row("policy", "blocked", "errors", "warnings"))
        yield from (
            row(name, blocked[name], counts[name, "error"], counts[name, "warning"]) for name in names
        )
    if throughout := [gap for gap, times in gaps.items() if times == len(reports)]:
        yield from ("", *(f"note: {gap}" for gap in throughout[:_MOST_SHOWN]))
        if len(throughout) > _MOST_SHOWN:
            yield f"and {count(len(throughout) - _MOST_SHOWN, 'more note')}"
    verdicts = Counter(map(_verdict, reports))
    rest = f"; {verdicts['unchecked']} could not be checked" if verdicts["unchecked"] else ""
    rest += f"; {verdicts['skipped']} skipped" if verdicts["skipped"] else ""
    yield from ("", f"{verdicts['blocked']} of {len(reports)} merges would have been blocked{rest}")
    if len(done) < total:
        yield f"incomplete: stopped after {len(done)} of {count(total, 'merge')}"
