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
from bot.kube.objects import Body
from bot.model.findings import Coverage, Occurrence
from bot.model.messages import Messages
from bot.model.policy import Policy
from bot.model.scenario import Pair, Project, Scenario
from bot.model.snapshot import Rehearsal, Snapshot
from bot.plumbing.cache import Cache, Memo
from bot.project.config import ConfigFile

Notes = Mapping[Scenario, Any]  # what `note` gave for each scenario


@dataclass(frozen=True, eq=False)
class Change:
    """One scenario before and after. To find old faults, a check also runs with the base as `head`."""

    head: Rehearsal
    base: Rehearsal | None
    head_files: Tree
    base_files: Tree | None
    render: Callable[[ReleaseSpec], LoadedChart]  # a check's only effect: a chart, ready for further renders
    memo: Memo  # shared by all jobs of a run
    # By API version and kind, from the catalogs that the config lists. BadInput if one cannot be read.
    definition: Callable[[str, str], Body | None] = lambda *_: None
    adds_scenario: bool = False  # `base` is then the base's chart under the head's values
    # If the scenario's names are made up: its install under those that it usually has.
    usual_names: Callable[[], Snapshot | None] = lambda: None


class Version(NamedTuple):
    """One side of the whole repository."""

    tree: Tree
    project: Project
    notes: Notes  # under the head's name for each scenario
    derived: Notes  # those of the scenarios that daytwo made up


class PolicyFiles(NamedTuple):
    """What is wrong with the repository's own policies."""

    idle: tuple[tuple[str, bool], ...] = ()  # files that define no policy, each with whether it is empty
    broken: str = ""  # as the change leaves them
    broken_at_target: str = ""


@dataclass(frozen=True)
class Overview:
    """The whole change, once all its scenarios are judged. A check also runs with the base as `head`."""

    head: Version
    base: Version | None
    peers: Sequence[Policy]  # the active policies of the same check
    pairs: Sequence[Pair]  # the scenarios that were asked for
    config: ConfigFile | None  # the head's
    policy_files: PolicyFiles
    is_whole: bool  # no option narrowed the run
    render: Callable[[Scenario, str], Snapshot | None]  # a check's only effect: the head at a step
    cache: Cache
    memo: Memo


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
    rank: int = 0  # among findings of one severity with one cause, the one with the lowest leads
    quotes_source: bool = False  # its messages show the line, so it needs no excerpt
    hides_values: bool = False  # excerpts leave out a line's value, which no render has shown to be no secret
    # What is wrong with a `with` that fits the schema, and where.
    validate: Callable[[Mapping[str, Any]], Iterable[tuple[FieldPath, str]]] = lambda _: ()
    # One scenario. It reads steps with `change.head.at(policy.steps)`.
    check: Callable[[Change, Policy], Iterable[Occurrence]] = lambda *_: ()
    # Whether the policy's own selectors match anything in this scenario.
    selects: Callable[[Rehearsal, Policy], bool] = lambda *_: True
    # JSON for `across`, since scenarios may be rehearsed on different workers.
    note: Callable[[Change, Policy], Any] | None = None
    # What shows only between scenarios, or in files. An occurrence in a file needs no scenario.
    across: Callable[[Overview, Policy], Iterable[tuple[Scenario | None, Occurrence]]] | None = None
    coverage: Callable[[Overview, Policy], Coverage] | None = None


@cache
def names() -> tuple[str, ...]:
    return tuple(sorted(found.name.replace("_", "-") for found in pkgutil.iter_modules(__path__)))


@cache
def named(name: str) -> Check:
    check: Check = importlib.import_module(f"{__name__}.{name.replace('-', '_')}").CHECK
    return check
