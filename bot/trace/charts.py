"""The lines of a chart and of its values that have a part in a field of one release."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from bot.kube import documents, fields
from bot.kube.fields import FieldPath
from bot.kube.objects import mappings_at
from bot.kube.positions import Text
from bot.model.findings import Location, Role
from bot.model.snapshot import RenderedChart
from bot.templates.flows import Draw, Flows, Read, Source, Via, cause_of, opened
from bot.templates.pieces import Piece, Stack, Templates
from bot.trace import layers
from bot.trace.layers import Layer, Values
from bot.trace.leads import Drawn, Field, Lead, Trail

_FOLDER = re.compile(r"(charts/[^/]+/)*")
_STATE = {("Release", "Revision"): "revision"} | dict.fromkeys(
    [("Release", "IsInstall"), ("Release", "IsUpgrade")], "install"
)
_CHART_KEYS = {"Version": "version", "AppVersion": "appVersion", "Name": "name"}
_MOST_STACKS = 200


class Chart:
    """`given` are the layers of values above the chart's own."""

    def __init__(self, source: RenderedChart, given: Sequence[Layer]) -> None:
        self.source = source
        self._given = given
        self._values: dict[tuple[str, tuple[str, ...]], Values] = {}

    @cached_property
    def templates(self) -> Templates:
        return Templates(self.source.contents)

    @cached_property
    def flows(self) -> Flows:
        return Flows(self.templates)

    def location(self, piece: Piece) -> Location | None:
        path = self.source.paths.get(piece.scope.file)
        return Location(path, piece.line) if path else None

    def trail(
        self, stacks: Sequence[Stack], under: tuple[str, ...], field: Field, ran: set[int] | None
    ) -> Trail:
        """`stacks` wrote the field, the first its key. `under` is their subchart's place in the values.

        `ran` holds the random draws that were made. Without it, the field was not rendered at all.
        """
        frames = [self.flows.frames(stack) for stack in stacks[:_MOST_STACKS]]
        # If an action's helper was marked, use the helper's pieces instead: they show what ran.
        callers = {stack[:-1] for stack in stacks}
        last = [one[-1] for one, stack in zip(frames, stacks, strict=False) if stack not in callers]
        conditions = list(dict.fromkeys(self._conditions(one for each in frames for one in each)))
        sources, deciding = list(self._sources(last)), list(self._sources(conditions))
        file = stacks[0][0].scope.file
        values = self._values_of(file, under)
        reads = _values_read(sources, under, values)
        # An action that prints the key too prints other fields as well, which most of its sources feed.
        is_alone = not stacks[0][-1].is_action and not isinstance(field.value, dict | list)
        feeding = sorted(dict.fromkeys(values.feeding(reads, field, is_alone)), key=lambda one: not one[1])
        feeding = feeding or ([] if is_alone else values.named(reads, field))
        # A helper that was not marked may have read a value in a branch that did not run.
        scopes = {piece.scope for stack in stacks for piece in stack}
        near = [one for one in sources if isinstance(one, Read) and one.piece and one.piece.scope in scopes]
        aside = set(reads) - set(_values_read(near, under, values))
        passed = [one.piece for one in sources if isinstance(one, Via)]

        leads = self._leads([stacks[0][-1]], "template", certain=True)
        leads += self._leads((one.piece for one in last), "template")
        for path, seen in feeding:
            certain = seen and (path not in aside or fields.get(values.merged, path) == field.value)
            leads += values.leads(path, "value", certain, not seen)
        leads += values.switches(reads, field.name) if ran is None and is_alone else []
        leads += self._leads((one for one in passed if is_alone or field.is_in(one.text)), "template")
        leads += self._about(file, sources) if is_alone else []
        leads += values.switches(_values_read(deciding, under, values), field.name)
        leads += self._leads((one.piece for one in conditions), "condition")
        leads += self._leads((one.piece for one in deciding if isinstance(one, Via)), "condition")
        leads += self._leads(stacks[0][-2:0:-1], "include")
        leads += self._leads(stacks[0][:1], "include", certain=True)

        draws = self._all_draws(sources, conditions, ran)
        draws += _drawn_in_values(values, [path for path, seen in feeding if seen])
        return Trail(leads, draws, field.is_digest)

    def dependency(self, file: str) -> list[Lead]:
        """The line of Chart.yaml that names the version of the subchart with that file."""
        folder = "/".join(file.split("/")[:2])
        name = documents.mapping(self.source.contents.get(f"{folder}/Chart.yaml", b"")).get("name")
        listed = mappings_at(documents.mapping(self.source.contents.get("Chart.yaml", b"")), "dependencies")
        found = [index for index, one in enumerate(listed) if name and one.get("name") == name]
        return self._in_file("Chart.yaml", ("dependencies", found[0], "version"), True) if found else []

    def _sources(self, frames: Iterable[Via]) -> Iterator[Source]:
        for frame in dict.fromkeys(frames):
            yield from opened(self.flows.of(frame.piece, frame.dot) if frame.piece.is_action else ())

    def _conditions(self, frames: Iterable[Via]) -> Iterator[Via]:
        return (Via(condition, frame.dot) for frame in frames for condition in frame.piece.conditions())

    def _leads(self, pieces: Iterable[Piece], role: Role, certain: bool = False) -> list[Lead]:
        return [
            Lead(Location(path, line), role, certain and line == piece.line)
            for piece in dict.fromkeys(pieces)
            if (path := self.source.paths.get(piece.scope.file))
            for line in piece.lines
        ]

    def _all_draws(self, sources: list[Source], conditions: list[Via], ran: set[int] | None) -> list[Drawn]:
        draws = list(self._draws(sources, ran))
        for condition in conditions:
            deciding = list(self._draws(self._sources([condition]), ran))
            draws += [one for one in deciding if one.cause == "order"]
            if deciding and (at := self.location(condition.piece)):
                draws.append(Drawn("condition", at, at))
        return draws

    def _draws(self, sources: Iterable[Source], ran: set[int] | None) -> Iterator[Drawn]:
        for source in sources:
            if isinstance(source, Read) and source.piece and source.path in _STATE:
                source = Draw(_STATE[source.path[0], source.path[1]], source.piece)
            if not isinstance(source, Draw):
                continue
            if source.cause == "chance" and ran is not None and source.piece.number not in ran:
                continue
            if at := self.location(source.piece):
                yield Drawn(source.cause, at, self.location((source.signer or source).piece) or at)

    def _about(self, file: str, sources: Iterable[Source]) -> list[Lead]:
        read = (one.path[1] for one in sources if isinstance(one, Read) and one.path[:-1] == ("Chart",))
        keys = dict.fromkeys(_CHART_KEYS[key] for key in read if key in _CHART_KEYS)
        return [lead for key in keys for lead in self._in_file(f"{_folder(file)}Chart.yaml", (key,), False)]

    def _in_file(self, name: str, keys: FieldPath, certain: bool) -> list[Lead]:
        path = self.source.paths.get(name)
        text = Text(self.source.contents.get(name, b"").decode("utf-8-sig", errors="replace"))
        lines = [line for document in text.documents[:1] for line in document.lines(keys)[:1]]
        return [Lead(Location(path, line), "chart", certain) for line in lines if path]

    def _values_of(self, file: str, under: tuple[str, ...]) -> Values:
        """The defaults of the file's chart, then those of the charts above it, then what is given."""
        folder = _folder(file)
        if (folder, under) not in self._values:
            parts = re.findall(r"charts/[^/]+/", folder)
            names = [(f"{''.join(parts[:at])}values.yaml", at) for at in range(len(parts), -1, -1)]
            own = [
                layers.of_file(self.source.paths.get(name), self.source.contents[name], under[:depth])
                for name, depth in names
                if name in self.source.contents
            ]
            self._values[folder, under] = Values([*own, *self._given])
        return self._values[folder, under]


def _folder(file: str) -> str:
    found = _FOLDER.match(file)
    return found[0] if found else ""


def _values_read(sources: Iterable[Source], under: tuple[str, ...], values: Values) -> list[FieldPath]:
    """As paths in the top chart's values, whose `global` wins over a subchart's."""
    paths = (one.path[1:] for one in sources if isinstance(one, Read) and one.path[:1] == ("Values",))
    return [
        path
        if path[0] == "global" and fields.get(values.merged, path) is not fields.MISSING
        else under + path
        for path in dict.fromkeys(filter(None, paths))
    ]


def _drawn_in_values(values: Values, paths: Iterable[FieldPath]) -> Iterator[Drawn]:
    """A value of one line that `tpl` runs."""
    for path in paths:
        actions = " ".join(re.findall(r"\{\{(.*?)\}\}", str(fields.get(values.merged, path))))
        causes = {cause_of(word) for word in re.findall(r'(?<![\w.$"])\w+', actions)}
        leads = values.leads(path, "value", True, False) if any(causes) else []
        if len(leads) == 1:
            for cause in sorted(filter(None, causes)):
                yield Drawn(cause, leads[0].location, leads[0].location)
