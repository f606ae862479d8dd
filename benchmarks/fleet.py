"""The service's figures, with real processes, against the tests' GitLab stand-in on loopback. Needs Linux.

python -m benchmarks.fleet workers    two one-core workers against one
python -m benchmarks.fleet webhook    p99 at 50 connections with the workers busy, against an empty route
python -m benchmarks.fleet memory     a worker's memory as merge requests go by
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import re
import socket
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from tests.gitlab.standin import StandIn
from tests.gitlab.state import MergeRequest, Project
from tests.service.fleet import SECRET, Fleet, RedisServer, family, until

CONNECTIONS = 50
HOUR = 3600

# The loop stands for the work of a large chart, most of whose render is spent in `tpl`.
TEMPLATE = """
{{- range until (int .Values.weight) }}{{ $_ := tpl "{{ .Values | toYaml }}" $ }}{{ end }}
{{- range until 20 }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: "{{ $.Values.name }}-{{ . }}"}
data: {edition: "EDITION"}
{{- end }}
"""


def edition(number: int) -> dict[str, str]:
    return {"chart/templates/all.yaml": TEMPLATE.replace("EDITION", str(number))}


def project(fleet: Fleet, scenarios: int, weight: int) -> Project:
    files = {f"chart/ci/s{number}-values.yaml": f"name: s{number}\n" for number in range(scenarios)}
    files["chart/Chart.yaml"] = "apiVersion: v2\nname: app\nversion: 1.0.0\n"
    files["chart/values.yaml"] = f"weight: {weight}\n"
    return fleet.gitlab.project(files | edition(0))


def review(fleet: Fleet, requests: list[MergeRequest]) -> float:
    """The seconds from the first event to the last verdict."""
    started = time.monotonic()
    for request in requests:
        fleet.send(request.event("open"))
    until(lambda: all(request.status in ("success", "failed") for request in requests), HOUR)
    seconds = time.monotonic() - started
    assert all(request.status == "success" for request in requests), requests[0].comment
    return seconds


def renders(fleet: Fleet) -> int:
    return int(fleet.metrics()["daytwo_renders_total"])


def workers(fleet: Fleet, size: int) -> None:
    """Each round has a project, and so a cache, of its own. Redis and GitLab share the workers' cores."""
    cores, seconds = sorted(os.sched_getaffinity(0))[:2], []
    if len(cores) < 2:
        raise SystemExit("this needs two cores")
    for count, core in enumerate(cores, 1):
        worker = fleet.worker(f"worker-{count}", core=core)
        until(lambda worker=worker: "working on" in worker.log.read_text())
        review(fleet, [project(fleet, 2 * count, weight=0).open(edition(1))])  # so that imports are done
        before, target = renders(fleet), project(fleet, size, weight=2000)
        seconds.append(review(fleet, [target.open(edition(1))]))
        done = re.compile(rf'"rehearsed .*"project": {target.id},')
        shares = "+".join(str(len(done.findall(one.log.read_text()))) for one in fleet.processes[1:])
        work = f"{shares} scenarios, {renders(fleet) - before} renders"
        print(f"{count} worker(s): {work}, {seconds[-1]:.1f} s")
    print(f"throughput: {seconds[0] / seconds[-1]:.2f} times (target: 1.8)")


