"""The objects of one Helm release, as a marked copy of its chart renders them."""

import base64
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from bot.analysis.edits import Edits
from bot.kube import fields
from bot.kube.fields import FieldPath
from bot.kube.objects import Resource, dig
from bot.kube.positions import Document, Text
from bot.model.findings import Location
from bot.templates import expressions, marking
from bot.templates.flows import cause_of
from bot.templates.pieces import Piece, Stack, Templates
from bot.trace.charts import Chart
from bot.trace.leads import NAME, Field, Lead, Trail
from bot.trace.source_map import SourceMap


class Written(NamedTuple):
    """What wrote a field."""

    stacks: list[Stack]  # the first wrote its key
    under: tuple[str, ...]  # the subchart's place in the top chart's values
    ran: set[int]  # the pieces whose random draws were made


class _Output:
    """One template's."""

    def __init__(self, template: str, file: str, encoded: str, templates: Templates) -> None:
        self.file = file
        self.under = tuple(template.partition("/templates/")[0].split("/")[2::2])
        self._encoded, self._templates = encoded, templates

    @cached_property
    def map(self) -> SourceMap:
        return SourceMap(base64.b64decode(self._encoded).decode(errors="replace"), self._templates)

    @cached_property
    def documents(self) -> dict[tuple[str, str], dict[str, list[Document]]]:
        """By kind and namespace, then by name."""
        found: dict[tuple[str, str], dict[str, list[Document]]] = {}
        for one in self.map.text.objects():
            place = str(one.body.get("kind")), repr(dig(one.body, "metadata", "namespace"))
            found.setdefault(place, {}).setdefault(_name(one), []).append(one)
        return found


class MarkedRelease:
    """Renders when first asked, and a second time only if marks in keys have changed what is asked for."""

    def __init__(self, chart: Chart, objects: Sequence[Resource]) -> None:
        self.chart = chart
        self._names = {(one.ref.kind, one.ref.name) for one in objects}
        self._renders: dict[bool, tuple[list[_Output], set[int]]] = {}

    def has(self, resource: Resource) -> bool:
        if resource.role == "crds":
            return bool(self._in_crds(resource, Field(resource.body, NAME)).leads)
        return bool(self._written(resource, Field(resource.body, NAME)))

    def trail(self, resource: Resource, field: Field) -> Trail:
        if resource.role == "crds":
            return self._in_crds(resource, field)
        if not (written := self._written(resource, field)):
            return Trail()
        trail = self.chart.trail(written.stacks, written.under, field, written.ran)
        if not self.chart.location(written.stacks[0][0]):
            trail.leads += self.chart.dependency(written.stacks[0][0].scope.file)
        return trail

    def removed(
        self, earlier: "MarkedRelease", resource: Resource, path: FieldPath, edits: Edits | None
    ) -> Trail:
        """The trail of a field that only the earlier release has, from the pieces that wrote it then."""
        written = earlier._written(resource, Field(resource.body, path)) if resource.role != "crds" else None
        stacks = (
            [_moved(stack, earlier.chart, self.chart, edits) for stack in written.stacks] if written else []
        )
        if not written or not stacks[0]:
            return Trail()
        field = Field(resource.body, path, whole=False)
        return self.chart.trail(list(filter(None, stacks)), written.under, field, None)

    def _written(self, resource: Resource, field: Field) -> Written | None:
        for keys in (True, False):
            outputs, ran = self._render(keys)
            for output, document in self._copies(resource, outputs):
                spans = document.spans(field.path)
                is_there = spans and _is_alike(document.body, len(spans), field)
                if is_there and (stacks := output.map.writers(spans, field.whole)):
                    return Written(stacks, output.under, ran)
        return None

    def _copies(self, resource: Resource, outputs: list[_Output]) -> list[tuple[_Output, Document]]:
        """The object's copy, if only one can be it. A name that is drawn by chance has changed."""
        paths = self.chart.source.paths
        own = [output for output in outputs if paths.get(output.file) == resource.source]
        kind, namespace = resource.ref.kind, repr(dig(resource.body, "metadata", "namespace"))
        alike = [(output, output.documents.get((kind, namespace), {})) for output in own]
        found = [(output, one) for output, named in alike for one in named.get(resource.ref.name, ())] or [
            (output, one)
            for output, named in alike
            for name, documents in named.items()
            if (kind, name) not in self._names
            for one in documents
        ]
        if len(found) > 1:
            found = [one for one in found if one[1].body == resource.body][-1:]
        return found

    def _render(self, keys: bool) -> tuple[list[_Output], set[int]]:
        if keys not in self._renders:
            templates = self.chart.templates
            copy = self.chart.source.render_with(marking.marked(templates, keys, list(_draws(templates))))
            files = list(templates.files)
            outputs = [
                _Output(template, files[int(body["data"]["file"])], body["data"]["text"], templates)
                for template, body in (copy.objects if copy else ())
            ]
            self._renders[keys] = outputs, marking.probes_seen(copy.asked if copy else ())
        return self._renders[keys]

    def _in_crds(self, resource: Resource, field: Field) -> Trail:
        source = self.chart.source
        for name in (name for name, path in source.paths.items() if path == resource.source):
            for document in Text(source.contents[name].decode("utf-8-sig", errors="replace")).objects():
                if document.body == resource.body:
                    return Trail(_plain_leads(source.paths[name], document, field))
        return Trail()


