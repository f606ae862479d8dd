"""What changed, short enough for a comment. `daytwo diff` shows the rest."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from bot.analysis.changes.model import Change
from bot.plumbing.escaping import code, fenced, folded
from bot.plumbing.phrases import count, some
from bot.report import diagrams
from bot.report.highlights import Highlights, first

_CHARTS = 8
_UNFOLDED_LINES = 40  # once that many are shown, further charts are folded
_CHART_LINES = 24  # other fields are folded where they would make it more
_FEW_LINES = 3
_FIELD_LINES = 80
_LINE_LENGTH = 200
_BYTES = 100_000
# GitLab draws this many characters of Mermaid on a page; beyond that it asks for a click.
_MERMAID = 2000


def markdown(changes: Sequence[Change], command: str) -> list[str]:
    """Blocks for a comment. `command`, already quoted, shows what does not fit."""
    by_chart = defaultdict(list)
    # Order is the hardest thing to see in a diff of values, so it is never what gets left out.
    ordered = {change.chart for change in changes if change.edges}
    for change in sorted(changes, key=lambda change: change.chart not in ordered):
        by_chart[change.chart].append(change)
    shown: list[list[str]] = []
    room, drawings = _BYTES, _drawings(changes)
    for chart, of_chart in list(by_chart.items())[:_CHARTS]:
        blocks = list(_chart(chart, Highlights(of_chart), drawings[chart]))
        room -= sum(len(block.encode()) for block in blocks)
        if room < 0:
            break
        shown.append(blocks)
    is_whole = len(shown) == len(by_chart)
    return [*_fold(shown), f"{'In full' if is_whole else 'More changed than fits here. In full'}: {command}"]


def _fold(charts: list[list[str]]) -> Iterator[str]:
    lines = 0
    for number, blocks in enumerate(charts):
        if lines > _UNFOLDED_LINES:
            rest = charts[number:]
            yield from folded(count(len(rest), "more chart"), (block for one in rest for block in one))
            return
        yield from blocks
        lines += sum(block.count("\n") + 2 for block in blocks[:2])


def _chart(chart: str, highlights: Highlights, drawings: list[str]) -> Iterator[str]:
    yield f"{code(chart[:_LINE_LENGTH])}, in {code(some(highlights.scenarios, 6)[:_LINE_LENGTH])}:"
    lines, parts = highlights.lines(), highlights.other_fields()
    room = max(_CHART_LINES - len(lines), 0)
    fit = sum(map(len, parts)) <= room
    # Where little else changed, the fields are the news, so some are shown in any case.
    yield _diff([*lines, *_shared(parts, room)] if fit or len(lines) <= _FEW_LINES else lines)
    yield from drawings
    if not fit:
        yield from folded("Other fields", [_diff(_shared(parts, _FIELD_LINES))])


def _drawings(changes: Sequence[Change]) -> dict[str, list[str]]:
    found, room = defaultdict(list), _MERMAID
    for change in changes:
        for part in change.edges:
            diagram = diagrams.mermaid(diagrams.neighbourhood(part))
            if len(diagram) <= room:
                room -= len(diagram)
                found[change.chart].append(fenced(diagram.splitlines(), "mermaid"))
    return found


def _diff(lines: Iterable[str]) -> str:
    return fenced(
        (line if len(line) <= _LINE_LENGTH else line[:_LINE_LENGTH] + "…" for line in lines), "diff"
    )


def _shared(parts: list[list[str]], room: int) -> list[str]:
    """The longest parts are cut first, so that one of them does not crowd out the rest."""
    fitting = (most for most in range(room, 2, -1) if sum(min(len(part), most + 1) for part in parts) <= room)
    most = next(fitting, 2)
    return first([line for part in parts for line in first(part, most)], room)
