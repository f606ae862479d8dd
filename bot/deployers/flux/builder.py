"""The builds of one tree, each worked out once, so that steps share their objects."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from bot.deployers.flux.sops import without_ciphertext
from bot.deployers.flux.substitution import Substituted, Variables, substitute
from bot.deployers.flux.units import path_of
from bot.git.sourceignore import ArtifactTree
from bot.git.tree import Tree, join
from bot.kube.objects import Resource, mapping_at, texts_at
from bot.kustomize import batch, build, inputs
from bot.kustomize.build import Built, Recipe
from bot.kustomize.inputs import BuildInputs, OutOfSight
from bot.kustomize.reach import reach
from bot.plumbing import programs
from bot.plumbing.cache import Cache
from bot.plumbing.errors import BadInput

_READ = ("path", "components", "ignoreMissingComponents", *build.SETTINGS)


class Build(NamedTuple):
    objects: tuple[Built, ...] = ()
    problem: str | None = None  # why those are not all
    broken: bool = False  # Flux would fail too
    over_limit: bool = False
    is_partial: bool = False  # they are right, and lack only what remote bases add
    inputs: frozenset[str] = frozenset()  # as of a Node


class Builder:
    """Holds no tree, so that it goes when its tree does."""

    def __init__(self) -> None:
        self._inputs: dict[tuple[str, ...], BuildInputs] = {}
        self._builds: dict[str, Build] = {}
        self._substituted: dict[tuple[int, Variables], tuple[Substituted, ...]] = {}

    def builds(self, units: list[Resource], tree: Tree, cache: Cache) -> list[Build]:
        specs = (mapping_at(unit.body, "spec") for unit in units)
        names = [json.dumps([spec.get(field) for field in _READ]) for spec in specs]
        if new := {name: unit for name, unit in zip(names, units, strict=True) if name not in self._builds}:
            program = programs.locate("kustomize")
            artifact = tree if isinstance(tree, ArtifactTree) else ArtifactTree(tree)
            recipes = [self._recipe(unit, tree, artifact, program) for unit in new.values()]
            batch.build_ahead((one for one in recipes if isinstance(one, Recipe)), tree, cache)
            with ThreadPoolExecutor(programs.cores()) as pool:
                results = pool.map(
                    lambda one: _built(one, tree, cache) if isinstance(one, Recipe) else one, recipes
                )
                for (name, unit), recipe, result in zip(new.items(), recipes, results, strict=True):
                    self._builds.setdefault(name, result._replace(inputs=_inputs(unit, recipe, tree)))
        builds = [self._builds[name] for name in names]
        if any(one.over_limit for one in builds):
            programs.OverLimit.note()  # for every scenario that uses the build, not only the first
        return builds

    def substituted(self, objects: tuple[Built, ...], variables: Variables) -> tuple[Substituted, ...]:
        name = id(objects), variables  # `_builds` keeps the objects, and so their id
        if name not in self._substituted:
            results = (substitute(built, variables) for built in objects)
            self._substituted[name] = tuple(
                one._replace(body=without_ciphertext(one.body)) for one in results
            )
        return self._substituted[name]

    def _recipe(self, unit: Resource, tree: Tree, artifact: Tree, program: Path) -> Recipe | Build:
        """A Build if there is nothing to run."""
        spec, path = mapping_at(unit.body, "spec"), path_of(unit)
        components = texts_at(spec, "components")
        if spec.get("ignoreMissingComponents"):
            components = [component for component in components if tree.is_folder(join(path, component))]
        partly = None
        try:
            if (path, *components) not in self._inputs:
                self._inputs[path, *components] = inputs.gather(artifact, path, components)
            read = self._inputs[path, *components]
            partly = _left_out(read)
            return (
                build.recipe(read, spec, program)
                if read.files or not partly
                else Build((), partly, is_partial=True)
            )
        except (BadInput, OutOfSight) as error:
            return _failed(error, partly)


def _built(recipe: Recipe, tree: Tree, cache: Cache) -> Build:
    partly = _left_out(recipe.inputs)
    try:
        return Build(build.built_by(recipe, tree, cache), partly, is_partial=True)
    except (BadInput, OutOfSight) as error:
        return _failed(error, partly)


def _left_out(read: BuildInputs) -> str | None:
    return str(inputs.not_fetched(*read.remote)) if read.remote else None


def _failed(error: Exception, partly: str | None) -> Build:
    if isinstance(error, programs.OverLimit):
        return Build((), partly or str(error), over_limit=True)
    # Without its remote bases, a sound build may fail: a patch finds nothing to patch.
    return Build((), partly or str(error), broken=not partly and isinstance(error, BadInput))


_builders: WeakKeyDictionary[Tree, Builder] = WeakKeyDictionary()


def builder_for(tree: Tree) -> Builder:
    return _builders.setdefault(tree, Builder())


def _inputs(unit: Resource, recipe: Recipe | Build, tree: Tree) -> frozenset[str]:
    if tree.is_fetched:
        return frozenset()
    if isinstance(recipe, Recipe):
        files = (inputs.kustomization_file(tree, folder) for folder in recipe.inputs.kustomizations)
        return frozenset(map(tree.origin, (*recipe.inputs.files, *filter(None, files))))
    path = path_of(unit)
    return reach(tree, [path, *(join(path, one) for one in texts_at(unit.body, "spec", "components"))])
