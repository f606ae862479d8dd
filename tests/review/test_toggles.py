from bot.plumbing import limits
from tests.rehearsal.charts import config
from tests.repos import reported

TEMPLATE = """
{{- range $name, $unit := .Values.units }}{{ if $unit.enabled }}{{ range $unit.needs }}
{{- if not (index $.Values.units .).enabled }}{{ fail (print $name " needs " .) }}{{ end }}
{{- end }}{{ end }}{{ end }}
"""


def units(repo, text):
    repo.chart(TEMPLATE, values=f"units: {{{text}}}")
    repo.write(config(steps="[install]", scenarios='[{name: a, toggles: ["units.*.enabled"]}]'))


def test_a_flip_that_only_the_change_breaks_is_reported(repo):
    rest = "db: {enabled: true}, dns: {enabled: true}, old: {enabled: true, needs: [dns]}"
    units(repo, f"web: {{enabled: true}}, {rest}")
    base = repo.commit()
    units(repo, f"web: {{enabled: true, needs: [db, dns]}}, {rest}")

    report = repo.check(base=base)

    assert reported(report) == [("new", "error", "renders", "the chart does not render: web needs db")]
    assert report.findings[0].scenarios == ("a with units.db.enabled=false",)


def test_a_flip_counts_where_a_changed_line_derives_the_same_scenario(repo):
    repo.chart("{{ if .Values.a.enabled }}{{ end }}", values="a: {enabled: false}")
    repo.write(config(steps="[install]", scenarios="[{name: a, toggles: a.enabled}]"))
    base = repo.commit()
    needs = '{{ if .Values.a.enabled }}# {{ required "no host" .Values.a.host }}{{ end }}'
    repo.chart(needs, values="a: {enabled: false, host: ''}")
    errors = [one for one in repo.check(base=base).findings if one.severity == "error"]
    assert [(one.message, one.scenarios) for one in errors] == [
        ("the chart does not render: no host", ("a with a.enabled=true",))
    ]


def test_flips_past_the_limit_are_named(repo, monkeypatch):
    monkeypatch.setattr(limits, "TOGGLES", 1)
    units(repo, "a: {enabled: true}, b: {enabled: false}, untouched: {enabled: true}")
    base = repo.commit()
    units(repo, "a: {enabled: true, x: 1}, b: {enabled: false, x: 1}, untouched: {enabled: true}")
    [finding] = [one for one in repo.check(base=base).findings if one.check == "renders"]
    assert (finding.severity, finding.details) == ("info", ("units.b.enabled=true",))
