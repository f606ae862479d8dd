"""The values that are made up for a template line. Nothing here renders."""

import json

import pytest

from bot.analysis.inventing import Inventor
from bot.kube import documents, fields
from bot.model.made_up import MARKER
from bot.templates.pieces import Templates
from bot.templates.switches import Conditions, Way

VALUES = """
yes_: true
no_: false
mode: one
replicas: 1
list: []
map: {}
text: ""
worker: {enabled: false, probe: {enabled: true}}
hosts: [{name: a}]
"""
HELPERS = '{{ define "wanted" }}{{ if .Values.no_ }}yes{{ end }}{{ end }}'
POD = "kind: Deployment\nspec:\n  template:\n    spec:\n"


def switches(template, helpers=HELPERS, files=()):
    """With X for each marker."""
    templates = Templates({"templates/a.yaml": template.encode(), "templates/_h.tpl": helpers.encode()})
    given = {"values.yaml": VALUES} | dict(files)
    inventor = Inventor(templates, {name: text.encode() for name, text in given.items()})
    piece = next(one for one in templates.pieces if one.text.strip() == "HERE")
    way = Conditions(templates, inventor.choices).way_to(piece, Way(inventor.defaults))
    found = way and {fields.spell(path): choice.value for path, choice in way.switches.items()}
    numbers = iter(range(100))
    text = MARKER.sub("X", json.dumps(found)).split('"X":')
    return json.loads("".join(f'{part}"X{next(numbers)}":' for part in text[:-1]) + text[-1])


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{ if .Values.yes_ }}HERE{{ end }}", {}),
        ("{{ if .Values.yes_ }}x{{ else }}HERE{{ end }}", {"yes_": False}),
        ("{{ if .Values.yes_ }}x{{ else if .Values.no_ }}HERE{{ end }}", {"yes_": False, "no_": True}),
        ("{{ if and .Values.no_ (not .Values.yes_) }}HERE{{ end }}", {"no_": True, "yes_": False}),
        ("{{ if or .Values.list .Values.no_ }}HERE{{ end }}", {"no_": True}),
        ("{{ if or .Values.no_ .Values.yes_ }}HERE{{ end }}", {}),
        ('{{ if or (lookup "v1" "Secret" "" "") .Values.no_ }}HERE{{ end }}', {"no_": True}),
        ('{{ if eq .Values.mode "two" }}HERE{{ end }}', {"mode": "two"}),
        ('{{ if has .Values.mode (list "two" "three") }}HERE{{ end }}', {"mode": "two"}),
        ('{{ if eq (.Values.no_ | toString) "true" }}HERE{{ end }}', {"no_": True}),
        ("{{ if gt (int .Values.replicas) 1 }}HERE{{ end }}", {"replicas": 2}),
        ("{{ if lt (int .Values.replicas) 1 }}HERE{{ end }}", {"replicas": 0}),
        ("{{ if gt (len .Values.list) 1 }}HERE{{ end }}", {"list": ["X", "X"]}),
        ("{{ with .Values.worker }}{{ if .enabled }}HERE{{ end }}{{ end }}", {"worker.enabled": True}),
        ("{{ $w := .Values.worker }}{{ if $w.enabled }}HERE{{ end }}", {"worker.enabled": True}),
        ("{{ $off := not .Values.yes_ }}{{ if $off }}HERE{{ end }}", {"yes_": False}),
        ("{{ $a := 0 }}{{ if .Values.no_ }}{{ $a = 1 }}{{ end }}{{ if $a }}HERE{{ end }}", {"no_": True}),
        ('{{ if include "wanted" . }}HERE{{ end }}', {"no_": True}),
        ("{{ if .Values.unset }}HERE{{ end }}", {"unset": True}),
        ("{{ if .Values.unset }}HERE\na: {{ .Values.unset }}{{ end }}", {"unset": "X"}),
        ("{{ if not .Values.mode }}HERE{{ end }}", {"mode": ""}),
        ('{{ if hasKey .Values.worker "port" }}HERE{{ .Values.worker.port }}{{ end }}', {"worker.port": 3}),
        ("{{ with .Values.map }}HERE{{ end }}", {"map": {"X0": "X", "X1": "X"}}),
        ("{{ range .Values.list }}HERE\na: {{ .port }}{{ end }}", {"list": [{"port": 3}, {"port": 3}]}),
        ("{{ range $k, $v := .Values.unset }}HERE{{ end }}", {"unset": {"X0": "X", "X1": "X"}}),
        ('{{ range .Values.hosts }}{{ if eq .type "b" }}HERE{{ end }}{{ end }}', {"hosts[0].type": "b"}),
        (
            '{{ if .Capabilities.APIVersions.Has "a.io/v1" }}HERE{{ end }}',
            {'[""].Capabilities["a.io/v1"]': True},
        ),
        ("{{ if .Values.yes_ }}{{ if not .Values.yes_ }}HERE{{ end }}{{ end }}", None),
        ("{{ if .Values.list }}{{ if not .Values.list }}HERE{{ end }}{{ end }}", None),
    ],
)
def test_values_are_read_from_the_conditions(template, expected):
    assert switches(template) == expected


