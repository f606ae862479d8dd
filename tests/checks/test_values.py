"""Values that do nothing, and the many that only seem to."""

import pytest

from bot.kube.validation.repeated_keys import repeated_keys
from bot.report import text
from bot.templates.reads import of_chart
from tests.rehearsal.charts import config

SETTINGS = """
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings}
    data: {level: "{{ .Values.log.level }}", word: "{{ .Values.password }}", salt: "{{ randAlpha 9 }}"}
"""
DEFAULTS = "log: {level: info, format: text}\npassword: ''\n"
PROD = "chart/ci/prod-values.yaml"


def check(repo, base=None, **request):
    return repo.check(base=base, only=("values",), **request)


def found(report):
    assert report.error is None, report.error
    return [(one.message, str(one.location), *one.details) for one in report.findings if one.state == "new"]


@pytest.fixture
def base(repo):
    repo.chart(SETTINGS, values=DEFAULTS)
    repo.write(config(steps="[install]") | {PROD: "old: unread\n"})
    return repo.commit()


def test_a_misspelled_or_misplaced_key_is_told_at_its_line_without_its_value(repo, base):
    schema = '{"properties": {"level": {"enum": ["warn"]}}}'
    given = "old: unread\npasword: tr0ub4dor\nlevel: warn\nshared: &a x\nlog: {level: *a}\nx-tool: 1\n"
    repo.write({PROD: given, "chart/values.schema.json": schema})
    report = check(repo, base)
    assert found(report) == [
        ("nothing reads the value pasword", f"{PROD}:2", "did you mean password?"),
        ("nothing reads the value level", f"{PROD}:3", "did you mean log.level?"),
    ]
    assert "tr0ub4dor" not in text.render(report)

    repo.write({".daytwo/policies/values.yaml": "{id: values, check: values, with: {ignore: [pas*, level]}}"})
    assert found(check(repo, base)) == []


def test_a_sound_edit_takes_no_further_render(repo, base):
    repo.write({PROD: "old: unread\nlog: {level: warn}\n"})
    base = repo.commit()
    repo.chart(
        SETTINGS.replace("log.level", "log.level | trim").replace("salt", "a: b, salt"), values=DEFAULTS
    )
    repo.write({PROD: "old: unread\nlog: {level: warn}\npassword: other\n"})
    plain = repo.check(base=base, only=("renders",), store=None)
    report = check(repo, base, store=None)
    assert (found(report), report.stats.renders) == ([], plain.stats.renders)


def test_a_default_is_in_use_if_any_scenario_reads_it(repo, base):
    repo.chart(
        SETTINGS.replace(".Values.password", "tpl .Values.password ."), values=DEFAULTS + "a: 1\nb: 2\n"
    )
    repo.write({"chart/ci/other-values.yaml": "password: '{{ .Values.a }}'"})
    assert found(check(repo, base)) == [("nothing reads the value b", "chart/values.yaml:4")]


def test_a_value_that_the_chart_stops_reading_is_one_finding(repo, base):
    repo.write({PROD: "log: {level: warn}"})
    base = repo.commit()
    repo.chart(SETTINGS.replace("log.level", "log.format"))
    assert found(check(repo, base)) == [
        ("log.level is still set, but the chart no longer reads it", "chart/values.yaml:1")
    ]


def data(**actions):
    lines = "".join(f"\n  {key}: '{action}'" for key, action in actions.items())
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: settings}}\ndata:{lines}\n"


def test_a_value_that_is_still_read_loses_its_effect_unless_that_is_meant(repo):
    names = ("suffix", "mount", "port", "old", "size", "never")
    before = {name: f"{{{{ .Values.{name} }}}}" for name in names} | {
        "suffix": '{{ if eq .Values.prefix "" }}{{ .Values.suffix }}{{ end }}',
        "port": "{{ if .Values.metrics }}{{ .Values.port }}{{ end }}",
        "never": "{{ if .Values.prefix }}{{ .Values.never }}{{ end }}",
    }
    given = "suffix: -eu\nmount: false\nport: 9102\nold: one\nsize: 30\nnever: one\ntag: blue\n"
    tag = data(tag="{{ .Values.tag }}")
    repo.chart({"a.yaml": tag.replace("settings", "a"), "b.yaml": tag.replace("settings", "b")})
    repo.chart(data(**before), values="{prefix: '', mount: true, metrics: true}")
    repo.write(config(steps="[install]") | {PROD: given})
    base = repo.commit()
    after = before | {
        "mount": "{{ .Values.mount | default true }}",
        "old": "{{ .Values.new | default .Values.old }}",
        "size": "{{ if false }}{{ .Values.size }}{{ end }}40",
    }
    repo.chart(
        {"b.yaml": data(tag="{{ toYaml .Values.tags | default .Values.tag }}").replace("settings", "b")}
    )
    repo.chart(data(**after), values="{prefix: null, mount: true, metrics: false, size: 30}")
    repo.write({PROD: given + "new: two\n"})
    assert sorted(found(check(repo, base))) == [
        ("mount is still set, but no longer has any effect", f"{PROD}:2"),
        ("suffix is still set, but no longer has any effect", f"{PROD}:1"),
        ("tag is still set, but no longer has any effect on ConfigMap/b", f"{PROD}:7"),
    ]


