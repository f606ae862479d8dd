"""Releasing a chart below the root, for a HelmRelease or an Application."""

import re
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from random import Random
from typing import NamedTuple

from bot.cluster.api import Api, custom_kinds, guessed_kind
from bot.cluster.storing import stored
from bot.deployers.charts import with_files
from bot.deployers.context import Context
from bot.deployers.post_render import patched, with_metadata
from bot.git.tree import Tree, join
from bot.helm.release import LoadedChart, Rendered
from bot.kube import fields, kinds
from bot.kube.kinds import Kind
from bot.kube.objects import Resource
from bot.kustomize.inputs import OutOfSight
from bot.model.deployer import Deployer
from bot.model.request import ReleaseRequest
from bot.model.snapshot import Cluster, Failure, Node, Release
from bot.model.stamps import Stamp
from bot.plumbing import programs
from bot.plumbing.cache import Memo
from bot.plumbing.errors import BadInput, OutOfReach, Skipped

SKIPPED = Failure.of(Skipped())
# These steps stand for any later release, so every chart is released again although nothing has changed.
_RELEASED_AGAIN = ("reconcile", "steady")
_OF_SOURCE = re.compile(r"repoURL|sourceRef")
_GIVE_FIXTURES = (
    "Give stand-ins for the ConfigMaps and Secrets that hold those values, as `cluster` fixtures."
)


class Order(NamedTuple):
    """A release that is due."""

    deployer: Deployer
    owner: Resource
    request: ReleaseRequest
    cluster: str  # as `Ref.cluster` spells it
    tree: Tree  # holds the chart, if it is in this repository
    renames_in_place: bool = False  # another chart's name is an upgrade too
    stamp: Stamp = Stamp()


def release_all(orders: Sequence[Order], context: Context) -> list[Node]:
    """Side by side, against the cluster as the step has left it so far."""
    shared = Memo()
    releases = [_Releasing(order, context, shared) for order in orders]
    turns = list(releases)
    if context.charts and context.charts.seed:
        Random(context.charts.seed).shuffle(turns)
    with ThreadPoolExecutor(programs.cores() + 1) as pool:
        # Most need no Helm, and so no thread.
        started = {one: one.without_helm() or pool.submit(one.with_helm) for one in turns}
        return [
            one.result() if isinstance(one, Future) else one for one in map(started.__getitem__, releases)
        ]


def _may_name_files(order: Order) -> bool:
    """Whether its chart seems to render Kustomizations or Applications, whose files may have changed."""
    tree, source = order.tree, order.request.source

    def in_templates() -> bool:
        paths = tree.below(join(source.chart, "templates"))
        return any(_OF_SOURCE.search(tree.text(path)) for path in paths if tree.is_file(path))

    if _OF_SOURCE.search(repr(order.request.values)):
        return True
    return not source.url and tree.memo(("names sources", source.chart), in_templates)


