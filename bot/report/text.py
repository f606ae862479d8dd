"""The report for a terminal: new findings in full, the others in brief, the verdict last."""

from bot.model.findings import STATES, Finding, Report
from bot.plumbing.escaping import complaint
from bot.report import changes, once, wording

_STYLES = {"error": "1;31", "fail": "1;31", "warning": "1;33", "info": "1;36", "pass": "1;32", "title": "1"}


def render(report: Report, color: bool = False) -> str:
    report = once.reported(report)

    def paint(text: str, style: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if color else text

    def block(finding: Finding) -> str:
        label, _, message = wording.headline(finding).partition(": ")
        body = wording.body(finding, chart=report.stats.roots > 1, brief=finding.state != "new")
        return "\n".join([f"{paint(label, finding.severity)}: {paint(message, 'title')}", *body])

    blocks, others = [], []
    for state in STATES:
        findings = [finding for finding in report.findings if finding.state == state]
        if findings and state != "new":
            blocks.append(paint(f"{state.title()} ({wording.by_severity(findings)})", "title"))
            others.append(f"{len(findings):,} {state}")
        blocks += map(block, findings)

    if report.changes:
        blocks.append(
            f"What changed: {changes.summary(report.changes)}. See `{wording.command(report, 'diff')}`."
        )
    if report.error is not None:
        blocks.append(complaint(report.error))
    else:
        counts = "; ".join(filter(None, (wording.summary(report), ", ".join(others))))
        blocks += filter(None, [wording.coverage(report)])
        style = "warning" if report.unchecked and report.verdict == "pass" else report.verdict
        blocks.append(f"{paint(report.verdict, style)}: {counts} ({wording.effort(report)})")
    return "\n\n".join(blocks) + "\n"
