"""What changed in one chart, in all its scenarios together, as lines of a diff: the most important first."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from bot.analysis.changes.model import WHOLE, Change, FieldChange, Topic, Verb
from bot.kube.objects import Ref
from bot.plumbing.phrases import count, some
from bot.report import changes, wording

_SECTION_LINES = 10
_FIELD_LINES = 8
_NAMES = 3


class _Row(NamedTuple):
    """One thing that happens to one object."""

    verb: Verb
    ref: Ref
    field: FieldChange | None
    scenarios: tuple[str, ...]
    steps: str  # empty for all


def first(lines: Sequence[str], most: int) -> list[str]:
    if len(lines) <= most + 1:
        return list(lines)
    return [*lines[:most], f"  … {count(len(lines) - most, 'more line')}"]


class Highlights:
    def __init__(self, of_chart: Sequence[Change]) -> None:
        self._changes = of_chart
        self.scenarios = list(dict.fromkeys(name for change in of_chart for name in change.scenarios))
        # All the objects of an added or removed scenario would be listed, though none of them need be new.
        whole = {name for one in of_chart if set(one.notes) & set(WHOLE.values()) for name in one.scenarios}
        notes = {note for change in of_chart for note in change.notes}
        if len(notes) == 1 and whole == set(
            self.scenarios
        ):  # there is nothing else to tell, as of a new chart
            whole = set()
        self._compared = [name for name in self.scenarios if name not in whole]
        self._rows = [
            _Row(part.verb, ref, field, scenarios, changes.only_on(part, change))
            for change in of_chart
            if (scenarios := tuple(name for name in change.scenarios if name not in whole))
            for part in change.objects
            for ref in part.objects
            for field in part.fields or [None]
        ]
        self._labels = wording.labels(row.ref for row in self._rows)

    def lines(self) -> list[str]:
        """Each section has room of its own, so that a hundred new objects cannot hide a removed one."""
        sections = (
            self._notes(),
            self._versions(),
            self._version_labels(),
            self._images(),
            self._objects("added"),
            self._objects("removed"),
            self._edges(),
            self._restarts(),
            self._schemas(),
        )
        return [line for section in sections for line in first(list(section), _SECTION_LINES)]

    def other_fields(self) -> list[list[str]]:
        """A part for each set of objects that change alike."""
        holders = defaultdict(list)
        for field, rows in self._by_field("field").items():
            for where, refs in self._by_place(rows).items():
                holders[tuple(refs), where].append(field)
        return [
            [f"~ {self._names(refs)}{where}"]
            + [line for field in fields for line in first(changes.field_lines(field), _FIELD_LINES)]
            for (refs, where), fields in holders.items()
        ]

    def _notes(self) -> Iterator[str]:
        for change in self._changes:
            for note in change.notes:
                if verb := next((verb for verb, words in WHOLE.items() if words == note), None):
                    yield f"{changes.SIGNS[verb]} scenario {some(change.scenarios, _NAMES)}"
                else:
                    yield f"  ({note}){self._where(change.scenarios)}"

    def _versions(self) -> Iterator[str]:
        for version in dict.fromkeys(change.version for change in self._changes if change.version):
            yield f"~ chart version: {' -> '.join(version)}"
        for field, rows in self._by_field("version").items():
            for where, refs in self._by_place(rows).items():
                yield f"~ {self._names(refs)}: {' -> '.join(_values(field))}{where}"

    def _version_labels(self) -> Iterator[str]:
        by_field = self._by_field("label", "pod-label")
        if refs := {row.ref for rows in by_field.values() for row in rows}:
            bumps = list(dict.fromkeys(" -> ".join(_values(field)) for field in by_field))
            yield f"~ version labels of {count(len(refs), 'object')}: {some(bumps, 2)}"

    def _images(self) -> Iterator[str]:
        bumps: dict[str, list[_Row]] = defaultdict(list)
        for field, rows in self._by_field("image").items():
            bumps[_image(field)] += rows
        for bump, rows in bumps.items():
            for where, refs in self._by_place(rows).items():
                yield f"~ {bump}  in {self._names(refs, 1)}{where}"

    def _objects(self, verb: Verb) -> Iterator[str]:
        places = self._by_place(row for row in self._rows if row.verb == verb)
        is_many = sum(map(len, places.values())) > _SECTION_LINES // 2
        for where, refs in places.items():
            lines = defaultdict(list)
            for ref in refs:
                lines[ref.kind if is_many else self._labels[ref]].append(ref)
            yield from (f"{changes.SIGNS[verb]} {self._names(alike)}{where}" for alike in lines.values())

    def _edges(self) -> Iterator[str]:
        for change in self._changes:
            for part in change.edges:
                title, *edges = changes.edge_lines(part)
                yield from (f"{title}{self._where(change.scenarios)}", *edges)

    def _restarts(self) -> Iterator[str]:
        if refs := [row.ref for rows in self._by_field("checksum", "pod-label").values() for row in rows]:
            yield f"~ restarts {self._names(refs)}"

    def _schemas(self) -> Iterator[str]:
        if refs := [row.ref for rows in self._by_field("schema").values() for row in rows]:
            yield f"~ schema of {self._names(refs)}"

    def _by_field(self, *topics: Topic) -> dict[FieldChange, list[_Row]]:
        found = defaultdict(list)
        for row in self._rows:
            if row.field and row.field.topic in topics:
                found[row.field].append(row)
        return found

    def _by_place(self, rows: Iterable[_Row]) -> dict[str, list[Ref]]:
        """The rows' objects, under the words for the scenarios and steps."""
        scenarios: dict[tuple[Ref, str], set[str]] = defaultdict(set)
        for row in rows:
            scenarios[row.ref, row.steps].update(row.scenarios)
        found = defaultdict(list)
        for (ref, steps), names in scenarios.items():
            found[self._where(names, steps)].append(ref)
        return found

    def _where(self, scenarios: Iterable[str], steps: str = "") -> str:
        given = set(scenarios)
        within = [name for name in self._compared if name in given]
        without = [name for name in self._compared if name not in given]
        words = (
            f"not in {some(without, _NAMES)}" if len(without) < len(within) else f"in {some(within, _NAMES)}"
        )
        both = "; ".join(filter(None, (words if without else "", steps)))
        return f"  ({both})" if both else ""

    def _names(self, refs: Iterable[Ref], most: int = _NAMES) -> str:
        """The kind is not repeated, as in `Deployment/api, web`."""
        names, kind = [], None
        for ref in dict.fromkeys(refs):
            label = self._labels[ref]
            names.append(label.removeprefix(f"{kind}/"))
            kind = ref.kind
        return some(names, most)


def _values(field: FieldChange) -> list[str]:
    """The old and the new one, with digests cut as git cuts a commit's."""
    return [re.sub(r"\b([\da-f]{12})[\da-f]{28,}", r"\1", line[2:].strip("'")) for line in field.lines]


def _image(field: FieldChange) -> str:
    """Such as `image nginx:1.26 -> nginx:1.27`. A value that holds only the tag is named by its path."""
    values = [re.sub(r"^--[\w-]+=", "", value) for value in _values(field)]
    if re.search(r"\.(tag|newTag|digest)$", field.field):
        return f"{field.field.removeprefix('spec.values.')}: {' -> '.join(values)}"
    return f"image {' -> '.join(values)}"
