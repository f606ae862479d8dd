"""What a rehearsal saw: all that checks get to read."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from bot.kube.fields import FieldPath
from bot.kube.kinds import CRD
from bot.kube.objects import Body, Ref, Resource, mapping_at
from bot.kube.redaction import Redactor
from bot.model import unknown
from bot.model.deployer import Deployer, Options
from bot.model.findings import Location
from bot.model.names import Names
from bot.model.request import ReleaseRequest
from bot.model.scenario import Scenario
from bot.model.steps import Step, StepId
from bot.model.usage import Usage
from bot.plumbing.errors import BadInput, OutOfReach, Skipped, Unknowable
from bot.plumbing.memoize import unlocked_property

_ASKS_FOR_VALUES = re.compile(
    r"execution error at|meet the specifications of the schema|nil pointer evaluating"
)


class Lookup(NamedTuple):
    """A `lookup` that a template made. An empty name asks for a list."""

    api_version: str
    kind: str
    namespace: str
    name: str
    found: bool


class Draw(NamedTuple):
    """A call of a random, clock or map-order function that a render made."""

    kind: Literal["chance", "clock", "order"]
    id: str  # the same in any commit that spells the call alike
    outcomes: int = 0  # how many values it can take, if that is known


UNSEEDED = Draw("chance", "unseeded")  # the chart could not be given stand-ins, so the real functions ran


class Failure(NamedTuple):
    message: str  # Helm's own words, less its warnings
    location: Location | None = None
    excerpt: str = ""  # the template's line
    remedy: str = ""  # set if the chart is not at fault: how to put what it needs within reach
    of_dependency: bool = False
    field: FieldPath = ()  # of the node's owner, if the fault is known to be there
    is_unknowable: bool = False  # nobody could check it before the merge, as with encrypted values
    is_partial: bool = False  # the node's objects are right, and only lack some others
    is_skipped: bool = False  # the change cannot affect it, so what it needs was not fetched
    hosts: tuple[str, ...] = ()  # that would have to be allowed

    @staticmethod
    def of(error: BadInput) -> "Failure":
        failure = Failure(str(error), of_dependency=error.of_dependency)
        if not isinstance(error, OutOfReach):
            return failure
        kinds = {"is_unknowable": isinstance(error, Unknowable), "is_skipped": isinstance(error, Skipped)}
        return failure._replace(remedy=error.remedy, hosts=error.hosts, **kinds)  # type: ignore[arg-type]

    @property
    def asks_for_values(self) -> bool:
        return bool(_ASKS_FOR_VALUES.search(self.message))

    @property
    def is_certain(self) -> bool:
        """Whether the real deployer would fail too."""
        return not self.remedy


def most_severe(failures: Sequence[Failure]) -> Failure | None:
    """The one that speaks for a node with several."""
    if not failures:
        return None
    worst = max(failures, key=lambda one: (one.is_certain, not one.is_skipped, not one.is_unknowable))
    hosts = tuple(dict.fromkeys(host for one in failures for host in one.hosts))
    return worst._replace(is_partial=all(one.is_partial for one in failures), hosts=hosts)


class Release(NamedTuple):
    """One run of Helm."""

    name: str
    namespace: str
    revision: int
    version: str = ""  # the chart's
    helm: str = ""  # the version of Helm
    lookups: tuple[Lookup, ...] = ()
    draws: frozenset[Draw] = frozenset()
    chart: str = ""  # the chart's name
    stored: str = ""  # the values in Helm's history, if `Inputs.stores` asks for them
    server_side: bool = False  # whether it has the server apply its objects


class Copy(NamedTuple):
    """What a chart rendered with some of its files replaced."""

    objects: list[tuple[str, Body]]  # each with its template, as Helm names it
    asked: list[str]  # the paths that Helm asked the cluster for


class RenderedChart(NamedTuple):
    """What a release was rendered from. Files are named as within the chart."""

    contents: Mapping[str, bytes]
    paths: Mapping[str, str]  # of the files that are in the repository
    values: tuple[tuple[str | None, bytes], ...]  # layers, each with its path if it is in the repository
    assignments: tuple[str, ...]
    usage: Usage
    render_with: Callable[[Mapping[str, bytes]], Copy | None]  # at the same step; None if that fails


@dataclass(frozen=True, eq=False)
class Node:
    """One node of the tree, at one step: a Helm release, a Kustomization or an Application."""

    deployer: Deployer
    owner: Resource | None = None  # the object that names the node; None for the root
    objects: tuple[Resource, ...] = ()  # in order; duplicates are kept
    release: Release | None = None
    failure: Failure | None = None  # why its objects are not known, or not all of them
    request: ReleaseRequest | None = field(default=None, kw_only=True)  # for a release below the root
    reads: Body = field(
        default_factory=dict, kw_only=True
    )  # what decides its objects besides its spec and files
    # The paths in this repository that it reads, or would read if it could be built. A folder stands for
    # all that is below it.
    inputs: frozenset[str] = field(default=frozenset(), kw_only=True)
    # `idle`: nothing new was asked for, so nothing is written. `reinstalled`: the old release is uninstalled
    # first.
    state: Literal["applied", "idle", "reinstalled"] = field(default="applied", kw_only=True)
    chart: RenderedChart | None = field(default=None, kw_only=True)
    outside: tuple[str, ...] = field(
        default=(), kw_only=True
    )  # the files that kustomize's restrictor refuses

    @property
    def id(self) -> Ref | None:
        return self.owner.ref if self.owner else None

    @property
    def source(self) -> str | None:
        """The file that names its chart's version, or else the node."""
        holder = self.request.version_at[0] if self.request and self.request.version_at else None
        return next((one.source for one in (holder, self.owner) if one and one.source), None)

    @property
    def spec(self) -> Body:
        return self.owner.body if self.owner else {}

    @property
    def is_built(self) -> bool:
        """Whether an object that it had and now lacks has left it, as far as that object was in sight."""
        return not self.failure or self.failure.is_partial

    @property
    def is_skipped(self) -> bool:
        return bool(self.failure and self.failure.is_skipped)

    @property
    def asked(self) -> Body:
        """All that decides its objects, but for the files among its `inputs`."""
        spec = {
            key: one for key, one in mapping_at(self.spec, "spec").items() if key not in self.deployer.timing
        }
        return {"spec": self.request.compared if self.request else spec, "reads": self.reads}

    @property
    def is_upgrade(self) -> bool:
        return bool(self.release and self.release.revision > 1)

    @property
    def options(self) -> Options:
        return self.deployer.options(self.spec, self.is_upgrade)

    def writes_crd(self, exists: bool) -> bool:
        """Whether an object of crds/ is written. Under server-side apply, creating one overwrites it."""
        when, policy = self.deployer.applies_crds, self.options.crds
        if policy == "Skip" or (when == "on install" and self.is_upgrade):
            return False
        overwrites = when == "always" or policy == "CreateReplace"
        return not exists or overwrites or bool(self.release and self.release.server_side)

    @property
    def manifest(self) -> tuple[Resource, ...]:
        return tuple(resource for resource in self.objects if resource.role == "manifest")

    @property
    def held(self) -> tuple[Resource, ...]:
        """What it does not prune. With no release history, hooks and crds/ are objects like the rest."""
        return self.manifest if self.deployer.has_history else self.objects


