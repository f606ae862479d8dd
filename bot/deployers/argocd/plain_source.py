"""The objects of an Application's kustomize and directory sources."""

import re
from fnmatch import fnmatchcase
from functools import partial

from bot.deployers.argocd.repositories import folder_of
from bot.deployers.building import Build, built, failure_of, prepared
from bot.deployers.context import Context
from bot.deployers.outside import Fetching
from bot.git.tree import Tree, join
from bot.helm import manifests
from bot.kube.objects import Body, dig, mapping_at, mappings_at, text_at, texts_at
from bot.kustomize import build, inputs
from bot.kustomize.build import Built, Recipe
from bot.kustomize.inputs import OutOfSight
from bot.kustomize.reach import reach
from bot.plumbing import programs
from bot.plumbing.errors import BadInput, OutOfReach

_IMAGE = re.compile(r"(?:([^=]+)=)?(.*?)(?::([\w.*-]+))?(?:@(.+))?")


def read(tree: Tree, source: Body, tool: str, context: Context, is_wanted: bool) -> Build:
    """`is_wanted`: what it names in other repositories is fetched."""
    folder = folder_of(source)
    if tool == "kustomize":
        outside = Fetching(context.charts, context.cache, is_wanted)
        recipe = prepared(tree, [folder], partial(_recipe, tree, source, outside), context.is_outline)
        return built(recipe, tree, context.cache) if isinstance(recipe, Recipe) else recipe
    objects: list[Built] = []
    read: list[str] = []
    try:
        if tool == "plugin":
            name = text_at(source, "plugin", "name") or "NAME"
            remedy = f"If it runs kustomize or Helm, give its cluster `plugins: {{{name}: kustomize}}`."
            raise OutOfReach("daytwo does not run config management plugins", remedy)
        read += _listed(tree, source)
        for path in read:
            objects += (Built(body, "", path, "") for body in _objects(path, tree.read(path)))
        if any(path.endswith(".jsonnet") for path in read):
            raise OutOfSight("daytwo does not run jsonnet")
    except (BadInput, OutOfSight) as error:
        failure = failure_of(error)._replace(is_partial=isinstance(error, OutOfSight))
        return Build(
            tuple(objects), failure, frozenset(() if tree.is_fetched else reach(tree, [folder]) | {folder})
        )
    return Build(tuple(objects), inputs=frozenset(() if tree.is_fetched else read))


def _recipe(tree: Tree, source: Body, outside: Fetching) -> Recipe:
    folder, options = folder_of(source), mapping_at(source, "kustomize")
    if any(patch.get("path") for patch in mappings_at(options, "patches")):
        raise OutOfSight("one of its kustomize.patches is a file")
    components = texts_at(options, "components")
    if options.get("ignoreMissingComponents"):
        components = [one for one in components if tree.is_folder(join(folder, one))]
    gathered = inputs.gather(tree, folder, components, outside, flux=False)
    gathered.kustomizations[gathered.folder] = _edited(gathered.kustomizations[gathered.folder], options)
    settings = {name: options.get(name) for name in ("namePrefix", "nameSuffix", "patches")}
    settings |= {
        "targetNamespace": options.get("namespace"),
        "images": [*map(_image, texts_at(options, "images"))],
    }
    return build.recipe(gathered, settings, programs.locate("kustomize"))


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


def _listed(tree: Tree, source: Body) -> list[str]:
    recurses = dig(source, "directory", "recurse") is True
    include, exclude = text_at(source, "directory", "include"), text_at(source, "directory", "exclude")

    def is_left_out(name: str, is_folder: bool) -> bool:
        if is_folder:
            return not recurses or name == ".git"
        is_wanted = name.endswith((".yaml", ".yml", ".json", ".jsonnet")) and _matches(name, include or "*")
        return not is_wanted or _matches(name, exclude)

    return [path for _, path in sorted(tree.walk(folder_of(source), is_left_out))]


def _matches(name: str, pattern: str) -> bool:
    """A `*` crosses folders here, and `{a,b}` gives alternatives."""
    patterns = [pattern]
    while (braces := re.search(r"\{([^{}]*)\}", patterns[0])) and len(patterns) < 1000:
        first = patterns.pop(0)
        patterns += [first[: braces.start()] + one + first[braces.end() :] for one in braces[1].split(",")]
        patterns.sort(key=lambda one: "{" not in one)
    return any(fnmatchcase(name, one) for one in patterns)


def _objects(path: str, content: bytes) -> list[Body]:
    if b"+argocd:skip-file-rendering" in content or path.endswith(".jsonnet"):
        return []
    try:
        return [body for body in manifests.bodies(content) if dig(body, "metadata", "name")]
    except BadInput as error:
        # Argo CD passes over a file that does not look like a manifest.
        if all(word in content for word in (b"apiVersion:", b"kind:", b"metadata:")):
            raise BadInput(f"{path}: {error}") from None
        return []