def webhook(fleet: Fleet, size: int) -> None:
    """Each event names a merge request of its own, so GitLab's record shows whether any was lost."""
    if size < 10 * CONNECTIONS:
        raise SystemExit(f"--size must be {10 * CONNECTIONS} or more, to keep every connection in use")
    fleet.worker()
    busy = project(fleet, scenarios=500, weight=2000).open(edition(1))
    fleet.send(busy.event("open"))
    until(lambda: "rehearsed" in fleet.logs(), HOUR)
    spawn = multiprocessing.get_context("spawn")
    latencies: dict[str, list[float]] = {"empty route": [], "webhook": []}
    with _empty_route(spawn) as empty, ProcessPoolExecutor(1, spawn) as client:
        ports = {"empty route": empty, "webhook": int(fleet.url.rpartition(":")[2])}
        for turn, start in enumerate(range(1, 6 * (size // 5), size // 5)):
            for name, port in ports.items():
                measured = client.submit(_load, port, range(start, start + size // 5)).result()
                latencies[name] += measured if turn else []  # the first turn warms up
    assert busy.status == "running", "the workers ran out of work"
    p99 = {name: statistics.quantiles(measured, n=100)[98] for name, measured in latencies.items()}
    for name, measured in latencies.items():
        print(f"{name}: median {1000 * statistics.median(measured):.1f} ms, p99 {1000 * p99[name]:.1f} ms")
    print(f"p99: {p99['webhook'] / p99['empty route']:.2f} times (target: 3)")
    busy.state = "closed"
    while fleet.metrics()["daytwo_queue_length"]:
        time.sleep(2)  # with a long queue, the metrics are work too
    sent = {f"GET /projects/1/merge_requests/{iid}" for iid in range(1, 6 * (size // 5) + 1)}
    print(f"events: {len(sent)} accepted, {len(sent - set(fleet.gitlab.requests))} lost")


@contextmanager
def _empty_route(spawn: multiprocessing.context.SpawnContext) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        process = spawn.Process(target=_serve_nothing, args=[listener])
        process.start()
        try:
            yield listener.getsockname()[1]
        finally:
            process.kill()
            process.join()


def _serve_nothing(listener: socket.socket) -> None:
    import uvicorn
    from fastapi import FastAPI

    app = FastAPI()

    @app.post("/webhook", status_code=202)
    async def nothing() -> None:
        pass

    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


def _load(port: int, iids: range) -> list[float]:
    """In a process of its own, so that the stand-in's threads do not add to what it measures."""
    todo, latencies = iter(iids), []

    async def connection() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for iid in todo:
            about = {"iid": iid, "action": "open", "description": 4000 * "x"}
            body = json.dumps(
                {"object_kind": "merge_request", "project": {"id": 1}, "object_attributes": about}
            )
            head = f"POST /webhook HTTP/1.1\r\nHost: daytwo\r\nX-Gitlab-Token: {SECRET}\r\n"
            started = time.perf_counter()
            writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
            answer = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(re.findall(rb"content-length: (\d+)", answer)[0]))
            latencies.append(time.perf_counter() - started)
            assert answer.startswith(b"HTTP/1.1 202"), answer
        writer.close()

    async def everything() -> None:
        await asyncio.gather(*(connection() for _ in range(CONNECTIONS)))

    asyncio.run(everything())
    return latencies


def memory(fleet: Fleet, size: int) -> None:
    """Every merge request changes the chart, so each is rendered."""
    worker = fleet.worker()
    target = project(fleet, scenarios=1, weight=0)
    samples = []
    for first in range(1, size + 1, batch := max(1, size // 10)):
        numbers = range(first, min(first + batch, size + 1))
        review(fleet, [target.open(edition(number)) for number in numbers])
        fleet.settle()
        samples.append({pid: _resident(pid) for pid in family(worker.pid) if _is_python(pid)})
        sizes = samples[-1].values()
        print(f"after {numbers[-1]}: {sum(sizes):.0f} MB in all, {max(sizes):.0f} MB in the largest process")
    growth = sum(samples[-1].values()) / sum(samples[0].values()) - 1
    # Celery replaces a process that grows too large, which would hide a leak.
    replaced = len(samples[0].keys() - samples[-1].keys())
    print(f"since the first sample: {growth:+.1%}, {replaced} processes replaced; {renders(fleet)} renders")


def _is_python(pid: int) -> bool:
    """Not a git or a Helm, which come and go."""
    return Path(os.path.realpath(f"/proc/{pid}/exe")) == Path(sys.executable).resolve()


def _resident(pid: int) -> float:
    """Pages that processes share count for each of them."""
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def main() -> None:
    rows = {"workers": (workers, 24), "webhook": (webhook, 10_000), "memory": (memory, 500)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("row", choices=rows)
    parser.add_argument("--size", type=int, help="how many scenarios, events or merge requests")
    arguments = parser.parse_args()
    print(f"{len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.1f} at the start", flush=True)
    measure, size = rows[arguments.row]
    with (
        tempfile.TemporaryDirectory() as folder,
        StandIn(Path(folder, "gitlab")) as gitlab,
        RedisServer() as redis,
        Fleet(Path(folder, "daytwo"), gitlab, redis, timing=None) as fleet,
    ):
        fleet.serve()
        measure(fleet, arguments.size or size)


if __name__ == "__main__":
    main()
