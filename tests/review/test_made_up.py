"""What is found under made-up values, and what is not held against the chart."""

import json

import pytest

from bot.kube.objects import Ref, Resource
from bot.model.made_up import MadeUp
from bot.report import json as json_report
from bot.report import text
from bot.review import blame
from tests.rehearsal.charts import config, config_map

WEB = """apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: web
          image: example.com/web:1
"""
LABELLED = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  labels:\n    app: web\n"
SERVICE = "---\napiVersion: v1\nkind: Service\nmetadata:\n  name: NAME\nspec: {ports: [{port: 80}]}\n"
MORE_LABELS = "    {{- with .Values.labels }}{{ toYaml . | nindent 4 }}{{ end }}\n"


def copied(key, indent, value=None):
    body = f"{' ' * indent}{key}: {{{{- toYaml . | nindent {indent + 2} }}}}"
    return f"{{{{- with .Values.{value or key} }}}}\n{body}\n{{{{- end }}}}\n"


@pytest.fixture
def change(repo):
    def check(before, after, values="{}", files=()):
        repo.chart(before, values)
        repo.write(config(steps="[install, upgrade]") | dict(files))
        base = repo.commit()
        repo.chart(after)
        report = repo.check(base=base)
        assert report.error is None, report.error
        return report

    return check


def new(report):
    return [(one.severity, one.code, *(one.values or ())) for one in report.findings if one.state == "new"]


def test_a_finding_has_the_fewest_values_that_show_it(change):
    after = WEB + copied("env", 10) + copied("tolerations", 10) + copied("nodeSelector", 6)
    report = change(WEB, after, "{env: [], tolerations: [], nodeSelector: {}}")
    assert new(report) == [("error", "refused-by-apply", "tolerations")]
    assert report.findings[0].scenarios == ("default with tolerations=[…]",)
    assert json.loads(json_report.render(report))["findings"][0]["values"] == report.findings[0].values
    assert "with these values:\n    tolerations:\n    - key: example-" in text.render(report)


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("{{ toJson .Values.nodeSelector.a }}", "fails"),
        ("\n        {{ toYaml . }}", "refused-by-apply"),
        ("{{- toYaml . | nindent 6 }}", "refused-by-apply"),
        ("{{ . }}", "refused"),
    ],
)
def test_what_fails_for_any_value_blocks(change, body, code):
    after = WEB + "{{- with .Values.nodeSelector }}\n      nodeSelector: " + body + "\n{{- end }}\n"
    assert new(change(WEB, after, "nodeSelector: {}"))[0] == ("error", code, "nodeSelector")


@pytest.mark.parametrize(
    "added",
    [
        copied("volumeMounts", 10),
        "          volumeMounts:{{ range .Values.mounts }}\n"
        "          - {name: {{ .name }}, mountPath: {{ .at }} }{{ end }}",
        "{{- with .Values.policy }}\n          imagePullPolicy: {{ . | trim }}-{{ . }}\n{{- end }}\n",
        '{{- with .Values.tag }}\n      # {{ semverCompare ">1" . }}\n{{- end }}\n',
        "{{- range .Values.extra }}\n---\n{{ tpl . $ }}\n{{- end }}\n",
    ],
)
def test_values_that_do_not_fit_are_no_fault_of_the_chart(change, added):
    report = change(WEB, WEB + added)
    assert new(report) == []
    assert report.coverage.lines.checked == report.coverage.lines.touches


def test_a_fault_in_a_made_up_value_blocks_if_the_base_takes_that_value(change):
    before = WEB + "{{- with .Values.port }}\n          ports:\n          - containerPort: {{ . }}\n{{ end }}"
    assert new(change(before, before.replace("{{ . }}", "{{ quote . }}"))) == [("error", "refused", "port")]


def test_old_faults_stay_old_where_the_bases_schema_refuses_a_new_value(repo):
    old = "{{- if .Values.more }}\n" + WEB + "          typo: 1\n"
    schema = {"additionalProperties": False, "properties": {"more": {}}}
    repo.chart(old + "{{- end }}", "more: false")
    repo.write({"chart/values.schema.json": json.dumps(schema)})
    base = repo.commit()
    repo.chart(old + copied("tolerations", 6) + "{{- end }}")
    repo.write({"chart/values.schema.json": "{}"})
    report = repo.check(base=base)
    assert (new(report), report.coverage.lines) == ([], (2, 2))


