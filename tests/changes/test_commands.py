from bot.kube import documents
from tests.units import from_repository, unit, units

SECRET = """---
apiVersion: v1
kind: Secret
metadata: {name: db}
stringData: {key: PASSWORD}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: app}
data: {url: "db://app:PASSWORD@db", revision: "{{ .Release.Revision }}"}
"""


def test_diff_compares_the_working_tree_with_the_last_commit(repo):
    repo.chart(SECRET.replace("PASSWORD", "first-value"))
    repo.commit()
    repo.chart(SECRET.replace("PASSWORD", "second-value"))
    result = repo.daytwo("diff")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == (
        "# chart: default\n"
        "~ Secret/db\n"
        "    stringData.key: (hidden) -> (hidden)\n"
        "~ ConfigMap/app\n"
        "    data.url: db://app:(hidden)@db -> db://app:(hidden)@db\n"
        "\nWhat changed: 2 objects changed\n"
    )


def test_render_prints_a_step_with_what_flux_applies(repo):
    repo.write({"apps/ns.yaml": "apiVersion: v1\nkind: Namespace\nmetadata: {name: apps}\n"})
    repo.chart(
        SECRET.replace("PASSWORD", "first-value") + unit("apps", spec=from_repository("apps")) + unit("far")
    )
    result = repo.daytwo("render", "--scenario", "default", "--step", "steady")
    secret, config, *_, namespace = documents.load_all(result.stdout)
    assert secret["stringData"] == {"key": "(hidden)"}
    assert config["data"] == {"url": "db://app:(hidden)@db", "revision": "3"}
    assert namespace["kind"] == "Namespace"
    assert "# Applied by: Kustomization/apps\n" in result.stdout
    assert result.stderr == "daytwo: what Kustomization/far applies is left out\n"


def test_a_step_that_does_not_render_says_why_but_not_the_password(repo):
    repo.chart('{{ fail (print "too weak: " .Values.password) }}', values="password: first-value")
    result = repo.daytwo("render")
    assert (result.returncode, result.stdout) == (2, "")
    assert "too weak: (hidden)" in result.stderr


def test_graph_draws_one_scenario(repo):
    repo.chart(units(db="", api="db", web="api db", batch="db"))
    repo.write({"chart/ci/a-values.yaml": "{}", "chart/ci/b-values.yaml": "{}"})
    result = repo.daytwo("graph")
    assert result.returncode == 2
    assert "choose one:\n  --chart chart --scenario a\n  --chart chart --scenario b" in result.stderr

    result = repo.daytwo("graph", "--scenario", "a", "--unit", "web", "--reduce")
    assert result.stdout == 'flowchart LR\n  n0["web"]\n  n1["api"]\n  n0 --> n1\n'
    assert repo.daytwo("graph", "--scenario", "a", "--format", "dot").stdout.count(" -> ") == 4