def test_a_helper_is_reached_through_its_callers():
    helper = '{{ define "probe" }}{{ if not .probe.enabled }}HERE{{ end }}{{ include "probe" . }}{{ end }}'
    caller = '{{ if .Values.worker.enabled }}{{ include "probe" .Values.worker }}{{ end }}'
    assert switches(caller, helper) == {"worker.enabled": True, "worker.probe.enabled": False}
    assert switches("", helper) is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (POD + "      imagePullSecrets:\n", [{"name": "X"}, {"name": "X"}]),
        (POD + "      containers:\n      - name: a\n        args:\n", ["X", "X"]),
        ("kind: Widget\nspec:\n  volumeMounts:\n", [{"name": "X", "mountPath": "X"}] * 2),
        ("---\n", {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "X"}}),
    ],
)
def test_a_value_that_is_copied_whole_fits_the_field_where_it_lands(text, expected):
    template = "{{ with .Values.unset }}HERE\n" + text + "{{- toYaml . | nindent 8 }}{{ end }}"
    assert switches(template) == {"unset": expected}


def test_a_text_that_is_printed_as_a_block_holds_yaml():
    template = "{{ with .Values.text }}HERE\n" + POD + "      imagePullSecrets:{{ . | nindent 8 }}{{ end }}"
    assert documents.load(switches(template)["text"]) == [{"name": "X"}, {"name": "X"}]


@pytest.mark.parametrize(
    "files",
    [
        {"values.yaml": "rules: []\n  # Example:\n  # - to: db\n"},
        {"values.yaml": "# Where to go.\n# rules:\n#   - to: db\n# See the manual.\nrules: []\n"},
        {"values.yaml": "rules: []\n# rules:\n# - to: db\n"},
        {"values.schema.json": '{"properties": {"rules": {"examples": [[{"to": "db"}]]}}}'},
        {
            "values.schema.json": '{"properties": {"rules": {"$ref": "#/$defs/a"}},'
            '"$defs": {"a": {"enum": [[{"to": "db"}]]}}}'
        },
        {
            "tests/a_test.yaml": "tests:\n- {set: {rules: bad}, asserts: [{failedTemplate: {}}]}\n"
            "- set: {'rules[0].to': db}"
        },
    ],
)
def test_what_the_authors_wrote_comes_first(files):
    assert switches("{{ with .Values.rules }}HERE{{ end }}", files=files)["rules"][0] == {"to": "db"}


@pytest.mark.parametrize("call", ["not", "and true", "int"])
def test_a_pipeline_too_long_to_follow_is_taken_to_hold(call):
    assert switches("{{ if .Values.no_" + f" | {call}" * 3000 + " }}HERE{{ end }}") == {}


@pytest.mark.parametrize(
    "schema",
    ["[]", "{", '{"$ref": "#"}', '{"properties": {"rules": {"type": 1, "enum": 2, "$ref": [], "items": 3}}}'],
)
def test_a_broken_schema_is_passed_over(schema):
    files = {"values.yaml": "rules: ''", "values.schema.json": schema}
    assert switches("{{ with .Values.rules }}HERE{{ end }}", files=files) == {"rules": "X"}
