import pytest

from tests.rehearsal.charts import config, config_map
from tests.repos import reported
from tests.review.faults import faulty

BOTH = "[{name: a}, {name: b}]"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (config(steps="[install]", scenarios=BOTH), "no longer rehearsed: upgrade"),
        (
            config(steps="[install, upgrade]", scenarios="[{name: a}]"),
            "the scenario b still exists, but is no longer checked",
        ),
        (
            {".daytwo.yaml": "version: 1\ncharts: [{path: other, steps: [install]}]"},
            "the chart chart still exists, but is no longer checked",
        ),
    ],
)
def test_what_is_taken_out_of_the_checks_is_an_error_and_fixes_nothing(repo, change, message):
    faulty(repo, a="good", b="bad-old")
    repo.chart(config_map("other"), path="other", name="other")
    repo.write(config(steps="[install, upgrade]", scenarios=BOTH))
    base = repo.commit()
    repo.write(change)

    report = repo.check(base=base)

    assert reported(report, "coverage") == [("new", "error", "coverage", message)]
    assert "fixed" not in [finding.state for finding in report.findings]


def test_a_scenario_that_is_renamed_or_deleted_is_no_loss(repo):
    faulty(repo, a="good", b="fine")
    repo.write(config(steps="[install]", scenarios=BOTH))
    base = repo.commit()
    repo.write(config(steps="[install]", scenarios="[{name: c, values: [ci/a-values.yaml]}]"))
    repo.write({"chart/ci/b-values.yaml": None})
    assert reported(repo.check(base=base)) == []


@pytest.mark.parametrize(
    ("entry", "warned"), [("", True), ("{path: new, steps: install}", False), ('{path: "!n*"}', False)]
)
def test_a_new_chart_that_the_config_does_not_mention_is_a_warning(repo, entry, warned):
    for name in ("chart", "never-listed"):
        repo.chart(config_map(), path=name, name=name)
    repo.write(config(steps="[install]"))
    base = repo.commit()
    repo.chart(config_map("new"), path="new", name="new")
    repo.write({".daytwo.yaml": f"version: 1\ncharts: [{{path: chart, steps: install}}, {entry}]"})
    warning = ("new", "warning", "coverage", "the new chart new is in no scenario, so it is not checked")
    assert reported(repo.check(base=base)) == [warning] * warned
