"""Argo CD's application controller: from Applications to the objects of their sources."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from bot.deployers.argocd import plain_source, rules
from bot.deployers.argocd.helm_source import Files, HelmSource, expanded, packaged_chart
from bot.deployers.argocd.repositories import (
    Repositories,
    folder_of,
    is_git,
    own_sources,
    repositories_of,
    sources_of,
    value_files,
)
from bot.deployers.argocd.rules import ARGOCD
from bot.deployers.building import BY_HAND
from bot.deployers.context import Context
from bot.deployers.releasing import SKIPPED, Order, release_all
from bot.git.remote import owner_and_name
from bot.git.tree import Tree, is_within, join
from bot.helm import values
from bot.kube import documents, kinds
from bot.kube.fields import FieldPath
from bot.kube.objects import Body, Ref, Resource, dig, is_application, mapping_at, text_at, texts_at
from bot.kustomize.inputs import kustomization_file
from bot.kustomize.reach import reach
from bot.model.request import ChartSource
from bot.model.snapshot import Failure, Node, most_severe
from bot.plumbing import programs
from bot.plumbing.cache import key
from bot.plumbing.errors import BadInput, OutOfReach, Unknowable
from bot.project.manifests import fixed_start

_ADDRESS = ("repoURL", "path", "chart", "targetRevision")


class Applications:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._waiting: list[Resource] = []

    def watches(self, ref: Ref) -> bool:
        return is_application(ref)

    def add(self, owners: Sequence[Resource]) -> None:
        self._waiting += owners

    def reconcile(self) -> list[Node]:
        owners, self._waiting = self._waiting, []
        if not owners:
            return []
        context = self._context
        repositories = repositories_of(context)
        for owner in owners:
            repositories.note(mapping_at(owner.body, "spec"))
        applications = [_Application(owner, context, repositories) for owner in owners]
        with ThreadPoolExecutor(programs.cores() + 1) as pool:
            planned = list(pool.map(_Application.parts, applications))
        orders = [part for parts in planned for part in parts if isinstance(part, Order)]
        released = iter(release_all(orders, context))
        return [
            application.joined([next(released) if isinstance(part, Order) else part for part in parts])
            for application, parts in zip(applications, planned, strict=True)
        ]


class _NoFolder(BadInput):
    """A source's `path` is at fault."""


