"""The files that one kustomize build reads.

kustomize would fetch a URL or open any path, so it never sees a kustomization as its author wrote
it. Each is written anew, with every reference replaced by the relative path of a file that was
found in the repository and is copied beside it.
"""

import json
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Protocol

from bot.git.sourceignore import ArtifactTree
from bot.git.tree import Tree, blob_id, is_within, join
from bot.kube import documents
from bot.kube.objects import Body, dig
from bot.plumbing import limits
from bot.plumbing.errors import BadInput, OutOfReach, Skipped
from bot.plumbing.phrases import shown

FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")

_DEEPEST = 50
_REMOTE = re.compile(r"(?i)[a-z][a-z0-9+.-]*://|git::|gh:|[\w-]+@[\w.-]+[:/]|github\.com[:/]")
_HELM_FIELDS = ("helmCharts", "helmChartInflationGenerator")
_PLUGINS = ("generators", "transformers", "validators")
_KNOWN = {
    *("apiVersion", "kind", "metadata", "namePrefix", "nameSuffix", "namespace", "commonLabels", "labels"),
    *("commonAnnotations", "images", "imageTags", "replicas", "vars", "sortOptions", "generatorOptions"),
    *("buildMetadata", "resources", "bases", "components", "crds", "configurations", "openapi", "patches"),
    *("patchesJson6902", "patchesStrategicMerge", "replacements", "configMapGenerator", "secretGenerator"),
    *("generators", "transformers", "validators", "helmGlobals", *_HELM_FIELDS),
}
# Go matches keys in any case, so `Path:` is read as surely as `path:`.
_SPELLING = {name.casefold(): name for name in (*_KNOWN, "path", "files", "envs", "env")}
_FILELESS_PLUGINS = re.compile(
    r"(Annotations|Hash|ImageTag|Label|Namespace|Prefix|PrefixSuffix|ReplicaCount|Suffix)Transformer"
)


class OutOfSight(Exception):
    """A build needs what daytwo does not fetch or run. Flux may well succeed."""


@dataclass
class BuildInputs:
    """Paths are the repository's, with no link on the way."""

    folder: str
    kustomizations: dict[str, Body] = field(default_factory=dict)  # by folder
    files: dict[str, str] = field(default_factory=dict)  # each with its digest
    written: dict[str, str] = field(default_factory=dict)  # files that are not the repository's
    manifests: list[str] = field(default_factory=list)  # the files that hold objects
    # Of the written files that hold objects: the kustomization that brings each in.
    origins: dict[str, str] = field(default_factory=dict)
    charts: dict[str, str] = field(
        default_factory=dict
    )  # the files that `helmCharts` reads, with their digests
    missing: list[OutOfReach] = field(default_factory=list)  # why some bases or charts were left out
    is_local: bool = True  # it names nothing that has to be fetched or rendered
    outside: list[str] = field(
        default_factory=list
    )  # files that are not below the kustomization that names them


class Outside(Protocol):
    """Gets what kustomize would use the network or Helm for. OutOfReach if it cannot."""

    def base(self, reference: str, is_file: bool) -> BuildInputs:
        """All of it as written files. Its `folder` is the path of the file, if it is one."""

    def chart(self, inputs: BuildInputs, tree: Tree, folder: str, kustomization: Body, entry: Body) -> str:
        """The manifest of one of `helmCharts`."""


def gather(
    tree: Tree, folder: str, components: Iterable[str], outside: Outside | None, flux: bool
) -> BuildInputs:
    """What a build of that folder and those components reads, by Flux or else by plain kustomize.

    BadInput if it would fail.
    """
    if flux:
        tree = tree if isinstance(tree, ArtifactTree) else ArtifactTree(tree)
        tree.require(folder)
    inputs = BuildInputs(tree.resolve(folder))
    top = _kustomization_in(tree, inputs.folder)
    if top is None and not flux:
        raise BadInput(f"{folder} has no kustomization.yaml")
    if top is None:
        top = {"resources": [f"./{name}" for name in _listing(tree, inputs.folder)]}
        if hidden := next(
            (
                one
                for one in top["resources"]
                if "/." in one and not _has_kind(tree, join(inputs.folder, one))
            ),
            None,
        ):
            raise BadInput(f"Flux takes {hidden[2:]} for a manifest, hidden or not; list it in .sourceignore")
    elif flux:
        # Flux writes this one file anew, which drops unknown keys and makes text of a numeric tag.
        top = {key: value for key, value in top.items() if key in _KNOWN}
        if images := _items(top, "images"):
            top["images"] = [{key: str(value) for key, value in _spelled(i).items() if value} for i in images]
    top["components"] = [*_items(top, "components"), *components]
    _Folder(tree, inputs, inputs.folder, (), outside, flux).add(top)
    return inputs


def kustomization_file(tree: Tree, folder: str) -> str | None:
    return next((path for name in FILE_NAMES if tree.is_file(path := join(folder, name))), None)


