"""Many small builds in one run of kustomize, which takes far longer to start than to build one.

They become the resources of one kustomization. That could change their objects in one way: kustomize
follows references by name between all that it holds. It knows such references only to Kubernetes' own
kinds, so only builds of custom resources take part. If anything unexpected comes out, it is dropped, and
each is left to be built alone.
"""

import threading
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache as once
from functools import partial
from typing import Any, NamedTuple

from bot.git.tree import Tree, join
from bot.kube import kinds
from bot.kube.objects import Body, dig
from bot.kustomize import build
from bot.kustomize.build import Recipe
from bot.kustomize.inputs import OutOfSight
from bot.plumbing import programs
from bot.plumbing.cache import Cache
from bot.plumbing.errors import BadInput

MOST_BUILDS = 25  # in one run: kustomize's time grows with the square of the objects
_MOST_BYTES = 100_000  # of one build

# These neither add nor rename objects, and mean the same in a base as in the outermost kustomization.
_HARMLESS = {
    *("apiVersion", "kind", "metadata", "resources", "bases", "components", "namespace", "patches", "images"),
    *("labels", "commonLabels", "commonAnnotations"),
}

# The base and the head ask for nearly the same builds at the same moment.
_building = threading.Lock()

_Name = tuple[str, str]  # a kind and a name


class _Member(NamedTuple):
    recipe: Recipe
    files: dict[str, bytes]
    kustomizations: dict[str, Body]
    manifests: list[tuple[str, Any]]
    names: Counter[_Name]


def build_ahead(recipes: Iterable[Recipe], tree: Tree, cache: Cache) -> None:
    """Puts into the cache those builds that can be made together."""
    distinct = {recipe.key: recipe for recipe in recipes}
    if len(distinct) < 2:
        return
    with _building:
        missing = (recipe for key, recipe in distinct.items() if cache.load(key) is None)
        batches = _batches(filter(None, (_member(recipe, tree) for recipe in missing)))
        with ThreadPoolExecutor(programs.cores()) as pool:
            list(pool.map(partial(_build, cache=cache), batches))


def _member(recipe: Recipe, tree: Tree) -> _Member | None:
    kustomizations = recipe.inputs.kustomizations | {recipe.inputs.folder: recipe.top}
    if recipe.inputs.missing or any(
        one[field] for one in kustomizations.values() for field in one.keys() - _HARMLESS
    ):
        return None
    try:
        files = build.read(recipe.inputs, tree)
    except (BadInput, OutOfSight):
        return None
    if sum(map(len, files.values())) > _MOST_BYTES or build.needs_schema(kustomizations, files):
        return None
    manifests = build.declared(recipe.inputs, files)
    names = Counter(_name(body) for _, body in manifests)
    if not names or any(kind in _built_in() or kind.endswith("List") for kind, _ in names):
        return None
    return _Member(recipe, files, kustomizations, manifests, names)


def _batches(members: Iterable[_Member]) -> list[list[_Member]]:
    """An object's kind and name tell whose it is, so no two members of a batch share one."""
    full: list[list[_Member]] = []
    filling: list[tuple[list[_Member], set[_Name]]] = []
    for member in members:
        at = next((at for at, (_, names) in enumerate(filling) if names.isdisjoint(member.names)), None)
        batch, names = filling.pop(at) if at is not None else ([], set())
        batch.append(member)
        names.update(member.names)
        if len(batch) == MOST_BUILDS:
            full.append(batch)
        else:
            filling.append((batch, names))
    return [batch for batch in (*full, *(batch for batch, _ in filling)) if len(batch) > 1]


def _build(batch: list[_Member], cache: Cache) -> None:
    files = {build.NO_SCHEMA: build.EMPTY_SCHEMA}
    kustomizations: dict[str, Body] = {}
    for number, member in enumerate(batch):
        files |= {join(str(number), path): content for path, content in member.files.items()}
        kustomizations |= {join(str(number), path): one for path, one in member.kustomizations.items()}
    folders = [f"./{join(str(number), one.recipe.inputs.folder)}" for number, one in enumerate(batch)]
    kustomizations["."] = {"resources": folders, "openapi": {"path": build.NO_SCHEMA}}
    try:
        output = build.run(files, kustomizations, ".")
    except (BadInput, OutOfSight):
        return
    expected = Counter(name for member in batch for name in member.names.elements())
    if isinstance(output, str) or Counter(_name(body) for body, _ in output) != expected:
        return
    for member in batch:
        own = [(body, text) for body, text in output if _name(body) in member.names]
        cache.save(member.recipe.key, list(build.with_sources(own, member.manifests, member.recipe.inputs)))


def _name(body: Any) -> _Name:
    return str(dig(body, "kind")), str(dig(body, "metadata", "name"))


@once
def _built_in() -> set[str]:
    return {kind.kind for kind in kinds.served(kinds.NEWEST)}
