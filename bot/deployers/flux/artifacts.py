"""The files of an ExternalArtifact that an ArtifactGenerator copies together (fluxcd/source-watcher)."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from bot.git.sourceignore import ArtifactTree
from bot.git.tree import Kind, Tree, blob_id, folders_of, join
from bot.helm import values
from bot.kube import documents
from bot.kube.objects import Body, mappings_at, texts_at
from bot.kustomize.inputs import OutOfSight
from bot.plumbing import limits
from bot.plumbing.errors import BadInput

_GLOB = re.compile(r"[*?\[\]]")


class _File(NamedTuple):
    tree: Tree
    path: str
    merged: bytes | None = None  # set if it was merged over an earlier file


class Artifact(Tree):
    """BadInput if Flux could not make it either, and OutOfSight if it needs what is not here."""

    is_packed = True

    def __init__(self, spec: Body, sources: Mapping[str, Tree | None]) -> None:
        self._files: dict[str, _File] = {}
        for copy in mappings_at(spec, "copy"):
            self._copy(copy, sources)
        self._folders = folders_of(self._files) or {".": set()}
        self._paths = sorted(self._files)

    def _copy(self, copy: Body, sources: Mapping[str, Tree | None]) -> None:
        alias, _, pattern = str(copy.get("from")).removeprefix("@").partition("/")
        target = str(copy.get("to"))
        if alias not in sources or not target.startswith("@artifact/") or ".." in target.split("/"):
            raise BadInput(f"it cannot copy from {copy.get('from')} to {target}")
        if not (tree := sources[alias]):
            raise OutOfSight(f"it copies from @{alias}, which is not this repository")
        if copy.get("strategy") == "Extract":
            raise OutOfSight("it extracts an archive")
        tree = ArtifactTree(tree)
        excluded = texts_at(copy, "exclude")
        placed = list(self._placed(tree, pattern, target))
        if not placed and not copy.get("optional"):
            raise BadInput(f"no file matches {copy.get('from')}")
        for top, destination in placed:
            for name, path in _files(tree, top):
                if not _is_excluded(join(top, name), pattern, excluded):
                    self._put(join(destination, name), _File(tree, path), copy.get("strategy") == "Merge")

    def _placed(self, tree: Tree, pattern: str, target: str) -> Iterator[tuple[str, str]]:
        """Each file or folder that is copied, and where to: as `cp -r` would, but a glob keeps its path."""
        folder = join(".", target.removeprefix("@artifact/").lstrip("/"))
        if _GLOB.search(pattern):
            prefix = pattern.removesuffix("**") if pattern.endswith("/**") else ""
            yield from ((path, join(folder, path.removeprefix(prefix))) for path in _glob(tree, pattern))
        elif tree.is_folder(path := join(".", pattern)) or tree.is_file(path):
            is_there = any(name.startswith(f"{folder}/") for name in self._files)
            is_into = tree.is_folder(path) or target.endswith("/") or is_there
            yield path, join(folder, posixpath.basename(path)) if is_into else folder

    def _put(self, name: str, file: _File, merges: bool) -> None:
        if merges and name in self._files:
            layers = (documents.load(text) for text in (self.bytes_at(name), file.tree.read(file.path)))
            file = file._replace(merged=documents.dump(values.merged(layers)).encode())
        self._files[name] = file
        if len(self._files) > limits.FOLDER_FILES:
            raise OutOfSight(f"it copies more than {limits.FOLDER_FILES:,} files")

    def kind_at(self, path: str) -> Kind | None:
        return "file" if path in self._files else "folder" if path in self._folders else None

    def names_at(self, folder: str) -> list[str]:
        return sorted(self._folders[folder])

    def bytes_at(self, path: str) -> bytes:
        file = self._files[path]
        return file.merged or file.tree.read(file.path)

    def digest_at(self, path: str) -> str:
        file = self._files[path]
        return blob_id(file.merged) if file.merged else file.tree.digest(file.path)

    def paths(self) -> list[str]:
        return self._paths

    def origin(self, path: str) -> str:
        file = self._files.get(path)
        return file.tree.origin(file.path) if file else path


def _glob(tree: Tree, pattern: str) -> list[str]:
    """As Go's, where `**` is no more than `*`. What it matches is then copied whole."""
    found = ["."]
    for part in filter(None, posixpath.normpath(pattern).split("/")):
        if _GLOB.search(part):
            found = [
                join(path, name) for path in found for name in tree.names(path) if fnmatchcase(name, part)
            ]
        else:
            found = [join(path, part) for path in found]
    return [path for path in found if tree.is_file(path) or tree.is_folder(path)]


def _files(tree: Tree, top: str) -> Iterator[tuple[str, str]]:
    """What Flux packs of a file or folder: each file's name from there, and its path."""
    return tree.walk(top) if tree.is_folder(top) else iter([(".", top)])


def _is_excluded(path: str, pattern: str, excluded: list[str]) -> bool:
    """A pattern may start at the source's root or at what is copied, or give a name alone."""
    start = posixpath.dirname(_GLOB.split(pattern)[0]) if _GLOB.search(pattern) else pattern.rstrip("/")
    parts = path.split("/")
    above = ["/".join(parts[:end]) for end in range(1, len(parts) + 1)]
    names = {*above, *(one.removeprefix(f"{start}/") for one in above)}
    return any(
        fnmatchcase(name, one) or fnmatchcase(name, one.removeprefix("**/"))
        for one in excluded
        for name in (names if "/" in one else parts)
    )
