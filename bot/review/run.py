"""One scenario, rehearsed and judged on both sides."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial

from bot.analysis.changes.comparing import between
from bot.checks import Change
from bot.deployers.charts import Charts
from bot.deployers.context import Context
from bot.git.traced import TracedTree
from bot.helm.inputs import Inputs, ReleaseSpec, gather
from bot.helm.release import LoadedChart
from bot.helm.renderer import Renderer
from bot.model import steps
from bot.model.scenario import Scenario
from bot.model.snapshot import Rehearsal, Snapshot
from bot.model.steps import STEPS, Repetition, Step
from bot.plumbing.cache import Memo
from bot.rehearsal.rehearser import Rehearser
from bot.review import judge
from bot.review.outcome import Outcome, SideResult
from bot.review.plan import Job, Plan
from bot.review.repetitions import Repetitions, Rows
from bot.review.selection import Selection, widened
from bot.review.side import Sides
from bot.review.upgrades import Upgrades
from bot.review.values import ValuesReviewer


class ScenarioRun:
    def __init__(self, plan: Plan, job: Job, sides: Sides, whole: bool = False) -> None:
        """If `whole`, every release is rendered, whatever the change can affect."""
        self._plan = plan
        self._job = job
        workspace = plan.workspace
        self._renderer = Renderer(workspace.cache, workspace.scratch, workspace.memo)
        self.trees = {name: TracedTree(side.tree) for name, (side, _) in sides.items()}
        self._sides = sides
        self._roots = Memo()
        self._charts = {name: self._charts_of(scenario) for name, (_, scenario) in sides.items()}
        # With a base, the releases below the root are rendered only once the change is seen to affect them.
        self._selection = Selection() if job.base and job.head and not whole else None
        self._made: dict[tuple[str, str, str, Repetition], Rehearser] = {}
        self._rehearsers = {name: self._repetition(name, Repetition()) for name in sides}
        self.judged_sides = [name for name in ("base", "head") if name in sides]

    @property
    def is_settled(self) -> bool:
        """Whether the same commits will give the same outcome, whatever a remote repository does."""
        return all(charts.is_settled for charts in self._charts.values())

    def _charts_of(self, scenario: Scenario) -> Charts:
        return Charts(self._plan.workspace.fetcher, self._renderer, partial(self._inputs, scenario))

    def _inputs(self, scenario: Scenario, spec: ReleaseSpec) -> Inputs:
        workspace = self._plan.workspace
        return gather(spec, scenario.kube, workspace.helm(scenario.helm), workspace.memo, workspace.cache)

    def _select(self) -> None:
        """Rehearses with more and more releases rendered, until the change can affect no further one."""
        rows = [STEPS[name] for name in ("install", "upgrade") if name in steps.allowed(self._job.scenario)]
        while self._selection is not None and len(self.judged_sides) == 2:
            with ThreadPoolExecutor(3) as pool:
                # The head's upgrade waits for the base's releases. Its own are rendered meanwhile.
                ahead = pool.submit(self._rehearsers["head"].releases if STEPS["install"] in rows else list)
                base, head = pool.map(lambda name: self._rehearsers[name].rehearse(rows), self.judged_sides)
                ahead.result()
            known, self._selection = self._selection, widened(self._selection, base, head)
            if known.releases == self._selection.releases:
                return
            self._plan.request.announce(self._job.scenario, len(self._selection.releases - known.releases))
            self._made = {}
            self._rehearsers = {name: self._repetition(name, Repetition()) for name in self._sides}

    def render_releases(self, seed: int) -> None:
        """Only to fill the cache, for a worker that runs this scenario and takes them in another order."""
        for charts in self._charts.values():
            charts.seed = seed
        self._select()

    def questions(self) -> list[list[str]]:
        """What was read from any side's tree, besides Helm's inputs."""
        asked = {question for tree in self.trees.values() for question in tree.questions()}
        return [list(question) for question in sorted(asked)]

    def outcome(self, with_changes: bool) -> Outcome:
        changed = None
        judged: dict[str, SideResult] = {}
        if not self._job.scenario.is_flip or self._breaks_install():
            judged, rehearsals = self._judged()
            if not self._job.base and "base" in judged:
                del rehearsals["base"]  # all that an added scenario renders is added
                if "install" not in judged["base"]["steps"]:
                    del judged["base"]  # it excuses nothing: the values that fail are the change's own
            if with_changes and not self._job.scenario.is_flip:
                changed = between(rehearsals.get("base"), rehearsals.get("head"))
        counts = self._renderer
        return Outcome(
            base=judged.get("base"),
            head=judged.get("head"),
            changes=changed,
            renders=counts.renders,
            hits=counts.hits,
        )

    @property
    def renders(self) -> int:
        return self._renderer.renders

    def head_at(self, step: Step) -> Snapshot | None:
        self._select()
        return self._rehearsers["head"].render(step)

    def side_of(self, snapshot: Snapshot) -> str:
        return next(side for (side, *_), rehearser in self._made.items() if rehearser.has_made(snapshot))

    def rehearse(self, rows: Rows) -> dict[str, Rehearsal]:
        return self._repetitions(rows).rehearsals()

    def _repetitions(self, rows: Rows) -> Repetitions:
        repetitions = Repetitions(self._repetition, rows, self._change)
        repetitions.settle_differences()
        return repetitions

    def _repetition(self, name: str, repetition: Repetition) -> Rehearser:
        return self._rehearser(name, self._sides[name][1], repetition)

    def _rehearser(self, name: str, installed_as: Scenario, repetition: Repetition) -> Rehearser:
        side, own = self._sides[name]
        scenario = replace(own, release=installed_as.release, namespace=installed_as.namespace)

        def load() -> LoadedChart:
            return LoadedChart(side.inputs(scenario), self._renderer)

        rehearser = Rehearser(
            # Both sides bear the head's name and upgrade from its refs, so that they can be compared.
            replace(scenario, name=self._job.scenario.name, upgrade_from=self._job.scenario.upgrade_from),
            partial(self._roots, (name, scenario), load),
            partial(
                Context, charts=self._charts[name], selected=self._selection and self._selection.releases
            ),
            self.trees[name],
            self._plan.workspace.cache,
            partial(self._earlier, name, repetition),
            repetition,
        )
        return self._made.setdefault((name, scenario.release, scenario.namespace, repetition), rehearser)

    def _earlier(self, name: str, repetition: Repetition, ref: str | None) -> Rehearser | None:
        """An upgrade keeps its release's name and namespace, whatever an older configuration called them."""
        other = f"ref {ref}" if ref else "base"
        # Nothing was deployed from an added scenario, so there is no upgrade from the base.
        if other == name or other not in self._sides or not (ref or self._job.base):
            return None
        return self._rehearser(other, self._sides[name][1], repetition)

    def _judged(self) -> tuple[dict[str, SideResult], dict[str, Rehearsal]]:
        self._select()
        sides = {name: self._rehearsers[name] for name in self.judged_sides}
        policies = {
            name: judge.applicable(self._plan.policies, side.scenario) for name, side in sides.items()
        }
        probes = [
            probe for name, side in sides.items() for probe in judge.probes(policies[name].values(), side)
        ]
        rows = {}
        for name, side in sides.items():
            allowed = steps.allowed(side.scenario)
            read = judge.steps_read(policies[name].values(), side.scenario)
            read |= {probe.name: probe for probe in probes if (probe.probes or probe.name) in allowed}
            rows[name] = list(read.values())
        repetitions = self._repetitions(rows)
        # One side stands for both when Helm is given the same, and then chance cannot tell them apart.
        retry = "base" in sides or not self._job.base
        altered = self._selection and self._selection.altered
        rehearsals = {name: replace(one, altered=altered) for name, one in repetitions.rehearsals().items()}
        rehearsals = self._with_values(rehearsals)
        judged = repetitions.judged(rehearsals, policies, retry)
        if self._job.base and len(sides) == 2:
            Upgrades(sides, rehearsals, self._renderer, self._change).add_to(judged, policies["head"])
        return judged, rehearsals

    def _change(self, side: str, rehearsal: Rehearsal, base: Rehearsal | None) -> Change:
        base = base if side == "head" else None
        files, memo = self.trees["base"] if base else None, self._plan.workspace.memo
        return Change(rehearsal, base, self.trees[side], files, self._load, memo, not self._job.base)

    def _load(self, spec: ReleaseSpec) -> LoadedChart:
        return LoadedChart(self._inputs(self._job.scenario, spec), self._renderer)

    def _with_values(self, rehearsals: dict[str, Rehearsal]) -> dict[str, Rehearsal]:
        reviewer = ValuesReviewer(
            rehearsals, self.trees, self._load, self._plan.workspace.memo, not self._job.base
        )
        return {
            name: replace(one, values=cache(partial(reviewer.review, name)))
            for name, one in rehearsals.items()
        }

    def _breaks_install(self) -> bool:
        """Many flips make no sense and fail on both sides. Most install, and the base is not rendered."""
        head = self._rehearsers["head"].render(STEPS["install"])
        if not (head and head.failure and "base" in self._rehearsers):
            return False
        base = self._rehearsers["base"].render(STEPS["install"])
        return bool(base and not base.failure)
