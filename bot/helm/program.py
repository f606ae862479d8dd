"""Running the real Helm for one release, against the simulated API server."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from bot.model.snapshot import Release
from bot.plumbing import programs
from bot.plumbing.cache import Cache, key
from bot.plumbing.errors import CannotCheck, MachineFault

_OLDEST = (3, 13)  # the first with --dry-run=server
_DOCUMENT = re.compile(r"^---\n# Source: (.*)\n", re.MULTILINE)


class Helm(NamedTuple):
    path: Path
    version: str


class RenderedDocument(NamedTuple):
    template: str  # as Helm names it, from the chart's name on
    text: str
    is_hook: bool


class Output(NamedTuple):
    documents: list[RenderedDocument]
    values: dict[
        str, Any
    ]  # as the release's history holds them: the user's `config` and the chart's `values`


def find(pinned: str | None, cache: Cache) -> Helm:
    """The Helm on PATH if it will do, else conda-forge's."""
    if pinned and not _recent(f"{pinned}.99"):
        raise CannotCheck(f"Helm {pinned} cannot answer `lookup` in a dry run; pin 3.13 or later")
    for path in _on_path():
        helm = _identify(path.absolute(), cache)
        if _recent(helm.version) and (not pinned or f"{helm.version}.".startswith(f"{pinned}.")):
            return helm
    helm = _identify(programs.provide("helm", pinned), cache)
    if not helm.version:
        raise CannotCheck(f"{helm.path} does not run")
    return helm


def _on_path() -> Iterator[Path]:
    """`helm`, then the likes of `helm-3.17`, which is how an image holds several."""
    if found := shutil.which("helm"):
        yield Path(found)
    for folder in filter(None, os.get_exec_path()):
        yield from (
            path for path in sorted(Path(folder).glob("helm-[0-9]*"), reverse=True) if shutil.which(path)
        )


def _recent(version: str) -> bool:
    return tuple(map(int, re.findall(r"\d+", version))) >= _OLDEST


def _identify(path: Path, cache: Cache) -> Helm:
    """No version if it does not run in a clean environment, as a version manager's shim may not."""

    def verify(finished: programs.Finished) -> None:
        if not (finished.output or finished.complaint):
            raise MachineFault(f"`{path} version` ended with status {finished.status} and printed nothing")

    status = path.stat()
    name = key("helm version", str(path), status.st_mtime_ns, status.st_size)
    if version := cache.load(name):
        return Helm(path, version)
    with tempfile.TemporaryDirectory(prefix="daytwo-") as home:
        output = programs.run([path, "version", "--short"], Path(home), _search_path(), verify).output
    if not (found := re.search(rb"v(\d+\.\d+(\.\d+)?)", output)):
        return Helm(path, "")  # not remembered, since it may run the next time
    cache.save(name, found[1].decode())
    return Helm(path, found[1].decode())


def _search_path() -> dict[str, str]:
    return {"PATH": os.environ.get("PATH", "")}


def release(
    helm: Helm,
    chart: Path,
    wanted: Release,
    values: Sequence[bytes],
    assignments: Sequence[str],
    server: str,
    reused: Mapping[str, Any],
) -> Output | str:
    """The output of a dry run, or Helm's error. The values files are named `values-0.yaml` and on.

    `reused` are an earlier output's values, to upgrade with `--reuse-values`.
    """
    with tempfile.TemporaryDirectory(prefix="daytwo-") as temporary:
        home = Path(temporary)
        (home / "kubeconfig").write_text(json.dumps(_kubeconfig(server, wanted.namespace)))
        (home / "history").write_text(json.dumps(_history(wanted, reused)))
        command: list[str | Path] = [helm.path, "upgrade" if wanted.revision > 1 else "install"]
        command += ["--dry-run=server", "--output=json", f"--namespace={wanted.namespace}"]
        command += ["--reuse-values"] if reused and wanted.revision > 1 else []
        for index, content in enumerate(values):
            (home / f"values-{index}.yaml").write_bytes(content)
            command.append(f"--values=values-{index}.yaml")
        command += [f"--set={assignment}" for assignment in assignments]
        environment = _search_path() | {
            "KUBECONFIG": str(home / "kubeconfig"),
            "KUBECACHEDIR": os.devnull,  # else every discovery answer is written and synced to disk
            "HELM_DRIVER": "memory",
            "HELM_MEMORY_DRIVER_DATA": str(home / "history"),
            "HELM_BURST_LIMIT": "100000",
            "TZ": "UTC",
        }
        command += ["--", wanted.name, chart]
        finished = programs.run(command, home, environment, partial(_verify, server))
    if finished.status:
        error = re.sub(r"^(INSTALLATION|UPGRADE) FAILED: ", "", programs.reason("helm", finished))
        return error.replace(f"{chart}/", "").replace(str(chart), ".").replace(server, "")
    output = json.loads(finished.output)
    stored = {"config": output.get("config"), "values": (output.get("chart") or {}).get("values")}
    return Output(_documents(output), stored)


def _verify(server: str, finished: programs.Finished) -> None:
    """MachineFault unless this is Helm's whole answer about the chart."""
    # Helm catches SIGTERM and SIGINT, and then fails in its own words.
    if re.search(rb"^Release \S+ has been cancelled", finished.output, re.MULTILINE):
        raise MachineFault("helm was ended by a signal")
    broken = r"dial|net/http|http:|read|write|context|(unexpected )?EOF"
    if re.search(rf'{re.escape(server)}[^"]*": ({broken})', finished.complaint):
        raise MachineFault("helm could not reach the simulated API server")
    if finished.status:
        programs.reason("helm", finished)
    elif not (finished.output.startswith(b"{") and finished.output.endswith(b"}\n")):
        raise MachineFault("helm's output was cut short")


def _kubeconfig(server: str, namespace: str) -> dict[str, Any]:
    return {
        "clusters": [{"name": "simulated", "cluster": {"server": server}}],
        "contexts": [{"name": "simulated", "context": {"cluster": "simulated", "namespace": namespace}}],
        "current-context": "simulated",
    }


def _history(wanted: Release, reused: Mapping[str, Any]) -> list[dict[str, Any]]:
    earlier = {
        "name": wanted.name,
        "namespace": wanted.namespace,
        "version": wanted.revision - 1,
        "info": {"status": "deployed"},
        "manifest": "",
        "config": reused.get("config"),
        "chart": {
            "metadata": {"name": "earlier", "version": "0.0.0", "apiVersion": "v2"},
            "values": reused.get("values"),
        },
    }
    return [earlier] if wanted.revision > 1 else []


def _documents(output: Mapping[str, Any]) -> list[RenderedDocument]:
    _, *parts = _DOCUMENT.split(output.get("manifest") or "")
    regular = [
        RenderedDocument(name, text, False) for name, text in zip(parts[::2], parts[1::2], strict=True)
    ]
    return regular + [
        RenderedDocument(hook["path"], hook["manifest"] + "\n", True) for hook in output.get("hooks") or ()
    ]
