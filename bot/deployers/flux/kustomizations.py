"""Flux's kustomize-controller: from Kustomizations to the objects that they apply."""

from collections.abc import Sequence
from dataclasses import replace

from bot.deployers.building import Build
from bot.deployers.context import Context
from bot.deployers.flux import substitution
from bot.deployers.flux.builder import builder_for
from bot.deployers.flux.model import KustomizationNode, Undefined
from bot.deployers.flux.release_charts import git_source
from bot.deployers.flux.rules import KUSTOMIZE_CONTROLLER, TIMING
from bot.deployers.flux.units import path_of, source_of, target_cluster
from bot.deployers.post_render import with_metadata
from bot.git.tree import Tree
from bot.kube import kinds
from bot.kube.objects import Body, Ref, Resource, dig, is_kustomization, mapping_at, text_at
from bot.kustomize.inputs import OutOfSight
from bot.kustomize.reach import reach
from bot.model.snapshot import Failure, Node, most_severe
from bot.plumbing.errors import BadInput, OutOfReach, Skipped, Unknowable

_BY_HAND = "Review it by hand. If its source is this repository, name that source under `sources`."


_GIVE_VARIABLES = "Give stand-ins for the objects that hold its variables, as `cluster` fixtures."


class Kustomizations:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._unopened: list[Resource] = []  # an ArtifactGenerator may yet arrive for these
        self._refused: list[Node] = []
        self._waiting: list[tuple[Resource, Build]] = []
        self._trees: dict[Ref, Tree] = {}

    def watches(self, ref: Ref) -> bool:
        return is_kustomization(ref)

    def add(self, owners: Sequence[Resource]) -> None:
        sources = self._context.sources
        for owner in owners:
            sources.note(source_of(owner), path_of(owner))
        owners = [*self._unopened, *owners]
        self._unopened = [owner for owner in owners if sources.awaits_generator(source_of(owner))]
        unopened = set(self._unopened)
        self._build([owner for owner in owners if owner not in unopened])

    def _build(self, owners: Sequence[Resource]) -> None:
        by_tree: dict[Tree, list[Resource]] = {}
        for owner in owners:
            opened = self._open(owner)
            if isinstance(opened, Tree):
                self._trees[owner.ref] = opened
                by_tree.setdefault(opened, []).append(owner)
            else:
                self._refused.append(opened)
        for tree, wanted in by_tree.items():
            builds = builder_for(tree).builds(wanted, tree, self._context)
            self._waiting += zip(wanted, builds, strict=True)

    def reconcile(self) -> list[Node]:
        """Those that have all their variables; failing that, those that may bring some; else all."""
        if not self._waiting:
            self._build(self._unopened)
            self._unopened = []
        lacking = {
            owner.ref: {ref.name for ref in substitution.sources(owner) if ref not in self._context.applied}
            for owner, _ in self._waiting
        }
        wanted = set().union(*lacking.values())
        chosen = {ref for ref, names in lacking.items() if not names} or {
            owner.ref
            for owner, build in self._waiting
            if any(str(dig(built.body, "metadata", "name")) in wanted for built in build.objects)
        }
        ready = [entry for entry in self._waiting if not chosen or entry[0].ref in chosen]
        self._waiting = [entry for entry in self._waiting if chosen and entry[0].ref not in chosen]
        refused, self._refused = self._refused, []
        return [*refused, *(self._apply(owner, build) for owner, build in ready)]

    def _open(self, owner: Resource) -> Tree | Node:
        """The files of its source, or the node that says why it cannot be built."""
        source, path, sources = source_of(owner), path_of(owner), self._context.sources
        try:
            tree = sources.open(source) or self._fetched(owner)
        except (BadInput, OutOfSight) as error:
            return self._unbuilt(
                owner, Failure.of(error) if isinstance(error, BadInput) else _failure(str(error), False)
            )
        if tree and tree.is_folder(path):
            return tree
        cause = f"its source, {source}, is not this repository"
        if tree:
            cause = (
                f"its path, {path}, is no folder {'here' if tree is self._context.tree else f'of {source}'}"
            )
        is_certain = bool(tree and (tree.is_fetched or sources.is_certain(source)))
        is_open = self._context.scenario.sources is None and not self._context.tree.is_folder(path)
        failure = _failure(cause, is_certain)._replace(field=("spec", "path") if tree else ())
        if self._context.is_unknown(path):
            return self._unbuilt(owner, Failure(cause, remedy=_GIVE_VARIABLES, is_unknowable=True))
        return replace(
            self._unbuilt(owner, failure), has_siblings=bool(tree) if is_open and not is_certain else None
        )

    def _fetched(self, owner: Resource) -> Tree | None:
        """The files of another git repository."""
        context, source = self._context, source_of(owner)
        body = context.find(source)
        if (
            source.kind != "GitRepository"
            or not text_at(body, "spec", "url")
            or not (body and context.charts)
        ):
            return None
        if context.is_unknown(body.get("spec")):
            raise Unknowable(
                f"its source, {source}, is named with a variable that cannot be read", _GIVE_VARIABLES
            )
        if not context.renders(owner.ref):
            raise Skipped
        try:
            return context.charts.tree(git_source(body, "."), context.tree)
        except OutOfReach as error:
            remedy = f"{error.remedy} If it is this repository, name it under `sources`."
            raise OutOfReach(f"its source, {source}: {error}", remedy, error.hosts) from None

    def _unbuilt(self, owner: Resource, failure: Failure) -> KustomizationNode:
        """Its source may be this repository after all. The path `.` is in any repository."""
        tree, path = self._context.tree, path_of(owner)
        inputs = reach(
            tree, [path] if path != "." and tree.is_folder(path) and not failure.is_skipped else []
        )
        return KustomizationNode(
            KUSTOMIZE_CONTROLLER, owner, failure=failure, reads=self._reads(owner), inputs=inputs
        )

    def _reads(self, owner: Resource) -> Body:
        source = mapping_at(self._context.find(source_of(owner)), "spec")
        return {
            "source": {key: value for key, value in source.items() if key not in TIMING},
            "variables": substitution.variables(owner, self._context.find),
        }

    def _apply(self, owner: Resource, build: Build) -> Node:
        node = self._applied(owner, build, self._trees[owner.ref])
        for one in node.objects:
            self._context.applied.setdefault(one.ref, one)
        return self._with_old_spec(node)

    def _applied(self, owner: Resource, build: Build, tree: Tree) -> Node:
        failures = [build.failure] if build.failure else []
        variables = substitution.variables(owner, self._context.find)
        try:
            results = builder_for(tree).substituted(build.objects, variables)
        except (BadInput, OutOfSight) as error:
            is_certain = variables.complete and isinstance(error, BadInput)
            failures.append(_failure(str(error), is_certain)._replace(is_unknowable=not variables.complete))
            results = ()
        cluster, spec = target_cluster(owner), mapping_at(owner.body, "spec")
        objects: list[Resource] = []
        undefined, overridden, of_shell = [], [], []
        self._context.unknown.update(name for one in results for name in one.unknown)
        is_unknown = self._context.is_unknown
        for built, (body, names, unknown) in zip(build.objects, results, strict=False):
            if not (body.get("apiVersion") and body.get("kind") and dig(body, "metadata", "name")):
                cause = f"a {built.body.get('kind')} is left with no name, kind or apiVersion"
                failures.append(Failure(cause + "".join(f"; ${{{name}}} is not defined" for name in names)))
                continue
            ref = kinds.ref_of(body, "", cluster=cluster)
            if variables.active and is_unknown(ref):
                cause = f"the variables in the name of {ref} are not known"
                failures.append(Failure(cause, remedy=_GIVE_VARIABLES, is_unknowable=True, is_partial=True))
                continue
            if ref == owner.ref and self._context.scenario.root_manifests and not owner.applier:
                continue  # the root holds this very object
            undefined += [(len(objects), Undefined(name, built.body, variables.active)) for name in names]
            of_shell += [(len(objects), *one) for one in substitution.of_shell(built.body, unknown)]
            # A manifest whose namespace is a variable is meant to be put anywhere.
            own, now = built.own_namespace, ref.name if ref.kind == "Namespace" else ref.namespace
            if spec.get("targetNamespace") and own not in ("", now) and "$" not in own:
                overridden.append((len(objects), own))
            objects.append(
                Resource(
                    ref,
                    with_metadata(body, mapping_at(spec, "commonMetadata")),
                    source=tree.origin(built.source) if built.source and not tree.is_fetched else None,
                    applier=owner.ref,
                )
            )
        failure = most_severe(failures)
        node = KustomizationNode(
            KUSTOMIZE_CONTROLLER, owner, (*objects,), None, failure, (*undefined,), (*overridden,)
        )
        is_fetching = build.digest or tree.is_fetched
        reads = self._reads(owner) | {"files": build.digest} if failure or is_fetching else {}
        return replace(node, tree=tree, inputs=build.inputs, reads=reads, of_shell=tuple(of_shell))

    def _with_old_spec(self, node: Node) -> Node:
        """A Kustomization and its parent react to a commit at once, so the old spec may be built first."""
        snapshot = self._context.snapshot
        old = snapshot.previous.children.get(node.id) if snapshot.previous and node.id else None
        if not (
            old and old.owner and node.owner and snapshot.step.from_base and old.deployer.prunes(old.spec)
        ):
            return node
        if (path_of(old.owner), source_of(old.owner)) == (path_of(node.owner), source_of(node.owner)):
            return node
        tree = self._open(old.owner)
        if not isinstance(tree, Tree) or not isinstance(node, KustomizationNode):
            return node  # a build that fails prunes nothing
        [build] = builder_for(tree).builds([old.owner], tree, self._context)
        meanwhile = self._applied(old.owner, build, tree)
        dropped = {one.ref for one in old.objects} - {one.ref for one in meanwhile.objects}
        return node if meanwhile.failure else replace(node, dropped_meanwhile=frozenset(dropped))


def _failure(cause: str, is_certain: bool) -> Failure:
    return Failure(cause, remedy="" if is_certain else _BY_HAND)
