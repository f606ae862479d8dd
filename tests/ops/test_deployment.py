"""The chart's containers, run as processes: their commands, settings, ports and probes are the product's."""

import json
import os
import re
import shutil
import socket
import subprocess
from contextlib import ExitStack

import pytest
import requests

from bot.plumbing import programs
from bot.service import timing
from bot.service.settings import Settings
from tests.gitlab.standin import TOKEN
from tests.ops.manifests import CHART, ROOT, container, pods, rendered
from tests.repos import DAYTWO
from tests.service import charts
from tests.service.fleet import SECRET, kill, until

MANUAL = ROOT / "docs" / "operating.md"
KEYS = {
    "DAYTWO_GITLAB_TOKEN": f"{TOKEN}\n",
    "DAYTWO_WEBHOOK_SECRET": SECRET,
    "REDIS_PASSWORD": "0f9e8d7c6b5a",
}


class Pod:
    """A kubelet's work. Ports become free ones on loopback, and mount points folders of the test's."""

    def __init__(self, container, folder, ports, secret=KEYS):
        self.container, self.log = container, folder / "log"
        self._places = {"daytwo-redis": "127.0.0.1", "0.0.0.0": "127.0.0.1", **ports}
        self.folder = folder
        folder.mkdir()
        for mount in container.get("volumeMounts", ()):
            (folder / mount["name"]).mkdir()
            self._places[mount["mountPath"]] = str(folder / mount["name"])
        self.environment = {"PATH": f"{DAYTWO.parent}{os.pathsep}{os.environ['PATH']}"}
        for variable in container["env"]:
            if "value" in variable:
                text = re.sub(r"\$\((\w+)\)", lambda use: self.environment[use[1]], variable["value"])
                self.environment[variable["name"]] = self.moved(text)
            elif (source := variable["valueFrom"]["secretKeyRef"])[
                "key"
            ] in secret or "optional" not in source:
                self.environment[variable["name"]] = secret[source["key"]]

    def moved(self, text):
        pattern = rf"(?<![\w.])({'|'.join(map(re.escape, self._places))})\b"
        return re.sub(pattern, lambda place: self._places[place[0]], text)

    def start(self, stack, *more):
        command = [*self.container.get("command", ()), *self.container["args"], *more]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                list(map(self.moved, command)),
                env=self.environment,
                cwd=self.moved(self.container.get("workingDir", "/")),
                stdout=log,
                stderr=log,
            )
        stack.callback(kill, self.process)

    def url(self, port, path):
        [number] = [one["containerPort"] for one in self.container["ports"] if one["name"] == port]
        return f"http://127.0.0.1:{self.moved(str(number))}{path}"

    def passes(self, name):
        probe = self.container[f"{name}Probe"]
        if "exec" in probe:
            command = list(map(self.moved, probe["exec"]["command"]))
            return not subprocess.run(command, env=self.environment, capture_output=True).returncode
        try:
            return call("GET", self.url(**probe["httpGet"])).ok
        except requests.ConnectionError:
            return False

    def wait(self, name):
        until(lambda: self.passes(name) or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()


def call(*arguments, **options):
    with requests.Session() as session:
        session.trust_env = False
        return session.request(*arguments, timeout=60, **options)


@pytest.fixture
def ports():
    with socket.create_server(("127.0.0.1", 0)) as web, socket.create_server(("127.0.0.1", 0)) as redis:
        return {"8080": str(web.getsockname()[1]), "6379": str(redis.getsockname()[1])}


@pytest.mark.slow
def test_the_containers_review_a_merge_request(private_gitlab, ports, tmp_path):
    objects = rendered(
        f"--set=gitlab.url={private_gitlab.url},privateCA.configMap=company",
        "--set=ingress.enabled=true,ingress.host=daytwo.example.com",
    )
    web, worker, redis = (
        Pod(container(objects, name), tmp_path / name, ports) for name in ("web", "worker", "redis")
    )
    shutil.copy(private_gitlab.authority, worker.folder / "ca" / "ca.crt")
    [route] = objects["Ingress", "web"]["spec"]["rules"][0]["http"]["paths"]
    [port] = objects["Service", "web"]["spec"]["ports"]
    assert route["backend"]["service"] == {
        "name": objects["Service", "web"]["metadata"]["name"],
        "port": {"name": port["name"]},
    }

    with ExitStack() as stack:
        assert not worker.passes("startup") and not redis.passes("startup")
        web.start(stack)
        worker.start(stack)
        web.wait("startup")
        worker.wait("startup")
        assert web.passes("liveness") and not web.passes("readiness")
        redis.start(stack, "--bind", "127.0.0.1")
        redis.wait("readiness")
        web.wait("readiness")
        assert redis.passes("liveness") and worker.passes("liveness")
        stranger = [programs.locate("redis-cli"), "-p", ports["6379"], "ping"]
        assert b"NOAUTH" in subprocess.run(stranger, capture_output=True).stdout

        request = private_gitlab.project(charts.chart()).open(charts.BUG)
        event = {"json": request.event("open"), "headers": {"X-Gitlab-Token": SECRET}}
        until(lambda: call("POST", web.url(port["targetPort"], route["path"]), **event).status_code == 202)
        until(lambda: request.status in ("failed", "success"))
        assert request.status == "failed" and "machinedeployment" in request.comment

        scrape = pods(objects)["web"]["metadata"]["annotations"]
        metrics = f"http://127.0.0.1:{ports[scrape['prometheus.io/port']]}{scrape['prometheus.io/path']}"
        served = re.findall(r"^# TYPE (daytwo_\w+)", call("GET", metrics).text, re.MULTILINE)
        assert set(served) == set(re.findall(r"`(daytwo_\w+)[`{]", MANUAL.read_text()))

        for pod in (worker, web, redis):
            pod.process.terminate()
            assert pod.process.wait() == 0

    lines = [json.loads(line) for pod in (web, worker) for line in pod.log.read_text().splitlines()]
    assert request.sha in {line.get("commit") for line in lines}
    assert not any(
        secret.strip() in pod.log.read_text() for secret in KEYS.values() for pod in (web, worker, redis)
    )
    assert pods(objects)["worker"]["spec"]["terminationGracePeriodSeconds"] > timing.SHUTDOWN
    os.utime(worker.folder / "data" / "worker-alive", (0, 0))
    assert not worker.passes("liveness")


@pytest.mark.parametrize("password", ["", "ab/cd+ef==", "abcdef\n"])
def test_redis_names_a_password_that_would_break_the_url(password, ports, tmp_path):
    objects = rendered("--set=gitlab.url=https://gitlab.example.com")
    redis = Pod(container(objects, "redis"), tmp_path / "redis", ports, {"REDIS_PASSWORD": password})

    with ExitStack() as stack:
        redis.start(stack, "--bind", "127.0.0.1")

        assert redis.process.wait() == 1 and "use letters and digits" in redis.log.read_text()


def test_the_chart_and_the_manual_name_the_settings_that_exist():
    """An unknown DAYTWO_ variable is passed over in silence."""
    settings = {f"DAYTWO_{name.upper()}" for name in Settings.model_fields}
    settings |= {"DAYTWO_DATA_DIR", "DAYTWO_RENDER_SECONDS"}  # `daytwo check` reads these too
    worker = container(rendered("--values", CHART / "ci" / "everything-values.yaml"), "worker")

    given = {variable["name"] for variable in worker["env"] if variable["name"].startswith("DAYTWO_")}
    assert given - {"DAYTWO_CHART_REDIS_PASSWORD"} == settings
    assert set(re.findall(r"^\| `(DAYTWO_\w+)`", MANUAL.read_text(), re.MULTILINE)) == settings
