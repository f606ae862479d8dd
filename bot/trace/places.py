"""Of the lines behind a field, the one to edit, and those to name beside it."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from bot.analysis.edits import Edits
from bot.kube.fields import MISSING, FieldPath, get
from bot.kube.objects import Ref, Resource, is_application_set
from bot.kustomize.inputs import FILE_NAMES
from bot.model.findings import Location
from bot.model.snapshot import Snapshot
from bot.trace.leads import NAME, Drawn, Field, Lead, Trail

if TYPE_CHECKING:
    from bot.trace.tracer import Tracer

_MOST_RELATED = 3


class Target(NamedTuple):
    object: Ref
    path: FieldPath  # empty for the object as a whole
    drawn_by: tuple[str, ...] = ()  # if the value is unstable: the kinds of draws to blame, likeliest first
    is_note: bool = False  # not worth the render of a large chart


class Places(NamedTuple):
    leads: list[Lead]  # the line to edit comes first
    origin: Location | None = None  # the line that draws the value, or that the change edited
    is_edited: bool = False


class Step(NamedTuple):
    tracer: "Tracer"
    earlier: "Tracer | None"  # of the step that it follows
    since: Edits | None  # from the files of that step, if they are another commit's


def places(targets: Sequence[Target], step: Step, edits: Edits) -> list[Places]:
    found = {one: _trail(one, step, edits) for one in sorted(targets, key=lambda one: one.is_note)}
    trails = [found[target] for target in targets]
    draws = [_draws(trail, target) for trail, target in zip(trails, targets, strict=True)]
    # A checksum covers many draws, and `lookup` may keep some. The only draw of another field is not kept.
    known = {each[0].origin for each in draws if len(each) == 1}
    return [
        _chosen(trail, _blamed(each, known if trail.is_digest else (), edits), edits)
        for trail, each in zip(trails, draws, strict=True)
    ]


def _trail(target: Target, step: Step, edits: Edits) -> Trail:
    path = target.path or NAME
    resource = step.tracer.find(target.object)
    tracer = step.tracer if resource else step.earlier
    spelt = _spelling(step.tracer, resource, path, edits) if resource and target.path else []
    if not tracer or (
        (target.is_note or (spelt and not target.drawn_by)) and tracer.is_costly(target.object)
    ):
        return Trail(spelt)
    if resource and path[0] == "data" and get(resource.body, ("stringData", *path[1:])) is not MISSING:
        path = ("stringData", *path[1:])  # the API server stores it under `data`
    trail = step.tracer.trail(resource, path) if resource else Trail()
    if not any(edits.is_edited(lead.location) for lead in trail.leads):
        trail.leads[:0] = spelt
    if step.earlier and (not resource or get(resource.body, path) is MISSING):
        # The lines that wrote it before are not to blame, unless the change or a draw is behind them.
        removed = step.tracer.removed(step.earlier, target.object, path, step.since)
        trail.leads[:0] = [lead for lead in removed.leads if step.since and edits.is_edited(lead.location)]
        trail.draws += [one for one in removed.draws if one.cause == "condition"]
        trail.leads = trail.leads or removed.unlisted
        if not trail.leads and not step.since:
            trail.leads += [Lead(one.location, "condition") for one in trail.draws[:1]]
    return trail


def _spelling(tracer: "Tracer", resource: Resource, path: FieldPath, edits: Edits) -> list[Lead]:
    """The one edited line that spells the field's value, among the files that lead to its object.

    A generator, a transformer, or a chart that runs its values through `tpl` leaves no other trace of it.
    """
    field = Field(resource.body, path)
    if not isinstance(field.value, str | int | float) or isinstance(field.value, bool):
        return []
    lines = [one for file in dict.fromkeys(_files(tracer.snapshot, resource)) for one in edits.edited(file)]
    word = re.compile(rf"(?<![\w.-]){re.escape(str(field.value))}(?![\w.-])")
    found = [at for at, line in lines if field.is_in(line.partition(" #")[0])]
    found = found or [
        at for at, line in lines if len(str(field.value)) > 2 and word.search(line.partition("#")[0])
    ]
    return [Lead(at, "value") for at in found] if len(found) == 1 else []


def _files(snapshot: Snapshot, resource: Resource) -> Iterator[str]:
    """Values files, kustomizations, a generator's files and the manifests of the nodes above the object."""
    node = snapshot.node_of(resource)
    while True:
        is_generator = bool(node.id and is_application_set(node.id))
        yield from (one for one in sorted(node.inputs) if is_generator or one.endswith(FILE_NAMES))
        if not node.owner:
            break
        yield from [node.owner.source] if node.owner.source and not snapshot.node_of(node.owner).chart else []
        node = snapshot.node_of(node.owner)
    if chart := node.chart:
        yield from filter(None, (chart.paths.get("values.yaml"), *(path for path, _ in chart.values)))


def _draws(trail: Trail, target: Target) -> list[Drawn]:
    for cause in target.drawn_by:
        if found := [one for one in dict.fromkeys(trail.draws) if one.cause == cause]:
            return found[:1] if cause == "condition" else found
    return []


def _blamed(draws: list[Drawn], known: Collection[Location], edits: Edits) -> Drawn | None:
    """The draw to blame. None if there are several and nothing singles one out."""
    if len({one.origin for one in draws}) > 1:
        draws = [one for one in draws if edits.is_edited(one.location)] or draws
    if len({one.origin for one in draws}) > 1:
        return next((one for one in draws if one.origin in known), None)
    return draws[0] if draws else None


def _chosen(trail: Trail, drawn: Drawn | None, edits: Edits) -> Places:
    edited = [lead for lead in trail.leads if edits.is_edited(lead.location)][:1]
    certain = [lead for lead in trail.leads if lead.certain]
    first = [Lead(drawn.location, "condition" if drawn.cause == "condition" else "draw")] if drawn else []
    signer = [Lead(drawn.origin, "draw")] if drawn else []
    # A chart's version stands for all that changed in the chart, which is no single cause.
    causes = [lead.location for lead in edited if lead.role != "chart"]
    origin = drawn.origin if drawn else next(iter(causes), None)
    leads = distinct([*first, *edited, *signer, *certain])[: 1 + _MOST_RELATED]
    return Places(leads, origin, bool(leads) and edits.is_edited(leads[0].location))


def distinct(leads: Iterable[Lead]) -> list[Lead]:
    found: dict[Location, Lead] = {}
    for lead in leads:
        found.setdefault(lead.location, lead)
    return list(found.values())
