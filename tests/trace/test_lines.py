"""Whole runs, with the line of each finding stated by its text."""

import json
import shutil

from bot.model.findings import Location
from bot.report import json as json_report
from bot.report import markdown, text

HELPERS = """
    {{/* A comment with }} in it. */}}
    {{- define "selector" -}}
    app: shop
    {{- with .ctx.Values.tier }}
    tier: {{ . | quote }}
    {{- end }}
    {{- end }}
    {{- define "parsed" -}}
    role: {{ .Values.role }}
    {{- end }}
"""
WORKLOAD = """
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: NAME
    spec:
      selector:
        matchLabels:
          LABELS
      template:
        metadata: {labels: {own: NAME}}
"""
CLAIM = """
    ---
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      name: NAME
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
"""
UNIT = """
    ---
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: NAME}
    spec:
      interval: 10m
      path: ./apps/NAME
      prune: false
      sourceRef: {kind: GitRepository, name: here}
"""


def workload(name, labels):
    return WORKLOAD.replace("NAME", name).replace("LABELS", labels)


def configure(repo, steps, **more):
    repo.write(
        {".daytwo.yaml": json.dumps({"version": 1, "charts": [{"path": "chart", "steps": steps, **more}]})}
    )


def line(repo, location):
    """Such as `values.yaml| tier: web`."""
    if not location or not location.line:
        return location
    lines = (repo.path / location.path).read_text().split("\n")
    return f"{location.path.removeprefix('chart/')}| {lines[location.line - 1].strip()}"


def places(repo, finding):
    return [line(repo, finding.location), *(line(repo, place.location) for place in finding.related)]


def of(report, check):
    assert report.error is None, report.error
    return [finding for finding in report.findings if finding.check == check and finding.state == "new"]


def edited(repo, finding):
    """The line of each of its occurrences."""
    return {
        line(repo, at)
        for at in (finding.location, *(one.location for one in finding.related if one.role == "also"))
    }


def test_an_edited_value_is_found_through_helpers_copies_layers_and_subcharts(repo):
    templates = {
        "_helpers.tpl": HELPERS,
        "all.yaml": workload("a", '{{- include "selector" (dict "ctx" $) | nindent 6 }}')
        + workload("b", '{{- include "parsed" . | fromYaml | toYaml | nindent 6 }}')
        + workload("c", "{{- $labels := .Values.labels }}{{ toYaml $labels | nindent 6 }}"),
    }
    repo.chart(templates, "tier: web\nrole: one\nlabels:\n  team: red\n  zone: east\n")
    repo.chart(workload("d", "size: {{ .Values.size }}"), "size: s\n", "chart/charts/part", "part")
    scenarios = [{"name": name, "values": ["prod.yaml"]} for name in ("one", "two")]
    scenarios[1]["set"] = ["unused=1"]
    configure(repo, ["install", "upgrade"], scenarios=scenarios)
    repo.write({"chart/prod.yaml": "labels:\n  zone: west\n"})
    repo.commit()
    repo.write({"chart/values.yaml": "tier: edge\nrole: two\nlabels:\n  team: red\n  zone: east\n"})
    repo.write({"chart/prod.yaml": "labels:\n  zone: north\npart:\n  size: xl\n"})

    report = repo.check(base="HEAD")
    (finding,) = of(report, "immutable-fields")
    assert places(repo, finding)[:2] == [
        "prod.yaml| size: xl",
        "charts/part/templates/all.yaml| size: {{ .Values.size }}",
    ]
    assert edited(repo, finding) == {
        "values.yaml| tier: edge",
        "values.yaml| role: two",
        "prod.yaml| zone: north",
        "prod.yaml| size: xl",
    }
    assert report.stats.renders == 2 * 3  # one for all four objects, in both scenarios
    assert repo.check(base="HEAD").findings == report.findings
    assert repo.check(base="HEAD").stats.renders == 0
    repo.commit()
    assert repo.check(base="HEAD").stats.renders == 0


def test_the_comment_shows_the_edited_line_and_the_template_behind_it(repo):
    repo.chart({"_helpers.tpl": HELPERS, "all.yaml": workload("a", '{{- include "parsed" . | nindent 6 }}')})
    repo.write({"chart/values.yaml": "# The pods' role.\nrole: one\n"})
    configure(repo, ["install", "upgrade"])
    repo.commit()
    repo.git("checkout", "-qb", "change")
    repo.write({"chart/values.yaml": "# The pods' role.\nrole: two\n"})
    repo.commit()
    repo.git("checkout", "-q", "main")
    repo.write({"chart/templates/_helpers.tpl": "    {{/* Moves the rest down. */}}" + HELPERS})
    repo.commit()

    report = repo.check(base="main", head="change", merged=True)
    shown = """
  --> chart/values.yaml:2
   2 | role: two
     |       ^^^ was one
  ::: chart/templates/_helpers.tpl:9
   9 | role: {{ .Values.role }}
"""
    assert shown in text.render(report) and shown in markdown.render(report)
    related = json.loads(json_report.render(report))["findings"][0]["related"]
    assert related == [
        {"path": "chart/templates/_helpers.tpl", "line": 9, "role": "template"},
        {"path": "chart/templates/all.yaml", "line": 9, "role": "include"},
    ]


