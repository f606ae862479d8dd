import pytest

from bot.report import json, markdown, text
from tests.repos import reported
from tests.units import from_repository, unit, units

FLAGS = ("stable-flag", "mode", "p", "survives-the-extra-pass")
ON_RETRY = "flips when an unfinished install is retried"


def found(report):
    assert report.error is None, report.error
    return sorted(
        (finding.severity, finding.message, *finding.steps)
        for finding in report.findings
        if finding.check == "stable-flag" or finding.blocks
    )


def config_map(name, extra=""):
    return f"---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: '{name}'{extra}}}\n"


def test_flags_are_found_however_they_are_spelled_and_embedded(repo):
    repo.chart("""
        apiVersion: v1
        kind: Secret
        metadata: {name: values}
        data:
          json: {{ dict "helmIsUpgrade" .Release.IsUpgrade "password" "opensesame" | toJson | b64enc }}
          is-install: {{ .Release.IsInstall | toString | b64enc }}
        ---
        apiVersion: example.com/v1
        kind: Task
        metadata: {name: task}
        spec:
          redis-upgrade: {{ .Release.IsUpgrade }}
          env: [{name: IS_UPGRADE, value: "{{ .Release.IsUpgrade }}"}]
          {{- if .Release.IsUpgrade }}
          previous: {is_upgrade: false}
          {{- end }}
        """)
    report = repo.check(only=FLAGS)
    assert found(report) == [
        ("warning", f"{name} {ON_RETRY}", "retry") for name in ("IS_UPGRADE", "helmIsUpgrade", "is-install")
    ]
    assert not [line for finding in report.findings for line in finding.details if "(hidden)" in line]
    assert "opensesame" not in text.render(report)


def test_objects_and_edges_that_come_or_go_on_retry(repo):
    repo.chart(
        units(cni="")
        + unit("lb", '{{ .Release.IsUpgrade | ternary "cni-ready" "cni" }}')
        + "{{ if .Release.IsUpgrade }}\n"
        + units(cni_ready="cni")
        + "{{ end }}"
    )
    report = repo.check(only=FLAGS)
    assert sorted((one.severity, *one.details) for one in report.findings if one.check == "stable-flag") == [
        ("warning", "  + Kustomization/cni-ready"),
        ("warning", "  + lb -> cni-ready", "  - lb -> cni"),
    ]


def test_stamped_names_and_hooks_that_would_not_run_are_no_change(repo):
    repo.chart(
        unit("root-{{ .Release.Revision }}")
        + unit("web", "root-{{ .Release.Revision }}")
        + config_map("job-{{ randAlpha 8 | lower }}")
        + config_map("job-{{ .Release.Revision | toString | sha1sum | trunc 12 }}-hashed")
        + "{{ if .Release.IsUpgrade }}\n"
        + config_map("migrate", ", annotations: {helm.sh/hook: pre-upgrade}")
        + "{{ else }}\n"
        + config_map("seed", ", annotations: {helm.sh/hook: post-install}")
        + "{{ end }}"
    )
    assert found(repo.check(only=FLAGS)) == []


def test_a_named_field_of_a_secret_is_judged_but_not_shown(repo):
    repo.chart("""
        apiVersion: v1
        kind: Secret
        metadata: {name: keys}
        stringData: {mode: "{{ .Release.IsUpgrade | ternary "second-word" "first-word" }}"}
        """)
    rule = "{id: mode, check: stable-flag, with: {object: Secret/keys, field: stringData.mode}}"
    repo.write({".daytwo/policies/mode.yaml": rule})
    report = repo.check(only=FLAGS)
    assert found(report) == [
        ("error", "mode flips during a fresh install", "retry", "reconcile", "reconcile-retry")
    ]
    assert "-word" not in text.render(report) + markdown.render(report) + json.render(report)


def test_nor_is_one_of_a_secret_within_a_patch(repo):
    patch = "{kind: Secret, data: {mode: {{ print .Release.Revision `-word` | b64enc }} }}"
    repo.chart(unit("app", spec=[f'patches: [{{patch: "{patch}" }}]']))
    params = "{object: Kustomization/app, field: 'spec.patches[0].patch.data.mode'}"
    rule = f"{{id: mode, check: stable-flag, steps: retry, with: {params}}}"
    repo.write({".daytwo/policies/mode.yaml": rule})
    [finding] = [one for one in repo.check(only=("mode",)).findings if one.policy == "mode"]
    assert finding.details == ("  install  (hidden)", "  retry    (hidden)  same chart, same values")


@pytest.mark.parametrize(
    ("params", "cause"),
    [("{field: a}", "`field` needs `object`"), ("{object: A/b, field: 'a..b'}", "not a field path")],
)
def test_a_policy_that_cannot_work_is_refused(repo, params, cause):
    repo.chart(config_map("a"))
    repo.write({".daytwo/policies/p.yaml": f"{{id: p, check: stable-flag, with: {params}}}"})
    assert cause in repo.check(only=FLAGS).error


def test_a_field_that_is_nowhere_is_a_warning(repo):
    repo.chart(config_map("a"))
    rule = "{id: p, check: stable-flag, with: {object: ConfigMap/a, field: data.typo}}"
    repo.write({".daytwo/policies/p.yaml": rule})
    assert [finding[1:3] for finding in reported(repo.check(only=FLAGS), "stable-flag")] == [("warning", "p")]


