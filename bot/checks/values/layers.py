"""A release's values, each with the place that gives it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from bot.checks.values.model import Keys, ValuePlace
from bot.checks.values.written import written
from bot.git.tree import Tree
from bot.helm import values
from bot.kube import fields
from bot.kube.objects import Body, Resource
from bot.kube.positions import Text
from bot.model.findings import Location, in_file
from bot.model.snapshot import Node


@dataclass(frozen=True, eq=False)
class Layer:
    values: Body
    text: bytes = b""  # the YAML that they are written in
    file: str | None = None  # if that is a values file of the repository
    holder: Resource | None = None
    path: fields.FieldPath = ()  # in the holder
    under: fields.FieldPath = ()  # in the text

    def is_shared(self, keys: Keys) -> bool:
        """An anchor is there for its aliases, and an alias may bring more keys than one place needs."""
        return b"&" in self.text and written(self.text).is_shared(self.under + keys)

    def place(self, keys: Keys) -> ValuePlace:
        if self.holder:
            return ValuePlace(in_file(self.holder.source), self.holder.ref, self.path + keys)
        return ValuePlace(
            Location(self.file, next(iter(self._text.lines(keys)), None)) if self.file else None
        )

    @cached_property
    def _text(self) -> Text:
        return Text(self.text.decode("utf-8-sig", errors="replace"))


def defaults(node: Node) -> Layer:
    assert node.chart
    text = node.chart.contents.get("values.yaml", b"")
    return Layer(values.of_file(text), text, node.chart.paths.get("values.yaml"))


def given(node: Node, tree: Tree) -> Iterator[Layer]:
    """The last one wins."""
    assert node.chart

    def read(path: str | None) -> bytes:
        return tree.read(path) if path and tree.is_file(path) else b""

    if not node.request:
        yield from (Layer(values.of_file(text), text, path) for path, text in node.chart.values)
    if node.request:
        for one in node.request.layers:
            if not one.holder:
                yield Layer(one.values, read(one.file), one.file)
            elif isinstance(text := fields.get(one.holder.body, one.path), str):
                yield Layer(
                    one.values, str(fields.decoded(text)).encode(errors="replace"), None, one.holder, one.path
                )
            else:
                yield Layer(one.values, read(one.holder.source), None, one.holder, one.path, one.path)
    yield Layer(values.of_set(node.chart.assignments))
