"""Text that remembers where it stands in its file, however often it was unquoted on the way."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import accumulate

# Stands for whatever a Go template prints. It is one plain word, to YAML and to the shell.
TEMPLATE = "__template__"
# Separates the bodies of named templates, which have nothing to do with each other.
BREAK = "\f"

ACTION = re.compile(
    r"""\{\{(?:-?\s*/\*(?:.*?\*/\s*-?\}\}|.*)|(?:\\.|"(?:[^"\\\n]|\\.)*+"|`[^`]*+`|[^{}"`\\])*+\}\})""",
    re.DOTALL,
)
_SILENT = re.compile(r"\{\{-?\s*(?:/\*|(?:if|else|end|range|with|define|block)\b|\$\w*\s*:?=)|.*\bnindent\b")
_DEFINE = re.compile(r"\{\{-?\s*define\b")
_GONE = "\0"
_NOISE = re.compile(
    # A line of actions alone goes whole, or it would end a block scalar or a continued command.
    rf"^[ \t]*+(?:{_GONE}[ \t]*+)++\n|(?<!\\\n)^[ \t]*+(?:(?:{_GONE}|{TEMPLATE})[ \t]*+)++\n|{_GONE}"
    r"|\$(?=\$\{)",  # Flux turns `$${` into `${`
    re.MULTILINE,
)
_WORD = re.compile(r"\w+", re.ASCII)


@dataclass(frozen=True)
class MappedText:
    text: str
    origin: Callable[[int], int] = int  # from an offset in the text to one in the file

    def part(self, start: int, end: int | None = None) -> "MappedText":
        return MappedText(self.text[start:end], lambda offset: self.origin(start + offset))

    def decoded(self, text: str) -> "MappedText":
        """What this text says once unquoted or unindented. That keeps its words, and their order."""

        @cache
        def anchors() -> list[tuple[int, int]]:
            found = [(0, 0)]
            position = 0
            for word in _WORD.finditer(text):
                position = self.text.find(word[0], position)
                if position < 0:
                    break
                found.append((word.start(), position))
                position += len(word[0])
            return found

        def origin(offset: int) -> int:
            here, there = anchors()[bisect_right(anchors(), offset, key=lambda pair: pair[0]) - 1]
            return self.origin(min(there + offset - here, len(self.text)))

        return MappedText(text, origin)


def joined(texts: Iterable[MappedText]) -> MappedText:
    parts = list(texts) or [MappedText("")]
    starts = [0, *accumulate(len(part.text) for part in parts[:-1])]

    def origin(offset: int) -> int:
        index = bisect_right(starts, offset) - 1
        return parts[index].origin(offset - starts[index])

    return MappedText("".join(part.text for part in parts), origin)


def untemplated(text: str) -> MappedText:
    """A file as it would roughly render, with every branch taken and TEMPLATE for every value."""
    file = MappedText(text)
    parts = []
    position = 0
    for action in ACTION.finditer(text):
        start, end = action.span()
        within_word = text[start - 1 : start].isalnum() and re.match(r"[\w.]", text[end : end + 1])
        stand_in = _GONE if _SILENT.match(action[0]) and not within_word else TEMPLATE
        if _DEFINE.match(action[0]):
            stand_in = BREAK
        parts += [file.part(position, start), file.part(start, end).decoded(stand_in)]
        position = end
    masked = joined([*parts, file.part(position)])
    return _without(masked, _NOISE)


def _without(mapped: MappedText, pattern: re.Pattern[str]) -> MappedText:
    edges = [0, *(edge for match in pattern.finditer(mapped.text) for edge in match.span()), len(mapped.text)]
    return joined(mapped.part(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True))