class _Releasing:
    def __init__(self, order: Order, context: Context, shared: Memo) -> None:
        request, inputs = with_files(order.request, order.tree, context.cache)
        self._order, self._context, self._shared = order._replace(request=request), context, shared
        self._step, previous = context.snapshot.step, context.snapshot.previous
        self._old = previous.children.get(order.owner.ref) if previous else None
        self._node = Node(order.deployer, order.owner, request=request, inputs=inputs)

    def without_helm(self) -> Node | None:
        order, context, old = self._order, self._context, self._old
        is_selected = context.renders(order.owner.ref) or _may_name_files(order)
        if not context.charts or not is_selected or self._step.twin:
            return replace(self._node, failure=SKIPPED)
        is_same = old and old.request and fields.is_same(old.request.compared, order.request.compared)
        if old and is_same and order.deployer.has_history and self._step.id.step not in _RELEASED_AGAIN:
            return replace(old, owner=order.owner, state="idle")
        return None

    def with_helm(self) -> Node:
        order, charts = self._order, self._context.charts
        assert charts
        try:
            # What is deployed is only ever upgraded, so an install may go by either setting.
            request = order.request
            if self._old and "upgrade" not in request.without_schema:
                request = replace(request, without_schema=())
            return self._released(charts.load(request, order.tree, order.deployer.has_history))
        except OutOfReach as error:
            return replace(self._node, failure=Failure.of(error))
        except OutOfSight as error:
            return replace(self._node, failure=Failure(str(error), remedy="Review it by hand."))
        except BadInput as error:
            return replace(self._node, failure=self._doubted(Failure(str(error)), by_helm=False))

    def _released(self, chart: LoadedChart) -> Node:
        order, request = self._order, self._order.request
        before = self._old.release if self._old and not self._old.failure else None
        node = replace(self._node, state="reinstalled") if self._reinstalls(chart) else self._node
        goes_on = before and order.deployer.has_history and node.state != "reinstalled"
        revision = before.revision + 1 if before and goes_on else 1
        server_side = self._is_server_side(before if goes_on else None)
        release = Release(request.name, request.namespace, revision, server_side=server_side)
        rendered = self._render(chart, release, ())
        if rendered.failure and (asked := _asked_for(chart)):
            # The chart may insist on CRDs, which a chart that was not rendered may well have brought.
            retried = self._render(chart, release, asked)
            rendered = rendered if retried.failure else retried
        if rendered.failure:
            return replace(
                node, release=rendered.release, failure=self._doubted(rendered.failure, by_helm=True)
            )
        objects = [
            replace(one, ref=one.ref._replace(cluster=order.cluster), applier=order.owner.ref)
            for one in rendered.objects
        ]
        for settings in request.post_render:
            objects = patched(objects, settings, self._context)
        labelled = (
            one if one.role == "crds" else replace(one, body=with_metadata(one.body, request.metadata))
            for one in objects
        )
        return replace(node, objects=tuple(labelled), release=rendered.release, chart=rendered.chart)

    def _is_server_side(self, previous: Release | None) -> bool:
        """The controller has a Helm of its own, so the one that renders here has no say."""
        options, owner = self._order.deployer.options, self._order.owner.body
        on_install, on_upgrade = (options(owner, is_upgrade).server_side for is_upgrade in (False, True))
        apply = self._context.scenario.apply
        if previous and on_upgrade is not None:
            return on_upgrade
        if apply and on_install is None:
            return apply == "server"
        return previous.server_side if previous else on_install is not False

    def _reinstalls(self, chart: LoadedChart) -> bool:
        old, new = self._old, self._order.request
        if not old or not old.request or not self._order.deployer.has_history:
            return False
        moved = (old.request.name, old.request.namespace, old.request.storage) != (
            new.name,
            new.namespace,
            new.storage,
        )
        return moved or bool(
            old.release and old.release.chart != chart.name and not self._order.renames_in_place
        )

    def _render(self, chart: LoadedChart, release: Release, assumed: Sequence[Kind]) -> Rendered:
        cluster, installed = self._shared(self._order.cluster, self._cluster)
        blind = not self._order.deployer.has_history
        if blind:
            cluster = Cluster(cluster.crds)  # all that matters of it, and far less to copy
        if release.revision == 1 and self._old:  # what it had is uninstalled, or was never written
            own = {one.ref._replace(cluster="") for one in self._old.manifest}
            cluster = Cluster({ref: body for ref, body in cluster.objects.items() if ref not in own})
        crds = custom_kinds(one.body for one in chart.crds(release.namespace)).values()
        api = Api(cluster, chart.inputs.kube, [*crds, *installed, *assumed], chart.inputs.lookups, blind)
        variant = self._context.variant
        old = self._old.request if self._old and self._step.version == "stamped" else None
        version = f"same+{self._order.stamp.text(self._order.request, old)}".rstrip("+")
        return chart.render(
            release, api, cluster.crds.values(), variant._replace(version=version), runs_hooks=not blind
        )

    def _cluster(self) -> tuple[Cluster, list[Kind]]:
        """What Helm finds there, and the custom kinds in use: their CRDs must come from somewhere."""
        before, cluster = self._context.snapshot.before.objects, self._order.cluster
        applied = [one for one in self._context.applied.values() if one.ref.cluster == cluster]
        written = {one.ref: stored(one, before.get(one.ref)) for one in applied if one.role != "hook"}
        found = {
            ref._replace(cluster=""): body
            for ref, body in {**before, **written}.items()
            if ref.cluster == cluster
        }
        built_in = {kind.group for kind in kinds.served(kinds.NEWEST)}
        used = {
            (str(body.get("apiVersion")), ref.kind)
            for ref, body in found.items()
            if ref.group not in built_in
        }
        return Cluster(found), [guessed_kind(*pair) for pair in sorted(used)]

    def _doubted(self, failure: Failure, by_helm: bool) -> Failure:
        """No error rests on a value that could not be read."""
        request = self._order.request
        if by_helm and request.unknown:
            cause = f"{failure.message}\nits values from {', '.join(request.unknown)} cannot be read"
            return failure._replace(message=cause, remedy=_GIVE_FIXTURES, is_unknowable=True)
        is_unknown = self._context.is_unknown
        unread = {str(path[-1]) for path, leaf in fields.leaves(request.values) if is_unknown(leaf)}
        words = set(re.findall(r"[\w-]+", f"{failure.message} {failure.excerpt}"))
        if is_unknown(failure.message) or (by_helm and unread & words):
            return failure._replace(remedy=_GIVE_FIXTURES, is_unknowable=True)
        return failure


def _asked_for(chart: LoadedChart) -> list[Kind]:
    """The custom kinds that its templates ask `.Capabilities` about."""
    named = (
        re.fullmatch(r"([\w.-]+\.[\w.-]+/v\w+)(?:/(\w+))?", api) for api in sorted(chart.inputs.usage.apis)
    )
    return [guessed_kind(found[1], found[2] or "Any") for found in named if found]
