"""Which findings have one cause, and which break one rule in several places. Reports tell those as one.

Nothing here changes a finding's fingerprint, severity or state.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from bot.kube.fields import FieldPath
from bot.model.findings import Finding, Location, Occurrence
from bot.plumbing.cache import key


@dataclass(eq=False)
class _Member:
    finding: Finding
    occurrences: Sequence[Occurrence]
    cause: list["_Member"] = field(default_factory=list)  # those with its cause, the worst first

    @property
    def scope(self) -> Hashable:
        """What is new is never grouped with what is old or waived."""
        return self.finding.state, self.finding.waiver

    @property
    def origins(self) -> set[Location]:
        """The lines that draw its values, or that the change edited."""
        lines = (one.lines for one in self.occurrences if self.finding.state == "new")
        return {one.origin for one in lines if one and one.origin}


def with_causes(groups: Sequence[tuple[Finding, Sequence[Occurrence]]]) -> list[Finding]:
    """The findings in their order, each with `lead` and `cause`."""
    members = [_Member(*group) for group in groups]
    # Among equals, a finding in a release leads: its remedy suits what really deploys the chart.
    ranked = sorted(members, key=lambda member: (member.finding.order, not member.finding.release))
    _join(ranked)
    leads: dict[Hashable, list[str]] = defaultdict(list)
    for member in ranked:
        if member.cause[0] is member:
            leads[_rule(member)].append(member.finding.fingerprint)
    # The id of several places changes when one is added, so a waiver never covers a place that nobody saw.
    ids = {rule: key(sorted(each))[:12] if each[1:] else each[0] for rule, each in leads.items()}
    return [
        replace(one.finding, lead=one.cause[0].finding.fingerprint, cause=ids[_rule(one.cause[0])])
        for one in members
    ]


def _join(ranked: list[_Member]) -> None:
    """A finding joins the worst cause that it is linked to. It never joins two more severe ones."""
    position = {member: index for index, member in enumerate(ranked)}
    for member, linked in _links(ranked):
        leads = sorted({other.cause[0] for other in linked}, key=position.__getitem__)
        peers = [lead for lead in leads[1:] if lead.finding.severity == member.finding.severity]
        cause = leads[0].cause if leads else []
        for joining in [*(one for lead in peers for one in lead.cause), member]:
            cause.append(joining)
            joining.cause = cause


def _links(ranked: list[_Member]) -> Iterator[tuple[_Member, list[_Member]]]:
    """Each finding, with those before it that show a sign of the same cause."""
    by_sign: dict[Hashable, list[_Member]] = defaultdict(list)
    by_object: dict[Hashable, list[tuple[FieldPath, _Member]]] = defaultdict(list)
    repeated = _repeated([member.finding for member in ranked])
    for member in ranked:
        signs = {(member.scope, sign) for sign in _signs(member)}
        signs |= {(member.scope, fault) for fault in repeated & {_fault(member.finding)}}
        fields = {
            ((member.scope, member.finding.chart, one.identity[:5]), path)
            for one in member.occurrences
            if one.object and not one.gap and one.pointer.object in (None, one.object)
            if (path := one.pointer.field or one.field)
        }
        linked = [other for sign in signs for other in by_sign[sign]]
        for name, path in fields:
            linked += [
                other
                for theirs, other in by_object[name]
                if path[: len(theirs)] == theirs[: len(path)] and _may_share(member, other)
            ]
        yield member, linked
        for sign in signs:
            by_sign[sign].append(member)
        for name, path in fields:
            by_object[name].append((path, member))


def _repeated(findings: Sequence[Finding]) -> set[Hashable]:
    """The faults of a chart that is checked on its own, and again in a release of it."""
    alone = {_fault(one) for one in findings if one.location and not one.release and not one.of_cluster}
    return alone & {_fault(one) for one in findings if one.release}


def _fault(finding: Finding) -> Hashable:
    """What stays the same when its chart is released in another namespace, or by something else."""
    place = finding.location
    names = None if place and place.line else frozenset((one.kind, one.name) for one in finding.objects)
    return finding.policy, finding.message, place, names


def _signs(member: _Member) -> Iterator[Hashable]:
    faults = [one for one in member.occurrences if not one.gap]
    yield from ((member.finding.chart, one.subject) for one in faults if one.subject)
    if (finding := member.finding).of_cluster and finding.location:  # in a file that clusters share
        yield (
            finding.policy,
            finding.severity,
            finding.message,
            finding.details,
            finding.location,
            finding.objects,
            finding.field,
        )
    # What is said of a whole object stands at the line of its name, whatever the cause.
    if any(one.field or one.pointer.field or one.pointer.drawn_by for one in faults):
        yield from member.origins


def _may_share(member: _Member, another: _Member) -> bool:
    """Whether two findings about one field can be two views of one fault."""
    if member.origins and another.origins and member.origins.isdisjoint(another.origins):
        return False
    one, other = member.finding, another.finding
    # What one policy tells apart within a scenario is apart.
    return one.policy != other.policy or set(one.scenarios).isdisjoint(other.scenarios)


def _rule(lead: _Member) -> Hashable:
    finding = lead.finding
    rule = lead.occurrences[0].rule or (finding.chart, finding.message, finding.remedy)
    return lead.scope, finding.policy, finding.severity, rule
