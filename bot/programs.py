"""Finding the real Helm, kustomize or Redis, and running a program on untrusted input."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from bot import limits
from bot.errors import BadInput, CannotCheck

_PACKAGES = {"helm": "kubernetes-helm", "kube-apiserver": "kubernetes-server"}
# Go's default collects garbage far too often for a program that ends within seconds, and on a second
# core, where another render is running. It also hands back pages that it must then fault in again.
_GO_TUNING = {"GOGC": "1600", "GOMEMLIMIT": "600MiB", "GOMAXPROCS": "1", "GODEBUG": "madvdontneed=0"}


class Finished(NamedTuple):
    status: int
    output: bytes
    complaint: str


class OverLimit(BadInput):
    """A program was stopped. That may be the machine's fault, so the result is never cached."""


def data_folder() -> Path:
    if folder := os.environ.get("DAYTWO_DATA_DIR"):
        return Path(folder).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "daytwo"


def locate(name: str) -> Path:
    """The program on PATH, else conda-forge's current release."""
    found = shutil.which(name)
    return Path(found).absolute() if found else provide(name)


def provide(name: str, version: str | None = None) -> Path:
    """conda-forge's newest build whose version starts with `version`, installed once."""
    if version and not re.fullmatch(r"\d+(\.\d+){0,2}", version):
        raise CannotCheck(f"{version!r} is not a version of {name}; write it like 3.17")
    # Resolved, since conda writes the path into what it installs, and a link to it may not last.
    prefix = (data_folder() / "programs").resolve() / f"{name}-{version or 'current'}"
    if not (prefix / "installed").exists():
        _install(f"{_PACKAGES.get(name, name)} {version + '.*' if version else '*'}", prefix)
    return prefix / "bin" / name


def _install(spec: str, prefix: Path) -> None:
    from filelock import FileLock

    command = [sys.executable, "-P", "-m", "bot.conda", spec, str(prefix)]
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(prefix.parent / "lock"):
            if not (prefix / "installed").exists():
                subprocess.run(
                    command, env=without_settings(), capture_output=True, text=True, check=True, timeout=600
                )
                (prefix / "installed").touch()
    except (OSError, subprocess.SubprocessError) as error:
        cause = re.sub(r"//[^/@\s]*@", "//", str(getattr(error, "stderr", None) or error).strip())
        raise CannotCheck(f"{spec} is not on PATH, and conda-forge did not provide it: {cause}") from None


def without_settings() -> dict[str, str]:
    """The environment for a trusted program, which still has no use for our tokens."""
    return {name: value for name, value in os.environ.items() if not name.startswith("DAYTWO_")}


@cache
def cores() -> int:
    """The cores that this process may really use: its affinity, capped by its container's quota."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        try:
            quota, period = map(int, " ".join(Path("/sys/fs/cgroup", f).read_text() for f in files).split())
        except (OSError, ValueError):
            continue
        if quota > 0:
            return min(count, -(-quota // period))
    return count


_slots = threading.BoundedSemaphore(cores())


def run(
    command: Sequence[str | Path], folder: Path, environment: Mapping[str, str] | None = None
) -> Finished:
    """Run within the limits, one program per core, at home in `folder`, with none of our environment."""
    seconds = limits.program_seconds()
    bounds = f"ulimit -t {seconds}; ulimit -d {limits.PROGRAM_MEMORY // 1024}; "
    bounds += f"ulimit -f {limits.PROGRAM_OUTPUT // 512}; ulimit -c 0"
    clean = {"HOME": str(folder), "TMPDIR": str(folder), "PATH": ""} | _GO_TUNING
    name = Path(command[0]).name
    too_slow = OverLimit(f"{name} was stopped at its time limit of {seconds} s")
    with _slots, tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as complaint:
        process = subprocess.Popen(
            ["/bin/sh", "-c", f'{bounds}; exec "$@"', "sh", *map(str, command)],
            cwd=folder,
            env=clean | dict(environment or {}),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=complaint,
        )
        # A program that only waits uses no processor time, so the clock bounds it too.
        watchdog = threading.Timer(5 * seconds, process.kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            status = process.wait()
        finally:
            watchdog.cancel()
            process.kill()
        if max(output.tell(), complaint.tell()) >= limits.PROGRAM_OUTPUT:
            raise OverLimit(f"{name} wrote more than its limit of {limits.PROGRAM_OUTPUT // limits.MB} MB")
        output.seek(0)
        complaint.seek(0)
        finished = Finished(status, output.read(), complaint.read(limits.MB).decode(errors="replace"))
    if status in (-signal.SIGKILL, -signal.SIGXCPU):
        raise too_slow
    if status < 0:
        raise CannotCheck(f"{name} was ended by signal {-status}")
    if status == 2 and re.search(r"^fatal error: .*(memory|allocate)", finished.complaint, re.MULTILINE):
        raise OverLimit(f"{name} was stopped at its memory limit of {limits.PROGRAM_MEMORY // limits.MB} MB")
    return finished
