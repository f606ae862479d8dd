"""What the plain YAML files of a repository say about who applies what. Nothing is built."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from bot.git.tree import Tree
from bot.kube import documents
from bot.kube.objects import Body, dig, group_of, mapping_at, mappings_at, texts_at
from bot.kustomize.inputs import FILE_NAMES
from bot.model.scenario import Sync
from bot.plumbing.errors import BadInput

_KIND = rb"(?m)(?:^|^\xef\xbb\xbf|[{,]\s*)\"?kind\"?: *[\"']?"
_APPLIER = re.compile(_KIND + rb"(?:Kustomization|Application|ApplicationSet|FluxInstance)\b")
_GROUP = re.compile(rb"kustomize\.toolkit\.fluxcd\.io/v|argoproj\.io/v|fluxcd\.controlplane\.io/v")
_RELEASE = re.compile(rb"\b(?:valuesFiles|instance)\"?:")
# Folders whose manifests are not deployed. `clusters/test` and `overlays/test` are.
_NOT_DEPLOYED = re.compile(
    r"(?i)(?:^|/)(?<!clusters/)(?<!overlays/)(?<!envs/)(?<!environments/)"
    r"(?:\.[^/]+|_?(?:tests?|test-?data|e2e|fixtures?|examples?|samples?|docs?|documentation|templates?"
    r"|hack|archived?|deprecated|vendor|node_modules))/"
)
_MOST_REMEMBERED = 200_000


class Manifest(NamedTuple):
    """What one file declares."""

    syncs: tuple[Sync, ...] = ()  # its Flux Kustomizations
    instances: tuple[Sync, ...] = ()  # those that the Flux Operator makes of its FluxInstances
    has_applications: bool = False  # Argo CD's
    applies: tuple[str, ...] = ()  # the paths that its Kustomizations and Applications name
    layers: tuple[str, ...] = ()  # values files that a release reads together with other values
    is_broken: bool = False  # it would declare some of these, if it were YAML


_NOTHING = Manifest()
_by_blob: dict[str, Manifest] = {}
_by_tree: WeakKeyDictionary[Tree, dict[str, Manifest]] = WeakKeyDictionary()


def scan(tree: Tree) -> dict[str, Manifest]:
    """By path, the files that declare something. A file that two commits share is read once."""
    if tree not in _by_tree:
        if len(_by_blob) > _MOST_REMEMBERED:
            _by_blob.clear()
        found = ((path, _manifest(tree, path)) for path in _candidates(tree))
        _by_tree[tree] = {path: manifest for path, manifest in found if manifest != _NOTHING}
    return _by_tree[tree]


def is_deployed(path: str) -> bool:
    return not _NOT_DEPLOYED.search(path)


def kustomization_files(tree: Tree) -> Iterator[str]:
    return _candidates(tree, of_kustomize=True)


def _candidates(tree: Tree, of_kustomize: bool = False) -> Iterator[str]:
    charts = tuple(
        path.removesuffix("Chart.yaml") for path in tree.paths() if f"/{path}".endswith("/Chart.yaml")
    )
    # A chart at the top has the repository's other folders inside it.
    inside = (*filter(None, charts), *(("charts/", "crds/", "ci/") if "" in charts else ()))
    for path in tree.paths():
        folder, _, name = path.rpartition("/")
        is_wanted = name in FILE_NAMES if of_kustomize else name.endswith((".yaml", ".yml"))
        is_of_chart = is_wanted and (path.startswith(inside) or (not folder and "" in charts))
        if is_wanted and not is_of_chart and is_deployed(path):
            yield path


def _manifest(tree: Tree, path: str) -> Manifest:
    try:
        digest = tree.digest(path)
        if (found := _by_blob.get(digest)) is None:
            found = _by_blob[digest] = _parsed(tree.read(path))
    except BadInput:
        return _NOTHING
    return found


def _parsed(content: bytes) -> Manifest:
    has_applier = bool(_GROUP.search(content) and _APPLIER.search(content))
    if not has_applier and not (b"HelmRelease" in content and _RELEASE.search(content)):
        return _NOTHING
    try:
        bodies = [body for body in documents.load_all(content) if mapping_at(body, "spec")]
    except BadInput:
        return Manifest(is_broken=has_applier and b"{{" not in content)

    def of_kind(group: str, *kinds: str) -> list[Body]:
        return [b for b in bodies if b.get("kind") in kinds and group_of(str(b.get("apiVersion"))) == group]

    # One with no source is a patch.
    units = of_kind("kustomize.toolkit.fluxcd.io", "Kustomization")
    syncs = tuple(_sync(body) for body in units if dig(body, "spec", "sourceRef", "name"))
    releases = of_kind("helm.toolkit.fluxcd.io", "HelmRelease")
    applications = of_kind("argoproj.io", "Application", "ApplicationSet")
    sources = [source for body in applications for source in _argo_sources(body)]
    paths = [dig(body, "spec", "path") for body in units] + [source.get("path") for source in sources]
    return Manifest(
        syncs,
        tuple(_instances([*of_kind("fluxcd.controlplane.io", "FluxInstance"), *releases])),
        bool(sources),
        tuple(from_root(path) for path in paths if path),
        tuple(_layers(releases, sources)),
    )


def from_root(path: Any) -> str:
    return posixpath.normpath("/" + str(path or "").lstrip("/")).lstrip("/") or "."


def _sync(body: Body) -> Sync:
    source = mapping_at(body, "spec", "sourceRef")
    namespace = str(dig(body, "metadata", "namespace") or Sync().namespace)
    return Sync(
        from_root(dig(body, "spec", "path")),
        str(dig(body, "metadata", "name")),
        namespace,
        (str(source.get("kind")), str(source.get("namespace") or namespace), str(source["name"])),
    )


def _instances(bodies: list[Body]) -> Iterator[Sync]:
    """A FluxInstance is written out, or given as the values of the operator's chart."""
    for body in bodies:
        sync = mapping_at(body, "spec", "sync") or mapping_at(body, "spec", "values", "instance", "sync")
        if sync.get("url") and sync.get("path"):
            namespace = str(dig(body, "metadata", "namespace") or Sync().namespace)
            name = str(sync.get("name") or namespace)
            source = str(sync.get("kind") or "GitRepository"), namespace, name
            yield Sync(from_root(sync["path"]), name, namespace, source, url=str(sync["url"]))


def _argo_sources(body: Body) -> list[Body]:
    spec = mapping_at(body, "spec", "template", "spec") or body["spec"]
    sources = mappings_at(spec, "sources") or [mapping_at(spec, "source")]
    return [source for source in sources if source and "destination" in spec]


def _layers(releases: list[Body], sources: list[Body]) -> Iterator[str]:
    readers = [(texts_at(body, "spec", "chart", "spec", "valuesFiles"), body["spec"]) for body in releases]
    readers += [(texts_at(source, "helm", "valueFiles"), mapping_at(source, "helm")) for source in sources]
    for names, settings in readers:
        has_others = any(map(settings.get, ("values", "valuesFrom", "valuesObject", "parameters")))
        if has_others or len([name for name in names if posixpath.normpath(name) != "values.yaml"]) > 1:
            yield from names