def _moved(stack: Stack, then: Chart, now: Chart, edits: Edits | None) -> Stack:
    """The same stack in the new chart, up to the first piece that is gone."""
    files = {path: name for name, path in now.source.paths.items()}
    moved: Stack = ()
    for piece in stack:
        file, line = piece.scope.file, piece.line
        if then.source.contents[file] != now.source.contents.get(file):
            at = edits.at_head(was) if edits and (was := then.location(piece)) else None
            file, line = (files.get(at.path, ""), at.line or 0) if at else ("", 0)
        alike = [
            one for one in now.templates.at(file, line) if one.prints and one.is_action == piece.is_action
        ]
        if not alike:
            break
        moved += (next((one for one in alike if one.text == piece.text), alike[0]),)
    return moved


def _plain_leads(path: str, document: Document, field: Field) -> list[Lead]:
    lines = document.lines(field.path)[: None if field.whole else 1]
    return [Lead(Location(path, line), "manifest", line == lines[0]) for line in lines]


def _draws(templates: Templates) -> Iterator[Piece]:
    for piece in templates.pieces:
        if piece.is_action and any(
            cause_of(one.function) == "chance" for one in expressions.calls(piece.expression)
        ):
            yield piece


def _name(document: Document) -> str:
    return str(dig(document.body, "metadata", "name"))


def _is_alike(copy: Any, depth: int, field: Field) -> bool:
    """`depth` parts of the path were found in the copy's text.

    Random values and checksums differ between the two, and a deployer adds labels, so the same keys will do.
    """
    if depth < len(field.path) and not isinstance(fields.get(copy, field.path[:depth]), str):
        return False
    lists = (field.path[:at] for at, part in enumerate(field.path[:depth]) if isinstance(part, int))
    if any(_length(copy, path) != _length(field.body, path) for path in lists):
        return False
    top = field.path[:1]
    return bool(fields.get(copy, field.path) == fields.get(field.body, field.path)) or (
        _keys(fields.get(copy, top)) <= _keys(fields.get(field.body, top))
    )


def _length(body: Any, path: FieldPath) -> int:
    items = fields.opened(fields.get(body, path))
    return len(items) if isinstance(items, list) else 0


def _keys(value: Any) -> set[FieldPath]:
    paths = (path for path, _ in fields.leaves(value, lambda _: False))
    return {tuple(part for part in path if isinstance(part, str)) for path in paths}
