"""The upgrade as a chart's users make it: with the values that they had, or with `--reuse-values`.

Only the head has these upgrades, so a fault counts only if no other step of either side shows it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from bot.git.tree import join
from bot.helm import values
from bot.helm.inputs import Inputs
from bot.helm.release import LoadedChart
from bot.helm.renderer import Renderer
from bot.kube import fields
from bot.model.findings import Doubt, Occurrence
from bot.model.policy import Policy
from bot.model.snapshot import Rehearsal
from bot.model.steps import REUSING_VALUES, STEPS, UPGRADE, WITH_BASE_VALUES, StepId
from bot.plumbing.phrases import some
from bot.rehearsal.rehearser import Rehearser
from bot.review import judge
from bot.review.outcome import SideResult, loaded
from bot.review.repetitions import Changes


class _Upgrade(NamedTuple):
    id: StepId
    inputs: Inputs
    doubt: Doubt


@dataclass(frozen=True)
class Upgrades:
    sides: Mapping[str, Rehearser]
    rehearsals: Mapping[str, Rehearsal]
    renderer: Renderer
    change: Changes

    def add_to(self, judged: Mapping[str, SideResult], policies: Mapping[str, Policy]) -> None:
        """Adds what only these upgrades show to the head's occurrences."""
        head = self.rehearsals["head"]
        if head.scenario.seeds or not (head.get("upgrade") and self.rehearsals["base"].get("install")):
            return
        reading = {
            digest: replace(policy, steps=("upgrade",))
            for digest, policy in policies.items()
            if "upgrade" in policy.steps
        }
        for upgrade in (*self._with_base_values(), *self._reusing()):
            for digest, listed in judge.judge(
                reading, self.change("head", self._rehearsal(upgrade.inputs), None)
            )["found"].items():
                known = {
                    _fault(one) for side in judged.values() for one in loaded(side["found"].get(digest, ()))
                }
                new = [one for one in loaded(listed) if one.step == UPGRADE and _fault(one) not in known]
                judged["head"]["found"].setdefault(digest, []).extend(
                    _labelled(one, upgrade).to_json() for one in new if one.severity != "info"
                )

    def _with_base_values(self) -> Iterator[_Upgrade]:
        """Test values stand for those of users, whom the change's edits to them do not reach."""
        scenario = self.sides["head"].scenario
        folders = tuple(f"{join(scenario.chart, name)}/" for name in ("ci", "test-values"))
        old, new = self.sides["base"].chart(), self.sides["head"].chart()
        if old.inputs.chart_digest == new.inputs.chart_digest:
            return
        if not any(path.startswith(folders) for path in scenario.values):
            return
        before, after = (dict(values.leaves(chart.given_values)) for chart in (old, new))
        differing = [
            fields.spell(path)
            for path in before | after
            if before.get(path, fields.MISSING) != after.get(path, fields.MISSING)
        ]
        if differing:
            inputs = replace(new.inputs, values=old.inputs.values, assignments=old.inputs.assignments)
            yield _Upgrade(WITH_BASE_VALUES, inputs, Doubt("base-values", some(differing, 5)))

    def _reusing(self) -> Iterator[_Upgrade]:
        base, head = self.sides["base"], self.sides["head"]
        if not head.scenario.reuse_values:
            return
        storing = LoadedChart(replace(base.chart().inputs, stores=True), self.renderer)
        install = base.with_chart(storing).render(STEPS["install"])
        if install and install.release.stored:
            inputs = replace(head.chart().inputs, reused=install.release.stored)
            yield _Upgrade(REUSING_VALUES, inputs, Doubt("reuse-values"))

    def _rehearsal(self, inputs: Inputs) -> Rehearsal:
        head = self.rehearsals["head"]
        side = self.sides["head"].with_chart(LoadedChart(inputs, self.renderer), head.at(["install"]))
        made = side.rehearse([STEPS["upgrade"]])
        made = replace(made, names=head.names | made.names, altered=head.altered)
        return judge.redacted({**self.sides, "other": side}, {**self.rehearsals, "other": made})["other"]


def _fault(occurrence: Occurrence) -> object:
    return occurrence.code, occurrence.identity


def _labelled(occurrence: Occurrence, upgrade: _Upgrade) -> Occurrence:
    # A chart may mean to break with its old values.
    severity = "warning" if upgrade.id == WITH_BASE_VALUES else occurrence.severity
    return replace(occurrence, step=upgrade.id, severity=severity).doubted(*upgrade.doubt)
