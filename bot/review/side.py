"""One version of the repository, with its scenarios."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from bot.fetch.git_logins import GitLogins
from bot.git.tree import Tree, join
from bot.helm import program
from bot.helm.chart import repository_file
from bot.helm.dependencies.declared import turned_off
from bot.helm.fetcher import Fetcher
from bot.helm.inputs import Inputs, ReleaseSpec, gather
from bot.helm.values import assignment, of_set
from bot.kube import documents, fields
from bot.model import made_up
from bot.model.chart_file import ChartFile, loose_file
from bot.model.scenario import Project, Scenario
from bot.plumbing.cache import Cache, Memo
from bot.plumbing.errors import BadInput, OutOfReach


@dataclass(frozen=True)
class Workspace:
    """What every side and scenario of one run shares."""

    cache: Cache
    scratch: Path
    dependency_hosts: tuple[str, ...] | None
    logins: GitLogins
    memo: Memo = field(default_factory=Memo)

    @cached_property
    def fetcher(self) -> Fetcher:
        return Fetcher(self.dependency_hosts, self.cache, self.scratch, self.memo, self.logins)

    def helm(self, version: str | None) -> program.Helm:
        return self.memo(("helm", version), partial(program.find, version, self.cache))


@dataclass(frozen=True, eq=False)
class Side:
    tree: Tree
    project: Project
    workspace: Workspace
    values_from: Tree | None = None  # holds the scenarios' values and fixtures, if `tree` does not

    def inputs(self, scenario: Scenario) -> Inputs:
        """BadInput if a file that it needs cannot be read or fetched."""
        if scenario.root_manifests:
            raise BadInput(f"{scenario.chart} is a cluster, not a chart")
        return self.workspace.memo((self, scenario), partial(self._gather, scenario))

    def fixtures(self, scenario: Scenario) -> tuple[ChartFile, ...]:
        return tuple(repository_file(self.values_from or self.tree, path) for path in scenario.fixtures)

    def chart_name(self, chart: str) -> str | None:
        path = join(chart, "Chart.yaml")
        return str(documents.mapping(self.tree.read(path)).get("name")) if self.tree.is_file(path) else None

    def _gather(self, scenario: Scenario) -> Inputs:
        build = partial(self.workspace.fetcher.git_chart, self.tree, scenario.chart, flux=False)
        try:
            files = build()
        except OutOfReach:
            files = build(off=turned_off(self.tree, scenario))
        helm = self.workspace.helm(scenario.helm)
        values = tuple(repository_file(self.values_from or self.tree, path) for path in scenario.values)
        layer = made_up.layer(scenario.made_up)
        values += (loose_file(documents.dump(layer).encode()),) if layer else ()
        spec = ReleaseSpec(scenario.release, files, values, _assignments(scenario), self.fixtures(scenario))
        return gather(spec, scenario.kube, helm, self.workspace.cache)


def _assignments(scenario: Scenario) -> tuple[str, ...]:
    """`--set` wins over any file, so what is made up in the place of one has to follow it."""
    own = of_set(scenario.set)
    again = [one for one in scenario.made_up if fields.get(own, one.keys) is not fields.MISSING]
    return *scenario.set, *(
        assignment(one.keys, one.value) for one in again if isinstance(one.value, int | str)
    )


# What a job reads: its scenario at "base", at "head", and at "ref NAME" for each `upgrade_from`.
Sides = Mapping[str, tuple[Side, Scenario]]
