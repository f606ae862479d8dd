"""What a job hands back. It is JSON, to be cached and to travel between workers."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypedDict

from bot.model.findings import Occurrence, State
from bot.model.policy import Policy
from bot.model.scenario import Scenario


class Placement(NamedTuple):
    """An occurrence with its policy, chart and scenario, under the names that the head gives them."""

    policy: Policy
    chart: str | None
    scenario: str | None
    occurrence: Occurrence
    state: State = "new"

    @property
    def fault(self) -> tuple[str, str | None, tuple[str, ...]]:
        """The one identity of a fault: for base against head, for repeats, and in its fingerprint."""
        return self.policy.id, self.chart, self.occurrence.identity

    def but(self, **changes: Any) -> "Placement":
        """With these fields of its occurrence changed."""
        return self._replace(occurrence=replace(self.occurrence, **changes))


class SideResult(TypedDict):
    """What else is known of one side of a job. Policies go by `Policy.digest`."""

    notes: dict[str, Any]
    ran: list[str]  # the policies that judged it
    selected: list[str]  # those whose own selectors matched
    steps: list[str]  # those that rendered
    failed: bool
    asks_for_values: bool  # its install fails for lack of them
    fails_below: bool  # a node that its install names cannot be built
    skips_releases: bool  # some were not rendered, since the change cannot affect them
    deployed: list[str]  # the folders of the repository's templates that releases below the root rendered


class Outcome(TypedDict):
    found: list[Any]  # as `dumped`: compared with the base, graded and traced
    base: SideResult | None
    head: SideResult | None
    secrets: list[str]  # to hide in the findings that are made from notes and source files
    changes: Any
    rounds: list[tuple[list[Any], SideResult]]  # of a derived job: the further sets of values that it judged
    renders: int
    hits: int


def dumped(found: Iterable[Placement]) -> list[Any]:
    return [[one.policy.digest, one.state, one.occurrence.to_json()] for one in found]


def loaded(stored: Iterable[Any], policies: Mapping[str, Policy], scenario: Scenario) -> Iterator[Placement]:
    """Those of the given policies."""
    for digest, state, found in stored:
        if digest in policies:
            one = Occurrence.from_json(found)
            name = one.made_up[0] if one.made_up else scenario.name
            yield Placement(policies[digest], scenario.chart, name, one, state)


# Of a cluster that reads none of the changed files.
UNREACHED = Outcome(found=[], base=None, head=None, secrets=[], changes=None, rounds=[], renders=0, hits=0)