def test_a_value_that_lands_in_another_field_is_followed(change):
    right, wrong = MORE_LABELS + copied("annotations", 2), copied("annotations", 2) + MORE_LABELS
    report = change(LABELLED + MORE_LABELS, LABELLED + wrong, "{labels: {}, annotations: {}}")
    assert new(report) == [("warning", "moved", "annotations", "labels")]
    assert new(change(LABELLED + wrong, LABELLED + right, "{labels: {}, annotations: {}}")) == []


@pytest.mark.parametrize(
    ("condition", "expected"),
    [(".Values.other", [("warning", "unlanded", "suffix")]), ("and .Values.suffix .Values.other", [])],
)
def test_a_value_that_no_longer_lands_is_followed(change, condition, expected):
    before = config_map(a="b") + "{{- if .Values.suffix }}\n  suffix: {{ .Values.suffix }}\n{{- end }}"
    after = before.replace("if .Values.suffix", f"if {condition}")
    assert new(change(before, after, "{suffix: '', other: false}")) == expected


def test_a_long_release_name_is_tried_once_for_a_chart(change):
    short, first, second = (
        SERVICE.replace("NAME", "{{ .Release.Name }}" + end)
        for end in ("", "-first-of-two", "-second-of-two")
    )
    assert new(change(short, short + first)) == [("warning", "refused")]
    assert new(change(short + first, short + first + second)) == []


@pytest.mark.parametrize(
    ("name", "expected"),
    [("front", [("warning", "renamed", "fullnameOverride")]), ('{{ include "name" . }}', [])],
)
def test_a_reference_must_follow_the_name_of_its_object(change, name, expected):
    before = '{{ define "name" }}{{ .Values.fullnameOverride | default "front" }}{{ end }}\n'
    before += SERVICE.replace("NAME", '{{ include "name" . }}')
    ingress = "---\napiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {name: a}\nspec:\n"
    ingress += f"  defaultBackend:\n    service:\n      port: {{number: 80}}\n      name: {name}\n"
    assert new(change(before, before + ingress)) == expected


def test_a_line_behind_a_served_api_is_rendered(change):
    guarded = '{{- if .Capabilities.APIVersions.Has "example.com/v1" }}\n          typo: 1\n{{- end }}'
    assert new(change(WEB, WEB + guarded)) == [("error", "refused-by-apply")]


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("  ports:{{ range .Values.ports }}\n  - {name: p{{ . }}, port: 80}{{ break }}{{ end }}", []),
        ("  type: ClusterIP", [("error", "refused", "service")]),
    ],
)
def test_a_new_object_may_lack_what_whoever_turns_it_on_has_to_give(change, spec, expected):
    service = "---\napiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec:\n" + spec
    after = WEB + "{{- if .Values.service }}\n" + service + "\n{{- end }}"
    assert new(change(WEB, after, "{service: false, ports: []}")) == expected


def test_a_mapping_in_the_place_of_a_label_blocks(change):
    report = change(LABELLED, LABELLED + copied("annotations", 4), "annotations: {}")
    assert new(report) == [("error", "refused", "annotations")]


def test_a_password_from_a_unit_test_is_not_shown(change):
    after = WEB + "{{- if .Values.password }}\n          typo: {{ len .Values.password }}\n{{- end }}"
    suite = {"chart/tests/a_test.yaml": "tests: [{set: {password: Tr0ub4dor-and-3}}]"}
    report = change(WEB, after, "password: ''", suite)
    assert [one.values for one in report.findings] == [{"password": "(hidden)"}]
    assert "Tr0ub4dor" not in json_report.render(report)


def test_a_digit_in_a_marker_is_not_taken_for_a_made_up_number():
    body = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "a"},
        "data": {"a": "example-3abcde"},
    }
    resource = Resource(Ref("", "ConfigMap", "default", "a"), body)
    given = [MadeUp(("port",), "3", "invented"), MadeUp(("text",), '"example-3abcde"', "invented")]
    assert [blame._is_at(one, resource, ("data", "a"), "") for one in given] == [False, True]
