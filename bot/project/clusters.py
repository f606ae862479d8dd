"""Finding the roots that are no charts: the folders that nothing else in the repository leads to."""

import posixpath
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property

from bot.git.tree import Tree, above, join, parent
from bot.kube.objects import dig
from bot.kustomize.inputs import FILE_NAMES, kustomization_file
from bot.model.scenario import RootManifests, Sync
from bot.plumbing.errors import BadInput
from bot.project.manifests import is_deployed, scan
from bot.project.reading import SUFFIXES
from bot.project.references import references

_SOURCES = ("resources", "bases", "helmCharts", "configMapGenerator", "secretGenerator", "generators")
_VARIABLE = re.compile(r"\$\{[^}]*\}")
_BOOTSTRAP = "flux-system/gotk-sync.yaml"
_CONVENTIONAL = re.compile(r"(?:.*?/)??clusters/[^/]+(?=/)")
_OBJECT = re.compile(rb"(?m)(?:^|^\xef\xbb\xbf|[{,]\s*)\"?apiVersion\"?:")


def clusters(tree: Tree) -> dict[str, RootManifests]:
    """By folder: those of Flux and Argo CD, and the overlays."""
    return tree.memo(
        "clusters",
        lambda: dict(
            sorted((dict.fromkeys(overlays(tree), RootManifests()) | _search(tree).clusters).items())
        ),
    )


def overlays(tree: Tree) -> list[str]:
    """The folders of the kustomizations that nothing leads to, so that kubectl must apply them."""
    return _search(tree).overlays


def is_foreseen(tree: Tree, path: str) -> bool:
    """Whether the repository's own files show what applies a manifest."""
    links, roots = references(tree), clusters(tree)
    is_named = links.is_applied(path) or path in links.includers or path in links.patches
    return is_named or any(
        folder in roots
        or folder in links.named_by_charts
        or kustomization_file(tree, folder)
        or tree.is_file(join(folder, "Chart.yaml"))
        for folder in above(path)
    )


def _search(tree: Tree) -> "_Search":
    return tree.memo("search", lambda: _Search(tree))


def names_of(folders: Iterable[str]) -> dict[str, str]:
    """For each folder, as few of its last parts as tell it from the others."""

    def ends(folder: str) -> list[str]:
        parts = ["cluster"] if folder == "." else folder.split("/")
        return ["/".join(parts[-length:]) for length in range(1, len(parts) + 1)]

    found = {folder: ends(folder) for folder in folders}
    uses = Counter(end for own in found.values() for end in own)
    return {folder: next((end for end in own if uses[end] == 1), folder) for folder, own in found.items()}


def root_manifests_of(tree: Tree, folder: str, deployer: str | None) -> RootManifests:
    """Of a folder that the config lists. If nothing shows what applies it, Flux does."""
    found, links = clusters(tree).get(folder), references(tree)
    top = kustomization_file(tree, folder)
    paths = {*tree.below(folder), *(links.included(top) if top else ())}
    inside = [links.manifests[path] for path in paths & links.manifests.keys()]
    is_flux = any(one.is_flux for one in inside)
    has_applications = any(one.has_applications for one in inside) and not any(one.syncs for one in inside)
    if found and not deployer and not (is_flux and folder in overlays(tree)):
        return found
    if deployer == "flux" or not (deployer or has_applications):
        return found if found and found.sync else RootManifests(Sync(folder))
    if deployer == "argocd" and not has_applications:
        return RootManifests(is_application=True)
    return RootManifests() if top else RootManifests(files=_objects(tree, tree.below(folder)))


def cluster_secrets(tree: Tree, folder: str) -> tuple[str, ...]:
    """The files that declare Argo CD's clusters, less those that only another Argo CD applies."""
    links = references(tree)
    files = [path for path, manifest in links.manifests.items() if manifest.has_clusters]

    def by_root() -> dict[str, set[str]]:
        tops = {one: kustomization_file(tree, one) for one in clusters(tree)}
        reached = {
            one: links.reached([top] if top else clusters(tree)[one].files) for one, top in tops.items()
        }
        return {
            one: paths.intersection(files)
            for one, paths in reached.items()
            if any(links.manifests[path].has_applications for path in paths & links.manifests.keys())
        }

    applied = tree.memo("cluster secrets", by_root) if files else {}
    of_others = set().union(*applied.values()) - applied.get(folder, set())
    return tuple(path for path in files if path not in of_others)


