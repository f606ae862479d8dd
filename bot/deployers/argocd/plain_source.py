"""The objects of an Application's kustomize and directory sources."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from bot.deployers.argocd.repositories import folder_of
from bot.git.traced import TracedTree
from bot.git.tree import Tree, join
from bot.helm import manifests
from bot.kube.objects import Body, dig, mapping_at, mappings_at, text_at, texts_at
from bot.kustomize import build, inputs
from bot.kustomize.inputs import OutOfSight
from bot.kustomize.reach import reach
from bot.model.snapshot import Failure
from bot.plumbing import programs
from bot.plumbing.cache import Cache
from bot.plumbing.errors import BadInput

BY_HAND = "Review it by hand."

_IMAGE = re.compile(r"(?:([^=]+)=)?(.*?)(?::([\w.*-]+))?(?:@(.+))?")


class Plain(NamedTuple):
    objects: list[tuple[Body, str | None]]  # each with its file
    failure: Failure | None
    inputs: frozenset[str]  # as of a Node


class _Checkout(TracedTree):
    is_packed = True  # Argo CD reads no .sourceignore


def read(tree: Tree, source: Body, tool: str, cache: Cache) -> Plain:
    """A failure may leave some of the objects known."""
    checkout, folder = _Checkout(tree), folder_of(source)
    objects: list[tuple[Body, str | None]] = []
    failure = None
    try:
        if tool == "plugin":
            raise OutOfSight("daytwo does not run config management plugins")
        found = _kustomized(checkout, source, cache) if tool == "kustomize" else _listed(checkout, source)
        objects.extend(found)
    except (OutOfSight, programs.OverLimit) as error:
        failure = Failure(str(error), remedy=BY_HAND, is_partial=bool(objects))
    except BadInput as error:
        failure = Failure(str(error))
    inputs = {path for about, path in checkout.questions() if about == "content"}
    if failure:
        inputs |= reach(tree, [folder]) | ({folder} if tool == "plugin" else set())
    return Plain(objects, failure, frozenset(() if tree.is_fetched else inputs))


def _kustomized(tree: Tree, source: Body, cache: Cache) -> Iterator[tuple[Body, str | None]]:
    folder, options = folder_of(source), mapping_at(source, "kustomize")
    if not inputs.kustomization_file(tree, folder):
        raise BadInput(f"{folder} has no kustomization.yaml")
    if any(patch.get("path") for patch in mappings_at(options, "patches")):
        raise OutOfSight("one of its kustomize.patches is a file")
    components = texts_at(options, "components")
    if options.get("ignoreMissingComponents"):
        components = [one for one in components if tree.is_folder(join(folder, one))]
    gathered = inputs.gather(tree, folder, components)
    gathered.kustomizations[gathered.folder] = _edited(gathered.kustomizations[gathered.folder], options)
    settings = {name: options.get(name) for name in ("namePrefix", "nameSuffix", "patches")}
    settings |= {
        "targetNamespace": options.get("namespace"),
        "images": [*map(_image, texts_at(options, "images"))],
    }
    try:
        yield from ((one.body, one.source) for one in build.build(tree, gathered, settings, cache))
    except BadInput:
        if not gathered.remote:  # without its remote bases, a sound build may fail
            raise
    if gathered.remote:
        raise inputs.not_fetched(*gathered.remote)


def _edited(kustomization: Body, options: Body) -> Body:
    """As Argo CD's calls of `kustomize edit` leave it."""
    edited = dict(kustomization)
    if labels := mapping_at(options, "commonLabels"):
        entry = {
            "pairs": labels,
            "includeSelectors": not options.get("labelWithoutSelector"),
            "includeTemplates": bool(options.get("labelIncludeTemplates")),
        }
        edited["labels"] = [*mappings_at(edited, "labels"), entry]
    if annotations := mapping_at(options, "commonAnnotations"):
        edited["commonAnnotations"] = mapping_at(edited, "commonAnnotations") | annotations
    for wanted in mappings_at(options, "replicas"):
        if not (count := text_at(wanted, "count")).isdecimal():
            raise BadInput(f"kustomize.replicas: the count of {wanted.get('name')} is not a number")
        others = [one for one in mappings_at(edited, "replicas") if one.get("name") != wanted.get("name")]
        edited["replicas"] = [*others, {"name": wanted.get("name"), "count": int(count)}]
    return edited


def _image(spelt: str) -> Body:
    """`[OLD=]NAME[:TAG][@DIGEST]`."""
    found = _IMAGE.fullmatch(spelt.strip())
    if not found:
        raise BadInput(f"kustomize.images: {spelt!r} names no image")
    old, name, tag, digest = found.groups()
    parts = {"name": old or name, "newName": old and name, "newTag": tag, "digest": digest}
    return {part: value for part, value in parts.items() if value and value != "*"}


def _listed(tree: Tree, source: Body) -> Iterator[tuple[Body, str | None]]:
    recurses = dig(source, "directory", "recurse") is True
    include, exclude = text_at(source, "directory", "include"), text_at(source, "directory", "exclude")

    def is_left_out(name: str, is_folder: bool) -> bool:
        if is_folder:
            return not recurses or name == ".git"
        is_wanted = name.endswith((".yaml", ".yml", ".json", ".jsonnet")) and _matches(name, include or "*")
        return not is_wanted or _matches(name, exclude)

    files = sorted(tree.walk(folder_of(source), is_left_out))
    for name, path in files:
        if not name.endswith(".jsonnet"):
            yield from ((body, path) for body in _objects(path, tree.read(path)))
    if any(name.endswith(".jsonnet") for name, _ in files):
        raise OutOfSight("daytwo does not run jsonnet")


def _matches(name: str, pattern: str) -> bool:
    """A `*` crosses folders here, and `{a,b}` gives alternatives."""
    patterns = [pattern]
    while (braces := re.search(r"\{([^{}]*)\}", patterns[0])) and len(patterns) < 1000:
        first = patterns.pop(0)
        patterns += [first[: braces.start()] + one + first[braces.end() :] for one in braces[1].split(",")]
        patterns.sort(key=lambda one: "{" not in one)
    return any(fnmatchcase(name, one) for one in patterns)


def _objects(path: str, content: bytes) -> list[Body]:
    if b"+argocd:skip-file-rendering" in content:
        return []
    try:
        return [body for body in manifests.bodies(content) if dig(body, "metadata", "name")]
    except BadInput as error:
        # Argo CD passes over a file that does not look like a manifest.
        if all(word in content for word in (b"apiVersion:", b"kind:", b"metadata:")):
            raise BadInput(f"{path}: {error}") from None
        return []
