"""Changes to a HelmRelease that make Flux uninstall its release, and install another."""

from collections.abc import Iterator

from bot.analysis.immutable import FieldChange
from bot.analysis.refusals import Refusal
from bot.analysis.updates import Update
from bot.deployers.flux import releases
from bot.kube import fields
from bot.kube.objects import Body, dig
from bot.model.snapshot import Node, Snapshot


def reinstalls(update: Update, snapshot: Snapshot) -> Iterator[Refusal]:
    old, new = (releases.identity(update.new.ref, body) for body in (update.live, update.result))
    changes: list[FieldChange] = [(("spec", key), old[key], new[key]) for key in old if old[key] != new[key]]
    changes += _other_chart(update, snapshot)
    if changes:
        # A release name that only follows the namespace is not what the author changed.
        edited = (
            path for path, *_ in changes if fields.get(update.live, path) != fields.get(update.result, path)
        )
        yield Refusal(
            next(edited, changes[0][0]),
            changes,
            "changes, so Flux uninstalls the release and installs another",
            remedy="keep the release's name, namespaces and chart, or waive this if the reinstall is meant",
        )


def _other_chart(update: Update, snapshot: Snapshot) -> Iterator[FieldChange]:
    ref, previous = update.new.ref, snapshot.previous
    was = _chart_name(previous.children.get(ref) if previous else None, update.live)
    now = _chart_name(snapshot.children.get(ref), update.result)
    if was and now and was != now and not releases.renames_in_place(update.result):
        by_reference = dig(update.result, "spec", "chartRef")
        yield ("spec", "chartRef") if by_reference else ("spec", "chart", "spec", "chart"), was, now


def _chart_name(node: Node | None, body: Body) -> str | None:
    """From Chart.yaml, else from where the chart is published. In git, a folder may have any name."""
    if node and node.release and node.release.chart:
        return node.release.chart
    source = node.request.source if node and node.request else None
    address = source.chart or source.url if source and source.git_ref is None else releases.chart_name(body)
    return address and address.rstrip("/").rpartition("/")[2]
