"""Grouping the findings that have one cause, so that a report shows them as one."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace

from bot.model.findings import Finding, Report


def reported(report: Report) -> Report:
    """With one finding for each `cause`, which bears that id as its fingerprint."""
    findings = []
    for first, *others in _grouped(by_place(report.findings), lambda finding: finding.cause):
        findings.append(
            replace(
                first,
                fingerprint=first.cause if others else first.fingerprint,
                elsewhere=(*first.elsewhere, *others),
            )
        )
    return replace(
        report, findings=tuple(findings), if_merged=report.if_merged and reported(report.if_merged)
    )


def by_place(findings: Iterable[Finding]) -> list[Finding]:
    """One finding for each place to edit: the worst, with the others as its consequences."""
    listed = list(findings)
    leads = {}
    for group in _grouped(listed, lambda finding: finding.lead):
        lead, *others = sorted(group, key=lambda one: (one.order, one.fingerprint != one.lead))
        leads[id(lead)] = replace(lead, consequences=(*lead.consequences, *others))
    return [leads[id(finding)] for finding in listed if id(finding) in leads]


def _grouped(findings: Iterable[Finding], name: Callable[[Finding], str]) -> Iterable[list[Finding]]:
    groups: dict[Hashable, list[Finding]] = defaultdict(list)
    for index, finding in enumerate(findings):
        groups[finding.state, finding.waiver, name(finding) or index].append(finding)
    return groups.values()