@dataclass(frozen=True)
class Cluster:
    """The objects that exist, as an API server would store them."""

    objects: Mapping[Ref, Body] = field(default_factory=dict)
    inventories: Mapping[Ref, tuple[Ref, ...]] = field(default_factory=dict)  # of the nodes below the root

    @unlocked_property
    def by_kind(self) -> Mapping[tuple[str, str], Mapping[Ref, Body]]:
        """By group and kind, less the objects that were sent to other clusters."""
        found: dict[tuple[str, str], dict[Ref, Body]] = {}
        for ref, body in self.objects.items():
            if not ref.cluster:
                found.setdefault((ref.group, ref.kind), {})[ref] = body
        return found

    @property
    def crds(self) -> Mapping[Ref, Body]:
        of_kinds = (objects for (_, kind), objects in self.by_kind.items() if kind == CRD)
        return {ref: body for objects in of_kinds for ref, body in objects.items()}


class Walked(NamedTuple):
    nodes: Mapping[Ref, Node]
    unknown: frozenset[str] = frozenset()


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The tree at one step. The nodes below the root are worked out when first read, which is costly."""

    step: Step
    before: Cluster
    previous: "Snapshot | None"  # the step that it follows: the base's install, for `upgrade`
    root: Node
    walk: Callable[["Snapshot"], "Walked"] = lambda _: Walked({})
    again: Callable[[], "Snapshot | None"] = lambda: None  # under another seed, rendered when asked for
    is_deep: Callable[[], bool] = lambda: False  # whether Helm also renders below the root

    @unlocked_property
    def children(self) -> Mapping[Ref, Node]:
        """Every node below the root, at any depth, in the order in which they are applied."""
        return self.walk(self).nodes

    @property
    def nodes(self) -> list[Node]:
        return [self.root, *self.children.values()]

    @property
    def unknown(self) -> frozenset[str]:
        """The names of the values that could not be known; see bot/model/unknown.py."""
        return self.walk(self).unknown

    def is_unknown(self, value: object) -> bool:
        return unknown.holds(value, self.unknown)

    @property
    def draws(self) -> frozenset[Draw]:
        return frozenset(draw for node in self.releases if node.release for draw in node.release.draws)

    @property
    def release(self) -> Release:
        assert self.root.release
        return self.root.release

    @property
    def failure(self) -> Failure | None:
        return None if self.root.is_built else self.root.failure

    @property
    def releases(self) -> list[Node]:
        """The nodes that Helm rendered, the root first."""
        below = self.children.values() if not self.failure and self.is_deep() else ()
        return [self.root, *(node for node in below if node.release)]

    @property
    def rendered(self) -> tuple[Resource, ...]:
        """What Helm rendered, at any depth."""
        return tuple(one for node in self.releases for one in node.objects)

    @property
    def manifest(self) -> tuple[Resource, ...]:
        return tuple(one for one in self.rendered if one.role == "manifest")

    @property
    def lookups(self) -> tuple[Lookup, ...]:
        return tuple(lookup for node in self.releases if node.release for lookup in node.release.lookups)

    @unlocked_property
    def below(self) -> tuple[Resource, ...]:
        return tuple(one for node in self.children.values() for one in node.objects)

    @unlocked_property
    def unseen(self) -> Mapping[Ref, Failure]:
        """The nodes below the root whose objects are not all known."""
        return {id: node.failure for id, node in self.children.items() if node.failure}

    @unlocked_property
    def unbuilt(self) -> frozenset[Ref]:
        """Those of them of which nothing is known."""
        return frozenset(id for id, node in self.children.items() if not node.is_built)

    @unlocked_property
    def newly_unseen(self) -> frozenset[Ref]:
        """Those that have just come, just gone out of sight, or lack something else than before."""
        before = self.previous.unseen if self.previous else {}
        return frozenset(
            id
            for id, failure in self.unseen.items()
            if id not in before or (failure.is_partial and failure.message != before[id].message)
        )

    @unlocked_property
    def objects(self) -> tuple[Resource, ...]:
        return self.root.objects + self.below

    @unlocked_property
    def by_ref(self) -> Mapping[Ref, Resource]:
        return {resource.ref: resource for resource in self.objects}

    @unlocked_property
    def opaque(self) -> Mapping[Ref, Failure]:
        """The unseen nodes that may hold any object. A chart is taken to stay in its namespace."""
        return {
            id: failure for id, failure in self.unseen.items() if not self.children[id].deployer.runs_helm
        }

    def release_of(self, resource: Resource) -> Node | None:
        """The HelmRelease or Application that an object comes from."""
        node = self.node_of(resource)
        while node.owner and not node.deployer.runs_helm and node.owner.applier != node.id:
            node = self.node_of(node.owner)
        return node if node.owner and node.deployer.runs_helm else None

    def node_of(self, resource: Resource) -> Node:
        return self.children[resource.applier] if resource.applier else self.root


@dataclass(frozen=True, eq=False)
class Rehearsal:
    """One scenario on one side. A step that follows a failed one is absent."""

    scenario: Scenario
    kube: str
    snapshots: Mapping[str, Snapshot]  # by step name: failed ones and `upgrade from REF` too
    names: Names = field(default_factory=Names)
    gaps: tuple[tuple[StepId, str], ...] = ()  # steps that could not be rehearsed as asked, and why
    no_start: Mapping[StepId, Failure] = field(default_factory=dict)  # upgrades whose older side fails
    redactor: Redactor = field(default_factory=Redactor)  # knows the secrets of both sides
    altered: frozenset[Ref] | None = None  # the releases that the change alters; None: there is no base
    render: Callable[[Step], Snapshot | None] = lambda _: None

    def further(self, *steps: Step) -> "Rehearsal":
        """With those steps too, which only a check's own findings may turn out to need."""
        made = {step.name: self.snapshots.get(step.name) or self.render(step) for step in steps}
        return replace(self, snapshots={**self.snapshots, **{name: one for name, one in made.items() if one}})

    def get(self, step: str) -> Snapshot | None:
        """The step's render, if it was made and succeeded."""
        snapshot = self.snapshots.get(step)
        return snapshot if snapshot and not snapshot.failure else None

    def at(self, steps: Iterable[str], failed: bool = False) -> Iterator[Snapshot]:
        """The renders of those steps that succeeded (or failed); `upgrade` stands for every upgrade."""
        wanted = set(steps)
        for snapshot in self.snapshots.values():
            if (
                snapshot.step.id.step in wanted
                and not snapshot.step.probes
                and bool(snapshot.failure) == failed
            ):
                yield snapshot
