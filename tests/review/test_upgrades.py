"""The upgrades that a chart's users make: with the base's values, and with --reuse-values."""

from tests.repos import reported

PORT = """
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings}
    data: {port: "{{ .Values.%s }}"}
"""
ONLY = ("renders",)


def test_what_breaks_only_with_the_bases_test_values_is_a_warning(repo):
    repo.chart(PORT % "port")
    repo.write({"chart/ci/small-values.yaml": "port: 80"})
    base = repo.commit()
    repo.chart(PORT % "http.port")
    repo.write({"chart/ci/small-values.yaml": "http: {port: 80}"})
    report = repo.check(base=base, only=ONLY)
    assert [one[:3] for one in reported(report)] == [("new", "warning", "renders")]
    assert report.findings[0].steps == ("upgrade#base-values",)
    assert (
        "only when a release keeps the base's values, which differ in port, http.port"
        in report.findings[0].details
    )

    repo.chart(PORT % "http.port", values="http: {port: 80}")
    assert reported(repo.check(base=base, only=ONLY)) == []


def test_reuse_values_hides_new_defaults_and_keeps_the_old_ones(repo):
    repo.write({".daytwo.yaml": "{version: 1, charts: [{path: chart, reuse_values: true}]}"})
    repo.chart(PORT % "web.port", values="web: {port: 80}")
    base = repo.commit()
    repo.chart(PORT % "admin.port", values="admin: {port: 81}")
    report = repo.check(base=base, only=ONLY)
    assert [one[:3] for one in reported(report)] == [("new", "error", "renders")]
    assert "only when the upgrade is run with --reuse-values" in report.findings[0].details

    repo.chart(PORT % "web.port", values="web: {port: 81}")
    assert reported(repo.check(base=base, only=ONLY)) == []
