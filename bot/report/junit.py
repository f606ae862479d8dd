"""The report as JUnit XML: a case for each cause. Only what blocks the merge is a failure."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from bot.model.findings import Finding, Report
from bot.plumbing.escaping import lines_of, printable
from bot.report import once, wording


def render(report: Report) -> str:
    suites = Element("testsuites")
    suite = SubElement(suites, "testsuite", name="daytwo")
    # Without this case, a clean run would look like one that never ran.
    run = SubElement(suite, "testcase", classname="daytwo", name="the charts can be checked")
    if report.error is not None:
        SubElement(run, "error", message="could not check").text = "\n".join(lines_of(report.error))
    suite.extend([_case(finding) for finding in once.reported(report).findings])
    suite.set("tests", str(len(suite)))
    for total, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(total, str(len(suite.findall(f"testcase/{tag}"))))
    indent(suites)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(suites, encoding="unicode")}\n'


def _case(finding: Finding) -> Element:
    headline = wording.headline(finding)
    # GitLab drops a case whose name it has already seen.
    name = f"{headline} ({finding.state}, {finding.fingerprint})"
    case = Element("testcase", classname=printable(finding.policy), name=name)
    if finding.location:
        case.set("file", printable(finding.location.path))
    if finding.state != "fixed":
        outcome = SubElement(case, "failure" if finding.blocks else "skipped", message=headline)
        outcome.text = "\n".join([headline, *wording.body(finding)])
    return case
