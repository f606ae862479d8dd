"""The words that every format shares. A finding reads the same in a terminal, a comment and a CI report."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from bot.kube import documents
from bot.kube.objects import Ref
from bot.model.findings import SEVERITIES, Finding, Report, Waiver
from bot.plumbing.escaping import lines_of, printable
from bot.plumbing.phrases import count, some
from bot.report import once, places

_WIDTH = 100
_OBJECTS = 5
_SCENARIOS = 12
_CONSEQUENCES = 8
_PLACES = 20
_VALUES = 24

NOUNS = {"error": "error", "warning": "warning", "info": "note"}


def by_severity(findings: Iterable[Finding], adjective: str = "") -> str:
    """Such as `2 new errors, 1 new warning`."""
    counts = Counter(finding.severity for finding in findings)
    return ", ".join(
        count(counts[severity], f"{adjective} {NOUNS[severity]}".lstrip())
        for severity in SEVERITIES
        if counts[severity]
    )


def summary(report: Report, quote: Callable[[str], str] = printable) -> str:
    """What is new and what was not checked, such as `no new errors, 1 new warning; not checked: db`."""
    new = by_severity(
        (finding for finding in once.reported(report).findings if finding.state == "new"), "new"
    )
    words = new if report.verdict == "fail" else f"no new errors, {new}" if new else "no new findings"
    if report.unchecked:
        words += f"; not checked: {some([quote(what[:60]) for what in report.unchecked], 2)}"
    return f"{words}; the merge itself was not checked" if report.conflict else words


def effort(report: Report) -> str:
    stats = report.stats
    parts = [count(stats.clusters, "cluster")] if stats.clusters else []
    if stats.charts or not (stats.clusters or stats.unreached):
        parts.append(
            f"{count(stats.scenarios - stats.clusters, 'scenario')} of {count(stats.charts, 'chart')}"
        )
    others = f", but not {stats.unreached:,} more that the change cannot reach" if stats.unreached else ""
    return (
        " and ".join(parts) + others
        if parts
        else f"none of {count(stats.unreached, 'scenario')}, since the change reaches none"
    )


def command(report: Report, name: str) -> str:
    """The command line that looks at the same two sides."""
    sides = (("--base", report.base), ("--head", report.head))
    flags = "".join(f" {flag} {commit[:12]}" for flag, commit in sides if commit)
    return f"daytwo {name}{flags}{' --merged' * report.merged}"


def labels(refs: Iterable[Ref]) -> dict[Ref, str]:
    """`Kind/name`, with the namespace only where it tells two apart, and the cluster if it is another."""
    unique = dict.fromkeys(refs)
    alike = Counter((ref.kind, ref.name, ref.cluster) for ref in unique)
    return {
        ref: (
            f"{ref.kind}/{ref.namespace}/{ref.name}"
            if ref.namespace and alike[ref.kind, ref.name, ref.cluster] > 1
            else str(ref)
        )
        + (f" (cluster {ref.cluster})" if ref.cluster else "")
        for ref in unique
    }


def headline(finding: Finding) -> str:
    return printable(f"{finding.severity}[{finding.policy}]: {lines_of(finding.message)[0]}")


def body(finding: Finding, chart: bool = True, brief: bool = False) -> list[str]:
    """The indented lines under the headline. `brief` leaves out details, steps and remedy."""
    lines = lines_of(finding.message)[1:]
    lines += places.lines(finding, brief)
    objects = some(list(labels(finding.objects).values()), _OBJECTS)
    if objects or finding.field:
        lines.append("  ".join(filter(None, (objects, finding.field))))
    if not brief:
        lines += [line for detail in finding.details for line in lines_of(detail)]
    if chart and finding.chart:
        lines.append(f"{'cluster' if finding.of_cluster else 'chart'}: {finding.chart}")
    if finding.release and finding.objects != (finding.release,):
        lines.append(f"release: {finding.release}")
    if finding.scenarios:
        lines.append(f"in: {some(finding.scenarios, _SCENARIOS)}")
    if finding.values and not brief:
        lines += [
            "with these values:",
            *_first([f"  {line}" for line in documents.dump(finding.values).splitlines()], _VALUES, "  "),
        ]
    tabulated = {detail.strip().partition("  ")[0] for detail in finding.details}
    if not brief and not tabulated.issuperset(finding.steps):
        lines.append(f"on: {', '.join(finding.steps)}")
    lines += _others(finding, brief)
    if finding.waiver:
        lines += _wrapped(waiver(finding.waiver))
    if not brief and finding.remedy:
        lines += _wrapped(f"remedy: {finding.remedy}")
    return [f"  {printable(line)}".rstrip() for line in lines]


def waiver(given: Waiver) -> str:
    until = f" until {given.expires}" if given.expires else ""
    return f"waived by {given.by}{until}: {' '.join(given.reason.split())}"


def _others(finding: Finding, brief: bool) -> list[str]:
    """The findings shown with it: other consequences of its cause, and other places that break its rule."""
    rest = finding.elsewhere
    alike: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for other in (other for one in (finding, *rest) for other in one.consequences):
        alike[other.severity, other.message].append(other)
    if brief:
        more = {"more place": len(rest), "more consequence": sum(map(len, alike.values()))}
        counts = ", ".join(count(number, noun) for noun, number in more.items() if number)
        return [f"and {counts}"] if counts else []
    lines = _first([_consequence(finding, same) for same in alike.values()], _CONSEQUENCES, "")
    if rest:
        lines.append(f"likewise in {count(len(rest), 'more place')}:")
        lines += _first([f"  {_place(finding, other)}" for other in rest], _PLACES, "  ")
    return lines


def _first(lines: list[str], most: int, indent: str) -> list[str]:
    rest = [f"{indent}and {len(lines) - most:,} more, which --format json lists"] if lines[most:] else []
    return lines[:most] + rest


def _consequence(lead: Finding, same: list[Finding]) -> str:
    first = same[0]
    where = some(list(dict.fromkeys(filter(None, (_subject(one, lead) for one in same)))), 3)
    if (first.severity, first.message) == (lead.severity, lead.message):
        return f"also: {where}"
    what = f"also ({NOUNS[first.severity]}): {lines_of(first.message)[0]}"
    return f"{what} ({where})" if where else what


def _subject(finding: Finding, lead: Finding) -> str:
    """Its objects, field, scenarios and chart, where they are not those that the block has named."""
    objects = some(list(labels(finding.objects).values()), 2) if finding.objects != lead.objects else ""
    field = finding.field if objects or finding.field != lead.field else ""
    scenarios = [name for name in finding.scenarios if name not in lead.scenarios]
    where = f"in {some(scenarios, 3)}" if scenarios else ""
    if finding.chart and finding.chart != lead.chart:
        where = f"{where} of {finding.chart}" if where else f"in {finding.chart}"
    return " ".join(filter(None, (objects, field, where)))


def _place(lead: Finding, other: Finding) -> str:
    """Its message is left out if it differs from the block's only in the object's name."""
    ours, theirs = (
        one.message.removeprefix(one.objects[0].name if one.objects else "") for one in (lead, other)
    )
    message = lines_of(other.message)[0] if ours != theirs else ""
    return "  ".join(filter(None, (str(other.location or ""), _subject(other, lead), message)))


def _wrapped(text: str) -> list[str]:
    words = " ".join(text.split())
    return textwrap.wrap(
        words, _WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )


def coverage(report: Report) -> str:
    """Such as `Checked 2 of 3 changed files and 1 of 1 release.`"""
    shares = zip(report.coverage, ("changed file", "release", "changed template line"), strict=True)
    parts = [f"{share.checked:,} of {count(share.touches, noun)}" for share, noun in shares if share.touches]
    return f"Checked {', '.join(parts)}." if parts else ""
