"""The lines of manifests and patches that have a part in a field of what kustomize built."""

import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property, partial
from itertools import combinations
from typing import Any, NamedTuple

from bot.deployers.argocd.repositories import folder_of, sources_of
from bot.deployers.flux.units import path_of
from bot.git.tree import Tree, join
from bot.kube import fields
from bot.kube.fields import MISSING, FieldPath
from bot.kube.objects import (
    Body,
    Resource,
    dig,
    is_application,
    is_helm_release,
    is_kustomization,
    mapping_at,
    mappings_at,
    text_at,
    texts_at,
)
from bot.kube.positions import Document, Text
from bot.kustomize import inputs
from bot.kustomize.inputs import kustomization_file
from bot.model.findings import Location
from bot.plumbing.errors import BadInput
from bot.trace.leads import NAME, Field, Lead, Trail

# The leads of a path within one document. The flag is `Field.whole`.
Locate = Callable[[FieldPath, bool], list[Lead]]

_VARIABLE = re.compile(r"\$\{[^}]*\}")


class _Patch(NamedTuple):
    body: Any  # a strategic merge, or a list of JSON operations
    target: Any
    locate: Locate


class Build:
    """A line counts only if what it writes is in the result, so other transformers give none."""

    def __init__(self, tree: Tree, unit: tuple[Resource, Locate] | str, source: Tree | None = None) -> None:
        """`unit` is the Kustomization, HelmRelease or Application that asks for it, or else a folder.

        `source` holds the files that it builds, which an artifact has at other paths than the repository.
        """
        self._tree, self._unit, self.source = tree, unit, source or tree
        self._texts: dict[str, Text] = {}

    def trail(self, resource: Resource, field: Field) -> Trail:
        manifest = self._manifest(resource)
        names = {
            resource.ref.name,
            *([str(dig(manifest.body, "metadata", "name"))] if manifest else _stems(resource)),
        }
        leads = self.patched(resource, field, names)
        if manifest and resource.source and (path := _within(manifest.body, field)):
            own = _locate(resource.source, manifest, (), path, field.whole)
            if field.path == NAME or _holds(fields.get(manifest.body, path), field):
                # Patches add to a map or a list that the manifest starts.
                leads = own + leads if isinstance(field.value, dict | list) else leads + own
            elif leads:
                leads += own[:1]
        return Trail(leads if manifest else leads + self._bringing(resource))

    def _bringing(self, resource: Resource) -> list[Lead]:
        """The lines of the kustomization that bring in an object of a remote base or `helmCharts`."""
        found = []
        for folder, body, locate in self.kustomizations:
            if resource.source and resource.source == kustomization_file(self.source, folder):
                paths: list[FieldPath] = [
                    ("helmCharts", index) for index, _ in enumerate(mappings_at(body, "helmCharts"))
                ]
                paths += [
                    (key, at)
                    for key in ("resources", "components")
                    for at, one in enumerate(texts_at(body, key))
                    if inputs.is_remote(one)
                ]
                found += [
                    lead._replace(role="chart", certain=lead.certain and not paths[1:])
                    for path in paths
                    for lead in locate(path, True)
                ]
                for entry in mappings_at(body, "helmCharts"):
                    for path, text in (
                        self._in_source(join(folder, name))
                        for name in (text_at(entry, "valuesFile"), *texts_at(entry, "additionalValuesFiles"))
                    ):
                        found += [
                            Lead(Location(path, line), "value", False, True)
                            for line in range(1, len(text.starts))
                        ]
        return found

    def patched(self, resource: Resource, field: Field, names: set[str]) -> list[Lead]:
        """What acts on the object's manifest, the last to act first. `names` are those it has had."""
        patches = [
            one for one in reversed(self._patches) if field.path != NAME and _applies(one, resource, names)
        ]
        leads = [lead._replace(role="patch") for patch in patches for lead in _patched(patch, field)]
        return [*leads, *self._settings(resource, field)]

    def text(self, path: str) -> Text:
        if path not in self._texts:
            self._texts[path] = Text(self._tree.text(path) if self._tree.is_file(path) else "")
        return self._texts[path]

    def _in_source(self, path: str) -> tuple[str, Text]:
        """The repository's file behind one of the source. One that was merged from several has no lines."""
        origin = self.source.origin(path)
        is_copy = self.source.is_file(path) and self._tree.is_file(origin)
        is_copy = is_copy and self.source.digest(path) == self._tree.digest(origin)
        return origin, self.text(origin) if is_copy else Text("")

    def _manifest(self, resource: Resource) -> Document | None:
        known = self.text(resource.source).by_name if resource.source else {}
        named = known.get((resource.ref.kind, resource.ref.name)) or known.get((resource.ref.kind, None), [])
        return named[0] if len(named) == 1 else None

    @cached_property
    def kustomizations(self) -> list[tuple[str, Body, Locate]]:
        """Each with its folder, in the order in which they act. The unit's own settings act last."""
        if isinstance(self._unit, str):
            return list(self._files(self._unit, {})) if self._unit else []
        unit, in_unit = self._unit
        spec = mapping_at(unit.body, "spec")
        found: list[tuple[str, Body, Locate]] = []
        if is_helm_release(unit.ref):
            for index, renderer in enumerate(mappings_at(spec, "postRenderers")):
                at = ("spec", "postRenderers", index, "kustomize")
                found.append((".", mapping_at(renderer, "kustomize"), partial(_below, in_unit, at)))
            return found
        if not is_application(unit.ref):
            return [*self._files(path_of(unit), spec), (".", spec, partial(_below, in_unit, ("spec",)))]
        built = [
            (at, one)
            for at, one in deploying_sources(unit)
            if one.get("path") and kustomization_file(self._tree, folder_of(one))
        ]
        # Of several builds, nothing tells which one an object comes from.
        if len(built) == 1:
            for place, source in built:
                folder, own = folder_of(source), mapping_at(source, "kustomize")
                found += [
                    *self._files(folder, own),
                    (folder, own, partial(_below, in_unit, (*place, "kustomize"))),
                ]
        return found

    def _files(self, top: str, settings: Body) -> Iterator[tuple[str, Body, Locate]]:
        with suppress(BadInput, inputs.OutOfSight):
            components = [str(one) for one in settings.get("components") or ()]
            is_flux = not kustomization_file(self.source, top) or (
                isinstance(self._unit, tuple) and is_kustomization(self._unit[0].ref)
            )
            for folder in inputs.gather(self.source, top, components, None, is_flux).kustomizations:
                for path, text in (self._in_source(join(folder, name)) for name in inputs.FILE_NAMES):
                    for one in text.objects():
                        yield folder, one.body, partial(_locate, path, one, ())

    @cached_property
    def _patches(self) -> list[_Patch]:
        found = []
        for folder, body, locate in self.kustomizations:
            for key in ("patchesStrategicMerge", "patches", "patchesJson6902"):
                for index, entry in enumerate(body[key] if isinstance(body.get(key), list) else ()):
                    at: FieldPath = (key, index, "patch") if isinstance(entry, dict) else (key, index)
                    inline, target = fields.opened(fields.get(body, at)), dig(entry, "target")
                    if isinstance(inline, dict | list):
                        found.append(_Patch(inline, target, partial(_below, locate, at)))
                        continue
                    path, text = self._in_source(join(folder, str(dig(entry, "path") or entry)))
                    for one in text.documents:
                        found.append(_Patch(one.body, target, partial(_locate, path, one, ())))
        return found

    def _settings(self, resource: Resource, field: Field) -> Iterator[Lead]:
        """The images, namespaces and generators of kustomizations."""
        value = str(field.value)
        for folder, body, locate in reversed(self.kustomizations):
            paths: list[FieldPath] = []
            for index, image in enumerate(mappings_at(body, "images") if field.path[-1] == "image" else ()):
                if value == f"{image.get('newName') or image.get('name')}:{image.get('newTag')}":
                    paths.append(("images", index, "newTag"))
            if field.path == ("metadata", "namespace"):
                paths += [(key,) for key in ("targetNamespace", "namespace") if body.get(key) == value]
            key = {"ConfigMap": "configMapGenerator", "Secret": "secretGenerator"}.get(resource.ref.kind, "")
            for index, generator in enumerate(mappings_at(body, key) if not resource.source else ()):
                if re.fullmatch(rf"{re.escape(str(generator.get('name')))}(-\w{{10}})?", resource.ref.name):
                    if in_file := list(self._in_file(folder, generator, field)):
                        yield from in_file
                    else:
                        paths.append((key, index, "name"))
            yield from (lead for path in paths for lead in locate(path, False))

    def _in_file(self, folder: str, generator: Body, field: Field) -> Iterator[Lead]:
        """A field within a YAML file that a generator packs, such as a release's values."""
        if field.path[2:]:
            for entry in texts_at(generator, "files"):
                key, _, name = entry.rpartition("=")
                if field.path[:2] == ("data", key or posixpath.basename(name)):
                    path, text = self._in_source(join(folder, name))
                    for one in text.documents:
                        if _holds(fields.get(one.body, field.path[2:]), field):
                            yield from _locate(path, one, (), field.path[2:], field.whole)


