"""Trying a policy on one of its examples, by the same review that a merge request gets."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from bot.git.tree import FolderTree
from bot.model.findings import Finding, Report
from bot.model.messages import MATCHES_NOTHING
from bot.model.policy import Policy
from bot.plumbing.cache import Store
from bot.plumbing.errors import CannotCheck
from bot.policy.examples import CHART, Example, Files
from bot.policy.explain import as_yaml
from bot.policy.load import FOLDER, load_policies
from bot.project import discovery
from bot.project.config import NAMES, find_config
from bot.review.engine import review
from bot.review.request import Request


@dataclass(frozen=True)
class PolicyTest:
    example: Example
    problem: str | None  # None: it passed or failed as it should
    findings: tuple[Finding, ...] = ()  # those that decided
    idle: bool = False  # the policy selected nothing in it


def run_test(example: Example, policy: Policy | None, store: Store | None = None) -> PolicyTest:
    """`policy` may be None for an example that brings its own."""
    with tempfile.TemporaryDirectory(prefix="daytwo-example-") as folder:
        root = Path(folder)
        try:
            if example.base is not None:
                _git(root, "init", "--quiet")
                _stage(root, example.base, example, policy)
                _commit(root)
            _stage(root, example.head, example, policy)
        except CannotCheck as error:
            return PolicyTest(example, str(error))
        request = Request(root, only=(example.policy,), store=store)
        if example.base is not None:
            _commit(root)
            request = replace(request, base="HEAD~", head="HEAD")
        return _judged(example, review(request), conditional=bool(policy and policy.when))


def _judged(example: Example, report: Report, conditional: bool) -> PolicyTest:
    if report.error is not None:
        return PolicyTest(example, report.error)
    serious = [one for one in report.findings if one.severity != "info" and one.state in ("new", "existing")]
    if example.is_manifest:
        serious = [_in_manifest(one, example.path) for one in serious]
    if broken := tuple(one for one in serious if one.policy != example.policy):
        return PolicyTest(example, "it does not render", broken)
    if any(one.code == MATCHES_NOTHING for one in serious):
        return PolicyTest(example, "it should fail" if example.must_fail else None, idle=True)
    new = tuple(one for one in serious if one.state == "new")
    if example.must_fail and not new:
        why = "its base has the same finding" if serious else "the policy finds nothing"
        condition = "; its `when` may be false here" if conditional and not serious else ""
        return PolicyTest(example, f"it should fail, but {why}{condition}")
    return PolicyTest(example, "it should pass" if new and not example.must_fail else None, new)


def _in_manifest(finding: Finding, path: str) -> Finding:
    """Pointing at the example's own file, not at its copy in a chart."""
    if finding.location and finding.location.path.startswith(f"{CHART}/templates/"):
        return replace(finding, location=finding.location._replace(path=path))
    return finding


def _stage(root: Path, files: Files, example: Example, policy: Policy | None) -> None:
    """The example's files, with the policy and the scenarios that it needs."""
    for entry in root.iterdir():
        if entry.name != ".git":
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    _write(root, files)
    tree = FolderTree(root)
    brought = {one.id: one for one in load_policies(tree) if one.location}
    policy = brought.get(example.policy, policy)
    if policy is None:
        raise CannotCheck(f"no policy has the id {example.policy}")

    charts = discovery.charts(tree)
    names = list(dict.fromkeys(_scenario_names(policy)))
    has_scenarios = find_config(tree) or any(discovery.scenarios(tree, chart) for chart in charts)
    if charts and not has_scenarios and (names or example.is_manifest):
        scenarios = [{"name": name, "set": [f"scenario={name}"]} for name in names or [discovery.DEFAULT]]
        config = {"version": 1, "charts": [{"path": chart, "scenarios": scenarios} for chart in charts]}
        _write(root, {NAMES[0]: json.dumps(config).encode()})
        policy = replace(policy, scenarios=())

    # A policy can be tested before it is turned on.
    if policy.severity in ("off", "info"):
        policy = replace(policy, severity=None)
    if policy.id not in brought:
        _write(root, {f"{FOLDER}/{policy.id}.tried.yaml": as_yaml(policy).encode()})


def _scenario_names(policy: Policy) -> Iterator[str]:
    """For each glob of scenarios in the policy, a name that it matches."""
    compared = policy.params.get("same_in")
    patterns = [pattern for pattern in compared or policy.scenarios if not pattern.startswith("!")]
    # A comparison needs two scenarios, even if one glob names both.
    fillings = ("a", "b") if compared and len(patterns) < 2 else ("",)
    for pattern in patterns or (["*"] if compared else []):
        name = re.sub(r"\[(.)[^]]*]", r"\1", pattern).replace("?", "x")
        yield from (name.replace("*", filling) or discovery.DEFAULT for filling in fillings)


def _write(root: Path, files: Files) -> None:
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


def _commit(root: Path) -> None:
    _git(root, "add", "--all", "--force")
    _git(root, "-c", "user.name=daytwo", "-c", "user.email=", "commit", "--allow-empty", "--message=example")


def _git(root: Path, *arguments: str) -> None:
    """With none of the user's settings: in a git hook they would point at the user's own repository."""
    environment = {"PATH": os.environ.get("PATH", ""), "GIT_CONFIG_NOSYSTEM": "1"}
    try:
        subprocess.run(["git", *arguments], cwd=root, env=environment, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise CannotCheck(f"git could not store the example: {error}") from None