class _Application:
    def __init__(self, owner: Resource, context: Context, repositories: Repositories) -> None:
        self._owner, self._context, self._repositories = owner, context, repositories
        self._node = Node(ARGOCD, owner)
        self._spec = mapping_at(owner.body, "spec")
        self._sources = sources_of(self._spec)
        self._fetches = context.renders(owner.ref)

    def parts(self) -> list[Order | Node]:
        """For each source that deploys something: the release that it asks for, or its objects."""
        if self._context.snapshot.step.twin:  # a second release of the root shares the Application itself
            return [replace(self._node, failure=SKIPPED)]
        if not self._sources:
            return [self._failed(Failure("it has no source that daytwo follows", remedy=BY_HAND), {})]
        parts: list[Order | Node] = []
        for index, source in enumerate(self._sources):
            if source.get("ref") and not source.get("path") and not source.get("chart"):
                continue
            at = ("spec", "sources", index) if self._spec.get("sources") else ("spec", "source")
            try:
                parts.append(self._part(source, at))
            except BadInput as error:
                field = (*at, "path") if isinstance(error, _NoFolder) else ()
                parts.append(self._failed(Failure.of(error)._replace(field=field), source))
        return parts

    def joined(self, parts: list[Node]) -> Node:
        """One node, with the first chart as its release. Of two objects with one name, the last wins."""
        deploying = [
            one for one in self._sources if not one.get("ref") or one.get("path") or one.get("chart")
        ]
        objects: dict[Ref, Resource] = {}
        failures = []
        for part, source in zip(parts, deploying or [{}], strict=False):
            objects |= {one.ref: one for one in self._placed(part, source)}
            failures += [_excused(part.failure, source)] if part.failure else []
        first = next((part for part in parts if part.request), self._node)
        reads = {
            "spec": {key: self._spec.get(key) for key in ("source", "sources", "destination")},
            "own": [one for one in self._sources if self._is_found(one)],
            "parts": [part.request.compared if part.request else part.reads for part in parts],
        }
        return replace(
            first,
            objects=tuple(objects.values()),
            failure=most_severe(failures),
            inputs=frozenset(path for part in parts for path in part.inputs),
            outside=tuple(path for part in parts for path in part.outside),
            reads=reads,
        )

    def _is_found(self, source: Body) -> bool:
        try:
            return self._repositories.is_own(source) and bool(self._context.tree.names(folder_of(source)))
        except BadInput:
            return False

    def _placed(self, part: Node, source: Body) -> Iterator[Resource]:
        namespace = rules.target_namespace(self._owner)
        for one in part.objects:
            is_of_root = self._is_of_root(one.ref)
            if (
                is_of_root
                or rules.is_skipped(one.body)
                or (one.role == "crds" and dig(source, "helm", "skipCrds"))
            ):
                continue
            # `helm.namespace` is only what the templates see.
            lacks_namespace = one.ref.namespace and not dig(one.body, "metadata", "namespace")
            yield replace(one, ref=one.ref._replace(namespace=namespace)) if lacks_namespace else one

    def _is_of_root(self, ref: Ref) -> bool:
        """The root's Applications may well be applied from below, and only then get their namespace."""
        roots = (
            self._context.snapshot.root.objects
            if self._context.scenario.root_manifests and is_application(ref)
            else ()
        )
        return any(
            one.ref
            == (ref if dig(one.body, "metadata", "namespace") else ref._replace(namespace=one.ref.namespace))
            for one in roots
            if one.ref.name == ref.name
        )

    def _failed(self, failure: Failure, source: Body) -> Node:
        """Its repository may be this one after all."""
        tree, folder = self._context.tree, fixed_start(folder_of(source))
        is_here = not failure.is_skipped and is_git(source) and folder != "." and tree.is_folder(folder)
        names = (
            name.partition("/")[2] if name[:1] == "$" else f"{folder}/{name}" for name in value_files(source)
        )
        files = sorted(filter(tree.is_file, (fixed_start(join(".", name)) for name in names)))
        inputs = reach(tree, [folder] * is_here).union(files)
        return replace(
            self._node, failure=failure, inputs=inputs, reads={"files": list(map(tree.digest, files))}
        )

    def _part(self, source: Body, at: FieldPath) -> Order | Node:
        if self._context.is_unknown([*map(source.get, _ADDRESS), value_files(source)]):
            raise Unknowable("its source is named with a variable that cannot be read", BY_HAND)
        if not is_git(source):
            if "plugin" in source or not (source.get("chart") or "helm" in source):
                raise OutOfReach("daytwo follows a packaged source only as a Helm chart", BY_HAND)
            return self._order(source, at, packaged_chart(source), self._context.tree)
        tree = self._repositories.tree(source, self._owner.ref)
        if not tree:
            return self._failed(SKIPPED, source)
        self._require_folder(tree, source)
        source = self._overridden(tree, source)
        context = self._context
        tool = _tool(tree, source, dict(context.scenario.plugins))
        if tool == "helm":
            chart = self._repositories.address(source, self._owner.ref)
            return self._order(source, at, chart, tree)
        source = _with_environment(source, self._owner)
        read = partial(plain_source.read, tree, source, tool, context, self._fetches)
        plain = context.memo(("plain source", tree, key(source), self._fetches), read)
        namespace, cluster = rules.target_namespace(self._owner), rules.target_cluster(self._owner)
        objects = (
            Resource(
                kinds.ref_of(body, namespace, cluster=cluster),
                body,
                source=file if tree is context.tree else None,
                applier=self._owner.ref,
            )
            for body, _, file, _ in plain.objects
        )
        return replace(
            self._node,
            objects=tuple(objects),
            failure=plain.failure,
            inputs=plain.inputs,
            outside=plain.outside,
            reads={"files": plain.digest},
        )

    def _require_folder(self, tree: Tree, source: Body) -> None:
        folder, previous = folder_of(source), self._context.snapshot.previous
        if text_at(source, "path").startswith("/"):
            raise _NoFolder("its path begins with /, which Argo CD refuses")
        if tree.names(folder):  # git has no empty folders
            return
        if is_within(folder, tree.submodules()):
            raise OutOfReach(f"its path, {folder}, is in a git submodule", BY_HAND)
        old = previous.children.get(self._owner.ref) if previous else None
        # A repository that is only guessed to be this one may be another, or another branch.
        is_guess = tree is self._context.tree and self._context.scenario.sources is None
        cause = f"its path, {folder}, is no folder of its repository"
        if is_guess and not (old and own_sources(old)):
            raise OutOfReach(
                cause, "Correct the path. If the repository is another, name this one under `sources`."
            )
        raise _NoFolder(cause)

    def _overridden(self, tree: Tree, source: Body) -> Body:
        names = (".argocd-source.yaml", f".argocd-source-{self._owner.ref.name.replace('/', '')}.yaml")
        paths = filter(tree.is_file, (join(folder_of(source), name) for name in names))
        merged = values.merged([source, *(documents.load(tree.read(path)) for path in paths)])
        return merged | {name: source.get(name) for name in _ADDRESS}

    def _order(self, source: Body, at: FieldPath, chart: ChartSource, tree: Tree) -> Order:
        context = self._context

        def files(ref: str | None) -> Files:
            if ref is None and is_git(source):
                return tree
            if ref is None:
                return context.charts.packaged(chart) if context.charts and self._fetches else None
            referred = next((one for one in self._sources if one.get("ref") == ref and is_git(one)), None)
            if not referred:
                raise BadInput(f"no git source has `ref: {ref}`, which a values file names")
            other = self._repositories.tree(referred, self._owner.ref)
            is_same = len({owner_and_name(text_at(one, "repoURL")) for one in (source, referred)}) == 1
            if other and is_same and is_git(source) and other is not tree and other.commit != tree.commit:
                raise BadInput(f"${ref} names another revision of the chart's own repository")
            return other

        request = HelmSource(self._owner, source, at, files, context.tree).request(chart)
        return Order(ARGOCD, self._owner, request, rules.target_cluster(self._owner), tree)


