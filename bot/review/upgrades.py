"""The upgrade as a chart's users make it: with the values that they had, or with `--reuse-values`.

Only the head has these upgrades, so a fault counts only if no other step of either side shows it.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from bot.git.tree import join
from bot.helm import values
from bot.helm.inputs import Inputs
from bot.helm.release import LoadedChart
from bot.helm.renderer import Renderer
from bot.kube import fields
from bot.model.findings import Doubt
from bot.model.policy import Policy
from bot.model.snapshot import Rehearsal
from bot.model.steps import REUSING_VALUES, STEPS, UPGRADE, WITH_BASE_VALUES, StepId
from bot.plumbing.phrases import some
from bot.rehearsal.rehearser import Rehearser
from bot.rehearsal.secrets import redacted
from bot.review.judge import judge
from bot.review.outcome import Placement

if TYPE_CHECKING:
    from bot.review.run import ScenarioRun

_Upgrades = Iterator[tuple[StepId, Inputs, Doubt]]


def further_upgrades(
    run: "ScenarioRun",
    sides: Mapping[str, Rehearser],
    rehearsals: Mapping[str, Rehearsal],
    policies: Sequence[Policy],
    found: Mapping[str, list[Placement]],
) -> list[Placement]:
    """What only these upgrades show."""
    head, (old, new) = rehearsals["head"], (sides["base"], sides["head"])
    if head.scenario.root_manifests or not (head.get("upgrade") and rehearsals["base"].get("install")):
        return []
    reading = [replace(policy, steps=("upgrade",)) for policy in policies if "upgrade" in policy.steps]
    known = {one.fault for side in found.values() for one in side}
    further = []
    for step, inputs, doubt in (*_with_base_values(old, new), *_reusing(old, new, run.renderer)):
        side = new.with_chart(LoadedChart(inputs, run.renderer), head.at(["install"]))
        made = side.rehearse([STEPS["upgrade"]])
        made = replace(made, names=head.names | made.names, altered=head.altered)
        made = redacted({**sides, "other": side}, {**rehearsals, "other": made})["other"]
        placed, _ = judge(reading, run.change("head", made, None), run.scenario)
        shown = [
            one for one in placed if one.occurrence.step == UPGRADE and one.occurrence.severity != "info"
        ]
        further += [
            one.but(step=step, doubts=(*one.occurrence.doubts, doubt))
            for one in shown
            if one.fault not in known
        ]
        known.update(one.fault for one in shown)
    return further


def _with_base_values(base: Rehearser, head: Rehearser) -> _Upgrades:
    """Test values stand for those of users, whom the change's edits to them do not reach."""
    scenario, old, new = head.scenario, base.chart(), head.chart()
    folders = tuple(f"{join(scenario.chart, name)}/" for name in ("ci", "test-values"))
    if old.inputs.chart_digest == new.inputs.chart_digest or not any(
        one.startswith(folders) for one in scenario.values
    ):
        return
    before, after = (dict(values.leaves(chart.given_values)) for chart in (old, new))
    differing = [
        path for path in before | after if before.get(path, fields.MISSING) != after.get(path, fields.MISSING)
    ]
    if differing:
        inputs = replace(new.inputs, values=old.inputs.values, assignments=old.inputs.assignments)
        yield WITH_BASE_VALUES, inputs, Doubt("base-values", some(list(map(fields.spell, differing)), 5))


def _reusing(base: Rehearser, head: Rehearser, renderer: Renderer) -> _Upgrades:
    if not head.scenario.reuse_values:
        return
    storing = LoadedChart(replace(base.chart().inputs, stores=True), renderer)
    install = base.with_chart(storing).render(STEPS["install"])
    if install and install.release.stored:
        yield (
            REUSING_VALUES,
            replace(head.chart().inputs, reused=install.release.stored),
            Doubt("reuse-values"),
        )
