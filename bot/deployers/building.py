"""One kustomize build, and what it tells of the node that asked for it."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from bot.git.tree import Tree, digest_of
from bot.kustomize import build, partial
from bot.kustomize.build import Built, Recipe
from bot.kustomize.inputs import BuildInputs, OutOfSight, kustomization_file
from bot.kustomize.reach import reach
from bot.model.snapshot import Failure, most_severe
from bot.plumbing import programs
from bot.plumbing.cache import Cache, key
from bot.plumbing.errors import BadInput, Skipped
from bot.project.manifests import may_apply_others

BY_HAND = "Review it by hand."


class Build(NamedTuple):
    objects: tuple[Built, ...] = ()
    failure: Failure | None = None
    inputs: frozenset[str] = frozenset()  # as of a Node
    digest: str = ""  # of those, if something is fetched for it only when they change
    outside: tuple[str, ...] = ()  # as of BuildInputs
    over_limit: bool = False


def prepared(
    tree: Tree, folders: Iterable[str], recipe: Callable[[], Recipe], is_outline: bool
) -> Recipe | Build:
    """A Build if there is nothing to run. An outline runs only the builds that may name further nodes."""
    try:
        made = recipe()
    except (BadInput, OutOfSight) as error:
        inputs = frozenset(() if tree.is_fetched else reach(tree, folders))
        digest = key([digest_of(tree, path) for path in sorted(inputs)])
        return Build(failure=failure_of(error), inputs=inputs, digest=digest)
    read = made.inputs
    if is_outline and not any(may_apply_others(tree, path) for path in read.manifests if path in read.files):
        return _build(read, tree, (), Failure.of(Skipped()))
    return made if read.files or read.written or not read.missing else _build(read, tree, (), None)


def built(recipe: Recipe, tree: Tree, cache: Cache) -> Build:
    try:
        recipe = partial.lenient(recipe, tree) if recipe.inputs.missing else recipe
        return _build(recipe.inputs, tree, build.built_by(recipe, tree, cache), None)
    except (BadInput, OutOfSight) as error:
        failed = _build(recipe.inputs, tree, (), failure_of(error))
        return failed._replace(over_limit=isinstance(error, programs.OverLimit))


def failure_of(error: Exception) -> Failure:
    is_ours = isinstance(error, OutOfSight | programs.OverLimit)
    return (
        Failure.of(error)
        if isinstance(error, BadInput) and not is_ours
        else Failure(str(error), remedy=BY_HAND)
    )


def _build(read: BuildInputs, tree: Tree, objects: tuple[Built, ...], failure: Failure | None) -> Build:
    if lacking := most_severe([Failure.of(error) for error in read.missing]):
        # Without its remote parts, a sound build may fail: a replacement finds no source.
        causes = "; ".join(dict.fromkeys(map(str, read.missing)))
        failure = lacking._replace(message=causes, is_partial=not failure)
    kustomizations = filter(None, (kustomization_file(tree, folder) for folder in read.kustomizations))
    files = read.files | read.charts | {path: tree.digest(path) for path in kustomizations}
    inputs = frozenset(() if tree.is_fetched else map(tree.origin, files))
    return Build(objects, failure, inputs, "" if read.is_local else key(files), tuple(read.outside))
