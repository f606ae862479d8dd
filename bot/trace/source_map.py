"""What a marked template printed: its text without the marks, and the pieces that wrote each part."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

from bot.kube.positions import Span, Text
from bot.templates.marking import MARK
from bot.templates.pieces import Piece, Stack, Templates

# A piece, after the actions that included it, the outermost first.


class SourceMap:
    def __init__(self, marked: str, templates: Templates) -> None:
        self._starts: list[int] = []
        self._stacks: list[Stack] = []
        self._key_ends: list[int] = []
        self._keys: list[Stack] = []
        first, *rest = MARK.split(marked.replace("<no value>", ""))
        offset = len(first)
        actions: Stack = ()
        for kind, number, text in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
            piece = tuple(templates.pieces[int(number) : int(number) + 1])
            if kind == "K" and piece:
                self._key_ends.append(offset)
                self._keys.append(actions + piece)
            elif kind == "E":
                actions = actions[:-1]
            elif piece:
                self._starts.append(offset)
                self._stacks.append(actions + piece)
                actions += piece if kind == "A" else ()
            offset += len(text)
        self.text = Text(first + "".join(rest[2::3]))

    def writers(self, spans: Sequence[Span], whole: bool) -> list[Stack]:
        """What wrote the key of the last of these nested fields and then, if `whole`, what wrote the rest."""
        span, first = spans[-1], self._writer(spans[-1])
        if not first:
            return []
        # Within a helper whose keys alone are marked, what follows a key is known from the text.
        if first[-1].is_action:
            above = (self._writer(one) for one in reversed(spans[:-1]))
            if parent := next((one for one in above if one[:-1] == first), None):
                below = [(*first, piece) for piece in _below(parent[-1]) if piece.is_action]
                return below if len(below) == 1 else [parent, *below]
        stacks = self._stacks[bisect_left(self._starts, span.start) : bisect_left(self._starts, span.end)]
        for key in self._keys[
            bisect_right(self._key_ends, span.start) : bisect_right(self._key_ends, span.end)
        ]:
            stacks += [key, *((*key[:-1], piece) for piece in _below(key[-1]) if piece.line == key[-1].line)]
        return list(dict.fromkeys([first, *stacks])) if whole else [first]

    def _writer(self, span: Span) -> Stack:
        at = bisect_right(self._key_ends, span.start)
        if at < len(self._keys) and self._key_ends[at] <= span.key_end:
            return self._keys[at]
        at = bisect_right(self._starts, span.start)
        return self._stacks[at - 1] if at else ()


def _below(key: Piece) -> Iterator[Piece]:
    """The pieces that print after a key, up to the next line of text."""
    pieces = key.scope.pieces
    for piece in pieces[pieces.index(key) + 1 :]:
        if piece.prints and not piece.is_action and piece.line > key.line:
            return
        if piece.prints:
            yield piece
