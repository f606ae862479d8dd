"""What the plain YAML files of a repository say about who applies what. Nothing is built."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from bot.git.tree import Tree, above, parent
from bot.kube import documents, fields
from bot.kube.fields import FieldPath
from bot.kube.objects import Body, dig, group_of, mapping_at, mappings_at, text_at, texts_at
from bot.kustomize.inputs import FILE_NAMES
from bot.model.scenario import ArgoSetting, Sync
from bot.plumbing.errors import BadInput

_KIND = rb"(?m)(?:^[ -]*|^\xef\xbb\xbf|[{,]\s*)\"?kind\"?: *[\"']?"
_APPLIER = re.compile(_KIND + rb"(?:Kustomization|Application|ApplicationSet|FluxInstance)\b")
_GIT_SOURCE = re.compile(_KIND + rb"(?:GitRepository|ArtifactGenerator)\b")
_SETTINGS = re.compile(
    rb"argocd\.argoproj\.io/secret-type|kustomize\.?[bB]uildOptions|globalProjects|"
    rb"\bgenerate[\"']?:"
)
_KUSTOMIZE = re.compile(
    r"((ba)?sh -c )?(kustomize build|kubectl kustomize)( \.| --enable-helm| --load-restrictor[ =]\w+)*"
)
CLUSTER_LABEL = "argocd.argoproj.io/secret-type"
_GROUP = re.compile(rb"kustomize\.toolkit\.fluxcd\.io/v|argoproj\.io/v|fluxcd\.controlplane\.io/v")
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
    applies: tuple[str, ...] = ()  # the paths that its Kustomizations and Applications name, up to any blank
    layers: tuple[str, ...] = ()  # values files that a release reads together with other values
    is_flux: bool = False  # it holds a Kustomization or a HelmRelease
    charts: tuple[str, ...] = ()  # the paths that its HelmReleases name as charts
    values_files: tuple[str, ...] = ()  # of its HelmReleases
    has_clusters: bool = False  # Argo CD's cluster Secrets
    plugins: tuple[str, ...] = ()  # the Argo CD plugins that it defines, and that only run kustomize
    argocd: tuple[ArgoSetting, ...] = ()
    is_broken: bool = False  # it would declare some of these, if it were YAML


_NOTHING = Manifest()
_by_blob: dict[str, Manifest] = {}


def scan(tree: Tree) -> dict[str, Manifest]:
    """By path, the files that declare something. A file that two commits share is read once."""
    if len(_by_blob) > _MOST_REMEMBERED:
        _by_blob.clear()
    found = ((path, manifest_at(tree, path)) for path in _candidates(tree))
    return tree.memo("manifests", lambda: {path: manifest for path, manifest in found if manifest})


def is_deployed(path: str) -> bool:
    return not _NOT_DEPLOYED.search(path)


def kustomization_files(tree: Tree) -> Iterator[str]:
    return _candidates(tree, of_kustomize=True)


def _candidates(tree: Tree, of_kustomize: bool = False) -> Iterator[str]:
    charts = {parent(path) for path in tree.paths() if f"/{path}".endswith("/Chart.yaml")}
    # A chart at the top has the repository's other folders inside it.
    inside = charts - {"."} | ({"charts", "crds", "ci"} if "." in charts else set())
    for path in tree.paths():
        folder, _, name = path.rpartition("/")
        is_wanted = name in FILE_NAMES if of_kustomize else name.endswith((".yaml", ".yml", ".json"))
        is_of_chart = is_wanted and (not inside.isdisjoint(above(path)) or (not folder and "." in charts))
        if is_wanted and not is_of_chart and is_deployed(path):
            yield path


def manifest_at(tree: Tree, path: str) -> Manifest | None:
    """None if the file declares nothing of the kind."""
    try:
        digest = tree.digest(path)
        if (found := _by_blob.get(digest)) is None:
            found = _by_blob[digest] = _parsed(tree.read(path))
    except BadInput:
        return None
    return None if found == _NOTHING else found


def may_apply_others(tree: Tree, path: str) -> bool:
    """Whether a manifest may name further nodes, or say which sources are this repository."""
    content = tree.read(path)
    return bool(
        (_GROUP.search(content) and _APPLIER.search(content))
        or (b"source." in content and _GIT_SOURCE.search(content))
    )


def _parsed(content: bytes) -> Manifest:
    has_applier = bool(_GROUP.search(content) and _APPLIER.search(content))
    if (
        not (has_applier or b"helm.toolkit.fluxcd.io/v" in content or _SETTINGS.search(content))
        or b"openAPIV3Schema" in content
    ):
        return _NOTHING
    try:
        everything = [
            item for one in documents.load_all(content) for item in mappings_at(one, "items") or [one]
        ]
    except BadInput:
        return Manifest(is_broken=has_applier and b"{{" not in content)
    bodies = [body for body in everything if mapping_at(body, "spec")]

    def of_kind(group: str, *kinds: str) -> list[Body]:
        return [b for b in bodies if b.get("kind") in kinds and group_of(str(b.get("apiVersion"))) == group]

    # One with no source is a patch.
    units = of_kind("kustomize.toolkit.fluxcd.io", "Kustomization")
    releases = of_kind("helm.toolkit.fluxcd.io", "HelmRelease")
    sets = of_kind("argoproj.io", "ApplicationSet")
    sources = [
        source for body in (*of_kind("argoproj.io", "Application"), *sets) for source in _argo_sources(body)
    ]
    paths = [dig(body, "spec", "path") for body in units] + [source.get("path") for source in sources]
    applies = [fixed_start(from_root(path)) for path in paths if path]
    applies += [folder for body in sets for folder in generated_folders(body["spec"])]
    charts = [mapping_at(body, "spec", "chart", "spec") for body in releases]
    return Manifest(
        tuple(_sync(body) for body in units if dig(body, "spec", "sourceRef", "name")),
        tuple(_instances([*of_kind("fluxcd.controlplane.io", "FluxInstance"), *releases])),
        bool(sources),
        tuple(dict.fromkeys(applies)),
        tuple(_layers(releases, sources)),
        bool(units or releases),
        tuple(
            from_root(one.get("chart"))
            for one in charts
            if dig(one, "sourceRef", "kind") != "HelmRepository" and one.get("chart")
        ),
        tuple(from_root(path) for one in charts for path in texts_at(one, "valuesFiles")),
        any(dig(body, "metadata", "labels", CLUSTER_LABEL) == "cluster" for body in everything),
        tuple(_kustomize_plugins(everything)) if b"generate" in content else (),
        _argocd_settings(content),
    )


def _argocd_settings(content: bytes) -> tuple[ArgoSetting, ...]:
    """In argocd-cm, or in whatever makes it: a chart's values, an operator's resource, a generator."""
    signs: dict[ArgoSetting, bytes] = {
        "LoadRestrictionsNone": rb"[bB]uildOptions(?s:.){0,200}(LoadRestrictionsNone|restrictor[ =]none)",
        "globalProjects": rb"(?m)^[^#\n]*globalProjects",
    }
    return tuple(name for name, sign in signs.items() if re.search(sign, content))


def _kustomize_plugins(bodies: list[Any]) -> Iterator[str]:
    """A ConfigManagementPlugin defines one, in a ConfigMap too, and so do the values of Argo CD's chart."""
    commands: dict[FieldPath, list[str]] = defaultdict(list)
    leaves = dict(fields.leaves(bodies, enter=lambda text: "generate" in text))
    for path, word in leaves.items():
        if path[-3:-1] in (("generate", "command"), ("generate", "args")):
            commands[path[:-3]].append(str(word).strip())
    for at, words in commands.items():
        name = (
            leaves.get((*at[:-1], "metadata", "name"))
            if at[-1] == "spec"
            else leaves.get((*at, "name"), at[-1])
        )
        if _KUSTOMIZE.fullmatch(" ".join(words)):
            yield str(name)


def fixed_start(path: str) -> str:
    """The folders of a path up to its first variable, template or glob."""
    fixed, *rest = re.split(r"[${*?\[]", path, maxsplit=1)
    return from_root(fixed.rpartition("/")[0]) if rest else path


def generated_folders(spec: Body) -> set[str]:
    """Where the Applications of an ApplicationSet may read, whatever its generators give."""
    given = [
        (str(path[-1]), str(leaf))
        for path, leaf in fields.leaves(spec.get("generators"), lambda _: False)
        if path
    ]
    found = {fixed_start(from_root(leaf)) for name, leaf in given if name == "path"}
    for source in _argo_sources({"spec": spec}):
        files = (
            name.partition("/")[2] + "*" for name in texts_at(source, "helm", "valueFiles") if name[:1] == "$"
        )
        for path in filter(None, (text_at(source, "path"), *files)):
            blank = re.match(r"\{\{[ .]*(?:\w+\.)*(\w+) *\}\}", path)
            starts = [leaf for name, leaf in given if blank and name.rpartition(".")[2] == blank[1]]
            found.update(fixed_start(from_root(start)) for start in starts or [path])
    # A path that begins with a blank is one of those that the generator finds, if it finds any.
    return found - {"."} or found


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