def deploying_sources(application: Resource) -> list[tuple[FieldPath, Body]]:
    """Each with its place."""
    spec = mapping_at(application.body, "spec")
    return [
        (("spec", "sources", index) if spec.get("sources") else ("spec", "source"), source)
        for index, source in enumerate(sources_of(spec))
        if source.get("path") or source.get("chart")
    ]


def _stems(resource: Resource) -> set[str]:
    """The names that it may have had before a `namePrefix` or a `nameSuffix`."""
    words = resource.ref.name.split("-")[:12]
    return {"-".join(words[start:end]) for start, end in combinations(range(len(words) + 1), 2)}


def _locate(file: str, document: Document, above: FieldPath, path: FieldPath, whole: bool) -> list[Lead]:
    spans = document.spans(above + path)
    # Within a text that is no `|` block, the key of that text is the nearest line.
    lines = document.lines((above + path)[: len(spans)])[: None if whole else 1]
    return [Lead(Location(file, line), "manifest", line == lines[0]) for line in lines]


def _below(locate: Locate, above: FieldPath, path: FieldPath, whole: bool) -> list[Lead]:
    return locate(above + path, whole)


def _applies(patch: _Patch, resource: Resource, names: set[str]) -> bool:
    target = patch.target or {"kind": dig(patch.body, "kind"), "name": dig(patch.body, "metadata", "name")}
    kind, name = (str(dig(target, key) or ".*") for key in ("kind", "name"))
    for key, own in (("labelSelector", resource.labels), ("annotationSelector", resource.annotations)):
        for wanted, sign, value in re.findall(r"([\w./-]+)\s*(!=|==?)\s*([\w.-]*)", str(dig(target, key))):
            if (own.get(wanted) == value) == (sign == "!="):
                return False
    return _fits(kind, resource.ref.kind) and any(_fits(name, one) for one in names)


