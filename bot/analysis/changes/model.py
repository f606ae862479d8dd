"""What a change does to objects and edges. Every text here is fit to print: no Secret's value is in it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from bot.kube.edges import Edge
from bot.kube.objects import Ref

STEPS = ("install", "upgrade")

Verb = Literal["added", "removed", "changed"]
# `label` holds a version. A `pod-label` does too, and restarts the pods, as a `checksum` does.
Topic = Literal["version", "image", "label", "pod-label", "checksum", "schema", "field"]

# The notes of a scenario that only one side has.
WHOLE = {"added": "the whole scenario is added", "removed": "the whole scenario is removed"}


class FieldChange(NamedTuple):
    field: str
    lines: tuple[str, ...]  # as in a unified diff: each starts with `-`, `+` or a space
    topic: Topic = "field"


@dataclass(frozen=True)
class ObjectChange:
    """Objects to which the same thing happens."""

    verb: Verb
    objects: tuple[Ref, ...]
    steps: tuple[str, ...]
    fields: tuple[FieldChange, ...] = ()


@dataclass(frozen=True)
class EdgeChange:
    """The steps at which the order of units changes in the same way."""

    steps: tuple[str, ...]
    added: tuple[Edge, ...]
    removed: tuple[Edge, ...]
    nearby: tuple[Edge, ...]  # edges that stay, and share a unit with one of those


@dataclass(frozen=True)
class Change:
    """All that happens in exactly these scenarios. The release's own namespace is left empty in a Ref."""

    chart: str
    scenarios: tuple[str, ...]
    steps: tuple[str, ...]  # those that were compared
    objects: tuple[ObjectChange, ...] = ()
    edges: tuple[EdgeChange, ...] = ()
    notes: tuple[str, ...] = ()  # what could not be compared
    version: tuple[str, ...] = ()  # the chart's, before and after, if they differ
    clusters: tuple[
        str, ...
    ] = ()  # if the scenarios are clusters, their folders; `chart` then holds them all
