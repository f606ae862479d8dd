"""One scenario, rehearsed and judged on both sides, or recalled if nothing that it read has changed."""

import time
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from bot import changes
from bot.cache import Memo, code_version, key
from bot.checks import renders
from bot.errors import BadInput
from bot.flux.expand import expand
from bot.project import traced
from bot.project.model import Scenario
from bot.project.traced import TracedTree
from bot.rehearsal import steps
from bot.rehearsal.model import Rehearsal
from bot.rehearsal.names import Names
from bot.rehearsal.rehearser import Rehearser
from bot.rehearsal.renderer import Renderer
from bot.rehearsal.steps import STEPS, Step
from bot.review import judge
from bot.review.outcome import Judged, Outcome, pack
from bot.review.plan import Job, Plan, timing_key
from bot.review.side import Side

_CHANCE = r"\b(rand[A-Z]\w*|gen[A-Z]\w*|uuidv4|shuffle|htpasswd|bcrypt|encryptAES)\b|[{(|=]-?\s*now\b"


def cached_outcome(plan: Plan, job: Job) -> Outcome | None:
    """The outcome, if that takes no render and no check."""
    return _Run(plan, job).recall()


def run_job(plan: Plan, job: Job) -> Outcome:
    run = _Run(plan, job)
    return run.recall() or run.outcome()


def rehearse_both(
    plan: Plan, job: Job, names: Iterable[str | Step]
) -> tuple[Rehearsal | None, Rehearsal | None]:
    """The base and the head through those steps, whatever the policies read."""
    run = _Run(plan, job)
    rows = [
        row
        for name in names
        for row in ([name] if isinstance(name, Step) else steps.rows(job.scenario, name))
    ]
    rehearsals = run.rehearse(dict.fromkeys(run.present, rows))
    return rehearsals.get("base"), rehearsals.get("head")


