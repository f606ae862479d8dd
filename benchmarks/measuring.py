"""Running the real command in a scratch repository, and timing it."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

from bot.plumbing import programs

DAYTWO = Path(sys.executable).with_name("daytwo")


class Measured(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the largest process
    output: str

    @property
    def report(self) -> Any:
        return json.loads(self.output)


def measure(command: list[Any], folder: Path, data: Path | None = None) -> Measured:
    environment = os.environ | ({"DAYTWO_DATA_DIR": str(data)} if data else {})
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        return Measured(seconds, usage.ru_maxrss / 1024, output.read())


def check(repo: Path, data: Path, *arguments: Any) -> Measured:
    measured = measure([DAYTWO, "check", "--format", "json", *arguments], repo, data)
    if measured.report["verdict"] == "error":
        raise SystemExit(measured.report["error"])
    return measured


def empty_data(scratch: Path) -> Path:
    """An empty cache beside the programs that are already installed: downloads are not what is measured."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    (programs.data_folder() / "programs").mkdir(parents=True, exist_ok=True)
    (folder / "programs").symlink_to(programs.data_folder() / "programs")
    return folder


def write(repo: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_text(text)


def commit(repo: Path) -> None:
    author = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
    for arguments in (["init", "-q"], ["add", "--all"], [*author, "commit", "-qm", "change"]):
        subprocess.run(["git", *arguments], cwd=repo, check=True)
