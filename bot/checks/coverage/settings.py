"""Edits to `.daytwo.yaml` that make the head less checked than the base."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from bot.checks import Overview
from bot.checks.coverage import roots
from bot.checks.coverage.roots import Found
from bot.git.tree import digest_of
from bot.kube.kinds import major_minor
from bot.model import steps
from bot.model.findings import Occurrence, Severity
from bot.model.messages import variant
from bot.model.scenario import Scenario
from bot.model.steps import UPGRADE, StepId


def gaps(overview: Overview) -> Found:
    if overview.base:
        for pair in overview.pairs:
            old, new, stays_at = pair
            if old and new:
                what = f"{new.chart} by the base's settings"
                edits = [
                    *_narrowed(old, new),
                    *_changed(old, new),
                    *_fixtures(overview, old, new),
                    *_sources(overview, old, new),
                ]
                for found in edits:
                    if (
                        found.severity == "error"
                        or found.code != "setting"
                        or roots.is_touched(overview, pair)
                    ):
                        yield new, replace(found, identity=(found.key,), unchecked=what)
            elif old and stays_at:
                is_checked = any(one.chart == stays_at for one in overview.head.project.scenarios)
                found, what = (
                    _left_out(old, stays_at, is_checked),
                    f"{old.chart} in {old.name}" if is_checked else old.chart,
                )
                yield old, replace(found, identity=(found.key,), unchecked=what)


def _fixtures(overview: Overview, old: Scenario, new: Scenario) -> Iterator[Occurrence]:
    assert overview.base
    base, head = overview.base.tree, overview.head.tree
    if unlisted := [path for path in old.fixtures if path not in new.fixtures and head.is_file(path)]:
        yield _setting("error", "cluster", "no-longer-lists", dropped=unlisted)
    elif {digest_of(base, path) for path in old.fixtures} != {digest_of(head, path) for path in new.fixtures}:
        yield _setting("warning", "cluster", "other-objects")


def _sources(overview: Overview, old: Scenario, new: Scenario) -> Iterator[Occurrence]:
    if overview.base and old.sources != new.sources:
        before, after = (
            set(side.notes.get(new, {}).get("unbuilt", ())) for side in (overview.base, overview.head)
        )
        if lost := sorted(after - before):
            yield _setting("error", "sources", "no-longer-covers", dropped=lost[0])


def _narrowed(base: Scenario, head: Scenario) -> Iterator[Occurrence]:
    """Edits to a scenario's settings that check less, whatever else the change does."""
    lost = [step for step in steps.allowed(base) if step not in steps.allowed(head)]
    for step in lost:
        cause, evidence = {"steps": lost}, {"must_fail": head.must_fail}
        yield Occurrence("steps-dropped", "error", StepId(step), cause=cause, evidence=evidence, key="step")
    for ref in base.upgrade_from:
        if ref not in head.upgrade_from:
            # Support for old releases ends as a matter of course, when a newer one takes their place.
            replaced = len(head.upgrade_from) >= len(base.upgrade_from)
            severity: Severity = "warning" if replaced else "error"
            yield Occurrence("ref-dropped", severity, UPGRADE, cause={"ref": ref}, key=ref)


def _changed(base: Scenario, head: Scenario) -> Iterator[Occurrence]:
    """Edits to the settings that checks judge by. Only the errors count if the chart stays as it is."""
    loosens = {
        "deployer": base.deployer != "helm",
        "kube": major_minor(head.kube or "") < major_minor(base.kube or ""),
        "helm": False,
        "apply": False,
    }
    for name, is_looser in loosens.items():
        old, new = (getattr(side, name) or "the default" for side in (base, head))
        if old != new:
            yield _setting("error" if is_looser else "warning", name, "changes", old=old, new=new)
    if base.explore and not head.explore:
        yield _setting("warning", "explore", "changes", old="true", new="false")
    if dropped := [pattern for pattern in base.toggles if pattern not in head.toggles]:
        yield _setting("warning", "toggles", "no-longer-lists", dropped=dropped)


def _setting(severity: Severity, name: str, edit: str, **facts: Any) -> Occurrence:
    cause = {"name": name, "edit": variant(edit), **facts}
    return Occurrence("setting", severity, cause=cause, key=f"setting {name}")


def _left_out(base: Scenario, chart: str, chart_is_checked: bool) -> Occurrence:
    if not chart_is_checked:
        return Occurrence(
            "chart-dropped", "error", cause={"chart": chart, "root": base.root_kind}, key="chart"
        )
    if not base.values and not base.set and base.name == "default":
        return Occurrence("defaults-dropped", "warning", key="defaults")
    return Occurrence("scenario-dropped", "error", cause={"scenario": base.name}, key="scenario")
