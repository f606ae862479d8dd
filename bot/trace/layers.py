"""From the values that a template reads to the lines that give them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from bot.helm import values
from bot.kube import fields
from bot.kube.fields import MISSING, FieldPath
from bot.kube.objects import Body
from bot.kube.positions import Text
from bot.model.findings import Location, Role
from bot.templates.flows import ANY
from bot.trace.leads import Field, Lead

_MOST_MATCHES = 500


class Layer(NamedTuple):
    values: Body
    locate: Callable[[FieldPath], Sequence[Location]] = lambda _: ()
    is_secret: bool = False


def of_file(path: str | None, content: bytes, under: tuple[str, ...] = ()) -> Layer:
    """`under` is a subchart's place in the top chart's values."""
    text = Text(content.decode("utf-8-sig", errors="replace"))

    def locate(keys: FieldPath) -> list[Location]:
        return [Location(path, line) for line in text.lines(keys[len(under) :])] if path else []

    body = values.merged(document.body for document in text.documents)
    for key in reversed(under):
        body = {key: body}
    return Layer(body, locate)


class Values:
    """A release's values in layers, the last of which wins."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        self._layers = layers
        self.merged = values.merged(layer.values for layer in layers)

    def leads(self, path: FieldPath, role: Role, certain: bool, hidden: bool) -> list[Lead]:
        """A list is given whole by one layer, and a map key by key."""
        keys = path[: next((at for at, part in enumerate(path) if isinstance(part, int)), None)]
        layer = next((one for one in self._layers[::-1] if fields.get(one.values, keys) is not MISSING), None)
        value = fields.get(self.merged, path)
        lines = layer.locate(path)[: 1 if isinstance(value, dict | list) else None] if layer else ()
        hidden = (hidden and not isinstance(value, bool)) or bool(layer and layer.is_secret)
        return [Lead(line, role, certain and not index, hidden) for index, line in enumerate(lines)]

    def switches(self, reads: Iterable[FieldPath], name: str) -> list[Lead]:
        """The lines of values that are read by name, where no rendered field can confirm them."""
        paths = (path for read in reads for path, _ in self._bound(read) if _is_own(read, path, name, ()))
        return [lead for path in paths for lead in self.leads(path, "value", False, True)]

    def feeding(
        self, reads: Iterable[FieldPath], field: Field, is_alone: bool
    ) -> Iterator[tuple[FieldPath, bool]]:
        """The values that may feed a field, each with whether the field's value confirms it.

        `is_alone`: they were read for this field and no other.
        """
        parts = field.parts()
        for read in reads:
            bound = self._bound(read)
            for at, part in parts:
                around = (*at, part) if is_alone else at
                own = [(path, value) for path, value in bound if _is_own(read, path, field.name, around)]
                found = [
                    one for path, value in own for one in _matches(read, path, value, at, part, is_alone)
                ]
                if match := _only(found, at):
                    yield match, True
            if is_alone and ANY not in read:
                for path, value in bound:
                    if not isinstance(value, dict | list) or field.is_digest:
                        below = islice(fields.leaves(value, lambda _: False, path), _MOST_MATCHES)
                        yield from ((inner, False) for inner, _ in below)

    def named(self, reads: Iterable[FieldPath], field: Field) -> list[tuple[FieldPath, bool]]:
        """As `feeding`, for a field that helpers assemble: the values under its object's name that spell it.

        `units.web.depends_on.db: true` and `units.web.spec.dependsOn[0].name: db` both spell an edge.
        """
        keys, value = _words(field.path), field.value
        if isinstance(value, dict | list | bool) or len(keys) < 2:
            return []
        above = {read[: read.index(ANY)] if ANY in read else read for read in reads}
        spelt: dict[FieldPath, Any] = {}
        for top, own in (one for read in sorted(above) if read for one in self._bound((*read, field.name))):
            for path, leaf in fields.leaves(own, lambda _: False, top):
                if _words(path)[-2:] == keys[-2:]:
                    spelt[path] = leaf
                elif leaf and _words(path)[-2:-1] == keys[-2:-1] and keys[-1] == "name":
                    spelt[path] = path[-1]
        same = [path for path, one in spelt.items() if one == value]
        if same:
            return [(path, len(same) == 1) for path in same]
        return [(path, False) for path, one in spelt.items() if "{{" in str(one)]

    def _bound(self, read: FieldPath) -> list[tuple[FieldPath, Any]]:
        return _at(self.merged, read) if read else []


def _at(value: Any, pattern: FieldPath, path: FieldPath = ()) -> list[tuple[FieldPath, Any]]:
    """What stands at a path in which ANY is any key, and a number any index."""
    found = [(path, value)]
    for part in pattern:
        found = [((*at, key), one[key]) for at, one in found for key in _keys(one, part)][:_MOST_MATCHES]
    return found


def _keys(value: Any, part: str | int) -> Iterable[Any]:
    if isinstance(value, list) and (part == ANY or isinstance(part, int)):
        return range(len(value))
    if isinstance(value, dict):
        return value if part == ANY else [part] if part in value else []
    return ()


def _is_own(read: FieldPath, path: FieldPath, name: str, around: tuple[Any, ...]) -> bool:
    """Whether the keys that a `range` took are this object's or field's, and not those of another turn."""
    taken = [key for key, part in zip(path, read, strict=True) if part == ANY]
    if around and read[-1] == ANY:
        taken.pop()  # its value is compared with the field's
    return all(
        key in around or f"-{key}-" in f"-{name}-" if isinstance(key, str) else around for key in taken
    )


def _matches(
    read: FieldPath, path: FieldPath, value: Any, at: FieldPath, part: Any, is_alone: bool
) -> list[FieldPath]:
    """Where, in a value that is read, one part of the field comes from."""
    if isinstance(value, dict | list):
        is_key = is_alone and isinstance(value, dict) and isinstance(part, str) and part in value
        return _copies(path, value, at, part) or ([(*path, part)] if is_key else [])
    text, rendered = _printed(value), _printed(part)
    if not is_alone:
        fits = text == rendered and path[-1] == at[-1]
    elif ANY in read:
        fits = text == rendered or path[-1] == part
    else:
        fits = "{{" in text or bool(re.search(rf"(?<![^\W_]){re.escape(text)}(?![^\W_])", rendered))
    return [path] if fits and text and not isinstance(part, dict | list) else []


def _copies(path: FieldPath, value: Any, at: FieldPath, part: Any) -> list[FieldPath]:
    """A map or list is copied whole, so the field's path ends as the path within it does."""
    for start in range(len(at) + 1):
        found = _at(value, at[start:], path)
        if same := [inner for inner, one in found if one == part or (isinstance(one, str) and "{{" in one)]:
            return same
    return []


def _only(paths: list[FieldPath], at: FieldPath) -> FieldPath | None:
    """The one path that feeds the field. If several hold its value, the one under the same key wins."""
    if len(paths) > 1:
        paths = [path for path in paths if path[-1] == at[-1]]
    return paths[0] if len(paths) == 1 else None


def _words(path: FieldPath) -> list[str]:
    return [part.replace("_", "").lower() for part in path if isinstance(part, str)]


def _printed(value: Any) -> str:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value).strip()
