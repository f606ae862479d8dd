"""The report for scripts. Its keys are a promise to users: add some, never change one."""

import json
from typing import Any

from bot.findings import Finding, Report
from bot.kube.objects import Ref


def render(report: Report) -> str:
    document = {
        "version": 1,
        "verdict": report.verdict,
        "error": report.error,
        "head": report.head,
        "base": report.base,
        "findings": [_finding(finding) for finding in report.findings],
        "stats": {"renders": report.stats.renders, "cache_hits": report.stats.cache_hits},
    }
    return json.dumps(document, indent=2) + "\n"


def _finding(finding: Finding) -> dict[str, Any]:
    return {
        "policy": finding.policy,
        "check": finding.check,
        "severity": finding.severity,
        "state": finding.state,
        "message": "\n".join((finding.message, *finding.details)),
        "remedy": finding.remedy,
        "fingerprint": finding.fingerprint,
        "chart": finding.chart,
        "scenarios": finding.scenarios,
        "steps": finding.steps,
        "objects": [_object(ref) for ref in finding.objects],
        "field": finding.field,
        "location": finding.location and finding.location._asdict(),
        "waiver": finding.waiver and finding.waiver._asdict(),
    }


def _object(ref: Ref) -> dict[str, str]:
    elsewhere = {"cluster": ref.cluster} if ref.cluster else {}
    return {"kind": ref.kind, "namespace": ref.namespace, "name": ref.name, **elsewhere}
