"""A build that lacks its remote bases or charts, made to pass over the patches that were meant for those."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from bot.git.tree import Tree, join
from bot.kube import documents
from bot.kube.objects import Body, mappings_at, text_at, texts_at
from bot.kustomize import build
from bot.kustomize.build import Recipe
from bot.plumbing.cache import key


def lenient(recipe: Recipe, tree: Tree) -> Recipe:
    """kustomize fails if a patch's own kind and name match nothing, but not if its `target` does."""
    files = build.read(recipe.inputs, tree)

    def targeted(folder: str, kustomization: Body) -> Body:
        merged = [{"path": path} for path in texts_at(kustomization, "patchesStrategicMerge")]
        patches = [
            one
            for entry in (*merged, *mappings_at(kustomization, "patches"))
            for one in _with_targets(entry, files.get(join(folder, text_at(entry, "path") or ".")))
        ]
        return kustomization | {"patches": patches, "patchesStrategicMerge": []}

    kustomizations = {folder: targeted(folder, one) for folder, one in recipe.inputs.kustomizations.items()}
    inputs = replace(recipe.inputs, kustomizations=kustomizations)
    return Recipe(inputs, targeted(inputs.folder, recipe.top), key("lenient", recipe.key))


def _with_targets(entry: Body, file: bytes | None) -> Iterator[Body]:
    if entry.get("target"):
        yield entry
        return
    for patch in documents.load_all(file or text_at(entry, "patch")):
        target = {"kind": text_at(patch, "kind"), "name": text_at(patch, "metadata", "name")}
        target["namespace"] = text_at(patch, "metadata", "namespace")
        yield {
            "patch": json.dumps(patch),
            "target": {name: re.escape(one) for name, one in target.items() if one},
        }
