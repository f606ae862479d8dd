"""What the chart renders. oracle/test_chart.py gives it to a real API server."""

import re
import shutil
import tomllib

import pytest
import yaml

from tests.ops.manifests import CHART, ROOT, SCENARIOS, container, pods, rendered, template
from tests.repos import reported

GITLAB = "--set=gitlab.url=https://gitlab.example.com"


def test_daytwo_finds_nothing_in_its_own_chart(repo):
    shutil.copytree(CHART, repo.path / "helm")
    shutil.copy(ROOT / ".daytwo.yaml", repo.path)

    report = repo.check()

    assert reported(report) == []
    assert report.stats.renders + report.stats.cache_hits > len(SCENARIOS)


def test_the_chart_deploys_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]

    assert container(rendered(GITLAB), "worker")["image"] == f"daytwo:{version}"


@pytest.mark.parametrize("values", SCENARIOS, ids=lambda path: path.stem)
def test_every_pod_is_confined_probed_and_bounded(values):
    objects = rendered("--values", values)

    assert "Secret" not in {kind for kind, _ in objects}
    for name, pod in pods(objects).items():
        one, policy = container(objects, name), objects["NetworkPolicy", name]["spec"]
        assert (
            one["securityContext"]["readOnlyRootFilesystem"]
            and pod["spec"]["securityContext"]["runAsNonRoot"]
        )
        assert pod["spec"]["automountServiceAccountToken"] is False
        assert {"startupProbe", "livenessProbe"} <= one.keys()
        assert {"cpu", "memory"} <= one["resources"]["requests"].keys() and one["resources"]["limits"][
            "memory"
        ]
        assert selects(policy["podSelector"], pod) and policy["policyTypes"] == ["Ingress", "Egress"]


def test_the_pod_that_faces_the_network_has_no_token():
    names = {variable["name"] for variable in container(rendered(GITLAB), "web")["env"]}

    assert "DAYTWO_WEBHOOK_SECRET" in names and "DAYTWO_GITLAB_TOKEN" not in names


def selects(selector, pod):
    return selector["matchLabels"].items() <= pod["metadata"]["labels"].items()


def test_the_network_policies_let_through_what_is_needed_and_no_more():
    objects = rendered("--set=gitlab.url=https://example.com:8443/gitlab")

    def allowed(component, direction, peers):
        """By port: the pods of this chart that the rule names, or None for anybody."""
        return {
            port["port"]: rule.get(peers)
            and [
                name
                for name, pod in pods(objects).items()
                for peer in rule[peers]
                if selects(peer["podSelector"], pod)
            ]
            for rule in objects["NetworkPolicy", component]["spec"].get(direction, ())
            for port in rule["ports"]
        }

    assert allowed("web", "ingress", "from") == {8080: None}
    assert allowed("web", "egress", "to") == {53: None, 6379: ["redis"]}
    assert allowed("worker", "ingress", "from") == {}
    assert allowed("worker", "egress", "to") == {53: None, 6379: ["redis"], 443: None, 8443: None}
    assert allowed("redis", "ingress", "from") == {6379: ["web", "worker"]}
    assert allowed("redis", "egress", "to") == {}


def test_the_autoscaler_alone_sets_the_number_of_workers():
    objects = rendered(GITLAB, "--set=worker.autoscaling.enabled=true")
    workers = objects["Deployment", "worker"]

    assert "replicas" not in workers["spec"]
    assert (
        objects["HorizontalPodAutoscaler", "worker"]["spec"]["scaleTargetRef"]["name"]
        == workers["metadata"]["name"]
    )


def test_values_may_be_left_blank(tmp_path):
    def blanked(values):
        """Each empty default as `key:` with nothing after it."""
        nested = {key: blanked(value) for key, value in values.items() if isinstance(value, dict) and value}
        return nested | {key: None for key, value in values.items() if value in ("", [], {})}

    blank = blanked(yaml.safe_load((CHART / "values.yaml").read_text()))
    (tmp_path / "values.yaml").write_text(yaml.safe_dump(blank))

    assert rendered(GITLAB, "--values", tmp_path / "values.yaml") == rendered(GITLAB)


def test_the_platform_may_assign_the_user():
    unset = [f"--set=podSecurityContext.{key}=null" for key in ("runAsUser", "runAsGroup", "fsGroup")]

    for pod in pods(rendered(GITLAB, *unset)).values():
        assert pod["spec"]["securityContext"].keys() == {"runAsNonRoot", "seccompProfile"}


def test_any_release_name_gives_valid_and_distinct_names():
    releases = ["daytwo", "123", "a.b", "x" * 52 + "a", "x" * 52 + "b"]

    names = {rendered(GITLAB, release=one)["StatefulSet", "redis"]["metadata"]["name"] for one in releases}

    assert len(names) == len(releases) and "daytwo-redis" in names
    assert all(re.fullmatch(r"[a-z][a-z0-9-]{0,51}", name) for name in names)


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        ("gitlab.url=", "set gitlab.url"),
        ("gitlab.url=gitlab.example.com", "gitlab/url"),
        ("gitlab.token=glpat", "token"),
        ("worker.replica=3", "replica"),
        ("ingress.enabled=true", "set ingress.host"),
        ("privateCA.secret=a,privateCA.configMap=b", "not both"),
        ("worker.autoscaling.enabled=true,worker.autoscaling.minReplicas=9", "above maxReplicas"),
    ],
)
def test_a_mistake_in_the_values_is_named(problem, message):
    done = template(GITLAB, f"--set={problem}")

    assert done.returncode and message in done.stderr


def test_the_image_runs_as_the_chart_expects():
    dockerfile = (ROOT / "Dockerfile").read_text()
    pod = pods(rendered(GITLAB))["web"]["spec"]

    def instruction(name):
        return re.search(rf"^{name} (.*)", dockerfile, re.MULTILINE)[1]

    assert yaml.safe_load(instruction("CMD")) == pod["containers"][0]["args"]
    assert instruction("USER") == "{runAsUser}:{runAsGroup}".format(**pod["securityContext"])
    assert "daytwo" not in instruction("ENTRYPOINT")