def test_an_unstable_value_is_at_the_draw_that_ran(repo):
    secret = """
        {{- $authority := genCA "shop" 1 }}
        {{- $leaf := genSignedCert "shop" nil nil 1 $authority }}
        {{- $word := "" }}
        {{- if .Values.long }}
        {{- $word = randAlpha 64 }}
        {{- else }}
        {{- $word = randAlpha 16 }}
        {{- end }}
        apiVersion: v1
        kind: Secret
        metadata: {name: s}
        stringData:
          leaf: {{ $leaf.Cert | quote }}
          word: {{ $word }}
          given: {{ tpl .Values.given . }}
    """
    summed = """
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: c}
        data:
          stamp: "{{ .Release.Revision }}"
          sum: {{ include "drawn" . | sha256sum }}
        {{- define "drawn" }}
        {{ uuidv4 }}
        {{- end }}
    """
    repo.chart({"secret.yaml": secret, "summed.yaml": summed}, "given: '{{ randNumeric 30 }}x'\n")
    configure(repo, ["install", "reconcile", "steady"])
    found = {one.field: one for one in of(repo.check(), "converges")}
    assert {field: line(repo, one.location) for field, one in found.items()} == {
        "stringData.leaf": 'templates/secret.yaml| {{- $leaf := genSignedCert "shop" nil nil 1 $authority }}',
        "stringData.word": "templates/secret.yaml| {{- $word = randAlpha 16 }}",
        "stringData.given": "values.yaml| given: '{{ randNumeric 30 }}x'",
        "data.stamp": 'templates/summed.yaml| stamp: "{{ .Release.Revision }}"',
        "data.sum": "templates/summed.yaml| {{ uuidv4 }}",
    }
    assert Location("chart/templates/secret.yaml", 1) in [
        one.location for one in found["stringData.leaf"].related
    ]


def test_a_deleted_object_is_at_the_line_that_removed_it(repo):
    def claims(renamed, guard):
        switched = "    {{- if .Values.keep }}" + CLAIM.replace("NAME", "switched") + "    {{- end }}\n"
        guarded = CLAIM.replace("NAME", "guarded")
        return {
            "all.yaml": CLAIM.replace("NAME", renamed) + switched,
            "guarded.yaml": f"    {{{{ if .Values.guard }}}}{guarded}    {{{{ end }}}}\n"
            if guard
            else guarded[1:],
        }

    repo.chart(claims("old", False), "keep: true\n")
    repo.write({"chart/templates/gone.yaml": "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: gone\n"})
    configure(repo, ["install", "upgrade"], scenarios=[{"name": "prod", "values": ["prod.yaml"]}])
    repo.write({"chart/prod.yaml": "other: 1\n"})
    repo.commit()
    repo.chart(claims("new", True))
    repo.write({"chart/templates/gone.yaml": None, "chart/prod.yaml": "other: 2\nkeep: false\n"})

    found = of(repo.check(base="HEAD"), "data-loss")
    gone = [one.location for one in found if one.objects[0].kind == "Namespace"]
    assert gone == [Location("chart/templates/gone.yaml")]
    assert {text for one in found if one.excerpt for text in edited(repo, one)} == {
        "templates/all.yaml| name: new",
        "prod.yaml| keep: false",
        "templates/guarded.yaml| {{ if .Values.guard }}",
    }


def test_a_field_is_found_in_kustomize_resources_and_patches(repo):
    def write(label):
        inline = f"""\
      patches:
        - target: {{kind: Deployment, name: inline}}
          patch: |
            - op: replace
              path: /spec/selector/matchLabels/app
              value: {label}-inline
    """
        repo.chart(UNIT.replace("NAME", "shop") + inline)
        plain = workload("plain", f"app: {label}-plain")
        repo.write({"apps/base/all.yaml": plain + workload("file", "app: x") + workload("inline", "app: x")})
        repo.write({"apps/shop/patch.yaml": workload("file", f"app: {label}-file")})

    repo.write({"apps/base/kustomization.yaml": "resources: [all.yaml]\n"})
    repo.write({"apps/shop/kustomization.yaml": "resources: [../base]\npatches: [{path: patch.yaml}]\n"})
    configure(repo, ["install", "upgrade"], deployer="flux")
    write("old")
    repo.commit()
    write("new")

    (finding,) = of(repo.check(base="HEAD"), "immutable-fields")
    assert edited(repo, finding) == {
        "apps/base/all.yaml| app: new-plain",
        "apps/shop/patch.yaml| app: new-file",
        "templates/all.yaml| value: new-inline",
    }


