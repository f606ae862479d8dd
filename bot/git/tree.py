"""One version of a repository's files, read-only. No path or link leads out of it."""

import hashlib
import os
import posixpath
import stat
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal

from bot.git.repository import SUBMODULE, Entry, GitIndex, Repository, index, run
from bot.plumbing import faults, limits
from bot.plumbing.cache import Memo
from bot.plumbing.errors import BadInput, CannotCheck

Kind = Literal["file", "folder", "link"]

_KINDS: dict[int, Kind] = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}
_MOST_LINKS = 40
_SMALL = 4096


class Tree(ABC):
    """Paths are from the root, with `/`; the root is `.`. Links within the tree are followed."""

    commit: str | None = None
    is_fetched = False  # of another repository, so that its paths are no places for a finding
    is_packed = False  # a Flux artifact already, to which no ignore rule applies again

    # These four follow no link, and are all that a kind of tree has to supply.
    @abstractmethod
    def kind_at(self, path: str) -> Kind | None: ...

    @abstractmethod
    def names_at(self, folder: str) -> list[str]: ...

    @abstractmethod
    def bytes_at(self, path: str) -> bytes:
        """A file's content, or a link's target."""

    @abstractmethod
    def digest_at(self, path: str) -> str:
        """Git's id for that content, so that a commit and a working tree share cache entries."""

    @abstractmethod
    def paths(self) -> list[str]:
        """Every file and link that git tracks or would add, sorted."""

    def submodules(self) -> Mapping[str, str]:
        """The commit of each, by its path. In a commit, a submodule is an empty folder."""
        return {}

    def origin(self, path: str) -> str:
        """The file's path in the repository, which differs in a tree that was copied together from it."""
        return path

    def below(self, folder: str) -> list[str]:
        """Those of `paths` that are in a folder, at any depth."""
        paths = self.paths()
        if folder == ".":
            return paths
        return paths[bisect_left(paths, f"{folder}/") : bisect_left(paths, f"{folder}0")]  # 0 follows /

    def tracks(self, path: str) -> bool:
        """Whether `paths` holds that file, or one below that folder."""
        paths = self.paths()
        at = bisect_left(paths, path)
        return paths[at : at + 1] == [path] or bool(self.below(path))

    def resolve(self, path: str) -> str:
        """The same place with no link and no `..` on the way. It need not exist."""
        if path not in self._resolved:
            self._resolved[path] = self._follow(path)
        return self._resolved[path]

    @cached_property
    def memo(self) -> Memo:
        """For what is worked out from these files alone. It goes when the tree does."""
        return Memo()

    @cached_property
    def _resolved(self) -> dict[str, str]:
        return {}

    def _follow(self, path: str) -> str:
        folder, _, name = path.rpartition("/")
        is_plain = folder != "." and self._resolved.get(folder) == folder and name not in ("", ".", "..")
        if is_plain and self.kind_at(path) != "link":
            return path  # as for most files: their folder was resolved before
        real = self._follow_each(path)
        if real == path and folder:
            self._resolved[folder] = folder
        return real

    def _follow_each(self, path: str) -> str:
        done: list[str] = []
        todo = path.split("/")[::-1]
        links = 0
        if path.startswith("/"):
            raise BadInput(f"{path} is outside the repository")
        while todo:
            part = todo.pop()
            if part == "..":
                if not done:
                    raise BadInput(f"{path} leads out of the repository")
                done.pop()
            elif part not in ("", "."):
                here = "/".join([*done, part])
                if self.kind_at(here) != "link":
                    done.append(part)
                    continue
                target = os.fsdecode(self.bytes_at(here))
                links += 1
                if target.startswith("/"):
                    raise BadInput(f"{here} is a link that leads out of the repository")
                if links > _MOST_LINKS:
                    raise BadInput(f"{path} is a loop of links")
                todo.extend(target.split("/")[::-1])
        return "/".join(done) or "."

    def is_file(self, path: str) -> bool:
        return self._kind(path) == "file"

    def is_folder(self, path: str) -> bool:
        return self._kind(path) == "folder"

    def names(self, folder: str) -> list[str]:
        """A folder's entries, sorted, dangling links among them; none if it is no folder."""
        return self.names_at(self.resolve(folder)) if self.is_folder(folder) else []

    def read(self, path: str) -> bytes:
        return self.bytes_at(self._file(path))

    def text(self, path: str) -> str:
        return self.read(path).decode("utf-8-sig", errors="replace")

    def digest(self, path: str) -> str:
        return self.digest_at(self._file(path))

    def walk(
        self, folder: str, skip: Callable[[str, bool], bool] = lambda name, is_folder: False
    ) -> Iterator[tuple[str, str]]:
        """Each file below a folder: its name from there, and its real path. A bad link is BadInput."""
        top = self.resolve(folder)
        stack: list[tuple[str, str, tuple[str, ...]]] = [("", top, (top,))]
        seen = 0
        while stack:
            prefix, real_folder, above = stack.pop()
            for entry in self.names_at(real_folder):
                seen += 1
                if seen > limits.FOLDER_FILES:
                    raise BadInput(f"{folder} holds more than {limits.FOLDER_FILES:,} files")
                name, path = prefix + entry, entry if real_folder == "." else f"{real_folder}/{entry}"
                kind = self.kind_at(path)
                if skip(name, (self._kind(path) if kind == "link" else kind) == "folder"):
                    continue
                real = self.resolve(path) if kind == "link" else path
                if self.kind_at(real) != "folder":
                    yield name, self._file(path) if kind == "link" else path
                elif real in above:
                    raise BadInput(f"{path} is a link to a folder that holds it")
                else:
                    stack.append((f"{name}/", real, (*above, real)))

    def _kind(self, path: str) -> Kind | None:
        try:
            return self.kind_at(self.resolve(path))
        except BadInput:
            return None

    def _file(self, path: str) -> str:
        real = self.resolve(path)
        kind = self.kind_at(real)
        if kind == "file":
            return real
        if kind == "folder":
            raise BadInput(f"{path} is a folder, not a file")
        if real == posixpath.normpath(path):
            raise BadInput(f"{path} does not exist")
        raise BadInput(f"{path} is a link to {real}, which does not exist")


