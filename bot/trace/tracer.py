"""The lines behind a field of any object of one step, through whichever node applies it."""

import re
from collections.abc import Iterator
from functools import partial

from bot.analysis.edits import Edits
from bot.deployers.flux.model import KustomizationNode
from bot.git.tree import Tree, join
from bot.helm import values
from bot.kube import fields
from bot.kube.fields import MISSING, FieldPath
from bot.kube.objects import Ref, Resource, dig, is_application, is_kustomization, is_secret
from bot.model.findings import Location
from bot.model.request import ValuesLayer
from bot.model.snapshot import Node, RenderedChart, Snapshot
from bot.plumbing.cache import Memo
from bot.plumbing.memoize import unlocked_property
from bot.trace import layers
from bot.trace.builds import Build, deploying_sources
from bot.trace.charts import Chart
from bot.trace.layers import Layer
from bot.trace.leads import NAME, Field, Lead, Trail
from bot.trace.listings import unlisted
from bot.trace.releases import MarkedRelease

_LARGE = 250_000  # characters of templates and defaults, from which a render takes seconds
_RUNS = re.compile(r"(^|/)(templates/|values\.yaml$)")


class Tracer:
    def __init__(self, snapshot: Snapshot, tree: Tree, overlay: str = "") -> None:
        """`overlay` is the folder that kustomize built the root from, if it did."""
        self._overlay = overlay
        self.snapshot = snapshot
        self._tree = tree
        self._nodes: dict[Node, MarkedRelease | Build] = {}
        self._sizes = Memo()

    def find(self, ref: Ref) -> Resource | None:
        """A chart's own objects come first, since it is costly to know the others."""
        return self._rendered.get(ref) or self.snapshot.by_ref.get(ref)

    @unlocked_property
    def _rendered(self) -> dict[Ref, Resource]:
        return {one.ref: one for one in self.snapshot.rendered} if self.snapshot.root.chart else {}

    def is_costly(self, ref: Ref) -> bool:
        """Whether that object takes one more render of a large chart."""
        resource = self.find(ref)
        while resource:
            node = self.snapshot.node_of(resource)
            if node.chart:
                is_new = node not in self._nodes and resource.role != "crds"
                return is_new and self._sizes(node, partial(_size, node.chart)) >= _LARGE
            resource = node.owner if dig(node.spec, "spec", "patches") else None
        return False

    def trail(self, resource: Resource, path: FieldPath, whole: bool = True) -> Trail:
        """The trail of the field, or else of the nearest key above it that the object has."""
        while path and fields.get(resource.body, path) is MISSING:
            path, whole = path[:-1], False
        node = self.snapshot.node_of(resource)
        field = Field(resource.body, path or NAME, whole)
        if self._is_beside_chart(node, resource):
            return self._build(node).trail(resource, field)
        trail = self._node(node).trail(resource, field)
        if node.owner and node.request and node.request.post_render:
            patches = Build(self._tree, (node.owner, partial(self._leads, node.owner)))
            trail.leads[:0] = patches.patched(resource, field, {resource.ref.name})
        trail.leads += self._version(node)
        return trail

    def removed(self, earlier: "Tracer", ref: Ref, path: FieldPath, edits: Edits | None) -> Trail:
        """The lines that wrote something at an earlier step, as they are now. `edits` lead from there."""
        resource = earlier.find(ref)
        if not resource or fields.get(resource.body, path) is MISSING:
            return Trail()
        was = earlier.snapshot.node_of(resource)
        node = self.snapshot.children.get(was.id) if was.id else self.snapshot.root
        if not node:
            return self.removed(earlier, was.id, NAME, edits) if was.id and was.id != ref else Trail()
        then, now = earlier._node(was), self._node(node)
        is_beside = earlier._is_beside_chart(was, resource)
        if isinstance(then, MarkedRelease) and isinstance(now, MarkedRelease) and not is_beside:
            trail = now.removed(then, resource, path, edits)
            trail.leads += self._version(node)
            return trail
        moved = (
            ((one, edits.at_head(one.location)) for one in earlier.trail(resource, path).leads)
            if edits
            else ()
        )
        trail = Trail([one._replace(location=at) for one, at in moved if at])
        if edits and not self.find(ref) and isinstance(then, Build) and isinstance(now, Build):
            trail.unlisted = unlisted(resource, then, now, edits)
        return trail

    def _node(self, node: Node) -> MarkedRelease | Build:
        if node not in self._nodes:
            self._nodes[node] = (
                MarkedRelease(Chart(node.chart, [*self._given(node, node.chart)]), node.objects)
                if node.chart
                else self._build(node)
            )
        return self._nodes[node]

    def _build(self, node: Node) -> Build:
        unit = node.owner
        builds = unit and (is_kustomization(unit.ref) or is_application(unit.ref))
        source = node.tree if isinstance(node, KustomizationNode) else None
        return Build(
            self._tree,
            (unit, partial(self._leads, unit)) if unit and builds else "" if unit else self._overlay,
            source,
        )

    def _is_beside_chart(self, node: Node, resource: Resource) -> bool:
        """Whether it comes from another of an Application's sources than the node's chart."""
        if not (node.owner and is_application(node.owner.ref) and deploying_sources(node.owner)[1:]):
            return False
        release = self._node(node)
        return not (isinstance(release, MarkedRelease) and release.has(resource))

    def _leads(self, resource: Resource, path: FieldPath, whole: bool = True) -> list[Lead]:
        return self.trail(resource, path, whole).leads

    def _given(self, node: Node, chart: RenderedChart) -> Iterator[Layer]:
        if not (request := node.request):
            yield from (layers.of_file(path, content) for path, content in chart.values)
            yield Layer(values.of_set(chart.assignments))
        else:
            files = (
                join(path.rstrip("?").lstrip("/")) for path in request.values_files if not request.source.url
            )
            yield from (self._file(path) for path in files)
            yield from map(self._layer, request.layers)  # an Application's parameters are among them

    def _file(self, path: str) -> Layer:
        return layers.of_file(path, self._tree.read(path) if self._tree.is_file(path) else b"")

    def _layer(self, given: ValuesLayer) -> Layer:
        holder = given.holder
        if not holder:
            return Layer(given.values, self._file(given.file).locate) if given.file else Layer(given.values)

        def locate(keys: FieldPath) -> list[Location]:
            certain = [lead for lead in self._leads(holder, given.path + keys) if lead.certain]
            return [lead.location for lead in sorted(certain, key=lambda lead: lead.role != "value")[:1]]

        return Layer(given.values, locate, is_secret(holder.ref))

    def _version(self, node: Node) -> list[Lead]:
        """Where the repository names a chart that it does not hold."""
        if not node.request or not node.request.version_at or (node.chart and node.chart.paths):
            return []
        leads = self._leads(*node.request.version_at)
        return [lead._replace(role="chart") if lead.role == "manifest" else lead for lead in leads]


def _size(chart: RenderedChart) -> int:
    """The size of the templates and defaults, without comments and CRDs, which cost Helm little time."""
    texts = (text for name, text in chart.contents.items() if _RUNS.search(name))
    return sum(len(re.sub(rb"(?m)^[ \t]*#.*", b"", text)) for text in texts if b"openAPIV3Schema" not in text)
