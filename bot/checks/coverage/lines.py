"""The changed template lines that no scenario rendered, derived ones included."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import groupby

from bot.analysis import changed_lines, reach
from bot.analysis.changed_lines import Changed, branch_of
from bot.checks import Overview
from bot.checks.coverage import roots
from bot.checks.coverage.roots import Note
from bot.git.tree import above, digest_of
from bot.model import steps
from bot.model.findings import Location, Occurrence, Share
from bot.model.scenario import Scenario
from bot.plumbing.cache import code_version, key

MOST_PROBES = 12  # renders for one chart
_MOST_FILES = 10


class Lines:
    def __init__(self, overview: Overview) -> None:
        self._overview = overview
        self.gaps: list[tuple[str, Occurrence]] = []
        self.share = Share()
        charts: dict[str, dict[Scenario, Note]] = defaultdict(dict)
        for scenario, note in {**overview.head.notes, **overview.head.derived}.items():
            if steps.is_explored(scenario):
                charts[scenario.chart][scenario] = note
        touched = {folder for path in roots.changed(overview) for folder in above(path)}
        earlier = {new.chart: old.chart for old, new, _ in overview.pairs if old and new}
        if overview.base and overview.is_whole:
            for chart, notes in charts.items():
                if chart in touched and chart in earlier:
                    self._add(chart, earlier[chart], notes)

    def _add(self, chart: str, old_chart: str, notes: Mapping[Scenario, Note]) -> None:
        overview = self._overview
        assert overview.base
        changed = changed_lines.changed(
            overview.head.tree, chart, overview.base.tree, old_chart, overview.memo
        )
        installed = {scenario: note for scenario, note in notes.items() if "install" in note["steps"]}
        left = self._left(changed, installed) if installed else list(changed.lines)
        self.share = Share(
            self.share.touches + len(changed.lines), self.share.checked + len(changed.lines) - len(left)
        )
        if left and installed:
            places = list(_runs(left))
            more = [f"and {len(places) - _MOST_FILES} more files"] * (len(places) > _MOST_FILES)
            evidence = {"lines": [*places[:_MOST_FILES], *more, *_refusals(notes)]}
            found = Occurrence(
                "unrendered", "info", evidence=evidence, location=left[0], identity=("unrendered",)
            )
            self.gaps.append((chart, found))
        if asking := sorted(set(_demanding(changed, installed)).difference(left)):
            evidence = {"lines": list(_runs(asking))[:_MOST_FILES]}
            found = Occurrence(
                "required", "info", evidence=evidence, location=asking[0], identity=("required",)
            )
            self.gaps.append((chart, found))

    def _left(self, changed: Changed, notes: Mapping[Scenario, Note]) -> list[Location]:
        """Scenarios are probed in the order of how many of the lines their values promise to reach."""
        left = {line: one for line, one in changed.lines.items() if not reach.always_runs(one)}
        promised = {
            scenario: {
                one
                for one in changed.branches()
                if (way := changed.conditions.way_to(one, changed.start(scenario))) and not way.switches
            }
            for scenario in (notes if left else ())
        }
        ranked = sorted(promised, key=lambda scenario: -len(promised[scenario]))
        tried = 0
        for step, scenario in ((step, scenario) for step in ("install", "reconcile") for scenario in ranked):
            branches = {branch_of(piece) for piece in left.values()}
            is_promised = any(branch_of(piece) in branches for piece in promised[scenario])
            # What the text tells may be wrong, so the first scenario is always probed.
            if (
                left
                and (is_promised or not tried)
                and step in notes[scenario]["steps"]
                and tried < MOST_PROBES
            ):
                tried += 1
                ran = self._reached(scenario, notes[scenario], step, sorted(left))
                left = {line: piece for line, piece in left.items() if line not in ran}
        return sorted(left)

    def _reached(self, scenario: Scenario, note: Note, step: str, lines: list[Location]) -> set[Location]:
        overview = self._overview

        def probe() -> list[Location]:
            snapshot = overview.render(scenario, step)
            found = reach.reached(snapshot.root.chart, lines) if snapshot and snapshot.root.chart else None
            return [line for line in lines if found and found.get(line)]

        files = list(map(partial(digest_of, overview.head.tree), note["own"]))
        name = key("reached", code_version(), scenario, note["own"], files, step, lines)
        return {Location(*line) for line in overview.cache.remember(name, probe)}


def _refusals(notes: Mapping[Scenario, Note]) -> list[str]:
    first: dict[str, str] = {}
    for scenario, note in notes.items():
        for found in map(Occurrence.from_json, note["failures"] if scenario.origin else ()):
            if found.code == "fails" and not found.cause["step"]:
                first.setdefault(found.cause["error"], scenario.name)
    return [f"{name} does not render: {error}" for error, name in first.items()]


def _demanding(changed: Changed, scenarios: Iterable[Scenario]) -> Iterator[Location]:
    """The lines whose `required` no scenario of the project's own gets past."""
    starts = [changed.start(one) for one in scenarios if not one.origin]
    for line, piece in changed.demands.items():
        ways = (changed.conditions.way_to(piece, start, fills=True) for start in starts)
        if not any(way and not way.switches for way in ways):
            yield line


def _runs(lines: list[Location]) -> Iterator[str]:
    for path, places in groupby(lines, key=lambda one: one.path):
        numbers = enumerate(place.line or 0 for place in places)
        runs = [[line for _, line in run] for _, run in groupby(numbers, key=lambda one: one[1] - one[0])]
        yield f"{path}:" + ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