def join(*parts: str) -> str:
    return posixpath.normpath(posixpath.join(*parts))


def parent(path: str) -> str:
    return posixpath.dirname(path) or "."


def above(path: str) -> Iterator[str]:
    """The folders on the way to a path, the nearest first and the root last."""
    while path not in (".", "/"):
        yield (path := parent(path))


def is_within(path: str, folders: Iterable[str]) -> bool:
    """Whether the path is one of the folders, or below one. The root does not count as a folder here."""
    return any(f"{path}/".startswith(f"{folder}/") for folder in folders)


def folders_of(paths: Iterable[str]) -> dict[str, set[str]]:
    """The names in each folder on the way to those files."""
    folders: dict[str, set[str]] = {}
    for path in paths:
        while path:
            path, name = posixpath.split(path)
            folders.setdefault(path or ".", set()).add(name)
    return folders


def blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()


def _refuse_large(path: str, size: int) -> None:
    if size > limits.FILE_SIZE:
        raise BadInput(f"{path} is larger than {limits.FILE_SIZE // limits.MB} MB")


class FolderTree(Tree):
    """A working tree or a plain folder, as it was when each file was first looked at.

    The files that a sparse checkout leaves out are read from git.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self._kinds: dict[str, Kind | None] = {}
        self._names: dict[str, list[str]] = {}
        self._digests: dict[str, str] = {}
        self._paths: list[str] | None = None

    @cached_property
    def _index(self) -> GitIndex:
        return index(self.root)

    @cached_property
    def _sparse_folders(self) -> dict[str, set[str]]:
        return folders_of(self._index.sparse)

    def submodules(self) -> Mapping[str, str]:
        return self._index.submodules

    def _sparse(self, path: str) -> Entry | None:
        entry = self._index.sparse.get(path)
        return entry if entry and not os.path.lexists(f"{self.root}/{path}") else None

    def kind_at(self, path: str) -> Kind | None:
        if path not in self._kinds:
            try:
                kind = _KINDS.get(stat.S_IFMT(os.lstat(f"{self.root}/{path}").st_mode))
            except (OSError, ValueError) as error:
                if isinstance(error, OSError) and faults.is_of_machine(error):
                    raise
                kind = "folder" if path in self._sparse_folders else None
                if entry := self._sparse(path):
                    kind = "link" if entry.is_link else "file"
            self._kinds[path] = None if ".git" in path.split("/") else kind
        return self._kinds[path]

    def names_at(self, folder: str) -> list[str]:
        if folder not in self._names:
            self._names[folder] = self._listed(folder)
        return list(self._names[folder])

    def _listed(self, folder: str) -> list[str]:
        names = set(self._sparse_folders.get(folder, ()))
        with suppress(FileNotFoundError):
            names.update(os.listdir(f"{self.root}/{folder}"))  # noqa: PTH208 - as below
        prefix = "" if folder == "." else f"{folder}/"
        return sorted(name for name in names if self.kind_at(prefix + name))

    def bytes_at(self, path: str) -> bytes:
        if entry := self._sparse(path):
            return os.fsencode(run(self.root, "cat-file", "blob", entry.id))
        try:
            if self.kind_at(path) == "link":
                return os.fsencode((self.root / path).readlink())
            with open(f"{self.root}/{path}", "rb", buffering=0) as file:  # noqa: PTH123 - pathlib doubles the cost
                _refuse_large(path, os.fstat(file.fileno()).st_size)
                return file.read()
        except OSError as error:
            if faults.is_of_machine(error):
                raise
            raise BadInput(f"{path} cannot be read: {error.strerror}") from None

    def digest_at(self, path: str) -> str:
        if path not in self._digests:
            entry = self._sparse(path)
            self._digests[path] = entry.id if entry else blob_id(self.bytes_at(path))
        return self._digests[path]

    def paths(self) -> list[str]:
        if self._paths is None:
            listed = self._index.files or [
                str(Path(folder, name).relative_to(self.root))
                for folder, _, names in os.walk(self.root)
                for name in names
            ]
            self._paths = sorted({path for path in listed if self.kind_at(path) in ("file", "link")})
        return self._paths


class CommitTree(Tree):
    """A commit, read from git's objects: nothing is checked out, so no hook, filter or submodule runs."""

    def __init__(self, repository: Repository, commit: str) -> None:
        self.commit = commit
        self._repository = repository
        self._small_blob = lru_cache(4096)(repository.blob)  # each Chart.yaml is asked for several times
        self._blobs: dict[str, Entry] = {}
        self._folders: dict[str, list[str]] = {".": []}
        entries = repository.entries(commit)
        if len(entries) > limits.REPOSITORY_FILES:
            raise CannotCheck(f"the repository holds more than {limits.REPOSITORY_FILES:,} files")
        if sum(entry.size for entry in entries) > limits.REPOSITORY_SIZE:
            raise CannotCheck(f"the repository is larger than {limits.REPOSITORY_SIZE // limits.MB} MB")
        for entry in entries:
            folder, _, name = entry.path.rpartition("/")
            siblings = self._folders.get(folder or ".")
            if siblings is None or name in ("", ".", "..", ".git"):
                continue  # git can store names that it would refuse to check out
            siblings.append(name)
            if entry.is_blob:
                self._blobs[entry.path] = entry
            else:
                self._folders[entry.path] = []
        self._paths = sorted(self._blobs)
        self._submodules = {entry.path: entry.id for entry in entries if entry.mode == SUBMODULE}

    def submodules(self) -> Mapping[str, str]:
        return self._submodules

    def kind_at(self, path: str) -> Kind | None:
        if entry := self._blobs.get(path):
            return "link" if entry.is_link else "file"
        return "folder" if path in self._folders else None

    def names_at(self, folder: str) -> list[str]:
        return sorted(self._folders[folder])

    def bytes_at(self, path: str) -> bytes:
        entry = self._blobs[path]
        _refuse_large(path, entry.size)
        return (self._small_blob if entry.size <= _SMALL else self._repository.blob)(entry.id)

    def digest_at(self, path: str) -> str:
        return self._blobs[path].id

    def paths(self) -> list[str]:
        return self._paths


def changed_files(base: Tree, head: Tree, folder: str = ".") -> set[str]:
    """Those that are added, edited or deleted, and the submodules that moved."""
    old, new = set(base.below(folder)), set(head.below(folder))
    edited = {path for path in old & new if _digest(base, path) != _digest(head, path)}
    moved = {path for path, _ in base.submodules().items() ^ head.submodules().items()}
    return (old ^ new) | edited | {path for path in moved if folder == "." or is_within(path, [folder])}


def _digest(tree: Tree, path: str) -> str:
    try:
        return tree.digest_at(path)
    except BadInput:
        return "unreadable"


def digest_of(tree: Tree, path: str) -> str:
    """Of a file that may be missing, or a link."""
    try:
        return tree.digest(path)
    except BadInput:
        return "unreadable"
