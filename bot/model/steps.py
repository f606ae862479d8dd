"""The steps of a rehearsal: rows of one table."""

from dataclasses import dataclass, replace
from typing import Literal

from bot.model.findings import StepId as StepId
from bot.model.scenario import Scenario


@dataclass(frozen=True)
class Step:
    id: StepId
    after: str | None = None  # the step that left the cluster behind; None: the fixtures alone
    completed: bool = True  # whether controllers finished acting on that step
    version: Literal["same", "stamped", "next"] = "same"
    from_base: bool = False  # `after` is the base's step, where there is a base
    twin: bool = False  # a first install in a second namespace
    release: str | None = None  # the twin has this name instead, and shares the first one's namespace
    blind: bool = False  # `lookup` finds nothing
    sample: int = 0  # of a repeat, which has another seed

    @property
    def name(self) -> str:
        """As reports spell it. To know its parts, read `id`."""
        return str(self.id)

    @property
    def seed(self) -> int:
        """Each release draws anew. The base and the head draw alike, so chance never tells them apart."""
        return self.sample + (STEPS[self.after].seed + 1 if self.after else 0)

    @property
    def from_ref(self) -> str | None:
        return self.id.from_ref

    @property
    def probes(self) -> str | None:
        """The step that this is a variation of."""
        return self.id.step if self.id.probe else None


STEPS = {
    step.name: step
    for step in (
        Step(StepId("install")),
        Step(StepId("retry"), after="install", completed=False),
        Step(StepId("reconcile"), after="install"),
        Step(StepId("reconcile-retry"), after="reconcile", completed=False),
        Step(StepId("steady"), after="reconcile"),
        Step(StepId("upgrade"), after="install", version="stamped", from_base=True),
        Step(StepId("next-version"), after="install", version="next"),
        Step(StepId("twin"), after="install", twin=True),
    )
}

INSTALL, RETRY, RECONCILE, UPGRADE, TWIN = map(StepId, ("install", "retry", "reconcile", "upgrade", "twin"))

# Upgrades of the head alone, as a chart's users make them. See bot/review/upgrades.py.
WITH_BASE_VALUES, REUSING_VALUES = (StepId("upgrade", probe=name) for name in ("base-values", "reuse-values"))

# The life of one release: every step but the twin.
LIFE = tuple(name for name, step in STEPS.items() if not step.twin)

# A folder has no version and no second release, and nothing interrupts it half-way.
OF_CLUSTER = ("install", "reconcile", "steady", "upgrade")

# What `lookup` feeds back may take three releases to settle, as a unit that runs only once does.
FOURTH = Step(StepId("steady", probe="next"), after="steady")
NEIGHBOUR = replace(STEPS["twin"], id=StepId("twin", probe="neighbour"), release="neighbour")


def repeat(name: str, sample: int = 1) -> Step:
    """The same render under another seed, to tell chance, the clock and map order from the rest."""
    return replace(STEPS[name], id=StepId(name, probe=str(sample)), sample=sample)


def blind(name: str) -> Step:
    """The same render as an operator's dry run sees it."""
    return replace(STEPS[name], id=StepId(name, probe="blind"), blind=True)


def allowed(scenario: Scenario) -> tuple[str, ...]:
    if scenario.must_fail:
        return ("install",)
    if scenario.steps is None:
        return OF_CLUSTER if scenario.root_manifests else tuple(STEPS)
    return scenario.steps


def rows(scenario: Scenario, name: str) -> list[Step]:
    """The rows that a step's name stands for: `upgrade` is also one from each `upgrade_from` ref."""
    step = STEPS[name]
    refs = scenario.upgrade_from if step.from_base else ()
    return [step, *(replace(step, id=StepId(name, ref), from_base=False) for ref in refs)]


def is_explored(scenario: Scenario) -> bool:
    """Whether it may be used to reach a chart's changed lines."""
    return not (scenario.root_manifests or scenario.must_fail or scenario.is_flip) and "install" in allowed(
        scenario
    )
