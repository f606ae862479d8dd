import json
import textwrap

from bot.report import changes, markdown
from bot.report import json as json_report
from tests.units import from_repository, unit, units

SETTINGS = """
apiVersion: v1
kind: ConfigMap
metadata: {name: NAME, labels: {version: "{{ .Chart.Version }}"}}
"""


def config_map(name, rest=""):
    return "---" + SETTINGS.replace("NAME", name) + textwrap.dedent(rest).lstrip("\n")


def compared(repo, before, after, **chart):
    repo.chart(before)
    base = repo.commit()
    repo.chart(after, **chart)
    report = repo.check(base=base)
    assert report.error is None, report.error
    return report


def test_objects_fields_and_embedded_documents(repo):
    data = """
        data:
          app.yaml: |
            servers: [{name: a, port: PORT}]
          run.sh: |
            #!/bin/sh
            set -e
            cd /srv
            start PORT
        """
    before = config_map("app", data.replace("PORT", "80")) + config_map("same") + config_map("old")
    after = config_map("app", data.replace("PORT", "81") + "  mode: fast\n") + config_map("same")
    report = compared(repo, before, after + config_map("new"), version="1.1.0")
    assert changes.text(report.changes) == textwrap.dedent("""\
        # chart: default
        + ConfigMap/new
        - ConfigMap/old
        ~ ConfigMap/app
            data["app.yaml"].servers[0].port: 80 -> 81
            data["run.sh"]
              cd /srv
        -     start 80
        +     start 81
        +   data.mode: fast
        ~ ConfigMap/app
        ~ ConfigMap/same
            metadata.labels.version: 1.0.0 -> 1.1.0

        What changed: 1 object added, 1 removed, 2 changed
        """)


def test_an_edge_that_changes_on_upgrade_is_told_once_for_all_scenarios_and_drawn(repo):
    scenarios = "[{name: a, namespace: one}, {name: b, namespace: two}]"
    repo.write({".daytwo.yaml": f"version: 1\ncharts: [{{path: chart, scenarios: {scenarios}}}]"})
    rest = units(cni="", cni_ready="cni", apps="cluster", far="apps")
    gated = unit("cluster", '{{ .Release.IsUpgrade | ternary "cni-ready" "cni" }}')
    report = compared(repo, rest + unit("cluster", "cni"), rest + gated)
    section = markdown.render(report).partition("#### What changed")[2].partition("In full")[0]
    assert section == textwrap.dedent("""\
        : 1 edge added, 1 removed

        `chart`, in `a, b`:

        ```diff
          dependsOn, on upgrade
        -   Kustomization/cluster -> cni
        +   Kustomization/cluster -> cni-ready
        ```

        ```mermaid
        flowchart LR
          n0["cluster"]
          n1["cni-ready"]
          n2["cni"]
          n3["apps"]
          n0 ==>|added| n1
          n0 -.->|removed| n2
          n1 --> n2
          n3 --> n0
          linkStyle 0 stroke:#1a7f37,stroke-width:3px
          linkStyle 1 stroke:#cf222e,stroke-width:3px
        ```

        """)
    [change] = json.loads(json_report.render(report))["changes"]
    assert [(edge["change"], edge["to"]["name"], edge["steps"]) for edge in change["edges"]] == [
        ("added", "cni-ready", ["upgrade"]),
        ("removed", "cni", ["upgrade"]),
    ]


UNSTABLE = config_map(
    "job-{{ .Release.Revision }}",
    """
    data:
      token: {{ randAlpha 20 }}
      embedded: "{seed: {{ randAlpha 20 }}, size: SIZE}"
    """,
) + config_map("run-{{ randAlpha 8 | lower }}")
ONLY_THE_SIZE = """\
# chart: default
~ ConfigMap/job-<revision>
    data.embedded.size: 1 -> 2

What changed: 1 object changed
"""


