"""Derived scenarios, and the changed lines that even they do not render."""

import pytest

from bot.model.scenario import Scenario
from bot.review import exploring
from bot.templates.pieces import Templates
from bot.templates.switches import Conditions
from tests.rehearsal.charts import config, config_map

VALUES = {
    "on": True,
    "off": False,
    "mode": "one",
    "list": [],
    "podLabels": {},
    "commonLabels": {},
    "worker": {"enabled": False, "probe": {"enabled": True}},
}
HELPERS = """
{{ define "wanted" }}{{ if .Values.off }}yes{{ end }}{{ end }}
"""


def switches(template, helpers=HELPERS):
    templates = Templates({"templates/a.yaml": template.encode(), "templates/_h.tpl": helpers.encode()})
    piece = next(one for one in templates.pieces if one.text.strip() == "HERE")
    way = Conditions(templates).way_to(piece, VALUES)
    return way and {".".join(path): value for path, value in way.switches.items()}


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{ if .Values.on }}HERE{{ end }}", {}),
        ("{{ if .Values.on }}x{{ else }}HERE{{ end }}", {"on": False}),
        ("{{ if .Values.on }}x{{ else if .Values.off }}HERE{{ end }}", {"on": False, "off": True}),
        ("{{ if and .Values.off (not .Values.on) }}HERE{{ end }}", {"off": True, "on": False}),
        ("{{ if or .Values.list .Values.off }}HERE{{ end }}", {"off": True}),
        ("{{ if or .Values.off .Values.on }}HERE{{ end }}", {}),
        ('{{ if or (lookup "v1" "Secret" "" "") .Values.off }}HERE{{ end }}', {"off": True}),
        ('{{ if eq .Values.mode "two" }}HERE{{ end }}', {"mode": "two"}),
        ('{{ if eq (.Values.off | toString) "true" }}HERE{{ end }}', {"off": True}),
        ("{{ with .Values.worker }}{{ if .enabled }}HERE{{ end }}{{ end }}", {"worker.enabled": True}),
        ("{{ $w := .Values.worker }}{{ if $w.enabled }}HERE{{ end }}", {"worker.enabled": True}),
        ("{{ $off := not .Values.on }}{{ if $off }}HERE{{ end }}", {"on": False}),
        ('{{ if include "wanted" . }}HERE{{ end }}', {"off": True}),
        ("{{ with .Values.podLabels }}HERE{{ end }}", {"podLabels.example": "text"}),
        (
            "{{ if and .Values.podLabels .Values.commonLabels }}HERE{{ end }}",
            {"podLabels.example": "text", "commonLabels.example2": "text"},
        ),
        ("{{ if .Values.unset }}HERE{{ end }}", {"unset": True}),
        ("{{ if .Values.unset }}HERE{{ .Values.unset }}{{ end }}", None),
        ("{{ if .Values.on }}{{ if not .Values.on }}HERE{{ end }}{{ end }}", None),
        ("{{ range .Values.list }}HERE{{ end }}", None),
        ("{{ if .Values.off }}{{ if not .Values.off }}HERE{{ end }}{{ end }}", None),
    ],
)
def test_switches_are_read_from_the_conditions(template, expected):
    assert switches(template) == expected


def test_a_helper_is_reached_through_its_callers():
    helper = '{{ define "probe" }}{{ if not .probe.enabled }}HERE{{ end }}{{ include "probe" . }}{{ end }}'
    caller = '{{ if .Values.worker.enabled }}{{ include "probe" .Values.worker }}{{ end }}'
    assert switches(caller, helper) == {"worker.enabled": True, "worker.probe.enabled": False}
    assert switches("", helper) is None


def behind(switch, text):
    return f"{{{{- if .Values.{switch} }}}}\n{text}\n{{{{- end }}}}\n"


CLAIM = """apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: disk}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"""


@pytest.fixture
def change(repo):
    def check(before, after, values="disk: false", new_values=None, **settings):
        repo.chart({"app.yaml": config_map(), "more.yaml": before}, values)
        repo.write(config(steps="[install, upgrade]", **settings))
        base = repo.commit()
        repo.chart({"more.yaml": after}, new_values)
        report = repo.check(base=base)
        assert report.error is None, report.error
        return tuple(one for one in report.findings if one.check != "values")

    return check


def summary(findings):
    return [(one.severity, one.check, *one.scenarios) for one in findings]


