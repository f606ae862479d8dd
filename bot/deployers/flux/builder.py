"""The builds of one tree, each worked out once, so that steps share their objects."""

import json
from concurrent.futures import ThreadPoolExecutor

from bot.deployers.building import Build, built, prepared
from bot.deployers.context import Context
from bot.deployers.flux.sops import without_ciphertext
from bot.deployers.flux.substitution import Substituted, Variables, substitute
from bot.deployers.flux.units import path_of
from bot.deployers.outside import Fetching
from bot.git.sourceignore import ArtifactTree
from bot.git.tree import Tree, join
from bot.kube.objects import Resource, mapping_at, texts_at
from bot.kustomize import batch, build, inputs
from bot.kustomize.build import Built, Recipe
from bot.kustomize.inputs import BuildInputs
from bot.plumbing import programs

_READ = ("path", "components", "ignoreMissingComponents", *build.SETTINGS)


class Builder:
    def __init__(self) -> None:
        self._inputs: dict[tuple[bool, tuple[str, ...]], BuildInputs] = {}
        self._builds: dict[str, Build] = {}
        self._substituted: dict[tuple[int, Variables], tuple[Substituted, ...]] = {}

    def builds(self, units: list[Resource], tree: Tree, context: Context) -> list[Build]:
        names = [
            json.dumps(
                [
                    context.is_outline,
                    context.renders(unit.ref),
                    *map(mapping_at(unit.body, "spec").get, _READ),
                ]
            )
            for unit in units
        ]
        if new := {name: unit for name, unit in zip(names, units, strict=True) if name not in self._builds}:
            artifact, cache = tree if isinstance(tree, ArtifactTree) else ArtifactTree(tree), context.cache
            recipes = [self._prepared(unit, artifact, context) for unit in new.values()]
            batch.build_ahead((one for one in recipes if isinstance(one, Recipe)), tree, cache)
            with ThreadPoolExecutor(programs.cores()) as pool:
                results = pool.map(
                    lambda one: built(one, tree, cache) if isinstance(one, Recipe) else one, recipes
                )
                for name, result in zip(new, results, strict=True):
                    self._builds.setdefault(name, result)
        builds = [self._builds[name] for name in names]
        if any(one.over_limit for one in builds):
            programs.OverLimit.note()  # for every scenario that uses the build, not only the first
        return builds

    def _prepared(self, unit: Resource, artifact: Tree, context: Context) -> Recipe | Build:
        spec, path = mapping_at(unit.body, "spec"), path_of(unit)
        components = texts_at(spec, "components")
        if spec.get("ignoreMissingComponents"):
            components = [component for component in components if artifact.is_folder(join(path, component))]

        def recipe() -> Recipe:
            outside = Fetching(context.charts, context.cache, context.renders(unit.ref), flux=True)
            if (name := (outside.is_wanted, (path, *components))) not in self._inputs:
                self._inputs[name] = inputs.gather(artifact, path, components, outside, flux=True)
            return build.recipe(self._inputs[name], spec, programs.locate("kustomize"))

        return prepared(
            artifact, [path, *(join(path, one) for one in components)], recipe, context.is_outline
        )

    def substituted(self, objects: tuple[Built, ...], variables: Variables) -> tuple[Substituted, ...]:
        name = id(objects), variables  # `_builds` keeps the objects, and so their id
        if name not in self._substituted:
            results = (substitute(one, variables) for one in objects)
            self._substituted[name] = tuple(
                one._replace(body=without_ciphertext(one.body)) for one in results
            )
        return self._substituted[name]


def builder_for(tree: Tree) -> Builder:
    return tree.memo("builder", Builder)
