"""Objects and releases that are too large to be stored in the way that their deployer stores them."""

from collections.abc import Iterator

from bot.analysis.updates import write_of
from bot.deployers.argocd.rules import ARGOCD
from bot.deployers.folder import KUBECTL
from bot.kube import sizes
from bot.kube.objects import Resource
from bot.model.findings import Occurrence
from bot.model.snapshot import Snapshot
from bot.model.steps import INSTALL


def too_large(snapshot: Snapshot) -> Iterator[tuple[Resource, Occurrence]]:
    if snapshot.step.id == INSTALL:
        for node in snapshot.nodes:
            if node.deployer in (ARGOCD, KUBECTL):
                for one in node.objects:
                    write = write_of(snapshot, one)
                    if (
                        write
                        and not (write.server_side or write.replaced)
                        and sizes.exceeds_last_applied(one.body)
                    ):
                        # Whoever runs kubectl may well pass --server-side.
                        yield (
                            one,
                            Occurrence(
                                "last-applied", "error" if node.deployer is ARGOCD else "warning", key="size"
                            ),
                        )
            if node.chart and node.objects and node.deployer.has_history:
                values = max((content for _, content in node.chart.values), key=len, default=b"")
                manifests = [one.text for one in node.objects if one.role != "crds"]
                if sizes.exceeds_release_record(node.chart.contents, values, manifests):
                    largest = max(node.objects, key=lambda one: len(one.text))
                    yield largest, Occurrence("record", "error", identity=("record", str(node.id)))