class _Run:
    def __init__(self, plan: Plan, job: Job) -> None:
        self._plan = plan
        self._job = job
        self._memo = Memo()
        self._trees: dict[str, TracedTree] = {}
        self._made: list[Rehearser] = []
        workshop = plan.workshop
        self._renderer = Renderer(workshop.cache, workshop.scratch, workshop.memo)
        self._sides: dict[str, tuple[Side, Scenario]] = {}
        if plan.base and job.base:
            self._sides["base"] = plan.base, job.base
        if job.head:
            self._sides["head"] = plan.head, job.head
        self.present = tuple(self._sides)
        for ref in job.head.upgrade_from if job.head and "upgrade" in steps.allowed(job.head) else ():
            if older := plan.older(ref, job.scenario):
                self._sides[f"ref {ref}"] = older

    def recall(self) -> Outcome | None:
        def holds(answers: Mapping[str, Any]) -> bool:
            return [self._answers(name, answers["asked"]) for name in self._sides] == list(answers["said"])

        outcome: Outcome | None = self._plan.workshop.cache.recall(self._stem, holds)
        return outcome and outcome | {"renders": 0, "hits": outcome["renders"] + outcome["hits"]}

    def outcome(self) -> Outcome:
        started = time.monotonic()
        judged, changed = self._flipped() if self._job.flip_of else self._compared()
        ran, hits = self._renderer.renders, self._renderer.hits
        outcome = Outcome(
            base=judged.get("base"), head=judged.get("head"), changes=changed, renders=ran, hits=hits
        )

        cache = self._plan.workshop.cache
        if all(rehearser.repeatable for rehearser in self._made):
            # One side's work may have stood for both, so each must keep all that either was asked.
            asked = sorted({question for tree in self._trees.values() for question in tree.questions()})
            answers = {"asked": asked, "said": [self._answers(name, asked) for name in self._sides]}
            cache.record(self._stem, answers, outcome)
        if ran:
            cache.save(timing_key(self._job.scenario), (time.monotonic() - started) / ran)
        return outcome

    def rehearse(self, rows: Mapping[str, list[Step]]) -> dict[str, Rehearsal]:
        """Both sides at once. What differs may do so by chance, which takes a repeat to tell."""
        done = self._rehearse(rows)
        life = [(rehearsal, render) for rehearsal in done.values() for render in rehearsal.at(steps.LIFE)]
        names = {frozenset(one.names.ref(item.ref) for item in render.rendered) for one, render in life}
        installs = {
            tuple(item.text for item in render.rendered) for _, render in life if not render.step.after
        }
        if (len(names) > 1 or len(installs) > 1) and any(
            self._rehearser(name).mentions(_CHANCE) for name in rows
        ):
            done = self._rehearse({name: [steps.repeat("install")] for name in rows})
        return done

    def _rehearse(self, rows: Mapping[str, list[Step]]) -> dict[str, Rehearsal]:
        with ThreadPoolExecutor(2) as pool:
            started = {name: pool.submit(self._rehearser(name).rehearse, rows[name]) for name in rows}
            return {name: future.result() for name, future in started.items()}

    def _compared(self) -> tuple[dict[str, Judged], Any]:
        if self.present == ("base", "head") and self._digests["base"] == self._digests["head"]:
            judged, _ = self._judge(("base",))
            asked = self._trees["base"].questions()
            if self._answers("base", asked) == self._answers("head", asked):
                return judged | {"head": judged["base"]}, None
        return self._judge(self.present)

    def _flipped(self) -> tuple[dict[str, Judged], None]:
        """Only what renders at the base and not at the head is a finding: many flips make no sense."""
        head, install = self._rehearser("head"), STEPS["install"]
        render = head.render(install)
        found = []
        if render and render.failure and (old := self._rehearser("base").render(install)) and not old.failure:
            hidden = judge.secret_values([(head, head.rehearse([install]))])
            found.append(pack(renders.failed(head.scenario, install.name, render.failure), Names(), hidden))
        policies = judge.applicable(self._plan.policies, self._job.flip_of or head.scenario)
        listed = {digest: found for digest, policy in policies.items() if policy.check == "renders"}
        return {"head": Judged(found=listed, notes={}, selected=[], steps=[], failed=False)}, None

    def _judge(self, sides: tuple[str, ...]) -> tuple[dict[str, Judged], Any]:
        rehearsers = {name: self._rehearser(name) for name in sides}
        policies = {name: judge.applicable(self._plan.policies, rehearsers[name].scenario) for name in sides}
        probes = [
            probe for name in sides for probe in judge.probes(policies[name].values(), rehearsers[name])
        ]
        rows = {}
        for name in sides:
            scenario = rehearsers[name].scenario
            read = judge.steps_read(policies[name].values(), scenario)
            read |= {
                probe.name: probe
                for probe in probes
                if (probe.probes or probe.name) in steps.allowed(scenario)
            }
            rows[name] = list(read.values())
        rehearsals = self.rehearse(rows)
        names = Names(frozenset(pattern for done in rehearsals.values() for pattern in done.names.patterns))
        hidden = judge.secret_values((rehearsers[name], rehearsals[name]) for name in sides)
        rehearsals = {name: replace(done, names=names) for name, done in rehearsals.items()}
        judged = {name: judge.judge(policies[name], rehearsals[name], hidden) for name in sides}
        if not self._plan.base or sides != self.present or self._plan.request.only:
            return judged, None
        return judged, changes.between(rehearsals.get("base"), rehearsals.get("head"))

    def _rehearser(self, name: str) -> Rehearser:
        return self._memo(name, partial(self._start, name))

    def _start(self, name: str) -> Rehearser:
        side, scenario = self._sides[name]
        self._trees[name] = TracedTree(side.tree)

        def earlier(ref: str | None) -> Rehearser | None:
            other = f"ref {ref}" if ref else "base"
            return self._rehearser(other) if other in self._sides and other != name else None

        # Both sides upgrade from the head's refs and bear its name, so that they can be compared.
        alike = replace(scenario, name=self._job.scenario.name, upgrade_from=self._job.scenario.upgrade_from)
        rehearser = Rehearser(
            alike,
            partial(side.inputs, scenario),
            self._renderer,
            partial(expand, scenario=scenario, tree=self._trees[name], cache=self._plan.workshop.cache),
            earlier,
        )
        self._made.append(rehearser)
        return rehearser

    def _answers(self, name: str, asked: list[Any]) -> str:
        side, _ = self._sides[name]
        return self._plan.workshop.memo((side, key(asked)), partial(traced.answers, side.tree, asked))

    @cached_property
    def _digests(self) -> dict[str, str]:
        digests = {}
        for name, (side, scenario) in self._sides.items():
            try:
                inputs = side.inputs(scenario)
                paths = [file.path for file in inputs.files.values()]
                read: object = inputs.digest, paths, [file.digest for file in inputs.fixtures]
            except BadInput as error:
                read = str(error), vars(error)
            digests[name] = key(scenario, read)
        return digests

    @cached_property
    def _stem(self) -> str:
        policies = self._plan.workshop.memo("policies", lambda: key(list(self._plan.policies.items())))
        return key(
            "outcome",
            code_version(),
            policies,
            self._digests,
            self._job.flip_of,
            bool(self._plan.base),
            self._plan.request.only,
        )
