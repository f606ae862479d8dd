"""Flux's helm-controller: from HelmReleases to the objects of their charts."""

from collections.abc import Iterator, Sequence

from bot.deployers.context import Context
from bot.deployers.flux import releases
from bot.deployers.flux.release_charts import chart_of, source_ref
from bot.deployers.flux.release_values import values_of
from bot.deployers.flux.rules import HELM_CONTROLLER
from bot.deployers.flux.units import target_cluster
from bot.deployers.releasing import Order, release_all
from bot.git.tree import join
from bot.kube import edges
from bot.kube.objects import Ref, Resource, dig, is_helm_release, mapping_at, mappings_at, text_at
from bot.model.request import ReleaseRequest
from bot.model.snapshot import Failure, Node
from bot.plumbing.errors import BadInput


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
                reads = {"named": [self._context.find(ref) for ref in _named_by(owner)]}
                inputs = _local_chart(owner)
                refused.append(
                    Node(HELM_CONTROLLER, owner, failure=Failure.of(error), reads=reads, inputs=inputs)
                )
        return [*refused, *release_all(orders, self._context)] if orders else refused

    def _has_values(self, owner: Resource) -> bool:
        return all(self._context.find(ref) for ref in _named_by(owner) if not ref.group)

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
            without_schema=tuple(
                action for action in ("install", "upgrade") if dig(spec, action, "disableSchemaValidation")
            ),
            has_login=any(dig(self._context.find(ref), "spec", "secretRef") for ref in _named_by(owner)),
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


def _named_by(owner: Resource) -> Iterator[Ref]:
    """The objects that hold its chart and its values."""
    spec = mapping_at(owner.body, "spec")
    yield source_ref(
        owner.ref, mapping_at(spec, "chartRef") or mapping_at(spec, "chart", "spec", "sourceRef")
    )
    for entry in mappings_at(spec, "valuesFrom"):
        yield owner.ref._replace(group="", kind=str(entry.get("kind")), name=str(entry.get("name")))


def _local_chart(owner: Resource) -> frozenset[str]:
    """The folder that holds its chart, if its source should be this repository."""
    spec = mapping_at(owner.body, "spec", "chart", "spec")
    is_path = text_at(spec, "sourceRef", "kind") != "HelmRepository" and text_at(spec, "chart").strip("./")
    return frozenset([join(text_at(spec, "chart").lstrip("/"))] if is_path else [])
