"""The report as a GitLab Code Quality artifact."""

import json
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from bot.model.findings import Finding, Report
from bot.plumbing.escaping import printable
from bot.report import wording

_SEVERITIES = {"error": "critical", "warning": "minor", "info": "info"}
# GitLab wants a file and a line for everything, even for what concerns no file.
_CONFIG = ".daytwo.yaml"


def render(report: Report) -> str:
    """GitLab itself works out what is new or fixed, by the fingerprints in the target branch's artifact.

    So each finding is an entry of its own: the two runs might group the same findings differently.
    """
    entries = [_entry(finding) for finding in report.findings if finding.state in ("new", "existing")]
    if report.error is not None:
        # An empty list would read as "everything is fixed".
        failure = f"daytwo could not check: {' '.join(report.error.split())}"
        entries.append(_issue(failure, "daytwo", "could-not-check", "blocker", _CONFIG, 1))
    return json.dumps(entries, indent=2) + "\n"


def _entry(finding: Finding) -> dict[str, Any]:
    lines = [
        finding.message.partition("\n")[0],
        *wording.body(replace(finding, location=None, related=(), remedy="")),
    ]
    lines += [f"remedy: {finding.remedy}"] if finding.remedy else []
    description = printable("; ".join(" ".join(line.split()) for line in lines))
    chart = None if finding.of_cluster else finding.chart
    chart_file = str(PurePosixPath(chart, "Chart.yaml")) if chart else _CONFIG
    path, line = finding.location or (chart_file, None)
    severity = _SEVERITIES[finding.severity]
    return _issue(description, finding.policy, finding.fingerprint, severity, path, line or 1)


def _issue(
    description: str, name: str, fingerprint: str, severity: str, path: str, line: int
) -> dict[str, Any]:
    return {
        "description": description,
        "check_name": name,
        "fingerprint": fingerprint,
        "severity": severity,
        "location": {"path": path, "lines": {"begin": line}},
    }