def test_unstable_fields_and_names_stay_out(repo):
    report = compared(repo, UNSTABLE.replace("SIZE", "1"), UNSTABLE.replace("SIZE", "2"))
    assert changes.text(report.changes) == ONLY_THE_SIZE


def test_they_stay_out_where_no_check_asks_for_a_repeat(repo):
    repo.write({".daytwo.yaml": "version: 1\ncharts: [{path: chart, steps: [install]}]"})
    chart = config_map("a", 'data: {seed: {{ randAlpha 20 }}, size: "SIZE"}')
    report = compared(repo, chart.replace("SIZE", "1"), chart.replace("SIZE", "2"))
    assert [field.field for part in report.changes[0].objects for field in part.fields] == ["data.size"]


def test_the_keys_in_a_secrets_documents_are_shown_and_no_values(repo):
    chart = """
        apiVersion: v1
        kind: Secret
        metadata: {name: s}
        data:
          settings: {{ b64enc `{"db": {"host": "wordN", "port": 1}}` }}
        stringData:
          login: "openN: sesame"
          values.yaml: |
            seed: {{ randAlpha 20 }}
            tlsN: {enabled: true}
            hosts: [NEW{name: a, port: 1}, {name: b, port: 2}]
            apiTokens: {plainwordN: admin}
            roles: {Zk3qPx9TbN7w: admin}
        """
    before, after = chart.replace("NEW", ""), chart.replace("NEW", "{name: c}, ")
    report = compared(repo, before.replace("N", "1"), after.replace("N", "2"))
    assert changes.text(report.changes).splitlines()[2:-2] == [
        "    data.settings.db.host: (hidden) -> (hidden)",
        "    stringData.login: (hidden) -> (hidden)",
        '    stringData["values.yaml"].tls1',
        "-     enabled: (hidden)",
        '    stringData["values.yaml"].hosts[0]',
        "+     name: (hidden)",
        '    stringData["values.yaml"].apiTokens: (hidden) -> (hidden)',
        '    stringData["values.yaml"].roles.(hidden): (hidden) -> (hidden)',
        '    stringData["values.yaml"].tls2',
        "+     enabled: (hidden)",
    ]


def test_a_change_that_renders_the_same_is_no_change(repo):
    assert compared(repo, config_map("a"), "{{/* why */}}\n" + config_map("a")).changes == ()


def test_what_flux_applies_is_compared_unless_it_goes_out_of_sight(repo):
    applied = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web, namespace: apps}\ndata: {mode: %s}\n"
    repo.chart(unit("apps", spec=from_repository("apps")))
    repo.write({"apps/web.yaml": applied % "slow"})
    base = repo.commit()
    repo.write({"apps/web.yaml": applied % "fast"})
    assert "~ ConfigMap/web\n    data.mode: slow -> fast\n" in changes.text(repo.check(base=base).changes)

    repo.write({"apps/kustomization.yaml": "resources: [web.yaml, https://example.com/base]"})
    assert "data.mode: slow -> fast\n" in changes.text(repo.check(base=base).changes)

    repo.write({"apps/kustomization.yaml": "resources: [wbe.yaml]"})
    assert repo.check(base=base).changes == ()


def test_a_head_that_does_not_render_removes_nothing(repo):
    report = compared(repo, config_map("a"), '{{ fail "no" }}')
    assert changes.summary(report.changes) == "not all could be compared"
    assert report.changes[0].notes[0] == "install is not compared, since it does not render at the head"


def test_a_random_name_that_reaches_what_flux_applies_stays_out(repo):
    repo.write(
        {"apps/a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: 'a-${ID}', namespace: n1}\n"}
    )
    spec = (*from_repository("apps"), "postBuild: {substitute: {ID: x{{ randAlpha 8 | lower }} }}")
    chart = unit("apps", spec=spec)
    assert compared(repo, chart, "{{/* why */}}\n" + chart).changes == ()
