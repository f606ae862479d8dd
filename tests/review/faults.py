"""A chart with a fault that values switch on, and a policy that finds it."""

from tests.rehearsal.charts import config_map

TEMPLATE = "{{ range .Values.names }}\n---\n" + config_map("{{ . }}") + "{{ end }}"
POLICY = """
id: no-bad
check: cel
steps: [install]
with: {match: ConfigMap/*, assert: "!object.metadata.name.startsWith('bad')", message: is bad}
"""


def faulty(repo, path="chart", **scenarios):
    repo.chart(TEMPLATE, path=path)
    repo.write({".daytwo/policies/own.yaml": POLICY})
    repo.write({f"{path}/ci/{name}-values.yaml": f"names: [{names}]" for name, names in scenarios.items()})


def states(report, policy="no-bad"):
    assert report.error is None, report.error
    return [
        (finding.state, " ".join(finding.scenarios), " ".join(ref.name for ref in finding.objects))
        for finding in report.findings
        if finding.policy == policy
    ]