# A platform whose one-shot unit makes an operator start one more release right after the install.
# Each version below sets $upgrade; `status` is the last Kustomization of the chain.
PLATFORM = """
{{- $status := lookup "kustomize.toolkit.fluxcd.io/v1" "Kustomization" .Release.Namespace "status" }}
{{- $record := lookup "v1" "ConfigMap" .Release.Namespace "status" }}
{{- $upgrade := false }}
DECIDE
{{- $again := and .Values.oneShot (not $record) }}
apiVersion: v1
kind: Secret
metadata: {name: platform-values}
stringData:
  values: |
    password: opensesame
    state: {is_upgrade: {{ $upgrade }}}
{{- if .Values.oneShot }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: one-shot-job}
{{- end }}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: status
  annotations: {version: "{{ .Chart.Version }}", upgrade: "{{ $upgrade }}", again: "{{ $again }}"}
spec:
  interval: 10m
  SOURCE
  targetNamespace: {{ .Release.Namespace }}
  postBuild:
    substitute: {VERSION: "v{{ .Chart.Version }}", UPGRADE: "'{{ $upgrade }}'", AGAIN: "'{{ $again }}'"}
""".replace("SOURCE", "\n  ".join(from_repository("status")))
RECORD = """
apiVersion: v1
kind: ConfigMap
metadata: {name: status}
data:
  version: ${VERSION}
  upgrade: ${UPGRADE}
  again: ${AGAIN}
"""
ONCE_RECONCILED = '{{- $upgrade = not (empty (dig "status" "inventory" "" $status)) }}'
FROM_AN_ANNOTATION = """
{{- if dig "status" "inventory" "" $status }}
{{- $was := $status.metadata.annotations }}
{{- $pass := and (eq $was.version .Chart.Version) (eq $was.again "true") }}
{{- $upgrade = ternary (eq $was.upgrade "true") true $pass }}
{{- end }}"""
FROM_THE_RECORD = """
{{- with $record.data }}
{{- $pass := and (eq .version (print "v" $.Chart.Version)) (eq .again "true") }}
{{- $upgrade = ternary (eq .upgrade "true") true $pass }}
{{- end }}"""
PROJECT = {
    "status/record.yaml": RECORD,
    ".daytwo.yaml": """
        version: 1
        charts:
          - path: chart
            deployer: flux
            scenarios: [{name: one-shot, set: [oneShot=true]}, {name: plain, set: [oneShot=false]}]
        """,
    ".daytwo/policies/flag.yaml": """
        id: survives-the-extra-pass
        check: stable-flag
        when: objects.exists(o, o.metadata.name == "one-shot-job")
        with:
          object: Secret/platform-values
          field: stringData.values.state.is_upgrade
          expect: {install: false, upgrade: true, next-version: true}
        """,
}
AFTER_INSTALL = ("info", "is_upgrade flips on the release that follows a completed install", "reconcile")


def platform(repo, decide, only=FLAGS):
    repo.chart(PLATFORM.replace("DECIDE", decide))
    repo.write(PROJECT)
    return repo.check(only=only)


def test_a_flag_that_flips_on_the_extra_pass(repo):
    report = platform(repo, ONCE_RECONCILED)
    flip = ("error", "is_upgrade flips during a fresh install", "reconcile", "reconcile-retry")
    assert found(report) == [flip, AFTER_INSTALL]
    assert text.render(report).startswith("""\
error[survives-the-extra-pass]: is_upgrade flips during a fresh install
  --> chart/templates/all.yaml:1
    1 | {{- $status := lookup "kustomize.toolkit.fluxcd.io/v1" "Kustomization" .Release.Namespace "status" }}
  ::: chart/templates/all.yaml:12
   12 |     state: {is_upgrade: {{ $upgrade }}}
  Secret/platform-values  stringData.values.state.is_upgrade
    install          false
    retry            false
    reconcile        true   same chart, same values
    reconcile-retry  true
    upgrade          true
    next-version     true
  read by lookup: ConfigMap/status, Kustomization/status
  in: one-shot
  also (note): is_upgrade flips on the release that follows a completed install (in plain)
  remedy: record the value that the completed release used, and reuse it while the chart version is
    the same
""")


def test_a_record_in_an_annotation_is_lost_when_the_extra_pass_is_retried(repo):
    assert found(platform(repo, FROM_AN_ANNOTATION)) == [
        ("error", "is_upgrade flips during a fresh install", "reconcile-retry"),
        AFTER_INSTALL,
        ("warning", "is_upgrade flips when an unfinished release is retried", "reconcile-retry"),
    ]


def test_a_record_that_flux_writes_is_clean_with_and_without_the_one_shot_unit(repo):
    report = platform(repo, FROM_THE_RECORD, only=())
    assert found(report) == [AFTER_INSTALL]
    assert [finding for finding in reported(report) if finding[1] != "info"] == []


def test_a_flag_that_never_turns_true_is_no_fix(repo):
    assert found(platform(repo, "")) == [
        ("error", "is_upgrade must be true on next-version", "next-version"),
        ("error", "is_upgrade must be true on upgrade", "upgrade"),
    ]