def _kustomization_in(tree: Tree, folder: str) -> Body | None:
    path = kustomization_file(tree, folder)
    try:
        return _spelled(documents.parsed(tree.read(path)) or {}) if path else None
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None


def _listing(tree: Tree, top: str) -> Iterator[str]:
    """The resources of the kustomization that Flux generates for a folder that has none."""
    folders = [top]
    while folders:
        folder = folders.pop()
        for name in tree.names(folder):
            path = join(folder, name)
            is_folder = tree.kind_at(path) == "folder"
            if not (is_folder or name.endswith((".yaml", ".yml"))):
                continue
            if is_folder and not kustomization_file(tree, path):
                folders.append(path)
            else:
                yield posixpath.relpath(f"/{path}", f"/{top}")


def _has_kind(tree: Tree, path: str) -> bool:
    return tree.is_folder(path) or all(dig(one, "kind") for one in documents.load_all(tree.read(path)))


def _spelled(entry: Any) -> Body:
    if not isinstance(entry, dict):
        raise BadInput("a kustomization holds something else where a mapping belongs")
    return {_SPELLING.get(key.casefold()) or key: value for key, value in entry.items()}


def _items(entry: Body, key: str) -> list[Any]:
    items = entry.get(key) or []
    if not isinstance(items, list):
        raise BadInput(f"`{key}` of a kustomization is not a list")
    return [item for item in items if item is not None]


