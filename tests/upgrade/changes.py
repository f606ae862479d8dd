"""One change to a small chart, and all that one check says of it."""

import json

from tests.repos import reported


def thing(api_version, kind, name, metadata=None, **rest):
    """One YAML document."""
    body = {"apiVersion": api_version, "kind": kind, "metadata": {"name": name} | (metadata or {}), **rest}
    return f"---\n# {kind}\n{json.dumps(body, indent=1)}\n"


def claim(name, size="1Gi", metadata=None, **spec):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}} | spec
    return thing("v1", "PersistentVolumeClaim", name, metadata, spec=spec)


def job(name, image="app:1", metadata=None, **spec):
    template = {"spec": {"restartPolicy": "Never", "containers": [{"name": "app", "image": image}]}}
    return thing("batch/v1", "Job", name, metadata, spec={"template": template} | spec)


def unit(name, path=None, after=(), **spec):
    source = {"kind": "GitRepository", "name": "repo"}
    spec = {"path": path or name, "prune": True, "targetNamespace": "apps", "sourceRef": source} | spec
    spec.setdefault("interval", "10m")
    spec["dependsOn"] = [{"name": other} for other in after]
    return thing("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, spec=spec)


def review(repo, check, base, head, settings="steps: [upgrade]", params=None):
    """A side is the chart's template, or the repository's files with that template under `chart`."""
    repo.write({".daytwo.yaml": f"version: 1\ncharts: [{{path: chart, {settings}}}]"})
    if params:
        repo.write({".daytwo/policies/own.yaml": json.dumps({"id": check, "with": params})})
    for side in filter(None, (base, head)):
        files = {"chart": side} if isinstance(side, str) else dict(side)
        if "chart" in files:
            repo.chart(files.pop("chart"))
        repo.write(files)
        repo.commit()
    report = repo.check(base="HEAD~" if base else None)
    assert [finding for finding in reported(report, "renders") if finding[1] == "error"] == []
    return [finding for finding in report.findings if finding.check == check]


def graded(findings):
    """Each object's severity."""
    return {ref.name: finding.severity for finding in findings for ref in finding.objects}
