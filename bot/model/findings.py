"""What checks yield, and what reports show."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from bot.kube.fields import FieldPath
from bot.kube.objects import Ref, Resource

Severity = Literal["error", "warning", "info"]
State = Literal["new", "existing", "fixed", "waived"]
Verdict = Literal["pass", "fail", "error"]
DoubtKind = Literal[
    "unknown-values",
    "unseen",
    "not-evaluated",
    "made-up-values",
    "other-names",
    "base-values",
    "reuse-values",
    "base-fails",
]
# A line's part in a finding. docs/reports.md explains each.
Role = Literal["template", "value", "draw", "condition", "include", "manifest", "patch", "chart", "also"]

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")
STATES: tuple[State, ...] = ("new", "existing", "waived", "fixed")


class StepId(NamedTuple):
    step: str  # a key of `steps.STEPS`
    from_ref: str | None = None  # it follows that `upgrade_from` ref's step, not this side's
    probe: str | None = None  # tells apart the variations of the step that checks ask for

    def __str__(self) -> str:
        origin = f" from {self.from_ref}" if self.from_ref else ""
        return f"{self.step}{origin}#{self.probe}" if self.probe else f"{self.step}{origin}"


class Location(NamedTuple):
    path: str  # from the repository's root
    line: int | None = None  # only when certain

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


class Excerpt(NamedTuple):
    """A line's text, redacted."""

    text: str
    before: str | None = None  # as the base has it, if the change edited it in place


class Place(NamedTuple):
    location: Location
    role: Role
    excerpt: Excerpt


class Lines(NamedTuple):
    """Where an occurrence stands in the repository."""

    places: tuple[Place, ...]  # the line to edit comes first
    origin: Location | None = None  # the line that draws the value, or that the change edited
    is_edited: bool = False
    suggestion: str | None = None  # the first line, corrected

    @staticmethod
    def from_json(stored: Sequence[Any]) -> "Lines":
        places, origin, *rest = stored
        found = tuple(Place(Location(*at), role, Excerpt(*excerpt)) for at, role, excerpt in places)
        return Lines(found, origin and Location(*origin), *rest)


class Pointer(NamedTuple):
    """What a check tells the search for an occurrence's line. It is no part of its identity."""

    field: FieldPath = ()  # finer than the occurrence's own
    # For an unstable value, what to blame, the likeliest first: `chance`, `clock`, `order`, `revision`,
    # `install` (.Release.IsInstall or IsUpgrade), `lookup`, or a `condition` that reads any of these.
    drawn_by: tuple[str, ...] = ()
    correction: tuple[str, ...] = ()  # the wrong word and the right one, if that fix is certain
    object: Ref | None = None  # the one whose field it is, if that is not the occurrence's
    removed: bool = False  # the head lacks the object, so only the upgrade can show what removed it


class Waiver(NamedTuple):
    """Why a finding is waived."""

    reason: str
    by: str  # where the waiver stands, as `file:line`, or the name of the user who gave it
    expires: str | None = None  # ISO date


class Doubt(NamedTuple):
    """A reason why an occurrence may be no fault of the change. bot/policy/grade.py says what follows."""

    kind: DoubtKind
    about: str = ""  # what it rests on, such as the name of a Secret


@dataclass(frozen=True)
class Occurrence:
    """One fault, in one place, at one step of one scenario. It is data: the check's messages word it.

    Against the base it is known by `step`, `object`, `field` and `key`, so those hold no line
    numbers and no rendered values. Occurrences with the same `code`, `severity`, `cause` and `field`
    (and `location`, when it has a line) are one finding, which lists all their objects and shows the
    first one's `evidence`.
    """

    code: str
    severity: Severity
    step: StepId | None = None
    object: Ref | None = None
    field: FieldPath = ()
    cause: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # JSON: the facts that define it
    evidence: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # JSON: further facts
    key: str = ""  # what else tells it from its neighbours. Fingerprints hold it, so never reword one.
    location: Location | None = None
    suggestion: str | None = None  # the whole line at `location`, corrected
    gap: bool = False  # something could not be checked; a policy's `severity` leaves it alone
    waiver: Waiver | None = None
    together: bool | str = False  # group it by this instead of by field and line
    subject: str = ""  # findings of any check that have the same one have one cause
    rule: str = ""  # findings of a policy that have the same one are one rule, broken in several places
    is_old: bool | None = None  # set if the check knows that better than a comparison of identities would
    unchecked: str = ""  # of a gap in what the change touches: a few words for the headline
    identity: tuple[str, ...] = ()  # set by the review from object, field and key; the same on both sides
    release: Ref | None = None  # the HelmRelease or Application that the object comes from
    pointer: Pointer = dataclasses.field(default_factory=Pointer)
    doubts: tuple[Doubt, ...] = ()
    lines: Lines | None = None  # set by the review, for what is new
    made_up: tuple[str, Any] | None = None  # the name of the least scenario that shows it, and its values

    def doubted(self, kind: DoubtKind, about: str = "") -> "Occurrence":
        return replace(self, doubts=(*self.doubts, Doubt(kind, about)))

    def on(self, resource: Resource) -> "Occurrence":
        """About that object, and located in the file that it comes from."""
        return replace(self, object=resource.ref, location=in_file(resource.source))

    def with_evidence(self, **facts: Any) -> "Occurrence":
        return replace(self, evidence={**self.evidence, **facts})

    def pointing(self, field: FieldPath = (), **more: Any) -> "Occurrence":
        return replace(self, pointer=Pointer(field, **more))

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))

    @staticmethod
    def from_json(stored: Mapping[str, Any]) -> "Occurrence":
        records = {"step": StepId, "object": Ref, "release": Ref, "location": Location, "waiver": Waiver}
        values = {**stored, "field": tuple(stored["field"]), "identity": tuple(stored["identity"])}
        values |= {name: record(*stored[name]) for name, record in records.items() if stored[name]}
        field, drawn_by, correction, ref, *more = stored["pointer"]
        values["pointer"] = Pointer(
            tuple(field), tuple(drawn_by), tuple(correction), ref and Ref(*ref), *more
        )
        values["doubts"] = tuple(Doubt(*one) for one in stored["doubts"])
        values["lines"] = stored["lines"] and Lines.from_json(stored["lines"])
        return Occurrence(**values)


