from tests.rehearsal.charts import config, config_map
from tests.repos import reported
from tests.review.faults import POLICY, faulty, states


def test_each_occurrence_is_new_existing_or_fixed(repo):
    faulty(repo, a="bad-old, bad-gone", b="good")
    base = repo.commit()
    faulty(repo, a="bad-old, bad-new", b="bad-old")

    report = repo.check(base=base)

    assert states(report) == [
        ("new", "a b", "bad-new bad-old"),
        ("existing", "a", "bad-old"),
        ("fixed", "a", "bad-gone"),
    ]
    assert report.verdict == "fail"
    assert len({finding.fingerprint for finding in report.findings}) == len(report.findings)


def test_an_added_scenario_is_compared_with_the_bases_chart_under_its_values(repo):
    faulty(repo, a="good")
    base = repo.commit()
    faulty(repo, b="bad-old")
    repo.chart({"more.yaml": "{{ if has `bad-old` .Values.names }}\n" + config_map("bad-new") + "{{ end }}"})
    report = repo.check(base=base)
    assert states(report) == [("new", "b", "bad-new"), ("existing", "b", "bad-old")]
    assert {part.verb for change in report.changes for part in change.objects} == {"added"}


def test_added_values_that_the_base_refuses_excuse_only_its_known_faults(repo):
    faulty(repo, a="bad-old")
    repo.chart({"guard.yaml": "{{ if gt (len .Values.names) 1 }}{{ fail `one name` }}{{ end }}"})
    base = repo.commit()
    faulty(repo, b="bad-old, bad-new")
    assert ("new", "error", "renders", "the chart does not render: one name") in reported(
        repo.check(base=base)
    )
    repo.write({"chart/templates/guard.yaml": None})
    report = repo.check(base=base)
    assert states(report) == [("new", "b", "bad-new"), ("existing", "a b", "bad-old")]
    assert report.verdict == "fail"


def test_the_base_is_the_merge_base(repo):
    faulty(repo, a="bad-old")
    repo.commit()
    repo.git("branch", "topic")
    faulty(repo, a="good")
    repo.commit()
    report = repo.check(base="main", head="topic")
    assert (states(report), report.verdict) == ([("existing", "a", "bad-old")], "pass")


def test_revisions_and_random_suffixes_do_not_make_a_fault_new(repo):
    template = "---\n".join(
        map(config_map, ["bad-{{ randAlpha 6 | lower }}", "bad-job-{{ .Release.Revision }}"])
    )
    repo.chart(template)
    repo.write({".daytwo/policies/own.yaml": POLICY} | config(steps="[install]"))
    base = repo.commit()
    repo.chart(f"# moved down\n{template}")
    assert [state for state, *_ in states(repo.check(base=base))] == ["existing"]


def test_nothing_is_fixed_by_a_head_that_does_not_render(repo):
    faulty(repo, a="bad-old")
    base = repo.commit()
    repo.chart('{{ fail "broken" }}')
    assert reported(repo.check(base=base)) == [
        ("new", "error", "renders", "the chart does not render: broken")
    ]


def test_moves_and_renames_keep_a_faults_past(repo):
    faulty(repo, a="bad-old", b="good")
    base = repo.commit()
    repo.git("mv", "chart/ci/a-values.yaml", "chart/ci/renamed-values.yaml")
    repo.git("mv", "chart", "moved")

    report = repo.check(base=base)

    assert [(finding.state, finding.chart, finding.scenarios) for finding in report.findings] == [
        ("existing", "moved", ("renamed",))
    ]


def test_an_added_chart_is_new_and_a_deleted_one_is_fixed(repo):
    faulty(repo, a="bad-old")
    base = repo.commit()
    repo.git("rm", "-r", "chart")
    repo.chart(config_map("bad-new"), path="other", name="other")
    report = repo.check(base=base)
    assert states(report) == [("new", "default", "bad-new"), ("fixed", "a", "bad-old")]
    assert reported(report, "coverage") == []


def test_a_fingerprint_survives_the_next_push(repo):
    faulty(repo, a="bad-one")
    first = repo.check().findings[0].fingerprint
    faulty(repo, a="good, bad-one")
    assert repo.check().findings[0].fingerprint == first


def test_severity_overrides_the_checks_own_but_not_a_gap(repo):
    faulty(repo, a="bad-one")
    repo.write({"chart/ci/b-values.yaml": "names: true"})
    repo.write({".daytwo/policies/own.yaml": f"{POLICY}severity: info\n---\n{{id: renders, severity: info}}"})
    assert [(finding.policy, finding.severity) for finding in repo.check().findings] == [
        ("renders", "error"),
        ("no-bad", "info"),
    ]


def test_a_policy_that_matches_nothing_is_a_warning(repo):
    faulty(repo, a="good")
    idle = [("new", "warning", "no-bad", "the policy matches nothing")]
    for policy in (f"{POLICY}scenarios: [typo]", POLICY.replace("ConfigMap/*", "Secret/*")):
        repo.write({".daytwo/policies/own.yaml": policy})
        assert reported(repo.check()) == idle
    assert reported(repo.check(scenarios=("a",))) == []


def test_so_is_an_override_that_matches_nothing(repo):
    faulty(repo, a="good")
    repo.write({".daytwo/policies/own.yaml": "{id: stable-flag, severity: error}"})
    assert reported(repo.check()) == []
    repo.write({".daytwo/policies/own.yaml": "{id: stable-flag, with: {object: Secret/a, field: data.b}}"})
    assert reported(repo.check()) == [("new", "warning", "stable-flag", "the policy matches nothing")]


def test_the_target_branchs_policies_judge_and_the_edited_ones_are_shown(repo):
    faulty(repo, a="good")
    target = repo.commit()
    faulty(repo, a="bad-new")
    repo.write({".daytwo/policies/own.yaml": f"{POLICY}severity: warning"})

    report = repo.check(base=target, head=repo.commit(), rules_from=target)

    assert (report.verdict, report.if_merged.verdict) == ("fail", "pass")
    found = [(finding.policy, finding.severity) for finding in report.if_merged.findings]
    assert found == [("no-bad", "warning"), ("data-loss", "info")]

    faulty(repo, a="good")
    repo.write({".daytwo/policies/own.yaml": "{id: no-bad, check: cell}"})
    report = repo.check(base=target, head=repo.commit(), rules_from=target)
    assert reported(report) == [
        ("new", "error", "coverage", "the policies, as this change leaves them, cannot be loaded")
    ]
    assert "own.yaml:1" in report.if_merged.error
