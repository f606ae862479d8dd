"""Finding the real Helm, kustomize or Redis, and running a program on untrusted input."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import IO, NamedTuple

from bot.plumbing import faults, limits
from bot.plumbing.errors import BadInput, CannotCheck, MachineFault

_PACKAGES = {"helm": "kubernetes-helm", "kube-apiserver": "kubernetes-server"}
# Go's default collects garbage far too often for a program that ends within seconds, and on a second
# core, where another render is running. It also hands back pages that it must then fault in again.
_GO_TUNING = {"GOGC": "1600", "GOMEMLIMIT": "600MiB", "GOMAXPROCS": "1", "GODEBUG": "madvdontneed=0"}
_COMPLAINT_SIZE = limits.MB


class Finished(NamedTuple):
    status: int
    output: bytes
    complaint: str


class OverLimit(BadInput):
    """A program reached one of our limits. A faster machine might not, so the result is never cached."""

    last = 0.0  # when this process last met one, by time.monotonic

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.note()

    @staticmethod
    def note() -> None:
        OverLimit.last = time.monotonic()


def data_folder() -> Path:
    if folder := os.environ.get("DAYTWO_DATA_DIR"):
        return Path(folder).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "daytwo"


def locate(name: str) -> Path:
    """The program on PATH, else conda-forge's current release."""
    found = shutil.which(name)
    return Path(found).absolute() if found else provide(name)


@cache
def on_path() -> list[tuple[str, float]]:
    """Changes when the Helm or the kustomize on PATH does."""
    found = filter(None, map(shutil.which, ("helm", "kustomize")))
    return [(path, Path(path).stat().st_mtime) for path in found]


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

    command = [sys.executable, "-P", "-m", "bot.plumbing.conda", spec, str(prefix)]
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
    command: Sequence[str | Path],
    folder: Path,
    environment: Mapping[str, str] | None = None,
    verify: Callable[[Finished], object] = lambda _: None,
) -> Finished:
    """Run within the limits, one program per core, at home in `folder`, with none of our environment.

    A MachineFault is tried again. `verify` raises one for a result that is not the program's own answer.
    """

    def attempt() -> Finished:
        finished = _once(command, folder, environment or {})
        verify(finished)
        return finished

    return faults.retried(attempt)


def reason(name: str, finished: Finished) -> str:
    """What a failed Helm or kustomize says, less the warnings ahead of it. MachineFault if it is silent."""
    text = finished.complaint
    # Some inputs crash the program every time. The trace that follows differs from run to run.
    if crash := re.search(
        r"^(panic: .*|fatal error: stack overflow)\n(?s:.*)^goroutine ", text, re.MULTILINE
    ):
        return crash[1]
    start = re.search(r"^Error: (?=\s*\S)", text, re.MULTILINE)
    if not start or not (text.endswith("\n") or len(text) >= _COMPLAINT_SIZE):
        raise MachineFault(f"{name} ended with status {finished.status} and gave no reason")
    return text[start.end() :].strip()


def _once(command: Sequence[str | Path], folder: Path, environment: Mapping[str, str]) -> Finished:
    seconds = limits.program_seconds()
    bounds = f"ulimit -t {seconds}; ulimit -d {limits.PROGRAM_MEMORY // 1024}; "
    bounds += f"ulimit -f {limits.PROGRAM_OUTPUT // 512}; ulimit -c 0"
    clean = {"HOME": str(folder), "TMPDIR": str(folder), "PATH": ""} | _GO_TUNING
    name = Path(command[0]).name
    with _slots, _buffer() as output, _buffer() as complaint:
        try:
            process = subprocess.Popen(
                ["/bin/sh", "-c", f'{{ {bounds}; }} 2>/dev/null; exec "$@"', "sh", *map(str, command)],
                cwd=folder,
                env=clean | dict(environment),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=complaint,
            )
        except OSError as error:
            raise MachineFault(f"{name} did not start: {error.strerror}") from None
        # A program that only waits uses no processor time, so the clock bounds it too.
        started, patience = time.monotonic(), max(5 * seconds, 60)
        status, spent = _wait(process, patience)
        if max(output.tell(), complaint.tell()) >= limits.PROGRAM_OUTPUT:
            raise OverLimit(f"{name} wrote more than its limit of {limits.PROGRAM_OUTPUT // limits.MB} MB")
        output.seek(0)
        complaint.seek(0)
        said = complaint.read(4 * _COMPLAINT_SIZE).decode(errors="replace")[:_COMPLAINT_SIZE]
        finished = Finished(status, output.read(), said)
    # The limit ends a program with SIGKILL, as anyone else may. Only the time that it used tells which.
    # The kernel counts that time in ticks, and on a busy machine it may count a quarter too much.
    if (status < 0 or status > 128) and spent >= min(0.75 * seconds, seconds - 0.5):
        raise OverLimit(f"{name} was stopped at its time limit of {seconds} s")
    if status == 2 and re.search(r"^fatal error: .*(memory|allocate)", said, re.MULTILINE):
        raise OverLimit(f"{name} was stopped at its memory limit of {limits.PROGRAM_MEMORY // limits.MB} MB")
    if status and time.monotonic() - started >= patience:
        raise MachineFault(f"{name} did not finish within {patience} s; the machine may be overloaded")
    faults.check_exit(name, status, said)
    return finished


def _buffer() -> IO[bytes]:
    """In memory where the system offers that, so that a full disk cannot cut a program's answer short."""
    if hasattr(os, "memfd_create"):
        return os.fdopen(os.memfd_create("daytwo"), "w+b")
    return tempfile.TemporaryFile()


def _wait(process: subprocess.Popen[bytes], seconds: int) -> tuple[int, float]:
    """The exit status, and the processor time used."""
    watchdog = threading.Timer(seconds, os.kill, (process.pid, signal.SIGKILL))
    watchdog.daemon = True
    try:
        watchdog.start()
        with faults.interruptible(process):
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
    finally:
        watchdog.cancel()
        process.kill()
    return process.returncode, usage.ru_utime + usage.ru_stime