def _fits(pattern: str, text: str) -> bool:
    """A target is a regular expression. Only alternatives and `.*` are read, which takes bounded time."""
    return any(fnmatchcase(text, one.replace(".*", "*")) for one in pattern.strip("^$()").split("|"))


def _patched(patch: _Patch, field: Field) -> list[Lead]:
    if isinstance(patch.body, dict):
        path = _within(patch.body, field)
        return patch.locate(path, field.whole) if path and _holds(fields.get(patch.body, path), field) else []
    for index, operation in reversed(list(enumerate(patch.body if isinstance(patch.body, list) else ()))):
        parts = [
            one.replace("~1", "/").replace("~0", "~") for one in str(dig(operation, "path")).split("/")[1:]
        ]
        if parts and len(parts) <= len(field.path) and all(map(_is_step, parts, field.path)):
            inner = (index, "value", *field.path[len(parts) :])
            if _holds(fields.get(patch.body, inner), field):
                return patch.locate(inner, field.whole)
    return []


def _is_step(written: str, part: str | int) -> bool:
    return written == str(part) or (written == "-" and isinstance(part, int))


def _within(written: Any, field: Field) -> FieldPath | None:
    """The field's path in a manifest or a patch, where an item of a list may have another index."""
    path: list[str | int] = []
    built: Any = field.body
    for part in field.path:
        written, built = fields.opened(written), fields.get(built, (part,))
        if isinstance(part, int) and isinstance(written, list):
            name = dig(built, "name") or built
            same = [at for at, one in enumerate(written) if _is_same(dig(one, "name") or one, name)]
            if not same and (dig(built, "name") or not isinstance(built, dict)):
                return None
            part = part if part in same or not same else same[0]
        path.append(part)
        if (written := fields.get(written, (part,))) is MISSING:
            return None
    return tuple(path)


def _holds(written: Any, field: Field) -> bool:
    """Whether the result has what a manifest or a patch writes."""
    built = fields.get(field.body, field.path)
    return type(written) is type(built) if isinstance(built, dict | list) else _is_same(written, built)


def _is_same(written: Any, built: Any) -> bool:
    if isinstance(written, str) and _VARIABLE.search(written):
        return all(part in str(built) for part in _VARIABLE.split(written))
    return written is not MISSING and str(written).strip() == str(built).strip()