def test_a_certain_fix_is_suggested(repo):
    units = UNIT.replace("NAME", "storage") + UNIT.replace("NAME", "shop")
    units += "      dependsOn:\n        - name: storrage  # first\n"
    old = """
        apiVersion: batch/v1beta1
        kind: CronJob
        metadata: {name: a}
        ---
        apiVersion: policy/v1beta1
        kind: PodDisruptionBudget
        metadata: {name: a}
    """
    repo.chart({"units.yaml": units, "old.yaml": old})
    configure(repo, ["install"])
    report = repo.check()
    found = of(report, "dependency-graph") + of(report, "api-versions")
    assert {line(repo, one.location): one.suggestion for one in found} == {
        "templates/units.yaml| - name: storrage  # first": "    - name: storage  # first",
        "templates/old.yaml| apiVersion: batch/v1beta1": "apiVersion: batch/v1",
        "templates/old.yaml| apiVersion: policy/v1beta1": None,  # v1 reads an empty selector otherwise
    }


def test_no_excerpt_shows_what_feeds_a_secret(repo):
    secret = """
        apiVersion: v1
        kind: Secret
        metadata: {name: s}
        immutable: true
        stringData:
          pin: {{ .Values.pin | default "x9" | quote }}
    """
    repo.chart(secret, "pin: q1\n")
    configure(repo, ["install", "upgrade"])
    repo.commit()
    repo.write({"chart/values.yaml": "pin: q2 # was q1\n"})
    shown = text.render(repo.check(base="HEAD"))
    assert "1 | pin: (hidden)\n" in shown and "pin: {{ .Values.pin | default (hidden) | quote }}" in shown
    assert not any(secret in shown for secret in ("q1", "q2", "x9"))


def test_a_helper_that_is_read_by_key_and_a_packed_subchart_get_no_wrong_line(repo):
    helper = '{{- define "versions" }}\nbatch: batch/v1beta1\n{{- end }}\n'
    job = """
        apiVersion: {{ required "lost" (include "versions" . | fromYaml).batch }}
        kind: CronJob
        metadata: {name: a}
    """
    repo.chart({"_helpers.tpl": helper, "job.yaml": job})
    repo.chart(
        "apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: a}\n", None, "part", "part"
    )
    (repo.path / "chart/charts").mkdir()
    shutil.make_archive(repo.path / "packed", "gztar", repo.path, "part")
    (repo.path / "packed.tar.gz").rename(repo.path / "chart/charts/part-1.0.0.tgz")
    about = "apiVersion: v2\nname: app\nversion: 2.0.0\ndependencies:\n- name: part\n  version: 1.0.0\n"
    repo.write({"chart/Chart.yaml": about})
    configure(repo, ["install"])

    found = of(repo.check(), "api-versions")
    assert {one.objects[0].kind: (one.location, one.suggestion) for one in found} == {
        "CronJob": (Location("chart/templates/job.yaml", 1), None),
        "PodDisruptionBudget": (Location("chart/Chart.yaml", 6), None),
    }


def test_existing_findings_and_notes_on_a_large_chart_take_no_render(repo):
    old = "apiVersion: batch/v1beta1\nkind: CronJob\nmetadata: {name: a}\n"
    extra = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: extra}\n"
    repo.chart({"old.yaml": old, "extra.yaml": extra}, f"padding: {'x' * 300_000}")
    configure(repo, ["install", "upgrade"])
    repo.commit()
    repo.write({"chart/templates/extra.yaml": None})
    report = repo.check(base="HEAD")
    assert [(one.state, one.severity) for one in report.findings] == [("new", "info"), ("existing", "error")]
    assert report.stats.renders == 2


def test_an_edge_that_helpers_assemble_is_found_under_its_units_name(repo):
    units = """
        {{- range $name, $unit := .Values.units }}
        {{- $edges := list }}
        {{- range keys (($unit | toJson | fromJson).depends_on | default dict) | sortAlpha }}
        {{- $edges = append $edges (dict "name" .) }}
        {{- end }}
        ---
        apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: {{ $name }}}
        spec: {{ dict "dependsOn" $edges | toYaml | nindent 2 }}
        {{- end }}
    """
    repo.chart(
        units, "units:\n  a:\n    depends_on:\n      b: true\n  b:\n    depends_on:\n      nothing: true\n"
    )
    configure(repo, ["install"])
    (finding,) = of(repo.check(), "dependency-graph")
    assert places(repo, finding)[1:] == ["values.yaml| nothing: true"]