def _is_under(path: str, folders: Container[str]) -> bool:
    return any(folder in folders for folder in above(path))


def _objects(tree: Tree, paths: Iterable[str]) -> tuple[str, ...]:
    """Those of the files that hold Kubernetes objects, and no template."""
    found = []
    for path in (one for one in paths if one.endswith((*SUFFIXES, ".json")) and "/." not in f"/{one}"):
        with suppress(BadInput):
            content = tree.read(path)
            is_plain = path in scan(tree) or b"{{" not in content
            if is_plain and _OBJECT.search(content) and b"kustomize.config.k8s.io/" not in content:
                found.append(path)
    return tuple(found)


class _Search:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._links = references(tree)
        self._manifests = self._links.manifests

    @cached_property
    def clusters(self) -> dict[str, RootManifests]:
        synced = {sync.path: RootManifests(sync) for sync in self._instances()}
        synced = dict(self._patched()) | synced | dict(self._bootstrapped())
        declared = list(synced)
        loose = [path for path in self._manifests if self._is_loose(path) and not _is_under(path, synced)]
        for path in loose:
            for sync in self._manifests[path].syncs:
                if self._applies_itself(sync, path) and not self._is_left_over(sync, declared):
                    synced.setdefault(sync.path, RootManifests(replace(sync, file=path)))
        tops = {top for path in loose if not _is_under(path, synced) for top in self._tops(path)}
        found: dict[str, RootManifests] = {}
        for top in sorted(
            top for top in tops if not self._links.is_applied(top) and not _is_under(top, synced)
        ):
            folder = self._folder_of(top)
            # Beside a cluster that Flux is known to sync, most of what nothing applies is switched off.
            is_likely = not synced or not self._has_flux(top) or parent(folder) in map(parent, synced)
            if folder not in found and not self._is_named_by_chart(folder):
                root_manifests = self._unsynced(top, folder, loose)
                found |= {folder: root_manifests} if root_manifests.sync or is_likely else {}
        return dict(self._rings([*tops, *synced])) | found | synced

    @cached_property
    def overlays(self) -> list[str]:
        links, found = self._links, []
        by_charts = {parent(folder) for folder in links.named_by_charts} - {
            "."
        } | links.named_by_charts.keys()
        for path, body in links.kustomizations.items():
            is_top = (
                path not in links.includers
                and not links.is_applied(path)
                and not _is_under(path, self._synced)
            )
            is_whole = dig(body, "kind") != "Component" and (
                not body or any(dig(body, key) for key in _SOURCES)
            )
            # A chart's templates hide most paths, so what lies beside those that show is taken for the
            # chart's.
            if is_top and is_whole and not _is_under(path, by_charts) and parent(path) not in self.clusters:
                found += [] if self._has_flux(path) else [parent(path)]
        return found

    @cached_property
    def _synced(self) -> set[str]:
        return {folder for folder, root_manifests in self.clusters.items() if root_manifests.sync}

    def _patched(self) -> Iterator[tuple[str, RootManifests]]:
        """The overlays of a shared Kustomization whose path a patch or a variable points at them."""
        links = self._links
        for top in (path for path in links.kustomizations if path not in links.includers):
            folder, included = parent(top), links.included(top)
            syncs = [
                (path, sync)
                for path in included
                if path in self._manifests
                for sync in self._manifests[path].syncs
            ]
            fitting = [
                one
                for one in syncs
                if "$" in one[1].path and fnmatchcase(folder, _VARIABLE.sub("*", one[1].path))
            ]
            if not fitting and any(
                folder in links.applies.get(path, ()) for path in included if path in links.kustomizations
            ):
                fitting = syncs
            for path, sync in sorted(fitting, key=lambda one: one[1].name != Sync().name)[:1]:
                yield folder, RootManifests(replace(sync, path=folder, file=path))

    def _rings(self, starts: list[str]) -> Iterator[tuple[str, RootManifests]]:
        """Applications that apply one another, and that nothing else leads to.

        Any of them starts the rest.
        """
        links = self._links
        reached = links.reached(starts).union(starts)
        left = [path for path, one in self._manifests.items() if one.has_applications and path not in reached]
        leads_to = {path: links.reached([path]) for path in left if links.is_applied(path)}
        for path in sorted(leads_to, key=lambda path: (-len(leads_to[path]), path)):
            if path in leads_to[path] and path not in reached and not self._is_named_by_chart(parent(path)):
                reached |= leads_to[path]
                yield parent(path), RootManifests(files=(path,))

    def _is_named_by_chart(self, folder: str) -> bool:
        """A chart may render the Kustomization or Application that applies the folder."""
        return any(
            name in self._links.named_by_charts
            for name in (folder, *above(folder))
            if "/" in name or name == folder
        )

    def _instances(self) -> Iterator[Sync]:
        for manifest in self._manifests.values():
            yield from (sync for sync in manifest.instances if self._tree.is_folder(sync.path))

    def _bootstrapped(self) -> Iterator[tuple[str, RootManifests]]:
        """The file counts even while it is empty, as it is until `flux bootstrap` has run."""
        for path, manifest in self._manifests.items():
            for sync in manifest.syncs:
                is_usual = (sync.name, sync.namespace) == (Sync().name, Sync().namespace)
                if is_usual and _is_under(path, [sync.path]) and (sync.path != "." or _BOOTSTRAP in path):
                    yield sync.path, RootManifests(replace(sync, file=path))
        for path in self._tree.paths():
            if f"/{path}".endswith(f"/{_BOOTSTRAP}") and is_deployed(path):
                folder = parent(parent(path))
                syncs = self._manifests[path].syncs if path in self._manifests else ()
                if not syncs:
                    yield folder, RootManifests(Sync(folder))
                elif not _is_under(path, [syncs[0].path]) or syncs[0].name != Sync().name:
                    yield folder, RootManifests(replace(syncs[0], file=path))

    def _is_loose(self, path: str) -> bool:
        """Whether the file deploys something of this repository, and no other names a folder above it."""
        manifest = self._manifests[path]
        is_own = any(self._is_own(sync, path) for sync in manifest.syncs)
        is_patch = path in self._links.patches and path not in self._links.includers
        return (is_own or manifest.has_applications or manifest.is_broken) and not (
            is_patch or self._links.is_applied(path)
        )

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

    def _applies_itself(self, sync: Sync, path: str) -> bool:
        if sync.path == "." or not _is_under(path, [sync.path]):
            return False
        return any(
            top == kustomization_file(self._tree, sync.path) or not kustomization_file(self._tree, sync.path)
            for top in self._links.including(path)
        )

    def _tops(self, path: str) -> list[str]:
        """The outermost of those. A file that the kustomization beside it leaves out is switched off."""
        if self._own_folder(path):
            return [path]
        including = self._links.including(path)
        if any(map(self._links.is_applied, including)) or (
            len(including) == 1 and kustomization_file(self._tree, parent(path))
        ):
            return []
        return [one for one in including if one not in self._links.includers]

    def _own_folder(self, path: str) -> str | None:
        """The folder above the file that the file itself applies."""
        applies = self._manifests[path].applies if path in self._manifests else ()
        return next((folder for folder in above(path) if folder in applies and folder != "."), None)

    def _has_flux(self, top: str) -> bool:
        return top in self._leading_to_flux

    @cached_property
    def _leading_to_flux(self) -> set[str]:
        return {
            top for path, one in self._manifests.items() if one.syncs for top in self._links.including(path)
        }

    def _folder_of(self, top: str) -> str:
        usual = _CONVENTIONAL.match(top) if self._has_flux(top) else None
        return usual[0] if usual else self._own_folder(top) or parent(top)

    def _unsynced(self, top: str, folder: str, loose: list[str]) -> RootManifests:
        if _CONVENTIONAL.match(top) and self._has_flux(top):
            return RootManifests(Sync(folder))
        if self._own_folder(top):  # it brings the other files there, as an app of apps does
            return RootManifests(files=tuple(path for path in loose if self._own_folder(path) == folder))
        if posixpath.basename(top) in FILE_NAMES:
            return RootManifests()
        return RootManifests(
            files=_objects(self._tree, (path for path in self._tree.below(folder) if parent(path) == folder))
        )
