"""A change does not quietly take charts, scenarios or steps out of the checks.

Each side is rehearsed by its own `charts:` section, so a merge request could pass by no longer
listing what it breaks. A chart, scenario or step that still exists but is no longer checked is an
error, to be waived like any other. Renaming or deleting one is not. Policies that the bot could not
load once merged are an error too. A new chart that the config neither lists nor leaves out is a warning.
"""

from collections.abc import Iterator
from typing import Any

from bot.findings import Occurrence
from bot.project.model import Scenario
from bot.rehearsal import steps

PARAMETERS: dict[str, Any] = {"type": "object", "additionalProperties": False, "properties": {}}
STEPS: tuple[str, ...] = ()
REMEDY = "Keep it in .daytwo.yaml, or have this waived if it really needs no checking."


def narrowed(base: Scenario, head: Scenario) -> Iterator[Occurrence]:
    lost = [step for step in steps.allowed(base) if step not in steps.allowed(head)]
    why = ("the scenario is now one that must fail",) if head.must_fail else ()
    for step in lost:
        yield Occurrence("error", f"no longer rehearsed: {', '.join(lost)}", step, key="step", details=why)
    for ref in base.upgrade_from:
        if ref not in head.upgrade_from:
            # Support for old releases ends as a matter of course, when a newer one takes their place.
            replaced = len(head.upgrade_from) >= len(base.upgrade_from)
            message = f"the upgrade from {ref} is no longer rehearsed"
            yield Occurrence("info" if replaced else "error", message, "upgrade", key=ref)


def left_out(base: Scenario, chart: str, chart_is_checked: bool) -> Occurrence:
    if not chart_is_checked:
        return Occurrence("error", f"the chart {chart} still exists, but is no longer checked", key="chart")
    if not base.values and not base.set and base.name == "default":
        remedy = "If the chart is installed with its defaults, add an empty ci/default-values.yaml."
        return Occurrence(
            "warning", "the chart's defaults are no longer checked", key="defaults", remedy=remedy
        )
    return Occurrence(
        "error", f"the scenario {base.name} still exists, but is no longer checked", key="scenario"
    )


def broken_policies(mistakes: str) -> Occurrence:
    return Occurrence(
        "error",
        "the policies, as this change leaves them, cannot be loaded",
        details=tuple(mistakes.splitlines()),
        remedy="Correct them; `daytwo policy list` shows the same mistakes.",
        gap=True,
    )
