"""A bare mirror for each project: kept, fetched incrementally, and never checked out."""

import base64
import fcntl
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO
from urllib.parse import quote

from bot.git import remote
from bot.gitlab.model import GitLabProject, Unavailable
from bot.plumbing import faults, limits
from bot.plumbing.errors import CannotCheck

_FETCH_SECONDS = 1800


@dataclass(frozen=True)
class Mirror:
    folder: Path
    url: str
    environment: dict[str, str]
    login: dict[str, str] = field(repr=False)  # to add to it, for a git that calls GitLab
    size: int
    make_room: Callable[[], None]

    def fetch(self, iid: int | None) -> None:
        """Branches and tags, which `upgrade_from` may name, and that merge request's head."""
        refs = ["refs/heads/*", "refs/tags/*", *([f"refs/merge-requests/{iid}/head"] if iid else [])]
        with _locked(self.folder.with_suffix(".fetching"), fcntl.LOCK_EX) as lock:
            self._sweep_up()
            if not (self.folder / "objects").exists():
                self.folder.mkdir(exist_ok=True)
                self._git("init", "--quiet", "--bare", "--template=")
            options = ["--quiet", "--prune", "--no-tags", "--no-recurse-submodules", self.url]
            fetched = self._git("fetch", *options, *(f"+{ref}:{ref}" for ref in refs), holding=lock)
            if _size(self.folder) >= self.size:
                shutil.rmtree(self.folder)
                raise CannotCheck(f"the repository is larger than {self.size // limits.MB} MB")
            if fetched.returncode:
                is_remote = re.search("unable to access|remote ref|could not read Username", fetched.stderr)
                if not is_remote and self._git("fsck", "--connectivity-only").returncode:
                    shutil.rmtree(self.folder)
                raise Unavailable(f"git could not fetch from GitLab: {fetched.stderr.strip()[-500:]}")
            (self.folder / "fetched").touch()
        self.make_room()

    def fetch_default(self) -> str:
        """The last commit of the default branch, without its history, into a folder that is new."""
        self.folder.mkdir()
        self._git("init", "--quiet", "--bare", "--template=")
        fetched = self._git("fetch", "--quiet", "--depth=1", "--no-tags", self.url, "HEAD")
        if fetched.returncode or not (commit := self.commit("FETCH_HEAD")):
            raise Unavailable(f"git could not fetch its default branch: {fetched.stderr.strip()[-300:]}")
        return commit

    def probe(self, seconds: float) -> None:
        """Git has its own way to GitLab, which an administrator can close or a proxy can break."""
        listed = self._git("ls-remote", self.url, "HEAD", seconds=seconds)
        if listed.returncode:
            raise Unavailable(f"git cannot read it: {' '.join(listed.stderr.split())[-300:]}")

    def has(self, *commits: str, since: float) -> bool:
        """Whether it holds those commits, and branches as they were at that time or later."""
        mark = self.folder / "fetched"
        return mark.exists() and mark.stat().st_mtime >= since and all(map(self.commit, commits))

    def commit(self, revision: str) -> str | None:
        found = self._git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        faults.check_exit("git", found.returncode, found.stderr)
        return found.stdout.strip() or None

    def _sweep_up(self) -> None:
        """A git that was killed leaves locks, which would fail every later fetch, and half a pack."""
        for pattern in ("*.lock", "refs/**/*.lock", "objects/*.lock", "objects/pack/tmp_*"):
            for path in self.folder.glob(pattern):
                path.unlink()

    def _git(
        self, *arguments: str, holding: IO[str] | None = None, seconds: float = _FETCH_SECONDS
    ) -> subprocess.CompletedProcess[str]:
        """Git shares the lock that it is `holding`, since it outlives a worker that is killed."""
        login = self.login if arguments[0] in ("fetch", "ls-remote") else {}
        try:
            return subprocess.run(
                remote.command(self.folder, self.size, *arguments),
                env=self.environment | login,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=seconds,
                pass_fds=[holding.fileno()] if holding else [],
            )
        except subprocess.TimeoutExpired:
            raise Unavailable(f"git {arguments[0]} took more than {seconds:g} s") from None


@dataclass(frozen=True)
class Mirrors:
    """All of them, in one folder. Past `room`, those that were not used for longest are deleted."""

    folder: Path
    gitlab_url: str
    token: str = field(repr=False)
    ca_file: Path | None = None
    silence: float = 60  # seconds without a byte after which a fetch is given up
    size: int = limits.REPOSITORY_SIZE
    room: int = 2 * limits.REPOSITORY_SIZE

    @contextmanager
    def of(self, project: GitLabProject) -> Iterator[Mirror]:
        """The mirror, safe from deletion meanwhile. Its URL is built here, never taken from GitLab."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = self.folder / f"{project.id}.git"
        url = f"{self.gitlab_url}/{quote(project.path)}.git"
        with _locked(folder.with_suffix(".used"), fcntl.LOCK_SH):
            yield Mirror(folder, url, self._environment(), self._login(), self.size, self._trim)

    def _trim(self) -> None:
        used = 0
        for mark in sorted(self.folder.glob("*.used"), key=lambda mark: -mark.stat().st_mtime):
            used += _size(mark.with_suffix(".git"))
            if used > self.room:
                with suppress(BlockingIOError), mark.open() as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(mark.with_suffix(".git"), ignore_errors=True)

    def _login(self) -> dict[str, str]:
        """The token travels in the environment, so that it is in no command line, URL or file."""
        credentials = base64.b64encode(f"daytwo:{self.token}".encode()).decode()
        return {"GIT_CONFIG_VALUE_0": f"Authorization: Basic {credentials}"}  # fills in http.extraHeader

    def _environment(self) -> dict[str, str]:
        return remote.environment(self.silence, self.ca_file)


@contextmanager
def _locked(path: Path, how: int) -> Iterator[IO[str]]:
    with path.open("w") as file:
        fcntl.flock(file, how)
        yield file


def _size(folder: Path) -> int:
    size = 0
    for path in folder.glob("objects/*/*"):
        with suppress(FileNotFoundError):
            size += path.stat().st_size
    return size
