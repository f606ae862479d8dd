import pytest

from bot.model.findings import Waiver
from tests.rehearsal.charts import config
from tests.repos import reported
from tests.review.faults import faulty, states


def waive(repo, waiver):
    repo.write({".daytwo.yaml": config(steps="[install]")[".daytwo.yaml"] + f"waivers:\n  - {{{waiver}}}\n"})


def test_a_waived_finding_stays_visible_and_blocks_nothing(repo):
    faulty(repo, a="bad-one", b="bad-one, bad-two")
    waive(
        repo, "policy: no-bad, object: ConfigMap/bad-one, scenario: a, reason: by hand, expires: 2999-01-01"
    )
    report = repo.check()
    assert states(report) == [("new", "b", "bad-one bad-two"), ("waived", "a", "bad-one")]
    assert report.findings[1].waiver == Waiver("by hand", ".daytwo.yaml:6", "2999-01-01")

    waive(repo, "policy: no-bad, reason: all of them")
    assert repo.check().verdict == "pass"


def test_an_expired_waiver_waives_nothing_and_is_reported(repo):
    faulty(repo, a="bad-one")
    waive(repo, "policy: no-bad, reason: for now, expires: 2020-01-01")
    assert reported(repo.check()) == [
        ("new", "error", "no-bad", "is bad"),
        ("new", "warning", "no-bad", "the waiver of no-bad expired on 2020-01-01"),
    ]


def test_an_unused_waiver_is_reported_when_all_was_checked(repo):
    faulty(repo, a="good")
    waive(repo, "policy: no-bad, object: ConfigMap/gone, reason: by hand")
    assert reported(repo.check()) == [
        ("new", "warning", "no-bad", "the waiver of no-bad for ConfigMap/gone is unused")
    ]
    assert reported(repo.check(scenarios=("a",))) == []
    assert [state for state, *_ in reported(repo.check(base=repo.commit()))] == ["existing"]


def test_a_merge_request_cannot_waive_its_own_finding(repo):
    faulty(repo, a="good")
    target = repo.commit()
    faulty(repo, a="bad-one")
    waive(repo, "policy: no-bad, reason: trust me")
    report = repo.check(base=target, head=repo.commit(), rules_from=target)
    assert (report.verdict, report.if_merged.verdict) == ("fail", "pass")


NONE = "matches none of the policy's findings, which have"


@pytest.mark.parametrize(
    ("waiver", "why"),
    [
        ("policy: no-bat", 'no active policy has the id no-bat; did you mean "no-bad"?'),
        ("policy: cel", 'no active policy has the id cel; did you mean "no-bad"?'),
        ("policy: data-loss", "data-loss finds nothing"),
        ("policy: no-bad, chart: app", f"`chart: app` {NONE} chart"),
        ("policy: no-bad, chart: chart, scenario: c", f"`scenario: c` {NONE} a, b"),
        ("policy: no-bad, scenario: b, object: bad-two", f"`object: bad-two` {NONE} ConfigMap/bad-two"),
    ],
)
def test_an_unused_waiver_says_which_of_its_keys_is_to_blame(repo, waiver, why):
    faulty(repo, a="bad-one", b="bad-two")
    waive(repo, f"{waiver}, reason: by hand")
    assert [one.details for one in repo.check().findings if "is unused" in one.message] == [(why,)]