@dataclass(frozen=True)
class _Folder:
    """Rewrites the references of one kustomization, and notes what they lead to."""

    tree: Tree
    inputs: BuildInputs
    path: str
    above: tuple[str, ...]
    outside: Outside | None  # None: leave out all that is not in the repository
    flux: bool

    def add(self, kustomization: Body) -> None:
        if self.flux and any(kustomization.get(key) for key in _HELM_FIELDS):
            raise BadInput(f"{self.path} has `helmCharts`, which Flux does not run; use a HelmRelease")
        if kustomization.get("helmChartInflationGenerator"):
            raise OutOfSight(
                f"{self.path} has a helmChartInflationGenerator; daytwo follows only `helmCharts`"
            )
        if unknown := sorted(kustomization.keys() - _KNOWN):
            raise BadInput(f"the kustomization in {self.path} has an unknown field, {unknown[0]}")
        rewrite: dict[str, Callable[[Any], Any]] = {
            **dict.fromkeys(("resources", "bases", "components"), self._resource),
            **dict.fromkeys(("crds", "configurations"), self._file),
            **dict.fromkeys(("patches", "patchesJson6902", "replacements"), self._with_path),
            **dict.fromkeys(("configMapGenerator", "secretGenerator"), self._generator),
            **dict.fromkeys(_PLUGINS, self._plugins),
            "patchesStrategicMerge": self._merge_patch,
        }
        kustomization = kustomization if self.flux else self._with_chart_plugins(kustomization)
        safe = {
            key: value for key, value in kustomization.items() if key not in ("helmCharts", "helmGlobals")
        }
        for key in kustomization:
            if key in ("resources", "bases"):
                safe[key] = list(self._in_reach(rewrite[key], _items(kustomization, key)))
            elif key in rewrite:
                safe[key] = list(map(rewrite[key], _items(kustomization, key)))
        if charts := _items(kustomization, "helmCharts"):
            safe["resources"] = [
                *safe.get("resources", []),
                *self._in_reach(partial(self._chart, kustomization), charts),
            ]
        if safe.get("openapi"):
            safe["openapi"] = self._with_path(safe["openapi"])
        self.inputs.kustomizations[self.path] = safe

    def _with_chart_plugins(self, kustomization: Body) -> Body:
        """A HelmChartInflationGenerator in a file of `generators` is one more of `helmCharts`."""
        generators, charts = [], list(_items(kustomization, "helmCharts"))
        for entry in _items(kustomization, "generators"):
            is_file = not _is_inline(entry) and self.tree.is_file(path := self._find(entry))
            plugins = documents.load_all(self.tree.read(path)) if is_file else []
            if plugins and all(dig(one, "kind") == "HelmChartInflationGenerator" for one in plugins):
                self._file(entry)
                charts += plugins
            else:
                generators.append(entry)
        return kustomization | {"generators": generators, "helmCharts": charts} if charts else kustomization

    def _find(self, reference: Any) -> str:
        if not isinstance(reference, str):
            raise BadInput(f"the kustomization in {self.path} holds something else where a path belongs")
        if is_remote(reference):
            raise OutOfSight(f"{self.path} takes the settings of a plugin from {shown(reference)}")
        return self.tree.resolve(join(self.path, reference))

    def _relative(self, path: str) -> str:
        return "./" + posixpath.relpath(f"/{path}", f"/{self.path}")

    def _file(self, reference: Any) -> str:
        if is_remote(reference):
            return self._remote(reference, is_file=True)
        path = self._find(reference)
        self.inputs.files[path] = self.tree.digest(path)
        if self.path != "." and not is_within(path, [self.path]):
            self.inputs.outside.append(path)
        if len(self.inputs.files) > limits.FOLDER_FILES:
            raise OutOfSight(f"it reads more than {limits.FOLDER_FILES:,} files")
        return self._relative(path)

    def _write(self, text: str) -> str:
        path = join(self.path, f".inline-{blob_id(text.encode())}.yaml")
        self.inputs.written[path] = text
        return self._relative(path)

    def _remote(self, reference: str, is_file: bool = False) -> str:
        self.inputs.is_local = False
        if not self.outside:
            raise Skipped
        base = self.outside.base(reference, is_file)
        top = join(self.path, f".remote-{blob_id(reference.encode(errors='replace'))[:12]}")
        self.inputs.kustomizations |= {join(top, path): one for path, one in base.kustomizations.items()}
        self.inputs.written |= {join(top, path): text for path, text in base.written.items()}
        self.inputs.missing += base.missing
        self._brings(join(top, path) for path in base.manifests)
        return self._relative(join(top, base.folder))

    def _chart(self, kustomization: Body, entry: Any) -> str:
        self.inputs.is_local = False
        if not self.outside:
            raise Skipped
        written = self._write(
            self.outside.chart(self.inputs, self.tree, self.path, kustomization, _spelled(entry))
        )
        self._brings([join(self.path, written)])
        return written

    def _brings(self, manifests: Iterable[str]) -> None:
        origins = dict.fromkeys(manifests, kustomization_file(self.tree, self.path) or self.path)
        self.inputs.manifests += origins
        self.inputs.origins |= origins

    def _in_reach(self, rewrite: Callable[[Any], str], items: list[Any]) -> Iterator[str]:
        """For what only adds objects, so that the others are still right without it."""
        for item in items:
            try:
                yield rewrite(item)
            except OutOfReach as error:
                self.inputs.missing.append(error)

    def _resource(self, reference: Any) -> str:
        if is_remote(reference):
            return self._remote(reference)
        path = self._find(reference)
        if not self.tree.is_folder(path):
            self.inputs.manifests.append(path)
            return self._file(reference)
        above = (*self.above, self.path)
        if path in above:
            raise BadInput(f"the kustomization in {path} includes itself")
        if len(above) > _DEEPEST:
            raise OutOfSight(f"its bases are nested more than {_DEEPEST} deep")
        if path not in self.inputs.kustomizations:
            kustomization = _kustomization_in(self.tree, path)
            if kustomization is None:
                raise BadInput(f"{path} has no kustomization.yaml")
            replace(self, path=path, above=above).add(kustomization)
        return self._relative(path)

    def _with_path(self, entry: Any) -> Body:
        found = _spelled(entry)
        return found | {"path": self._file(found["path"])} if found.get("path") else found

    def _merge_patch(self, entry: Any) -> str:
        return self._write(entry) if _is_inline(entry) else self._file(entry)

    def _generator(self, entry: Any) -> Body:
        generator = _spelled(entry)
        if generator.get("env"):
            generator["env"] = self._file(generator["env"])
        generator["envs"] = [self._file(path) for path in _items(generator, "envs")]
        generator["files"] = [self._keyed_file(str(source)) for source in _items(generator, "files")]
        return generator

    def _keyed_file(self, source: str) -> str:
        """`KEY=PATH`, or a path whose last part is the key."""
        keyed = re.fullmatch(r"([^=/]+)=(.*)", source)
        key, path = keyed.groups() if keyed else (posixpath.basename(source), source)
        return f"{key}={self._file(path)}"

    def _plugins(self, entry: Any) -> str:
        if not _is_inline(entry) and self.tree.is_folder(self._find(entry)):
            raise OutOfSight(f"{self.path} builds the settings of a plugin")
        if not _is_inline(entry):
            self._file(entry)  # so that it counts as read
        text = entry if _is_inline(entry) else self.tree.read(self._find(entry))
        plugins = (self._plugin(_spelled(plugin)) for plugin in documents.load_all(text))
        return self._write("".join(f"---\n{json.dumps(plugin, ensure_ascii=False)}\n" for plugin in plugins))

    def _plugin(self, plugin: Body) -> Body:
        kind = str(plugin.get("kind"))
        if plugin.get("apiVersion") == "builtin":
            if _FILELESS_PLUGINS.fullmatch(kind):
                return plugin
            if kind in ("PatchTransformer", "PatchJson6902Transformer"):
                return self._with_path(plugin)
            if kind in ("ConfigMapGenerator", "SecretGenerator"):
                return self._generator(plugin)
            if kind == "ReplacementTransformer":
                return plugin | {"replacements": list(map(self._with_path, _items(plugin, "replacements")))}
        if self.flux and plugin.get("apiVersion") != "builtin":
            raise BadInput(f"{self.path} uses the plugin {kind}, and Flux runs no plugins")
        raise OutOfSight(f"{self.path} uses the plugin {kind}")


def is_remote(entry: Any) -> bool:
    return isinstance(entry, str) and bool(_REMOTE.match(entry))


def _is_inline(entry: Any) -> bool:
    return isinstance(entry, str) and ("\n" in entry or entry.startswith("{"))
