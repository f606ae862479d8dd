"""What a worker needs of the machine that it runs on."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bot.doctor.results import Diagnosis, failed, passed
from bot.helm import program
from bot.plumbing import programs
from bot.plumbing.cache import Cache, FolderStore
from bot.plumbing.errors import BadInput, CannotCheck, MachineFault

_OLDEST_GIT = (2, 31)  # the first to take its settings, and so the token, from the environment


def examine(needs_redis_server: bool) -> Iterator[Diagnosis]:
    yield _data_folder()
    with tempfile.TemporaryDirectory(prefix="daytwo-") as temporary:
        home = Path(temporary)
        yield _git(home)
        yield _helm(home)
        yield _program("kustomize", "version", home)
        if needs_redis_server:
            yield _program("redis-server", "--version", home, part="redis")


def _data_folder() -> Diagnosis:
    folder = programs.data_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        remedy = "set DAYTWO_DATA_DIR to a folder that this user may write to"
        return failed("data", f"{folder} cannot be written: {error.strerror}", remedy)
    return passed("data", f"{folder} can be written")


def _git(home: Path) -> Diagnosis:
    remedy = "install git {}.{} or later".format(*_OLDEST_GIT)
    path = shutil.which("git")
    version = path and _version(Path(path), "--version", home)
    if not version:
        return failed("git", f"{path} does not run" if path else "not on PATH", remedy)
    if tuple(map(int, version.split("."))) < _OLDEST_GIT:
        return failed("git", f"{version} at {path} is too old", remedy)
    return passed("git", f"{version} at {path}")


def _helm(home: Path) -> Diagnosis:
    try:
        found = program.find(None, Cache(FolderStore(home / "cache")))
    except (CannotCheck, BadInput, MachineFault) as error:
        return failed("helm", str(error), "put Helm 3.13 or later on PATH")
    return passed("helm", f"{found.version} at {found.path}")


def _program(name: str, question: str, home: Path, part: str = "") -> Diagnosis:
    remedy = f"put a working {name} on PATH"
    try:
        path = programs.locate(name)
    except CannotCheck as error:
        return failed(part or name, str(error), remedy)
    if version := _version(path, question, home):
        return passed(part or name, f"{version} at {path}")
    return failed(part or name, f"{path} does not run", remedy)


def _version(path: Path, question: str, home: Path) -> str | None:
    try:
        finished = programs.run([path, question], home)
    except (CannotCheck, BadInput, MachineFault):
        return None
    found = re.search(rb"\d+\.\d+(\.\d+)?", finished.output)
    return None if finished.status else found[0].decode() if found else None
