"""Derived scenarios, and the changed lines that even they do not render."""

import pytest

from bot.model.made_up import MadeUp
from bot.model.scenario import Scenario
from bot.review import exploring
from tests.rehearsal.charts import config, config_map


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
    (note,) = change(fine, fine.replace("1Gi", '{{ fail (print "no size for " .Release.Name) }}1Gi'))
    assert note.details[-1] == "default with disk=true does not render: no size for app"


def test_what_the_chart_requires_is_given(change):
    fine = behind("disk", CLAIM)
    (note,) = change(fine, fine + behind("disk", '# {{ required "give a size" .Values.size }}'))
    assert (note.severity, note.code, note.details) == ("info", "required", ("chart/templates/more.yaml:8",))


def test_lines_that_only_an_upgrade_renders_or_that_only_refuse_are_not_listed(repo):
    repo.chart(config_map(), "bad: false")
    base = repo.commit()
    refusal = behind("bad", '{{ fail "no" }}')
    repo.chart({"more.yaml": "{{ if .Release.IsUpgrade }}\n" + config_map("more") + "{{ end }}" + refusal})
    assert [one for one in repo.check(base=base).findings if one.check == "coverage"] == []


def test_one_render_serves_many_switches(repo):
    names = [f"s{index}" for index in range(20)]
    repo.chart(config_map(), "\n".join(f"{name}: false" for name in names))
    base = repo.commit()
    repo.chart({"more.yaml": "".join(behind(name, "---\n" + config_map(name).strip()) for name in names)})
    report = repo.check(base=base, store=None)
    assert (report.findings, report.coverage.lines) == ((), (140, 140))
    assert report.stats.renders < len(names)


def test_switches_that_exclude_each_other_are_rehearsed_apart(change):
    both = '{{ if eq (print .Values.a .Values.b) "truetrue" }}{{ fail "one only" }}{{ end }}\n'
    blocks = "".join(behind(name, "---\n" + config_map(name).strip()) for name in "cdeab")
    assert change(both, both + blocks, "{a: false, b: false, c: false, d: false, e: false}") == ()


def test_a_made_up_switch_wins_over_the_scenarios_set(change):
    found = change(behind("disk", CLAIM), "", scenarios="[{name: small, set: [disk=false]}]")
    assert summary(found) == [("error", "data-loss", "small with disk=true")]


def test_a_derived_scenario_keeps_to_its_origins_steps():
    origin = Scenario("chart", "prod", "app", steps=("install", "twin"), upgrade_from=("v1",))
    _, derived = exploring.with_values(origin, origin, [MadeUp(("a",), "true")])
    assert (derived.name, derived.steps, derived.upgrade_from) == ("prod with a=true", ("install",), ())
