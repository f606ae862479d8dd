"""Reading a local git repository."""

import os
import re
import shutil
import subprocess
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bot.plumbing import faults
from bot.plumbing.errors import CannotCheck, MachineFault
from bot.plumbing.phrases import nearest, quoted
from bot.plumbing.programs import without_settings

SUBMODULE = "160000"
_TRUNKS = ("main", "master", "trunk", "develop")


class Entry(NamedTuple):
    path: str
    id: str
    size: int
    mode: str

    @property
    def is_blob(self) -> bool:
        return self.mode not in ("040000", SUBMODULE)

    @property
    def is_link(self) -> bool:
        return self.mode == "120000"


class GitIndex(NamedTuple):
    """What git knows of a working tree."""

    files: list[str]  # those that it tracks or would add
    sparse: dict[str, Entry]  # tracked, but left out of a sparse checkout
    submodules: dict[str, str]  # the commit of each


class CannotMerge(CannotCheck):
    """The two commits conflict, or this git is too old to merge without a checkout."""


def _start(folder: Path, *arguments: str, env: Mapping[str, str] | None = None) -> subprocess.Popen[bytes]:
    pipe = subprocess.PIPE
    try:
        command = ["git", "-C", str(folder), *arguments]
        return subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, env={**without_settings(), **(env or {})}
        )
    except FileNotFoundError:
        raise CannotCheck("git is not on PATH") from None


def run(folder: Path, *arguments: str, env: Mapping[str, str] | None = None) -> str:
    return faults.retried(lambda: _run_once(folder, *arguments, env=env))


def _run_once(folder: Path, *arguments: str, env: Mapping[str, str] | None = None) -> str:
    process = _start(folder, *arguments, env=env)
    with faults.interruptible(process):
        output, complaint = process.communicate()
    faults.check_exit("git", process.returncode, os.fsdecode(complaint))
    if process.returncode:
        raise CannotCheck(f"git {arguments[0]}: {os.fsdecode(complaint).strip()}")
    return os.fsdecode(output)


def index(folder: Path) -> GitIndex:
    """Empty outside a repository."""
    found = GitIndex([], {}, {})
    try:
        listed = run(folder, "ls-files", "-zt", "--stage", "--cached", "--others", "--exclude-standard")
    except CannotCheck:
        return found
    for line in listed.split("\0")[:-1]:
        about, _, path = ("", "", line[2:]) if line[0] == "?" else line.partition("\t")
        found.files.append(path)
        if about[2:8] == SUBMODULE:
            found.submodules[path] = about.split()[2]
        elif about.startswith("S"):
            found.sparse[path] = Entry(path, about.split()[2], 0, about[2:8])
    return found


