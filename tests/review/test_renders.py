import pytest

from bot.model.findings import Location
from bot.report import json, markdown, text
from tests.rehearsal.charts import config, config_map
from tests.repos import reported


@pytest.mark.parametrize("helm", ["3.17", "4"])
@pytest.mark.parametrize(
    ("template", "words", "place"),
    [
        ('\n\n# note\n{{ fail "no such unit" }}', "no such unit", ("all.yaml", 3)),
        ("# one\n{{ .Values.a.b }}", "nil pointer evaluating", ("all.yaml", 2)),
        ("# one\n{{ nonsense }}", 'function "nonsense" not defined', ("all.yaml", 2)),
        ('{{ include "helper" . }}', "nil pointer evaluating", ("_helpers.tpl", 2)),
        ('# one\n{{ tpl "\\n\\n\\n{{ .Values.a.b }}" . }}', "nil pointer evaluating", ("all.yaml", 2)),
        ("a: b: c", "mapping values are not allowed", ("all.yaml", None)),
        ("metadata: {name: a}", "has no apiVersion", ("all.yaml", None)),
    ],
)
def test_helms_error_is_shown_at_its_template_line(repo, helm, template, words, place):
    repo.chart({"all.yaml": template, "_helpers.tpl": '{{ define "helper" }}\n{{ .Values.a.b }}{{ end }}'})
    repo.write(config(helm=f'"{helm}"'))

    [finding] = repo.check().findings

    assert (finding.policy, finding.severity, finding.steps) == ("renders", "error", ("install",))
    assert words in finding.message
    assert finding.location == Location(f"chart/templates/{place[0]}", place[1])


def test_a_failure_on_the_second_release_is_one_finding(repo):
    repo.chart('{{ if .Release.IsUpgrade }}{{ fail "give the password" }}{{ end }}')
    report = repo.check()
    assert reported(report) == [
        ("new", "error", "renders", "the chart does not render once it is installed: give the password")
    ]
    assert report.findings[0].steps == ("retry", "reconcile", "upgrade", "next-version")


def test_a_scenario_that_must_fail_is_rendered_once(repo):
    repo.chart('{{ if .Values.bad }}{{ fail "refused" }}{{ end }}')
    for name, values in (("refused", "bad: true"), ("accepted", "bad: false")):
        repo.write({f"chart/test-values/{name}/values.yaml": values})
        repo.write({f"chart/test-values/{name}/test-spec.yaml": "require-failure: true"})

    report = repo.check(store=None)

    assert reported(report) == [("new", "error", "renders", "a scenario that must fail renders")]
    assert (report.findings[0].scenarios, report.stats.renders) == (("accepted",), 2)


def test_a_broken_test_spec_is_named(repo):
    repo.chart(config_map())
    repo.write({"chart/test-values/a/test-spec.yaml": "require-failure: true: yes"})
    assert [finding.location for finding in repo.check().findings] == [
        Location("chart/test-values/a/test-spec.yaml")
    ]


def test_a_chart_that_needs_values_says_which_and_where(repo):
    repo.chart(config_map(a='{{ required "needed" .Values.cluster.name }}'), values="cluster: {}")
    [finding] = repo.check().findings
    assert "a value for cluster.name: put example values in chart/ci/default-values.yaml" in finding.remedy


def test_a_broken_values_file_is_named(repo):
    repo.chart(config_map())
    repo.write({"chart/ci/a-values.yaml": "a: b: c"})
    [finding] = repo.check().findings
    assert "chart/ci/a-values.yaml" in finding.message
    assert finding.location == Location("chart/ci/a-values.yaml")


def test_a_secret_in_helms_error_is_hidden(repo):
    repo.chart(
        """
        {{- with lookup "v1" "Secret" "default" "app" }}
        {{ fail (print "was " .data.key " or " (b64dec .data.key) ", now " $.Values.db.password) }}
        {{- end }}
        {apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {key: stored-s3cret} }
        """,
        values="db: {password: hunter22}",
    )
    report = repo.check()
    assert report.findings[0].message.endswith("was (hidden) or (hidden), now (hidden)")
    for output in (json.render(report), markdown.render(report), text.render(report)):
        assert "s3cret" not in output and "hunter22" not in output


def test_a_failure_at_the_base_excuses_only_its_like(repo):
    repo.chart({"b.yaml": '{{ fail "give a name" }}'})
    base = repo.commit()

    def states():
        return [finding.state for finding in repo.check(base=base).findings if finding.check == "renders"]

    repo.chart({"b.yaml": '# moved down\n{{ fail "give it a name" }}'})
    assert states() == ["existing"]
    repo.chart({"b.yaml": "{{ if }}"})
    assert states() == ["new"]
    repo.chart({"b.yaml": "", "a.yaml": '{{ fail "give a name" }}'})
    assert states() == ["new"]


@pytest.mark.parametrize(
    "printed", ["$key", '(splitList "\\n" $key | last)', '(print (repeat 190 "x") $key)']
)
def test_no_part_of_a_long_secret_gets_out_through_helms_error(repo, printed):
    repo.chart(
        """
        {{- with lookup "v1" "Secret" "default" "app" }}
        {{- $key := b64dec .data.key }}{{ fail PRINTED }}
        {{- end }}
        apiVersion: v1
        kind: Secret
        metadata: {name: app}
        stringData: {key: "s3cret first line\\nlast line s3cret"}
        """.replace("PRINTED", printed)
    )
    report = repo.check()
    assert report.verdict == "fail"
    assert "s3cret" not in json.render(report)


def test_a_fixture_that_the_change_adds_is_there_for_the_upgrade(repo):
    repo.chart(config_map())
    base = repo.commit()
    needs = '{{ if not (lookup "v1" "ConfigMap" "default" "site") }}{{ fail "no site" }}{{ end }}\n'
    repo.chart(needs + config_map())
    repo.write({"chart/site.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: site}}"})
    repo.write({".daytwo.yaml": "version: 1\ncharts: [{path: chart, cluster: [site.yaml]}]"})
    assert reported(repo.check(base=base), "renders") == []


@pytest.mark.parametrize("setting", ["release", "namespace"])
def test_naming_the_release_otherwise_in_the_config_deletes_nothing(repo, setting):
    repo.chart(
        """
        apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: "{{ .Release.Name }}"}
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi} } }
        """
    )
    base = repo.commit()
    repo.write({".daytwo.yaml": f"version: 1\ncharts: [{{path: chart, {setting}: prod}}]"})
    assert reported(repo.check(base=base)) == []


def test_the_items_of_a_list_are_objects_even_if_the_list_has_a_name(repo):
    item = "{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: web} }"
    repo.chart(f"apiVersion: v1\nkind: List\nmetadata: {{name: all}}\nitems: [{item}]")
    [finding] = repo.check(only=("api-versions",)).findings
    assert [str(ref) for ref in finding.objects] == ["PodDisruptionBudget/web"]


def test_an_install_that_the_steps_leave_out_is_not_judged(repo):
    repo.chart("")
    repo.write({".daytwo.yaml": "version: 1\ncharts: [{path: chart, steps: [upgrade]}]"})
    base = repo.commit()
    repo.chart('{{ if .Release.IsInstall }}{{ fail "only upgrades" }}{{ end }}')
    assert repo.check(base=base).verdict == "pass"
