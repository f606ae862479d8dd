"""Finding the folders that Flux or Argo CD applies to a cluster."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from weakref import WeakKeyDictionary

from bot.git.tree import Tree, join, parent
from bot.kube import documents
from bot.kube.objects import dig
from bot.kustomize.inputs import FILE_NAMES, kustomization_file
from bot.model.scenario import Seeds, Sync
from bot.plumbing.errors import BadInput
from bot.project import discovery
from bot.project.manifests import is_deployed, kustomization_files, scan
from bot.project.reading import SUFFIXES

_BOOTSTRAP = "flux-system/gotk-sync.yaml"
_CONVENTIONAL = re.compile(r"(?:.*?/)??clusters/[^/]+(?=/)")
_OBJECT = re.compile(rb"(?m)(?:^|^\xef\xbb\xbf|\{\s*)\"?apiVersion\"?:")

_found: WeakKeyDictionary[Tree, dict[str, Seeds]] = WeakKeyDictionary()


def clusters(tree: Tree) -> dict[str, Seeds]:
    """By folder."""
    if tree not in _found:
        _found[tree] = dict(sorted(_Search(tree).clusters().items()))
    return _found[tree]


def seeds_of(tree: Tree, folder: str) -> Seeds:
    """Of a folder that the config lists. Unless it holds Argo CD's Applications, Flux applies it."""
    if found := clusters(tree).get(folder):
        return found
    inside = [manifest for path, manifest in scan(tree).items() if _is_under(path, [folder])]
    if any(one.has_applications for one in inside) and not any(one.syncs for one in inside):
        return (
            Seeds() if kustomization_file(tree, folder) else Seeds(files=_objects(tree, tree.below(folder)))
        )
    return Seeds(Sync(folder))


def name_of(folder: str) -> str:
    return "cluster" if folder == "." else posixpath.basename(folder)


def _is_under(path: str, folders: Iterable[str]) -> bool:
    return any(folder == "." or path.startswith(f"{folder}/") for folder in folders)


def _above(path: str) -> Iterator[str]:
    """The folders on the way to a path, without the root."""
    while path := posixpath.dirname(path):
        yield path


def _objects(tree: Tree, paths: Iterable[str]) -> tuple[str, ...]:
    """Those of the files that hold Kubernetes objects, and no template."""
    found = []
    for path in (one for one in paths if one.endswith(SUFFIXES) and "/." not in f"/{one}"):
        with suppress(BadInput):
            content = tree.read(path)
            is_plain = path in scan(tree) or b"{{" not in content
            if is_plain and _OBJECT.search(content) and b"kustomize.config.k8s.io/" not in content:
                found.append(path)
    return tuple(found)


