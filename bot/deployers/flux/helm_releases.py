"""Flux's helm-controller: from HelmReleases to the objects of their charts."""

from collections.abc import Sequence

from bot.deployers.context import Context
from bot.deployers.flux import releases
from bot.deployers.flux.release_charts import chart_of
from bot.deployers.flux.release_values import values_of
from bot.deployers.flux.rules import HELM_CONTROLLER
from bot.deployers.flux.units import target_cluster
from bot.deployers.releasing import Order, release_all
from bot.kube import edges
from bot.kube.objects import Ref, Resource, is_helm_release, mapping_at, mappings_at
from bot.model.request import ReleaseRequest
from bot.model.snapshot import Failure, Node
from bot.plumbing.errors import BadInput, OutOfReach


class HelmReleases:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._waiting: dict[Ref, Resource] = {}
        self._needs: dict[Ref, tuple[Ref, ...]] = {}

    def watches(self, ref: Ref) -> bool:
        return is_helm_release(ref)

    def add(self, owners: Sequence[Resource]) -> None:
        self._waiting |= {owner.ref: owner for owner in owners}
        self._needs |= {owner.ref: edges.dependencies(owner) for owner in owners}

    def reconcile(self) -> list[Node]:
        """Those that wait for no other, first if they have their values too. In a cycle, all."""
        waiting = self._waiting.keys()
        free = [owner for ref, owner in self._waiting.items() if waiting.isdisjoint(self._needs[ref])]
        ready = [owner for owner in free if self._has_values(owner)] or free or list(self._waiting.values())
        orders, refused = [], []
        for owner in ready:
            del self._waiting[owner.ref]
            try:
                orders.append(self._order(owner))
            except BadInput as error:
                failure = Failure(str(error), remedy=error.remedy if isinstance(error, OutOfReach) else "")
                refused.append(Node(HELM_CONTROLLER, owner, failure=failure))
        return [*refused, *release_all(orders, self._context)] if orders else refused

    def _has_values(self, owner: Resource) -> bool:
        return all(
            self._context.find(
                owner.ref._replace(group="", kind=str(entry.get("kind")), name=str(entry.get("name")))
            )
            for entry in mappings_at(owner.body, "spec", "valuesFrom")
        )

    def _order(self, owner: Resource) -> Order:
        spec, identity = mapping_at(owner.body, "spec"), releases.identity(owner.ref, owner.body)
        given, chart = values_of(owner, self._context), chart_of(owner, self._context)
        common = mapping_at(spec, "commonMetadata")
        origin = {
            f"helm.toolkit.fluxcd.io/{part}": getattr(owner.ref, part) for part in ("name", "namespace")
        }
        renderers = (mapping_at(entry, "kustomize") for entry in mappings_at(spec, "postRenderers"))
        request = ReleaseRequest(
            identity["releaseName"],
            identity["targetNamespace"],
            chart.source,
            given.merged,
            values_files=chart.values_files,
            post_render=tuple(
                {name: one.get(name) for name in ("patches", "images")} for one in renderers if one
            ),
            metadata=common | {"labels": mapping_at(common, "labels") | origin},
            storage=identity["storageNamespace"],
            unknown=given.unknown,
            layers=given.layers,
            version_at=chart.version_at,
        )
        return Order(
            HELM_CONTROLLER,
            owner,
            request,
            target_cluster(owner),
            chart.tree,
            renames_in_place=releases.renames_in_place(owner.body),
            stamp=chart.stamp,
        )