def test_the_render_overrules_the_text(repo, base):
    """The text does not show that all of the top context is printed."""
    repo.chart(
        {
            "dump.yaml": SETTINGS.replace("settings", "dump").replace(
                ".Values.password", 'pick $ "Values" | toJson | b64enc'
            )
        }
    )
    repo.write({PROD: "anything: 1"})
    assert found(check(repo, base)) == []


def test_with_no_base_only_repeated_keys_count(repo, base):
    repo.write({PROD: "typo: 1\nlog: {level: a}\nlog: {format: b}\ntypo: 1\n"})
    assert found(check(repo)) == [
        ("the key log stands twice, and Helm takes only the second", f"{PROD}:3", "the first is on line 2")
    ]


def test_quotes_make_a_repeated_key_differ_only_if_they_change_its_type():
    repeats = repeated_keys('a: false\na: "false"\nb: web\nb: "web"\n')
    assert [repeat.differs for repeat in repeats] == [True, False]


@pytest.mark.parametrize(
    ("template", "read", "unread"),
    [
        ("{{ if .Values.off }}{{ .Values.a.b }}{{ end }}", "a.b", "a.c"),
        ("{{ if .Values.a }}on{{ end }}", "a", "a.enabled"),
        ("{{ with .Values.a }}{{ .b }}{{ else }}{{ .Values.z }}{{ end }}", "a.b z", "a.c"),
        ("{{ with .Values.a }}{{ toYaml . }}{{ end }}", "a.b.c", "b"),
        ("{{ range $k, $v := .Values.a }}{{ $v.b }}{{ end }}", "a.x.b", "a.x.c"),
        (
            '{{ $a := .Values.a | default dict }}{{ index $a "b-c" }}{{ dig "d" "e" 1 $a }}',
            "a.b-c a.d.e",
            "a.d.f",
        ),
        ('{{ define "h" }}{{ .in.b }}{{ end }}{{ include "h" (dict "in" $.Values.a) }}', "a.b", "a.c"),
        (
            '{{ define "h" }}{{ include "h" .b }}{{ .c }}{{ end }}{{ include "h" .Values.a }}',
            "a.b.b.c",
            "a.d",
        ),
        ("{{ include .Values.helper .Values.a }}", "a.b helper", "b"),
        ('{{ tpl .Values.t (dict "Values" .Values "item" .Values.a) }}', "t a.b", "b"),
        ('{{ include "db.name" (index .Subcharts "db") }}', "db.name", "a"),
        ("{{/* .Values.a */}} .Values.b", "", "a b"),
    ],
)
def test_what_a_template_can_read(template, read, unread):
    reads = of_chart({"templates/a.yaml": template.encode()})
    assert [
        path for path in f"{read} {unread}".split() if reads.unread(tuple(path.split(".")))
    ] == unread.split()


def test_notes_files_subcharts_and_conditions_read_values():
    files = {
        "Chart.yaml": "dependencies: [{name: db, alias: store, condition: 'store.on,old'}, {name: absent}]",
        "templates/NOTES.txt": "{{ .Values.hint }}",
        "files/app.conf": "{{ .Values.port }}",
        "charts/db/Chart.yaml": "name: db",
        "charts/db/templates/a.yaml": "{{ .Values.size }}",
        "charts/lib/Chart.yaml": "{name: lib, type: library}",
        "charts/lib/templates/_a.tpl": '{{ define "lib.name" }}{{ .Values.name }}{{ end }}',
    }
    reads = of_chart({name: content.encode() for name, content in files.items()})
    paths = [
        "hint",
        "port",
        "name",
        "old",
        "store.on",
        "store.size",
        "absent.any",
        "store.sise",
        "db.size",
        "size",
    ]
    assert [path for path in paths if reads.unread(tuple(path.split(".")))] == paths[-3:]
