"""Judging the merge of the head into its target."""

from tests.rehearsal.charts import config, config_map
from tests.repos import reported

RULE = "{id: named, check: cel, steps: [install], with: {assert: \"object.metadata.name != '%s'\"}}"
POLICY = ".daytwo/policies/named.yaml"


def diverge(repo, start, on_topic, on_main):
    repo.chart({"a.yaml": config_map()})
    repo.write(config(steps="[install, upgrade]") | start)
    repo.commit()
    repo.git("branch", "topic")
    repo.write(on_main)
    tip = repo.commit()
    repo.git("checkout", "--quiet", "topic")
    repo.write(on_topic)
    return tip


def as_the_bot(repo):
    return repo.check(base="main", head=repo.commit(), rules_from="main", merged="if possible")


def test_a_merge_that_breaks_is_found_at_the_heads_line_and_leaves_the_repository_alone(repo):
    text = "# one\n# two\n# three\n# four\n"
    helper = '{{ define "%s" }}# named{{ end }}'
    tip = diverge(
        repo,
        {"chart/templates/_h.tpl": helper % "old", "chart/templates/b.yaml": text},
        {"chart/templates/b.yaml": text + '{{ include "old" . }}\n'},
        {"chart/templates/_h.tpl": helper % "new", "chart/templates/b.yaml": "# zero\n" + text},
    )
    before = repo.git("count-objects"), repo.git("status", "--short")
    assert reported(repo.check(base="main")) == []

    report = repo.check(base="main", merged="yes")

    assert [(one.policy, str(one.location)) for one in report.findings] == [
        ("renders", "chart/templates/b.yaml:5")
    ]
    assert (report.base, report.head) == (tip, None)
    assert (repo.git("count-objects"), repo.git("status", "--short")) == before


def test_a_conflict_is_exit_2_and_the_bot_judges_the_head(repo):
    diverge(repo, {}, *({"chart/templates/a.yaml": config_map(key=value)} for value in "ab"))
    done = repo.daytwo("check", "--base", "main", "--merged")
    assert done.returncode == 2 and "conflicts" in done.stderr and "chart/templates/a.yaml" in done.stderr
    report = as_the_bot(repo)
    assert (report.verdict, report.merged, "conflicts" in report.conflict) == ("pass", False, True)


def test_policies_that_clash_only_once_merged_fail_the_second(repo):
    diverge(repo, {}, {POLICY: RULE % "x"}, {".daytwo/policies/other.yaml": RULE % "y"})
    assert reported(as_the_bot(repo)) == [
        ("new", "error", "coverage", "the policies, as this change leaves them, cannot be loaded")
    ]


def test_a_broken_policy_on_the_target_lets_its_mend_in_and_the_sound_ones_still_judge(repo):
    broken = ".daytwo/policies/broken.yaml"
    diverge(repo, {POLICY: RULE % "bad", broken: "id: [a"}, {"notes.md": "a"}, {})
    assert "the target branch's policies cannot be loaded" in as_the_bot(repo).error
    repo.write({broken: None})
    assert [finding[1:3] for finding in reported(as_the_bot(repo))] == [("warning", "coverage")]
    repo.write({POLICY: None, "chart/templates/bad.yaml": config_map("bad")})
    assert [one.policy for one in as_the_bot(repo).findings if one.blocks] == ["named"]