class _Search:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._manifests = scan(tree)
        self._appliers: dict[str, set[str]] = {}  # the files that name each folder
        for path, manifest in self._manifests.items():
            for folder in manifest.applies:
                self._appliers.setdefault(folder, set()).add(path)

    def clusters(self) -> dict[str, Seeds]:
        synced = {sync.path: Seeds(sync) for sync in self._instances()} | dict(self._bootstrapped())
        declared = list(synced)
        loose = [path for path in self._manifests if self._is_loose(path) and not _is_under(path, synced)]
        for path in loose:
            for sync in self._manifests[path].syncs:
                if self._applies_itself(sync, path) and not self._is_left_over(sync, declared):
                    synced.setdefault(sync.path, Seeds(replace(sync, file=path)))
        tops = {top for path in loose if not _is_under(path, synced) for top in self._tops(path)}
        found: dict[str, Seeds] = {}
        for top in sorted(top for top in tops if not self._is_applied(top) and not _is_under(top, synced)):
            folder, seeds = self._unsynced(top, loose)
            # Beside a cluster that Flux is known to sync, most of what nothing applies is switched off.
            is_likely = not synced or not self._has_flux(top) or parent(folder) in map(parent, synced)
            if (seeds.sync or is_likely) and not self._is_named_by_chart(folder):
                found.setdefault(folder, seeds)
        return found | synced

    def _instances(self) -> Iterator[Sync]:
        for manifest in self._manifests.values():
            yield from (sync for sync in manifest.instances if self._tree.is_folder(sync.path))

    def _bootstrapped(self) -> Iterator[tuple[str, Seeds]]:
        """The file counts even while it is empty, as it is until `flux bootstrap` has run."""
        for path, manifest in self._manifests.items():
            for sync in manifest.syncs:
                is_usual = (sync.name, sync.namespace) == (Sync().name, Sync().namespace)
                if is_usual and _is_under(path, [sync.path]) and (sync.path != "." or _BOOTSTRAP in path):
                    yield sync.path, Seeds(replace(sync, file=path))
        for path in self._tree.paths():
            if f"/{path}".endswith(f"/{_BOOTSTRAP}") and is_deployed(path):
                folder = parent(parent(path))
                syncs = self._manifests[path].syncs if path in self._manifests else ()
                if not syncs:
                    yield folder, Seeds(Sync(folder))
                elif not _is_under(path, [syncs[0].path]) or syncs[0].name != Sync().name:
                    yield folder, Seeds(replace(syncs[0], file=path))

    def _is_loose(self, path: str) -> bool:
        """Whether the file deploys something of this repository, and no other names a folder above it."""
        manifest = self._manifests[path]
        is_own = any(self._is_own(sync, path) for sync in manifest.syncs)
        return (is_own or manifest.has_applications or manifest.is_broken) and not self._is_applied(path)

    def _is_own(self, sync: Sync, path: str) -> bool:
        if sync.source[0] == "ExternalArtifact" or (sync.path != "." and self._tree.is_folder(sync.path)):
            return True
        # An artifact may be pushed from the folder that holds `clusters`, and overlays may complete the path.
        usual = _CONVENTIONAL.match(path) if sync.source[0] != "GitRepository" and sync.path != "." else None
        return bool(
            usual and self._tree.is_folder(join(parent(parent(usual[0])), sync.path.partition("/")[0]))
        )

    def _is_left_over(self, sync: Sync, declared: list[str]) -> bool:
        """It would apply a cluster's folder a second time, as after a move to the Flux Operator."""
        is_around = any(_is_under(folder, [sync.path]) for folder in declared)
        return is_around and not kustomization_file(self._tree, sync.path)

    def _is_applied(self, path: str) -> bool:
        """Files in one folder that each name it, or one above it, do not rule one another out."""
        own = set(self._manifests[path].applies) if path in self._manifests else set()
        return any(folder in self._appliers and folder not in own for folder in _above(path))

    def _applies_itself(self, sync: Sync, path: str) -> bool:
        if sync.path == "." or not _is_under(path, [sync.path]):
            return False
        return any(
            top == kustomization_file(self._tree, sync.path) or not kustomization_file(self._tree, sync.path)
            for top in self._including(path)
        )

    @cached_property
    def _includers(self) -> dict[str, set[str]]:
        """The kustomization files that list each file."""
        found: dict[str, set[str]] = {}
        for path in kustomization_files(self._tree):
            with suppress(BadInput):
                body = documents.load(self._tree.read(path))
                lists = (dig(body, key) for key in ("resources", "bases", "components"))
                for entry in (entry for listed in lists if isinstance(listed, list) for entry in listed):
                    target = join(parent(path), str(entry))
                    found.setdefault(kustomization_file(self._tree, target) or target, set()).add(path)
        return found

    def _including(self, path: str) -> list[str]:
        """The file, and every kustomization file that leads to it."""
        found = [path]
        for one in found:
            found.extend(sorted(self._includers.get(one, set()).difference(found)))
        return found

    def _tops(self, path: str) -> list[str]:
        """The outermost of those. A file that the kustomization beside it leaves out is switched off."""
        if self._own_folder(path):
            return [path]
        including = self._including(path)
        if any(map(self._is_applied, including)) or (
            len(including) == 1 and kustomization_file(self._tree, parent(path))
        ):
            return []
        return [one for one in including if one not in self._includers]

    def _own_folder(self, path: str) -> str | None:
        """The folder above the file that the file itself applies."""
        applies = self._manifests[path].applies if path in self._manifests else ()
        return next((folder for folder in _above(path) if folder in applies), None)

    def _has_flux(self, top: str) -> bool:
        return top in self._leading_to_flux

    @cached_property
    def _leading_to_flux(self) -> set[str]:
        return {top for path, one in self._manifests.items() if one.syncs for top in self._including(path)}

    def _unsynced(self, top: str, loose: list[str]) -> tuple[str, Seeds]:
        folder = parent(top)
        if (usual := _CONVENTIONAL.match(top)) and self._has_flux(top):
            return usual[0], Seeds(Sync(usual[0]))
        if own := self._own_folder(top):  # it brings the other files there, as an app of apps does
            return own, Seeds(files=tuple(path for path in loose if self._own_folder(path) == own))
        if posixpath.basename(top) in FILE_NAMES:
            return folder, Seeds()
        beside = [path for path in self._tree.below(folder) if parent(path) == folder]
        return folder, Seeds(files=_objects(self._tree, beside))

    def _is_named_by_chart(self, folder: str) -> bool:
        """A chart may render the Kustomization or Application that applies the folder."""
        names = [name for name in (folder, *_above(folder)) if "/" in name or name == folder]
        pattern = (
            rf"(?m)\bpath\"?: *[\"']?(?:\./)?(?:{'|'.join(map(re.escape, names))})/?[\"']? *(?:$|[,}}#])"
        )
        return bool(re.search(pattern, self._chart_paths))

    @cached_property
    def _chart_paths(self) -> str:
        """The lines of the charts' values and templates that give a path."""
        lines: list[str] = []
        for chart in discovery.charts(self._tree):
            for path in (join(chart, "values.yaml"), *self._tree.below(join(chart, "templates"))):
                with suppress(BadInput):
                    lines += (line for line in self._tree.text(path).splitlines() if "path" in line)
        return "\n".join(lines)