class Repository:
    """A clone or a bare mirror. Close it to end the process that reads its objects."""

    def __init__(self, folder: Path, env: Mapping[str, str] | None = None) -> None:
        self.folder = folder
        self._reader: subprocess.Popen[bytes] | None = None
        self._reading = threading.Lock()
        self._env = dict(env or {})

    def _git(self, *arguments: str, **env: str) -> str:
        """The output without its last newline. Git sees the objects that `merge` wrote."""
        return run(self.folder, *arguments, env=self._env | env).removesuffix("\n")

    def _path_of(self, name: str) -> str:
        return run(self.folder, "rev-parse", "--path-format=absolute", "--git-path", name)[:-1]

    def commit(self, revision: str) -> str:
        """The commit that a revision names. A clone often has a branch only as `origin/NAME`."""
        for name in (revision, f"origin/{revision}"):
            try:
                return self._git("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
            except CannotCheck as error:
                if "single revision" not in str(error):
                    raise
        raise CannotCheck(f"git knows no revision {revision!r} here; {self._advice(revision)}")

    def refs(self) -> dict[str, str]:
        """The id of each tag and branch, by its full name. Origin's branches count as the clone's own."""
        try:
            lines = self._git("for-each-ref", "--format=%(refname) %(objectname)").splitlines()
        except CannotCheck:  # a plain folder
            return {}
        found = dict(line.split(" ") for line in lines)
        of_origin = {name.replace("refs/remotes/origin/", "refs/heads/"): id for name, id in found.items()}
        return of_origin | found

    def _advice(self, revision: str) -> str:
        start = re.split(r"[~^]", revision)[0]
        listed = self._git("for-each-ref", "--format=%(refname:lstrip=2)").split()
        names = {name.removeprefix("origin/") for name in listed}
        if not self._git("rev-list", "--all", "--max-count=1"):
            return "there is no commit yet"
        if start != revision and start in (*names, *listed, "HEAD"):
            if self._git("rev-parse", "--is-shallow-repository") == "true":
                return "the clone is shallow, so run git fetch --unshallow"
            length = int(self._git("rev-list", "--first-parent", "--count", self.commit(start)))
            return f"{start} goes back to {start}~{length - 1}"
        bare = start.removeprefix("origin/")
        usual = (name for name in _TRUNKS if bare in _TRUNKS and name in names - {bare})
        if near := next(usual, None) or nearest(start, sorted(names - {start, "HEAD"})):
            return f"fetch it first, or did you mean {quoted(near + revision.removeprefix(start))}?"
        return "fetch it first"

    def merge_base(self, one: str, other: str) -> str:
        commits = self.commit(one), self.commit(other)
        try:
            return self._git("merge-base", *commits)
        except CannotCheck:
            raise CannotCheck(
                f"{one} and {other} have no common ancestor; in a shallow clone, run git fetch --unshallow"
            ) from None

    def merge(self, target: str, head: str | None, scratch: Path) -> str:
        """The tree of a commit, or of the working tree, merged into the target. Only `scratch` is written."""
        objects = self._path_of("objects")
        (scratch / "objects/info").mkdir(parents=True)
        (scratch / "objects/info/alternates").write_text(objects)
        self.close()  # the reader must see the new objects too
        self._env = {"GIT_OBJECT_DIRECTORY": str(scratch / "objects")}
        sides = target, head or self._working_commit(scratch / "index")
        arguments = "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", *sides
        process = _start(self.folder, *arguments, env=self._env)
        output, complaint = map(os.fsdecode, process.communicate())
        faults.check_exit("git", process.returncode, complaint)
        tree, *conflicts = output.rstrip("\0").split("\0")
        if process.returncode == 1 and tree:
            raise CannotMerge(f"the head conflicts with {target[:12]} in {', '.join(conflicts[:5])}")
        if process.returncode and "usage:" in complaint:
            raise CannotMerge("merging needs git 2.38 or later")
        if process.returncode:
            raise CannotCheck(f"git merge-tree: {complaint.strip()}")
        return tree

    def _working_commit(self, index: Path) -> str:
        shutil.copy2(self._path_of("index"), index)
        names = (f"GIT_{role}_{part}" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL"))
        env = {"GIT_INDEX_FILE": str(index)} | dict.fromkeys(names, "daytwo")
        self._git("add", "--all", **env)
        tree = self._git("write-tree", **env)
        return self._git("commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", "-", tree, **env)

    def renames(self, old: str, new: str) -> dict[str, str]:
        """The new path of each file that moved between two commits or trees."""
        words = self._git("diff-tree", "-r", "-z", "-M", "--name-status", "--diff-filter=R", old, new).split(
            "\0"
        )
        return dict(zip(words[1::3], words[2::3], strict=False))

    def entries(self, commit: str) -> list[Entry]:
        """Folders and files, each folder before what it holds. A submodule is an empty folder."""
        entries = []
        for line in self._git("ls-tree", "-rtlz", commit).split("\0")[:-1]:
            about, _, path = line.partition("\t")
            mode, _, id, size = about.split()
            entries.append(Entry(path, id, int(size) if size.isdigit() else 0, mode))
        return entries

    def blob(self, id: str) -> bytes:
        with self._reading:
            return faults.retried(lambda: self._read(id))

    def _read(self, id: str) -> bytes:
        reader = self._reader = self._reader or _start(self.folder, "cat-file", "--batch", env=self._env)
        assert reader.stdin and reader.stdout
        with suppress(BrokenPipeError):
            os.write(reader.stdin.fileno(), f"{id}\n".encode())
        header = reader.stdout.readline().split()
        if len(header) == 3 and len(content := reader.stdout.read(int(header[2]) + 1)) > int(header[2]):
            return content[:-1]
        reader.kill()
        reader.communicate()
        self._reader = None
        raise MachineFault(f"git cannot read object {id}")

    def close(self) -> None:
        with self._reading:
            if self._reader:
                self._reader.communicate()
                self._reader = None
