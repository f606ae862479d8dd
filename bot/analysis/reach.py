"""Which lines of its templates a release's render reached."""

from collections.abc import Iterable

from bot.model.findings import Location
from bot.model.snapshot import RenderedChart
from bot.templates import marking
from bot.templates.pieces import Piece, Scope, Templates


def reached(chart: RenderedChart, lines: Iterable[Location]) -> dict[Location, bool] | None:
    """For each of those lines that holds template text or an action, whether any of it ran.

    It takes one render, with a probe in each branch and `define` around them. None if that render fails.
    """
    templates = Templates(chart.contents)
    files = {path: name for name, path in chart.paths.items()}
    starts = {
        line: {_start(piece) for piece in pieces}
        for line in lines
        if (pieces := [one for one in templates.at(files.get(line.path, ""), line.line or 0) if _runs(one)])
    }
    if not starts:
        return {}
    copy = chart.render_with(marking.probed(templates, set().union(*starts.values())))
    if not copy:
        return None
    seen = marking.probes_seen(copy.asked)
    return {line: any(marking.number_of(start) in seen for start in found) for line, found in starts.items()}


def always_runs(piece: Piece) -> bool:
    is_rendered = not piece.scope.file.rpartition("/")[2].startswith("_")
    return is_rendered and piece.scope.name is None and not piece.within and not piece.otherwise


def _runs(piece: Piece) -> bool:
    return piece.keyword != "end"


def _start(piece: Piece) -> Piece | Scope:
    """An `else` counts as reached when its branch is."""
    return piece if piece.otherwise else piece.within or piece.scope
