"""The real service, as processes on loopback: `daytwo serve`, `daytwo worker` and redis-server."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import redis
import requests
from prometheus_client.parser import text_string_to_metric_families

from bot.plumbing import programs
from tests.gitlab.standin import TOKEN
from tests.repos import DAYTWO

SECRET = "secret-of-the-webhook"
HURRIED = {
    "LEASE": 4,
    "POLL": 0.3,
    "PIPELINE_WAIT": 2,
    "FIRST_RETRY": 0.1,
    "LAST_RETRY": 1,
    "GITLAB_TIMEOUT": 3,
    "SHUTDOWN": 3,
}


def until(condition, seconds=150):
    """The condition's value, once it is true."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return value


def family(pid):
    """A process and all that it started, by id."""
    listed = subprocess.run(["ps", "-eo", "pid=,ppid="], capture_output=True, text=True, check=True).stdout
    parents = {int(child): int(parent) for child, parent in map(str.split, listed.splitlines())}
    found = [pid]
    for member in found:
        found += [child for child, parent in parents.items() if parent == member]
    return found


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def kill(process):
    """As when a machine dies: the whole family at once."""
    if process.poll() is None:
        for pid in family(process.pid):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
    process.wait()


class RedisServer:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp())  # a socket's path must be short
        self.url = f"unix://{self.folder}/socket"
        self.client = redis.Redis.from_url(self.url)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        kill(self.process)
        shutil.rmtree(self.folder)

    def start(self):
        options = ["--port", "0", "--unixsocket", self.folder / "socket", "--appendonly", "yes", "--save", ""]
        command = [programs.locate("redis-server"), *options]
        self.process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)
        until(self._answers)
        return self

    def _answers(self):
        with suppress(redis.RedisError):
            return self.client.ping()


class Fleet:
    """Without a Redis, `serve` runs its own, and a worker. Settings are named without DAYTWO_."""

    def __init__(self, folder, gitlab, redis=None, timing=HURRIED, **settings):
        self.folder, self.gitlab = folder, gitlab
        self.processes = []
        self.http = requests.Session()
        self.http.trust_env = False
        folder.mkdir(parents=True, exist_ok=True)
        settings = {
            "gitlab_url": gitlab.url,
            "gitlab_token": TOKEN,
            "webhook_secret": SECRET,
            "redis_url": redis.url if redis else "",
            "sweep_seconds": 0,
        } | settings
        self.environment = {name: value for name, value in os.environ.items() if "DAYTWO_" not in name}
        self.environment |= {f"DAYTWO_{name.upper()}": str(value) for name, value in settings.items()}
        self.environment["no_proxy"] = self.environment["NO_PROXY"] = self._no_proxy()
        if timing:
            self.environment |= {
                "PYTHONPATH": str(Path(__file__).with_name("hurry")),
                "HURRY": json.dumps(timing),
            }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            kill(process)

    def serve(self):
        """Starts the web process; `url` waits for it."""
        self._url = None
        self.web = self._start("web", "serve", "--port", "0")
        return self.web

    def worker(self, machine="worker", core=None):
        """Each machine has its own data folder."""
        return self._start(machine, "worker", core=core)

    @property
    def url(self):
        def port():
            assert self.web.poll() is None, self.web.log.read_text()
            return re.search(r"listening on \S+ port (\d+)", self.web.log.read_text())

        self._url = self._url or f"http://127.0.0.1:{until(port)[1]}"
        return self._url

    def post(self, payload):
        """GitLab's one delivery."""
        return self.http.post(
            f"{self.url}/webhook", json=payload, headers={"X-Gitlab-Token": SECRET}, timeout=60
        )

    def send(self, payload):
        """Until it is accepted, which on a busy machine may take more than one try."""
        until(lambda: self.post(payload).status_code == 202)

    def say(self, request, user, text):
        note = request.add_note(user, text)
        self.send(request.note_event(note))
        return note

    def review(self, request, action="update"):
        self.send(request.event(action))
        self.settle()

    def settle(self):
        """Until nothing is left to do."""
        until(lambda: self.metrics().get("daytwo_queue_length") == 0)

    def metrics(self):
        text = self.http.get(f"{self.url}/metrics", timeout=60).text
        samples = (sample for metric in text_string_to_metric_families(text) for sample in metric.samples)
        return {" ".join([sample.name, *sample.labels.values()]): sample.value for sample in samples}

    def logs(self):
        return "".join(process.log.read_text() for process in self.processes)

    def _no_proxy(self):
        return ",".join(filter(None, ["127.0.0.1", os.environ.get("no_proxy") or os.environ.get("NO_PROXY")]))

    def _start(self, machine, *arguments, core=None):
        data = self.folder / machine
        if not data.exists():
            data.mkdir()
            (programs.data_folder() / "programs").mkdir(parents=True, exist_ok=True)
            (data / "programs").symlink_to(programs.data_folder() / "programs")
        log = self.folder / f"{len(self.processes)}-{machine}.log"
        pinned = [] if core is None else ["taskset", "--cpu-list", str(core)]
        with log.open("w") as file:
            process = subprocess.Popen(
                [*pinned, DAYTWO, *arguments],
                env=self.environment | {"DAYTWO_DATA_DIR": str(data)},
                cwd=self.folder,
                stdout=file,
                stderr=file,
            )
        process.log = log
        self.processes.append(process)
        return process
