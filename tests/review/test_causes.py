"""Findings with one cause are told as one, and waived as one."""

import json

from bot.model.findings import Location
from bot.report import codequality, junit, markdown, once, text, wording
from bot.report import json as json_report
from bot.service import commands
from tests.rehearsal.charts import config
from tests.service.charts import POLICY
from tests.units import units

CERTIFICATE = """
    {{- $authority := genCA "hooks" 30 }}
    {{- $leaf := genSignedCert "hooks" nil nil 30 $authority }}
    apiVersion: v1
    kind: Secret
    metadata: {name: serving}
    data:
      tls.crt: {{ $leaf.Cert | b64enc }}
      tls.key: {{ $leaf.Key | b64enc }}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: trust}
    data:
      authority: {{ $authority.Cert | b64enc }}
    """
JOB = """
    apiVersion: batch/v1
    kind: Job
    metadata: {name: seed}
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: seed:{{ .Release.Revision }}
    """


def causes(report):
    assert report.error is None, report.error
    return [
        (one.severity, one.policy, [other.policy for other in one.consequences], len(one.elsewhere))
        for one in once.reported(report).findings
    ]


def waive(report, id):
    return commands.waived(report, [commands.NoteCommand(1, "someone", "waive", id, "meant")])


def still_new(report):
    return [(one.severity, one.policy) for one in report.findings if one.state == "new"]


def calls(repo, *names):
    repo.write({"chart/wait.sh": "".join(f"kubectl get machinedeployment {name}\n" for name in names)})
    return repo.check(only=("pinned",))


def test_one_cause_is_told_once_across_keys_objects_and_checks(repo):
    repo.chart({"certificate.yaml": CERTIFICATE, "job.yaml": JOB})
    repo.write(config(steps="[install, reconcile, steady]"))
    report = repo.check(only=("converges", "immutable-fields"))

    assert causes(report) == [
        ("error", "converges", ["converges", "converges"], 0),
        ("error", "immutable-fields", ["converges"], 0),
    ]
    assert wording.summary(report) == "2 new errors"
    for shown in (text.render(report), markdown.render(report)):
        assert shown.count("[converges]") == shown.count("[immutable-fields]") == 1
        assert '  also: data["tls.key"]\n' in shown
        assert "drawn by chance (ConfigMap/trust data.authority)\n" in shown
    assert junit.render(report).count("<failure") == 2
    listed = json.loads(json_report.render(report))["findings"]
    assert len({one["fingerprint"] for one in listed}) == len(json.loads(codequality.render(report))) == 5
    assert len({one["cause"] for one in listed}) == 2

    certificate, job = once.reported(report).findings
    assert still_new(waive(report, certificate.fingerprint)) == [
        ("error", "immutable-fields"),
        ("info", "converges"),
    ]
    # Someone accepted the note before the error came.
    lesser = waive(report, job.consequences[0].fingerprint)
    assert ("error", "immutable-fields") in still_new(lesser) and ("info", "converges") not in still_new(
        lesser
    )


def test_one_rule_in_many_places_is_one_block(repo):
    repo.chart("")
    repo.write({".daytwo/policies/pinned.yaml": POLICY} | config(steps="[install]"))
    report = calls(repo, "a", "b", "c")

    assert causes(report) == [("error", "pinned", [], 2)]
    assert "  likewise in 2 more places:\n    chart/wait.sh:2\n    chart/wait.sh:3\n" in text.render(report)
    places = once.by_place(report.findings)
    assert [one.location for one in places] == [Location("chart/wait.sh", line) for line in (1, 2, 3)]

    (block,) = once.reported(report).findings
    assert f"`{block.fingerprint}`" in markdown.render(report)
    assert still_new(waive(report, block.fingerprint)) == []
    assert len(still_new(waive(report, places[0].fingerprint))) == 2
    assert waive(calls(repo, "a", "b", "c", "later"), block.fingerprint).verdict == "fail"


def test_two_faults_in_one_field_stay_two_and_the_new_is_not_told_with_the_old(repo):
    repo.chart(units(web="cache"))
    base = repo.commit()
    repo.chart(units(web="cache queue store"))
    report = repo.check(base=base, only=("dependency-graph",))
    states = [one.state for one in once.reported(report).findings if one.check == "dependency-graph"]
    assert states == ["new", "new", "existing"]
