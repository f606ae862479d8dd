"""One scenario on one side, taken through the steps that are asked for."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from bot import deployers
from bot.cluster.api import Api, guessed_kind
from bot.deployers import folder, helm
from bot.deployers.building import Build
from bot.deployers.context import Context
from bot.git.tree import Tree
from bot.helm.inputs import local_files
from bot.helm.release import LoadedChart, plain_objects
from bot.helm.renderer import Variant
from bot.kube import kinds
from bot.kube.objects import Resource
from bot.model import made_up, names, stamps
from bot.model.scenario import Scenario
from bot.model.snapshot import Cluster, Failure, Node, Rehearsal, Release, Snapshot, Walked
from bot.model.steps import INSTALL, LIFE, STEPS, Step, StepId, repeat
from bot.plumbing.cache import Cache, Memo
from bot.plumbing.errors import BadInput
from bot.rehearsal import cluster
from bot.rehearsal.walk import walk

TWIN_NAMESPACE = "second-namespace"


class Rehearser:
    """`earlier` gives the rehearser of an `upgrade_from` ref, or of the base for None.

    `context` makes a Context that knows the charts, and which releases to render.
    """

    def __init__(
        self,
        scenario: Scenario,
        chart: Callable[[], LoadedChart],
        context: Callable[..., Context],
        tree: Tree,
        cache: Cache,
        earlier: Callable[[str | None], "Rehearser | None"] = lambda _: None,
    ) -> None:
        self.scenario = scenario
        self.chart = chart
        self._deployer = deployers.of_root(scenario)
        self._tree = tree
        self._context = context
        self._cache = cache
        self._earlier = earlier
        self._memo = Memo()
        self._renders: dict[str, Snapshot] = {}
        self._gaps: dict[StepId, str] = {}
        self._no_start: dict[StepId, Failure] = {}

    def rehearse(self, steps: Iterable[Step]) -> Rehearsal:
        """Those steps, side by side, and the steps of this side that lead to them."""
        wanted = list(steps)
        with ThreadPoolExecutor(max(len(wanted), 1)) as pool:
            list(pool.map(self.render, wanted))
        for step in wanted:
            if step.after and self._predecessor(step) is self:
                wanted.append(STEPS[step.after])
        order = list(STEPS)
        in_order = sorted(set(wanted), key=lambda step: (order.index(step.id.step), step.name))
        renders = list(filter(None, map(self.render, in_order)))
        return Rehearsal(
            self.scenario,
            self.scenario.kube or kinds.NEWEST,
            {snapshot.step.name: snapshot for snapshot in renders},
            _names([snapshot for snapshot in renders if not snapshot.failure]),
            tuple(sorted(self._gaps.items())),
            dict(sorted(self._no_start.items(), key=str)),
            render=self.render,
        )

    def fixtures(self) -> tuple[Resource, ...]:
        files = {path: self._tree.read(path) for path in self.scenario.fixtures}
        return self._memo("fixtures", partial(plain_objects, files, self.scenario.namespace))

    def render(self, step: Step) -> Snapshot | None:
        """None if a step before it failed."""
        return self._memo(("render", step.name), partial(self._render, step))

    def has_made(self, snapshot: Snapshot) -> bool:
        return self._renders.get(snapshot.step.name) is snapshot

    def with_chart(self, chart: LoadedChart, known: Iterable[Snapshot] = ()) -> "Rehearser":
        """The same scenario with other inputs for Helm. The `known` steps are not rendered again."""
        other = Rehearser(self.scenario, lambda: chart, self._context, self._tree, self._cache, self._earlier)
        other._renders = {snapshot.step.name: snapshot for snapshot in known}
        return other

    def _render(self, step: Step) -> Snapshot | None:
        if step.name in self._renders:
            return self._renders[step.name]
        previous, before = None, Cluster()
        if step.after:
            side = self._predecessor(step)
            previous = side.render(STEPS[step.after]) if side else None
            if not side or not previous or previous.failure:
                return None
            before = side._after(previous, step.completed)
        if step.twin:
            previous = None
        namespace = TWIN_NAMESPACE if step.twin and not step.release else self.scenario.namespace
        revision = previous.release.revision + 1 if previous and self._deployer.has_history else 1
        root = Node(
            self._deployer, release=Release(step.release or self.scenario.release, namespace, revision)
        )
        snapshot = Snapshot(step, before, previous, root, self._walk, is_deep=self._is_deep)
        if step.name in STEPS:
            snapshot = replace(snapshot, again=partial(self.render, repeat(step.name)))
        try:
            snapshot = (
                self._cluster_root(snapshot) if self.scenario.root_manifests else self._release(snapshot)
            )
        except BadInput as error:
            snapshot = replace(snapshot, root=replace(root, failure=Failure.of(error)))
        inputs = snapshot.root.inputs | self._memo("inputs", self._inputs)
        snapshot = replace(snapshot, root=replace(snapshot.root, inputs=inputs))
        self._renders[step.name] = snapshot
        return snapshot

    def _inputs(self) -> frozenset[str]:
        """Those of the root that every step shares."""
        scenario, given = self.scenario, {*self.scenario.values, *self.scenario.fixtures}
        real = {self._tree.resolve(path) for path in given if self._tree.is_file(path)}
        if scenario.root_manifests:
            return frozenset(given | real)
        try:
            files = [file.path for file in self.chart().inputs.files.values() if file.path]
        except BadInput:
            files = list(local_files(self._tree, scenario.chart, (), self._cache))
        return frozenset([*files, *given, *real])

    def _predecessor(self, step: Step) -> "Rehearser | None":
        if not step.from_base and not step.from_ref:
            return self
        side = self._earlier(step.from_ref)
        start = side.render(STEPS["install"]) if side else None
        if start and not start.failure:
            return side
        if side and start and start.failure:
            self._no_start[step.id] = start.failure
        elif step.from_ref:
            self._gaps[step.id] = f"the upgrade from {step.from_ref} was not rehearsed: it lacks this chart"
        return None if step.from_ref else self

    def _after(self, snapshot: Snapshot, completed: bool) -> Cluster:
        act = cluster.completed if completed else cluster.applied
        return self._memo(("after", snapshot.step.name, completed), partial(act, snapshot))

    def _walk(self, snapshot: Snapshot) -> Walked:
        return self._memo(("children", snapshot.step.name), lambda: walk(self._context_of(snapshot)))

    def _context_of(self, snapshot: Snapshot) -> Context:
        variant = Variant(self._version(snapshot), snapshot.step.seed)
        return self._context(
            snapshot, self.scenario, self._tree, self._cache, variant=variant, memo=self._memo
        )

    def _root_objects(self, snapshot: Snapshot) -> tuple[tuple[Resource, ...], Build]:
        build = folder.root(self._context_of(snapshot))
        sync = self.scenario.root_manifests and self.scenario.root_manifests.sync
        namespace = sync.namespace if sync else folder.NAMESPACE
        return tuple(
            Resource(kinds.ref_of(one.body, namespace), one.body, source=one.source) for one in build.objects
        ), build

    def releases(self) -> list[Node]:
        """The HelmReleases and Applications that were rendered at the install."""
        install = None if self.scenario.must_fail else self.render(STEPS["install"])
        nodes = install.children.values() if install and not install.failure else ()
        return [node for node in nodes if node.release or (node.deployer.runs_helm and node.objects)]

    def _is_deep(self) -> bool:
        return self._memo("is deep", lambda: bool(self.releases()))

    def _cluster_root(self, snapshot: Snapshot) -> Snapshot:
        """A cluster's root runs no Helm."""
        objects, build = self._memo("root_manifests", partial(self._root_objects, snapshot))
        before, step = snapshot.before, snapshot.step
        if not step.after or step.from_base:
            before = cluster.with_objects(before, self.fixtures())
        before = cluster.with_namespaces(before, self.scenario.namespace)
        return replace(
            snapshot,
            before=before,
            root=replace(
                snapshot.root,
                objects=objects,
                failure=build.failure,
                inputs=build.inputs,
                outside=build.outside,
            ),
        )

    def _release(self, snapshot: Snapshot) -> Snapshot:
        chart, step, release, before = self.chart(), snapshot.step, snapshot.release, snapshot.before
        if chart.remote_schemas:
            self._gaps[INSTALL] = (
                f"values were not checked against {', '.join(chart.remote_schemas[:3])}: "
                "a schema's references to other files and hosts are not followed"
            )
        fixtures, deployer = self.fixtures(), self._deployer
        if not step.after or step.from_base or step.from_ref:  # an older side may know fewer of them
            before = cluster.with_objects(before, fixtures)
        before = cluster.with_namespaces(before, release.namespace)
        previous = snapshot.previous.release if snapshot.previous else None
        server_side = helm.is_server_side(self.scenario, chart.inputs.helm.version, previous)
        release = release._replace(server_side=server_side)
        # Those of crds/ are written before the chart is rendered.
        crds = chart.crds(self.scenario.namespace)
        before = cluster.with_crds(before, Node(deployer, None, crds, release))
        installed = [guessed_kind(fixture.api_version, fixture.ref.kind) for fixture in fixtures]
        installed += [guessed_kind(*api) for api in made_up.apis(self.scenario.made_up)]
        installed += [
            kind for kind in kinds.known() if deployer.api_group and kind.group.endswith(deployer.api_group)
        ]
        blind = step.blind or not deployer.has_history
        api = Api(before, chart.inputs.kube, installed, chart.inputs.lookups, blind)
        rendered = chart.render(
            release,
            api,
            before.objects.values(),
            Variant(self._version(snapshot), snapshot.step.seed),
            deployer.has_history,
        )
        root = Node(
            deployer, None, rendered.objects, rendered.release, rendered.failure, chart=rendered.chart
        )
        return replace(snapshot, before=before, root=root)

    def _version(self, snapshot: Snapshot) -> str:
        step, previous = snapshot.step, snapshot.previous
        how = "next" if step.version == "next" else "same"
        if not self._deployer.stamps_version:
            return how
        # A version that is another anyway needs no other stamp.
        is_restamped = (
            step.version == "stamped"
            and previous
            and previous.release.version.partition("+")[0] == self.chart().version().partition("+")[0]
        )
        return f"{how}+{stamps.NEXT if is_restamped else stamps.FIRST}"


def _names(renders: list[Snapshot]) -> names.Names:
    # What Flux applies is costly to know, so only where checks will ask for it anyway.
    expanded = [snapshot for snapshot in renders if snapshot.step.name in ("install", "reconcile", "upgrade")]
    applied = [(snapshot.release.revision, snapshot.below) for snapshot in expanded if len(expanded) > 1]
    releases = [(snapshot.release.revision, snapshot.root.objects) for snapshot in renders]
    known = names.by_revision(releases) | names.by_revision(applied)
    # Each step has another seed, so a name that is drawn differs between steps. A repeat tells that it is.
    drawing = [one for one in renders if one.step.name in LIFE and one.draws]
    steps = [[replace(one, ref=known.ref(one.ref)) for one in snapshot.rendered] for snapshot in drawing]
    if any(names.by_chance(steps[0], other).patterns for other in steps[1:]) and (
        again := drawing[0].again()
    ):
        known |= names.by_chance(drawing[0].rendered, again.rendered)
    return known