def emptied_field(ref: Ref, path: FieldPath) -> str:
    """The `subject` of whatever tells that the field has lost its value."""
    return f"emptied {ref} {path}"


def absent(kind: str, namespace: str, name: str) -> str:
    """The `subject` of whatever follows from that object not being there."""
    return f"no {kind}/{namespace}/{name}"


def in_file(path: str | None) -> Location | None:
    return Location(path) if path else None


@dataclass(frozen=True)
class Finding:
    policy: str
    check: str
    severity: Severity
    state: State
    message: str
    remedy: str
    fingerprint: str
    chart: str | None = None
    scenarios: tuple[str, ...] = ()
    steps: tuple[str, ...] = ()
    objects: tuple[Ref, ...] = ()
    field: str | None = None
    location: Location | None = None
    details: tuple[str, ...] = ()
    suggestion: str | None = None
    waiver: Waiver | None = None
    code: str = ""  # that of its occurrences
    is_gap: bool = False  # it is about something that was not checked
    release: Ref | None = None
    excerpt: Excerpt | None = None  # of `location`
    related: tuple[Place, ...] = ()
    of_cluster: bool = False  # `chart` is a cluster's folder
    is_rule: bool = False  # it is one rule, so each of its lines is a place to edit
    rank: int = 0  # its check's
    values: Any = None  # the fewest made-up values that show it
    lead: str = ""  # the fingerprint of the worst finding that is mended by the same edit
    cause: str = ""  # shared by all that is told as one: `lead`, or an id for a rule's several places
    # Only `report.once` fills these, in the finding that stands for the others.
    consequences: tuple["Finding", ...] = ()
    elsewhere: tuple["Finding", ...] = ()

    @property
    def order(self) -> tuple[int, int]:
        """The worst comes first."""
        return SEVERITIES.index(self.severity), self.rank

    @property
    def blocks(self) -> bool:
        return self.state == "new" and self.severity == "error"


@dataclass(frozen=True)
class Stats:
    charts: int = 0
    scenarios: int = 0
    unchecked: int = 0  # those that do not even install, whether that is new, old or waived
    renders: int = 0
    cache_hits: int = 0
    base_scenarios: int = 0
    clusters: int = 0
    unreached: int = 0  # further clusters and scenarios, which read none of the changed files

    @property
    def roots(self) -> int:
        return self.charts + self.clusters + self.unreached


class Share(NamedTuple):
    touches: int = 0
    checked: int = 0


class Coverage(NamedTuple):
    """How much of what the change touches was checked."""

    files: Share = Share()  # those that deploy something, or look so
    releases: Share = Share()
    lines: Share = Share()  # of templates


@dataclass(frozen=True)
class Report:
    findings: tuple[Finding, ...] = ()  # by state, then severity
    stats: Stats = Stats()
    head: str | None = None  # commit; None for a working tree
    base: str | None = None
    error: str | None = None  # why the run itself failed
    advisory: bool = False  # `mode: advisory`: the bot reports without blocking
    changes: tuple[Any, ...] = ()  # what the change does to objects and edges, as bot.analysis.changes has it
    if_merged: "Report | None" = None  # the bot only: under the policies as the merge request edits them
    unchecked: tuple[str, ...] = ()  # what the change touches and daytwo did not check, each in a few words
    coverage: Coverage = dataclasses.field(default_factory=Coverage)
    merged: bool = False  # it judges the merge of `head` into `base`
    conflict: str | None = None  # why it judges `head` alone instead

    @property
    def is_empty(self) -> bool:
        """Whether there was nothing to check, on either side."""
        found = any(not finding.is_gap or finding.blocks for finding in self.findings)
        return not (
            self.error or self.stats.scenarios or self.stats.base_scenarios or self.stats.unreached or found
        )

    @property
    def verdict(self) -> Verdict:
        if self.error is not None:
            return "error"
        return "fail" if any(finding.blocks for finding in self.findings) else "pass"
