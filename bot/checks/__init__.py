"""What a check consists of. Each is one module or folder here, named like the check, that defines `CHECK`."""

import importlib
import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, NamedTuple

from bot.git.tree import Tree
from bot.helm.inputs import ReleaseSpec
from bot.helm.release import LoadedChart
from bot.kube.fields import FieldPath
from bot.model.findings import Occurrence
from bot.model.messages import Messages
from bot.model.policy import Policy
from bot.model.scenario import Scenario
from bot.model.snapshot import Rehearsal
from bot.model.steps import Step
from bot.plumbing.cache import Cache, Memo

Mentions = Callable[[str], bool]  # whether the chart's templates or values match a regular expression
Notes = Mapping[Scenario, Any]  # what `note` gave for each scenario


@dataclass(frozen=True)
class Change:
    """One scenario before and after. To learn what is old, a check is also given the base as a head alone."""

    head: Rehearsal
    base: Rehearsal | None
    head_files: Tree
    base_files: Tree | None
    render: Callable[[ReleaseSpec], LoadedChart]  # a check's only effect: a chart, ready for further renders
    memo: Memo  # shared by all jobs of a run
    adds_scenario: bool = False  # `base` is then the base's chart under the head's values


class SourceFiles(NamedTuple):
    """The repository's files on one side."""

    tree: Tree
    cache: Cache
    notes: Notes
    peers: Sequence[Policy]  # the active policies of the same check


@dataclass(frozen=True)
class Check:
    name: str
    page: str | None  # its page in the manual: the module's docstring
    messages: Messages
    steps: tuple[str, ...]  # those that it reads when the policy names none
    remedy: str  # what to do about a finding, when neither the policy nor the message says
    parameters: dict[str, Any] = field(  # the JSON Schema of a policy's `with`
        default_factory=lambda: {"type": "object", "properties": {}, "additionalProperties": False}
    )
    # Faults in what was rendered, failures to render, or gaps in what a review covered.
    reports: Literal["faults", "failures", "gaps"] = "faults"
    hides_values: bool = False  # excerpts leave out a line's value, which no render has shown to be no secret
    # What is wrong with a `with` that fits the schema, and where.
    validate: Callable[[Mapping[str, Any]], Iterable[tuple[FieldPath, str]]] = lambda _: ()
    # Further renders that it needs. The base and the head both get those that either asks for.
    probes: Callable[[Scenario, Policy, Mentions], Iterable[Step]] = lambda *_: ()
    # One scenario. It reads steps with `change.head.at(policy.steps)`.
    check: Callable[[Change, Policy], Iterable[Occurrence]] = lambda *_: ()
    # Whether the policy's own selectors match anything in this scenario.
    selects: Callable[[Rehearsal, Policy], bool] = lambda *_: True
    # JSON for `across` and `sources`, since scenarios may be rehearsed on different workers.
    note: Callable[[Rehearsal, Policy], Any] | None = None
    across: Callable[[Notes, Policy], Iterable[tuple[Scenario, Occurrence]]] = lambda *_: ()
    sources: Callable[[SourceFiles, Policy], Iterable[tuple[Scenario | None, Occurrence]]] | None = None


@cache
def names() -> tuple[str, ...]:
    return tuple(sorted(found.name.replace("_", "-") for found in pkgutil.iter_modules(__path__)))


@cache
def named(name: str) -> Check:
    check: Check = importlib.import_module(f"{__name__}.{name.replace('-', '_')}").CHECK
    return check
