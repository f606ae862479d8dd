import json

import pytest

from bot.analysis.cel import expressions
from bot.plumbing.errors import BadInput
from tests.repos import reported

CHART = """
apiVersion: v1
kind: ConfigMap
metadata:
  name: a
  annotations:
data: {size: "{{ .Values.size }}"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: b}
---
apiVersion: v1
kind: Secret
metadata: {name: s}
stringData: {password: hunter2-hunter2}
"""


def check(repo, params, size=1, base=None, **keys):
    repo.chart(CHART, f"size: {size}")
    repo.write({".daytwo/policies/p.yaml": json.dumps({"id": "p", "check": "cel", "with": params, **keys})})
    return repo.check(only=("p",), base=base)


def evaluate(source, body):
    return expressions.evaluate(source, expressions.inputs(expressions.ASSERT, [(body, None)], []))


def found(report):
    assert report.error is None, report.error
    return [(one.severity, one.message, [ref.name for ref in one.objects]) for one in report.findings]


def test_an_absent_field_is_a_finding_and_never_a_pass(repo):
    params = {"match": "ConfigMap", "assert": 'object.data.size == "2"', "message": "must be 2"}
    assert sorted(found(check(repo, params, severity="warning"))) == [
        ("warning", "must be 2", ["a"]),
        ("warning", 'must be 2 (the expression reads "data", which is absent)', ["b"]),
    ]


def test_it_sees_the_other_objects_the_scenario_and_the_step(repo):
    condition = 'objects.size() == 3 && scenario == "default" && step == "install"'
    report = check(repo, {"match": ["*", "!*/b", "!Secret"], "assert": condition})
    assert found(report) == [("error", f"does not meet: {condition}", ["a"])]
    assert report.findings[0].steps == ("upgrade",)


def test_old_object_is_the_bases_on_an_upgrade(repo):
    params = {"match": "*/a", "assert": "oldObject == null || object == oldObject", "message": "changed"}
    assert found(check(repo, params)) == []
    repo.commit()
    assert reported(check(repo, params, size=2, base="main")) == [("new", "error", "p", "changed")]


@pytest.mark.parametrize(
    ("when", "messages"),
    [
        ('objects.exists(o, o.metadata.name == "s")', ["no"]),
        ('scenario == "other"', []),
    ],
)
def test_when_chooses_the_scenarios(repo, when, messages):
    report = check(repo, {"assert": "false", "message": "no"}, when=when)
    assert [one.message for one in report.findings] == messages


def test_a_when_that_fails_is_an_error(repo):
    [finding] = check(repo, {"assert": "true"}, when="objects[0].nothing").findings
    assert (finding.severity, finding.details) == ("error", ('`when` reads "nothing", which is absent',))


@pytest.mark.parametrize(
    ("condition", "outcome"),
    [
        ("!has(object.empty)", True),
        ("object.huge > 1 && object.count == 2.0", True),
        ("object.?a.?b.orValue(1) == 1 // optional", True),
        ("object.password", "gives string, not true or false"),
        ("object[object.password.substring(1)]", "reads a key, which is absent"),
        ('"".matches(object.password + "(")', "fails: invalid regular expression"),
        ('fromYaml("a: [1, yes]\\nb:") == {"a": [1, true]} && fromYaml("") == {}', True),
        ('fromYaml(base64.decode("eyJhIjogMX0=")).a == 1', True),
        ('fromYaml("[" + object.password)', "fails: the text given to fromYaml is not valid YAML"),
        ('fromYaml("a: 1\\n---\\na: 2").a == 1', "fails: the text given to fromYaml has several documents"),
        ('semver("1.10.0").isGreaterThan(semver("1.9.0")) && semver("1.2.3").patch() == 3', True),
        ('semver("1.0.0-rc.2").isLessThan(semver("1.0.0-rc.10"))', True),
        ('semver("1.0.0-rc.1").compareTo(semver("1.0.0")) == -1', True),
        ('semver("v1.02", true) == semver("1.2.0+build") && semver("1.2.0").minor() == 2', True),
        ('isSemver("v1.2.3") || isSemver("1.x", true) || isSemver("1.2.3-01")', False),
        ("semver(object.password).major() == 1", "fails: the text given to semver is not a semantic version"),
    ],
)
def test_outcomes_quote_no_data(condition, outcome):
    body = {"empty": None, "huge": 2**70, "count": 2, "password": "hunter2"}
    assert evaluate(condition, body) == [outcome]


@pytest.mark.parametrize(
    "condition",
    [
        '["aaaaaaaa"]' + '.map(a, a.replace("a", a))' * 6 + " == []",
        "[[1]]" + ".map(a, a + a)" * 40 + " == []",
        "[1]" + ".map(a, [a, a])" * 40 + ".all(a, a == a)",
        "lists.range(9999).all(a, lists.range(9999).all(b, true))",
    ],
)
def test_an_expression_that_would_not_end_is_stopped(monkeypatch, condition):
    monkeypatch.setattr(expressions, "STEPS_FOR_ONE", 100_000)
    with pytest.raises(BadInput, match="was stopped"):
        evaluate(condition, {})
    [cause] = expressions.validate(condition, ())
    assert "was stopped" in cause


def test_the_objects_of_a_step_share_a_bound(monkeypatch):
    monkeypatch.setattr(expressions, "STEPS_FOR_ALL", 1000)
    condition = "lists.range(100).all(a, true)"
    assert expressions.evaluate(condition, [{}]) == [True]
    with pytest.raises(BadInput, match="was stopped"):
        expressions.evaluate(condition, [{}] * 10)
