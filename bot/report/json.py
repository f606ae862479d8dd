"""The report for scripts. Its keys are a promise to users: add some, never change one."""

import json
from dataclasses import replace
from typing import Any

from bot.analysis.changes.model import Change
from bot.kube.objects import Ref
from bot.model.findings import Finding, Report


def render(report: Report) -> str:
    document = {
        "version": 1,
        "verdict": report.verdict,
        "error": report.error,
        "head": report.head,
        "base": report.base,
        "unchecked": report.unchecked,
        "coverage": {name: share._asdict() for name, share in report.coverage._asdict().items()},
        "findings": [_finding(finding) for finding in report.findings],
        "changes": [of_change(one) for change in report.changes for one in by_cluster(change)],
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
        "cause": finding.cause or finding.fingerprint,
        "chart": finding.chart,
        "scenarios": finding.scenarios,
        "values": finding.values,
        "steps": finding.steps,
        "objects": [_object(ref) for ref in finding.objects],
        "release": finding.release and _object(finding.release),
        "field": finding.field,
        "location": finding.location and finding.location._asdict(),
        "related": [{**place.location._asdict(), "role": place.role} for place in finding.related],
        "waiver": finding.waiver and finding.waiver._asdict(),
    }


def of_change(change: Change) -> dict[str, Any]:
    return {
        "chart": change.chart,
        "scenarios": change.scenarios,
        "objects": [
            {
                "change": part.verb,
                **_object(ref),
                "steps": part.steps,
                "fields": [{"field": one.field, "diff": "\n".join(one.lines)} for one in part.fields],
            }
            for part in change.objects
            for ref in part.objects
        ],
        "edges": [
            {"change": verb, "from": _object(unit), "to": _object(target), "steps": part.steps}
            for part in change.edges
            for verb, edges in (("added", part.added), ("removed", part.removed))
            for unit, target in edges
        ],
        "notes": change.notes,
    }


def _object(ref: Ref) -> dict[str, str]:
    elsewhere = {"cluster": ref.cluster} if ref.cluster else {}
    return {"kind": ref.kind, "namespace": ref.namespace, "name": ref.name, **elsewhere}


def by_cluster(change: Change) -> list[Change]:
    """An entry's `chart` is the folder of one root."""
    each = zip(change.clusters, change.scenarios, strict=False)
    return [replace(change, chart=folder, scenarios=(name,)) for folder, name in each] or [change]