def _with_environment(source: Body, owner: Resource) -> Body:
    """Argo CD expands its build environment in some of kustomize's settings."""
    options, expand = mapping_at(source, "kustomize"), partial(expanded, owner=owner, source=source)
    if "$" not in repr(options):
        return source
    maps = ["commonLabels", *["commonAnnotations"] * bool(options.get("commonAnnotationsEnvsubst"))]
    filled: Body = {
        name: {key: expand(str(one)) for key, one in mapping_at(options, name).items()} for name in maps
    }
    return source | {"kustomize": options | filled | {"images": [*map(expand, texts_at(options, "images"))]}}


def _tool(tree: Tree, source: Body, plugins: Mapping[str, str]) -> str:
    if isinstance(source.get("plugin"), dict):
        return plugins.get(text_at(source, "plugin", "name"), "plugin")
    named = [tool for tool in ("helm", "kustomize", "directory") if any(mapping_at(source, tool).values())]
    if len(named) > 1:
        raise BadInput(f"a source cannot have both {named[0]} and {named[1]} settings")
    if named:
        return named[0]
    if kustomization_file(tree, folder_of(source)):
        return "kustomize"
    return "helm" if tree.is_file(join(folder_of(source), "Chart.yaml")) else "directory"


def _excused(failure: Failure, source: Body) -> Failure:
    """Helm is run without these settings, so it may fail where Argo CD does not."""
    helm = mapping_at(source, "helm")
    is_excused = failure.is_certain and (helm.get("apiVersions") or helm.get("kubeVersion"))
    return failure._replace(remedy=BY_HAND) if is_excused else failure
