"""What a controller works with while the tree of one step is walked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from bot.deployers.charts import Charts
from bot.deployers.flux.sources import Sources
from bot.fetch.git_refs import GitRef
from bot.fetch.history import OWN_HISTORY
from bot.git.tree import Tree
from bot.helm.renderer import Variant
from bot.kube.objects import Body, Ref, Resource
from bot.kustomize.inputs import OutOfSight
from bot.model import unknown
from bot.model.request import ChartSource
from bot.model.scenario import Scenario
from bot.model.snapshot import Node, Snapshot
from bot.plumbing.cache import Cache, Memo
from bot.plumbing.errors import BadInput, OutOfReach


@dataclass(frozen=True)
class Context:
    snapshot: Snapshot  # only its root is known yet
    scenario: Scenario
    tree: Tree
    cache: Cache
    applied: dict[Ref, Resource] = field(default_factory=dict)  # by this step, so far
    charts: Charts | None = None  # None: no chart is rendered below the root
    selected: frozenset[Ref] | None = None  # the releases to render; None: all
    # The GitRepositories and Applications whose ref the change edits, each with its ref on this side.
    promoted: Mapping[Ref, GitRef] = field(default_factory=dict)
    unknown: set[str] = field(default_factory=set)  # as `Snapshot.unknown`, so far
    is_outline: bool = False  # only to learn what the tree reads, so nodes that name no others are not built
    variant: Variant = field(default_factory=Variant)
    memo: Memo = field(default_factory=Memo)  # shared by the steps of one side

    @cached_property
    def sources(self) -> Sources:
        known = self.applied, self.snapshot.before.objects
        return Sources(self.scenario, self.tree, self.memo, self.find, known, self._tree_at_ref)

    def _tree_at_ref(self, source: Ref) -> Tree:
        if source not in self.promoted or not self.charts:
            return self.tree
        return self.charts.tree(ChartSource(OWN_HISTORY, "", git_ref=self.promoted[source]), self.tree)

    def is_unknown(self, value: object) -> bool:
        return unknown.holds(value, self.unknown)

    def tree_of(self, source: Ref, path: str = ".") -> Tree | None:
        """The files of a Flux source that is this repository, or an artifact that is copied from it.

        `path` is a folder that is wanted of it, which may show that it is this repository.
        """
        self.sources.note(source, path)
        try:
            return self.sources.open(source)
        except OutOfReach:
            raise
        except (BadInput, OutOfSight):
            return None

    def renders(self, release: Ref) -> bool:
        """Whether the change can affect it, so that what it names is worth fetching."""
        return self.selected is None or release in self.selected

    def find(self, ref: Ref) -> Body | None:
        return self.applied[ref].body if ref in self.applied else self.snapshot.before.objects.get(ref)


class Controller(Protocol):
    """Applies the nodes that one kind of object names."""

    def watches(self, ref: Ref) -> bool: ...

    def add(self, owners: Sequence[Resource]) -> None: ...

    def reconcile(self) -> list[Node]:
        """Applies some of the nodes that wait, if any do. Their objects may be what the others need."""
