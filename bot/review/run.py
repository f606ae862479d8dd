"""One scenario, rehearsed on both sides and judged once."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, cached_property, partial, reduce
from operator import or_
from typing import NamedTuple

from bot.analysis.changes.comparing import between
from bot.analysis.edits import Edits
from bot.checks import Change
from bot.deployers import catalogs
from bot.deployers.charts import Charts
from bot.deployers.context import Context
from bot.git.traced import TracedTree
from bot.helm.inputs import Inputs, ReleaseSpec, gather
from bot.helm.release import LoadedChart
from bot.helm.renderer import Renderer
from bot.kube.objects import Ref
from bot.kube.redaction import Redactor
from bot.model import made_up, steps
from bot.model.made_up import MadeUp
from bot.model.policy import Policy
from bot.model.scenario import Scenario
from bot.model.snapshot import Rehearsal, Snapshot
from bot.model.steps import STEPS, Step
from bot.plumbing.cache import Memo
from bot.rehearsal.rehearser import Rehearser
from bot.rehearsal.secrets import redacted
from bot.review import judge, tracing
from bot.review.comparison import compared, doubting_age, was_rechecked
from bot.review.exploring import with_values
from bot.review.narrowing import Narrowing
from bot.review.outcome import Outcome, Placement, SideResult, dumped
from bot.review.plan import Job, Plan
from bot.review.selection import Selection, widened
from bot.review.side import Sides
from bot.review.upgrades import further_upgrades
from bot.trace.quoting import Quoter

# Longer secrets are whole files, whose passwords and lines of keys are secrets of their own.
_LONGEST_CARRIED = 2000


class Judged(NamedTuple):
    rehearsals: dict[str, Rehearsal]
    placed: dict[str, list[Placement]]  # each side's own
    results: dict[str, SideResult]
    found: list[Placement]  # compared and graded


class ScenarioRun:
    def __init__(self, plan: Plan, job: Job, sides: Sides) -> None:
        self._plan, self._job, self._sides = plan, job, sides
        workspace = plan.workspace
        self.scenario, self.memo = job.scenario, workspace.memo
        self.renderer = Renderer(workspace.cache, workspace.scratch, workspace.memo)
        self.trees = {name: TracedTree(side.tree) for name, (side, _) in sides.items()}
        self._roots = Memo()
        self._charts = {name: self._charts_of(scenario) for name, (_, scenario) in sides.items()}
        self._judged_sides = [name for name in ("base", "head") if name in sides]
        # With a base, the releases below the root are rendered only once the change is seen to affect them.
        is_selective = job.base and job.head and ("base" in sides or not plan.request.whole)
        self._selection = Selection() if is_selective else None
        self._is_outline = False
        self._made: dict[tuple[str, str, str], Rehearser] = {}

    @property
    def is_settled(self) -> bool:
        """Whether the same commits will give the same outcome, whatever a remote repository does."""
        return all(charts.is_settled for charts in self._charts.values())

    def questions(self) -> list[list[str]]:
        """What was read from any side's tree, besides Helm's inputs."""
        trees = [*self.trees.values(), *([self._base_tree] if self._base_tree else [])]
        return [list(question) for question in sorted({one for tree in trees for one in tree.questions()})]

    @cached_property
    def _base_tree(self) -> TracedTree | None:
        return TracedTree(self._plan.base.tree) if self._plan.base else None

    @cached_property
    def edits(self) -> Edits:
        return Edits(self._base_tree, self.trees["head"], self._plan.renames)

    def outcome(self, is_unchanged: bool = False) -> Outcome:
        """If `is_unchanged`, the one side that it was given stands for both."""
        scenario, changes, rounds = self.scenario, None, []
        if scenario.is_flip and not self._breaks_install():
            judged, found = Judged({}, {}, {}, []), []
        elif scenario.made_up and not (scenario.is_flip or is_unchanged):
            narrowing = Narrowing(self)
            (_, judged), *rounds = narrowing.rounds
            found = narrowing.found
        else:
            judged = self.judged(is_unchanged=is_unchanged)
            shown = (scenario.name, made_up.layer(scenario.made_up)) if scenario.made_up else None
            found = [one.but(made_up=shown) for one in judged.found]
            found = self.traced(found, judged.rehearsals["head"].redactor) if self._job.head else found
        rehearsals, results = judged.rehearsals, judged.results
        # What invented values change is of no interest to a reviewer.
        is_real = not scenario.is_flip and all(one.kind == "switch" for one in scenario.made_up)
        if self._plan.base and is_real and not (is_unchanged or self._plan.request.only):
            changes = between(rehearsals.get("base") if self._job.base else None, rehearsals.get("head"))
        secrets = {secret for one in rehearsals.values() for secret in one.redactor.secrets}
        return Outcome(
            found=dumped(found),
            base=results.get("head" if is_unchanged else "base"),
            head=results.get("head"),
            secrets=sorted(secret for secret in secrets if len(secret) <= _LONGEST_CARRIED),
            changes=changes,
            rounds=[(list(values), one.results["head"]) for values, one in rounds],
            renders=self.renderer.renders,
            hits=self.renderer.hits,
        )

    def judged(self, only: Policy | None = None, is_unchanged: bool = False) -> Judged:
        policies = {name: self._policies(name, only) for name in self._judged_sides}
        rehearsals = self.rehearse(
            {name: judge.steps_read(policies[name], self._side(name).scenario) for name in policies}
        )
        placed, results = {}, {}
        for name in rehearsals:
            change = self.change(name, rehearsals[name], rehearsals.get("base"))
            placed[name], results[name] = judge.judge(policies[name], change, self.scenario)
        if self._job.base and len(rehearsals) == 2:
            sides = {name: self._side(name) for name in rehearsals}
            placed["head"] += further_upgrades(self, sides, rehearsals, policies["head"], placed)
        lost, found = _out_of_sight(rehearsals), self._compared(placed, results, is_unchanged)
        found = [one for one in found if one.state != "fixed" or one.occurrence.object not in lost]
        return Judged(rehearsals, placed, results, found)

    def with_values(self, values: Sequence[MadeUp], upgrades: bool = True) -> "ScenarioRun":
        """With other values made up. What it reads and renders counts for this run."""
        old, new = with_values(self._job.base or self.scenario, self.scenario, values, upgrades)
        sides = {name: (side, new if name == "head" else old) for name, (side, _) in self._sides.items()}
        run = ScenarioRun(self._plan, Job(old, new, 0), sides)
        run.renderer, run._charts = self.renderer, self._charts
        run.trees, run._base_tree = self.trees, self._base_tree
        return run

    def outline(self) -> bool:
        """Reads the files that the tree would, and builds little. False if some may have been missed."""
        self._is_outline, self._selection = bool(self.scenario.root_manifests), Selection()
        install = self._side("head").render(STEPS["install"])
        if not install or (install.failure and not install.failure.is_skipped):
            return False
        chart = install.root.chart
        # A chart that can tell its later releases from the first may name other nodes then.
        if chart and (chart.usage.traits & {"revision", "number", "lookup"} or not install.children):
            return False
        failures = (node.failure for node in install.nodes if node.failure)
        return not any(one.is_unknowable or (one.is_certain and not (one.field or chart)) for one in failures)

    def _compared(
        self, placed: Mapping[str, list[Placement]], results: dict[str, SideResult], is_unchanged: bool
    ) -> list[Placement]:
        base, head = placed.get("head" if is_unchanged else "base", []), placed.get("head", [])
        if not self._job.base:
            # The values of an added scenario are the change's own, with their faults and their failure.
            if "base" in results and "install" not in results["base"]["steps"]:
                del results["base"]
            base = [one for one in base if "base" in results and not _is_in(one, self.scenario.values)]
        found = compared(base, (doubting_age(one, results.get("base")) for one in head))
        if self._job.is_derived:  # nobody deploys it, so only new faults count
            return [one for one in found if one.state == "new" and one.occurrence.severity != "info"]
        return [
            one
            for one in found
            if one.state != "fixed" or (self._job.base and was_rechecked(one, results.get("head")))
        ]

    def traced(self, found: list[Placement], redactor: Redactor) -> list[Placement]:
        if not any(one.state == "new" for one in found):
            return found
        return tracing.traced(found, self, Quoter(self.trees["head"], self.edits, redactor))

    def rehearse(self, rows: Mapping[str, Iterable[Step]]) -> dict[str, Rehearsal]:
        """Those sides through those steps, under names and with secrets that they share."""
        self._select()
        sides = {name: self._side(name) for name in rows if name in self._sides}
        with ThreadPoolExecutor(2) as pool:
            made = dict(
                zip(sides, pool.map(lambda name: sides[name].rehearse(rows[name]), sides), strict=True)
            )
        names = reduce(or_, (one.names for one in made.values()))
        altered = self._selection and self._selection.altered
        return redacted(
            sides, {name: replace(one, names=names, altered=altered) for name, one in made.items()}
        )

    def render_releases(self, seed: int) -> None:
        """Only to fill the cache, for a worker that runs this scenario and takes them in another order."""
        for charts in self._charts.values():
            charts.seed = seed
        self._select()

    def head_at(self, step: Step) -> Snapshot | None:
        self._select()
        return self._side("head").render(step)

    def root_at(self, step: Step) -> Snapshot | None:
        """Of the head, where it does not matter which releases are rendered below the root."""
        return self._side("head").render(step)

    def side_of(self, snapshot: Snapshot) -> str:
        return next(side for (side, *_), rehearser in self._made.items() if rehearser.has_made(snapshot))

    def change(self, side: str, rehearsal: Rehearsal, base: Rehearsal | None) -> Change:
        base = base if side == "head" else None
        files = self.trees["base"] if base else None
        tree, is_added = self.trees[side], not self._job.base
        definition = cache(partial(catalogs.definition, self.scenario.schemas, tree, self._charts[side]))
        usual = partial(self._under_usual_names, side)
        return Change(rehearsal, base, tree, files, self._load, self.memo, definition, is_added, usual)

    def _under_usual_names(self, side: str) -> Snapshot | None:
        rest = [one for one in self.scenario.made_up if one.kind != "name"]
        is_renamed = len(rest) < len(self.scenario.made_up)
        return self.with_values(rest)._side(side).render(STEPS["install"]) if is_renamed else None

    def _policies(self, side: str, only: Policy | None) -> list[Policy]:
        policies = (one for one in self._plan.policies.values() if not only or one.id == only.id)
        return list(judge.applicable(policies, self._side(side).scenario))

    def _load(self, spec: ReleaseSpec) -> LoadedChart:
        return LoadedChart(self._inputs(self.scenario, spec), self.renderer)

    def _charts_of(self, scenario: Scenario) -> Charts:
        workspace = self._plan.workspace
        return Charts(workspace.fetcher, self.renderer, partial(self._inputs, scenario), self._plan.history)

    def _inputs(self, scenario: Scenario, spec: ReleaseSpec) -> Inputs:
        workspace = self._plan.workspace
        return gather(spec, scenario.kube, workspace.helm(scenario.helm), workspace.cache)

    def _select(self) -> None:
        self._roots("selected", self._widen)

    def _widen(self) -> None:
        """Rehearses with more and more releases rendered, until the change can affect no further one."""
        rows = [STEPS[name] for name in ("install", "upgrade") if name in steps.allowed(self.scenario)]
        while self._selection is not None and len(self._judged_sides) == 2:
            sides = self._side("base"), self._side("head")
            with ThreadPoolExecutor(3) as pool:
                # The head's upgrade waits for the base's releases. Its own are rendered meanwhile.
                ahead = pool.submit(sides[1].releases if STEPS["install"] in rows else list)
                base, head = pool.map(lambda side: side.rehearse(rows), sides)
                ahead.result()
            known, self._selection = (
                self._selection,
                widened(self._selection, base, head, self._plan.renders_all),
            )
            if (known.releases, known.promoted) == (self._selection.releases, self._selection.promoted):
                return
            self._plan.request.announce(self.scenario, len(self._selection.releases - known.releases))
            self._made = {}

    def _side(self, name: str) -> Rehearser:
        return self._rehearser(name, self._sides[name][1])

    def _rehearser(self, name: str, installed_as: Scenario) -> Rehearser:
        side, own = self._sides[name]
        scenario = replace(own, release=installed_as.release, namespace=installed_as.namespace)
        selection = self._selection
        promoted = {
            ref: both[name == "head"] for ref, both in (selection.promoted.items() if selection else ())
        }

        def load() -> LoadedChart:
            return LoadedChart(side.inputs(scenario), self.renderer)

        rehearser = Rehearser(
            # Both sides bear the head's name and upgrade from its refs, so that they can be compared.
            replace(scenario, name=self.scenario.name, upgrade_from=self.scenario.upgrade_from),
            partial(self._roots, (name, scenario), load),
            partial(
                Context,
                charts=self._charts[name],
                selected=selection and selection.releases,
                promoted=promoted,
                is_outline=self._is_outline,
            ),
            self.trees[name],
            self._plan.workspace.cache,
            partial(self._earlier, name),
        )
        return self._made.setdefault((name, scenario.release, scenario.namespace), rehearser)

    def _earlier(self, name: str, ref: str | None) -> Rehearser | None:
        """An upgrade keeps its release's name and namespace, whatever an older configuration called them."""
        other = f"ref {ref}" if ref else "base"
        # Nothing was deployed from an added scenario, so there is no upgrade from the base.
        if other == name or other not in self._sides or not (ref or self._job.base):
            return None
        return self._rehearser(other, self._sides[name][1])

    def _breaks_install(self) -> bool:
        """Many flips make no sense and fail on both sides. Most install, and the base is not rendered."""
        head = self._side("head").render(STEPS["install"])
        if not (head and head.failure and "base" in self._sides):
            return False
        base = self._side("base").render(STEPS["install"])
        return bool(base and not base.failure)


def _is_in(placed: Placement, paths: tuple[str, ...]) -> bool:
    return bool(placed.occurrence.location and placed.occurrence.location.path in paths)


def _out_of_sight(rehearsals: Mapping[str, Rehearsal]) -> set[Ref]:
    """The base's objects below a node that the head cannot build. Their faults are not known to be fixed."""
    base, head = (one.get("install") if (one := rehearsals.get(name)) else None for name in ("base", "head"))
    lost: set[Ref] = set()
    if base and head:
        for id, node in base.children.items():  # each after the one that applies it
            if id in lost or id in head.unbuilt:
                lost.update(one.ref for one in node.objects)
    return lost
