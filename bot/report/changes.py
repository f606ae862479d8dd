"""What changed, in full, in the lines of a diff."""

from collections.abc import Iterator, Sequence

from bot.analysis.changes.model import Change, EdgeChange, FieldChange, ObjectChange
from bot.plumbing.escaping import printable
from bot.plumbing.phrases import count
from bot.report import wording

SIGNS = {"added": "+", "removed": "-", "changed": "~"}
_COLORS = {"+": "32", "-": "31", "~": "33", "#": "1"}
_INLINE = 100


def summary(changes: Sequence[Change]) -> str:
    """Such as `1 object added, 3 changed; 1 edge removed`."""
    objects = {
        verb: {
            (change.chart, ref)
            for change in changes
            for part in change.objects
            if part.verb == verb
            for ref in part.objects
        }
        for verb in SIGNS
    }
    order = {
        "added": {(change.chart, edge) for change in changes for part in change.edges for edge in part.added},
        "removed": {
            (change.chart, edge) for change in changes for part in change.edges for edge in part.removed
        },
    }
    parts = []
    for noun, by_verb in (("object", objects), ("edge", order)):
        counts = [(len(found), verb) for verb, found in by_verb.items() if found]
        if counts:
            (number, verb), *rest = counts
            parts.append(", ".join([f"{count(number, noun)} {verb}", *(f"{n:,} {v}" for n, v in rest)]))
    return "; ".join(parts) or ("not all could be compared" if changes else "no object or edge")


def text(changes: Sequence[Change], color: bool = False) -> str:
    lines = []
    for change in changes:
        lines += [
            f"# {change.chart}: {', '.join(change.scenarios)}",
            *(f"  ({note})" for note in change.notes),
        ]
        lines += [line for part in change.edges for line in edge_lines(part)]
        lines += [line for part in change.objects for line in _object_lines(part, change)]
        lines.append("")
    lines = [printable(line) for line in lines]
    if color:
        lines = [f"\x1b[{_COLORS[line[0]]}m{line}\x1b[0m" if line[:1] in _COLORS else line for line in lines]
    return "\n".join([*lines, f"What changed: {summary(changes)}"]) + "\n"


def edge_lines(part: EdgeChange) -> Iterator[str]:
    yield f"  dependsOn, on {' and '.join(part.steps)}"
    signed = [*((edge, "-") for edge in part.removed), *((edge, "+") for edge in part.added)]
    labels = wording.labels(unit for (unit, _), _ in signed)
    for (unit, target), sign in sorted(signed, key=lambda pair: pair[0][0]):
        where = f"{target.namespace}/" if target.namespace and target.namespace != unit.namespace else ""
        yield f"{sign}   {labels[unit]} -> {where}{target.name}"


def only_on(part: ObjectChange, change: Change) -> str:
    return "" if part.steps == change.steps else f"on {' and '.join(part.steps)} only"


def _object_lines(part: ObjectChange, change: Change) -> Iterator[str]:
    only = f"  ({steps})" if (steps := only_on(part, change)) else ""
    yield from (f"{SIGNS[part.verb]} {name}{only}" for name in wording.labels(part.objects).values())
    yield from (line for field in part.fields for line in field_lines(field))


def field_lines(field: FieldChange) -> list[str]:
    signs, values = "".join(line[0] for line in field.lines), [line[2:] for line in field.lines]
    if sum(map(len, values)) <= _INLINE:
        if signs == "-+":
            return [f"    {field.field}: {values[0]} -> {values[1]}"]
        if signs in ("-", "+") and ": " not in values[0]:
            return [f"{signs}   {field.field}: {values[0]}"]
    return [f"    {field.field}", *(f"{line[0]}     {line[2:]}" for line in field.lines)]