def test_what_a_change_removes_behind_a_switch_is_found(change):
    assert summary(change(behind("disk", CLAIM), "")) == [("error", "data-loss", "default with disk=true")]


def test_an_edited_condition_is_rehearsed_where_it_disagrees_with_the_old_one(change):
    narrowed = behind("disk", CLAIM).replace(".Values.disk", "and .Values.disk .Values.big")
    found = change(behind("disk", CLAIM), narrowed, "{disk: true, big: true}")
    assert summary(found) == [("error", "data-loss", "default with big=false")]


@pytest.mark.parametrize(
    ("content", "expected"),
    [("- a", []), ("a: b", []), ("text", [("warning", "references", "default with big=false")])],
)
def test_a_block_that_an_edited_condition_switches_off_has_not_turned_empty(change, content, expected):
    widget = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}\nspec:\n  parts:\n"
    before = widget + behind("disk", f"    {content}")
    after = before.replace(".Values.disk", "and .Values.disk .Values.big")
    assert summary(change(before, after, "{disk: true, big: true}")) == expected


@pytest.mark.parametrize(("condition", "severity"), [("not .Values.keep", []), (".Values.auth", ["error"])])
def test_a_secret_that_changes_because_a_switch_was_turned_off_is_no_fault(repo, condition, severity):
    repo.chart({"app.yaml": config_map()}, "{keep: true, auth: false}")
    base = repo.commit()
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: key}\nstringData: {key: k{{ randAlpha 20 }} }"
    repo.chart({"key.yaml": f"{{{{ if {condition} }}}}\n{secret}\n{{{{ end }}}}"}, None)
    assert [one.severity for one in repo.check(base=base, only=("converges",)).findings] == severity


def test_with_explore_off_the_lines_are_only_listed(change):
    (note,) = change(behind("disk", CLAIM), behind("disk", CLAIM.replace("disk", "data")), explore="false")
    assert (note.severity, note.check, note.details) == ("info", "coverage", ("chart/templates/more.yaml:4",))


def test_nobody_upgrades_with_a_switch_that_the_base_lacks(change):
    after = "{{- if not .Values.external }}\n" + CLAIM + "\n{{- else }}\n" + config_map("far") + "{{ end }}"
    assert change(CLAIM, after, "", "external: false") == ()


def test_a_fault_that_the_base_has_under_the_same_values_is_not_told(change):
    broken = "{{ .Values.no.such }}\n"
    (note,) = change(behind("disk", broken), behind("disk", broken + CLAIM))
    assert (note.severity, note.code) == ("info", "unrendered")


def test_a_failure_blocks_unless_it_is_a_refusal(change):
    fine = behind("disk", CLAIM)
    crashing = change(fine, fine.replace("1Gi", "{{ .Values.no.such }}"))
    assert ("error", "renders", "default with disk=true") in summary(crashing)
    (note,) = change(fine, fine.replace("1Gi", '{{ required "give a size" .Values.size }}'))
    assert note.details[-1] == "default with disk=true does not render: give a size"
    (note,) = change(fine, fine.replace("1Gi", "{{ .Values.size | b64enc }}"))
    assert note.severity == "info"


def test_lines_that_only_an_upgrade_renders_or_that_only_refuse_are_not_listed(repo):
    repo.chart(config_map(), "bad: false")
    base = repo.commit()
    refusal = behind("bad", '{{ fail "no" }}')
    repo.chart({"more.yaml": "{{ if .Release.IsUpgrade }}\n" + config_map("more") + "{{ end }}" + refusal})
    assert [one for one in repo.check(base=base).findings if one.check == "coverage"] == []


def test_a_chart_gets_at_most_eight(change):
    names = [f"s{index}" for index in range(exploring.MOST + 1)]
    after = "".join(behind(name, "---\n" + config_map(name).strip()) for name in names)
    (note,) = change("", after, "\n".join(f"{name}: false" for name in names))
    assert len(note.details) == 1
    assert note.details[0].count("-") == 1  # one run of lines


def test_a_derived_scenario_keeps_to_its_origins_steps():
    origin = Scenario("chart", "prod", "app", steps=("install", "twin"), upgrade_from=("v1",))
    _, derived = exploring._with_set(origin, origin, ["a=true"], ["install", "upgrade"])
    assert (derived.name, derived.steps, derived.upgrade_from) == ("prod with a=true", ("install",), ())
