"""`daytwo policy list`, `daytwo policy test` and `daytwo explain`."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from bot.cli import options
from bot.git.tree import FolderTree, Tree
from bot.model.findings import Location
from bot.model.policy import Policy
from bot.plumbing import globs
from bot.plumbing.errors import CannotCheck
from bot.plumbing.escaping import lines_of, printable
from bot.plumbing.phrases import count, hint, quoted
from bot.policy import examples
from bot.policy.examples import Example
from bot.policy.explain import explanation
from bot.policy.load import EXAMPLES, FOLDER, PACK, default_pack, load_policies
from bot.project.validation import Problem, refuse
from bot.report import wording
from bot.review.plan import given_config, policies_beside
from bot.review.policy_test import PolicyTest, run_test

policy = typer.Typer(no_args_is_help=True, help="List and test policies.")


@policy.command("list")
def list_policies(repo: options.Repo = Path(), config: options.PolicyConfig = None) -> None:
    """Show every policy: where it applies, and where it comes from."""
    policies = load_policies(_policy_tree(repo, config))
    rows = [("ID", "CHECK", "SEVERITY", "SCENARIOS", "FROM"), *map(_row, policies)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(printable("  ".join(map(str.ljust, row, widths)).rstrip()))


def _row(policy: Policy) -> tuple[str, ...]:
    scenarios = (", ".join(policy.scenarios) or "all") + (" (when …)" if policy.when else "")
    source = f"default, changed at {policy.location}" if policy.location else "default"
    source = str(policy.location) if policy.own else source
    return policy.id, policy.check, policy.severity or "as graded", scenarios, source


@policy.command("test")
def test(
    repo: options.Repo = Path(),
    only: Annotated[
        list[str] | None,
        typer.Option("--policy", metavar="GLOB", help="Only these policies, which may be default ones."),
    ] = None,
    config: options.PolicyConfig = None,
) -> None:
    """Run policies on their examples. Exit status 1 if one does not pass or fail as it should."""
    if not repo.exists():
        raise CannotCheck(f"{repo} is not a folder; to test one policy, use --policy ID")
    tree = _policy_tree(repo, config)
    policies = {policy.id: policy for policy in load_policies(tree)}
    found = examples.find(tree, f"{FOLDER}/{EXAMPLES}")
    refuse(
        Problem(Location(one.path), f"no policy has the id {quoted(one.policy)}{hint(one.policy, policies)}")
        for one in found
        if one.policy not in policies
    )
    work: list[tuple[Example, Policy | None]] = [(one, policies[one.policy]) for one in found]
    if only:
        work += [(one, default_pack().get(one.policy)) for one in examples.find(FolderTree(PACK), EXAMPLES)]
        work = [(one, policy) for one, policy in work if globs.selected(one.policy, only)]
    if not work:
        raise CannotCheck(_nothing_to_test(only or [], policies))

    store = options.local_store()
    wrong = 0
    for example, policy in work:
        tested = run_test(example, policy, store)
        wrong += tested.problem is not None
        print(*_result_lines(tested), sep="\n", flush=True)
    covered = {(one.policy, one.must_fail) for one, _ in work}
    for id in (id for id, policy in policies.items() if policy.own and globs.selected(id, only or ())):
        if lacking := [
            name for name, fails in (("pass", False), ("fail", True)) if (id, fails) not in covered
        ]:
            print(f"note   {id} has no example under {'/ or '.join(lacking)}/")
    print(f"\n{'fail' if wrong else 'pass'}: {count(len(work), 'example')}, {wrong} wrong")
    raise typer.Exit(1 if wrong else 0)


def _nothing_to_test(only: list[str], policies: dict[str, Policy]) -> str:
    if only and not any(globs.selected(id, only) for id in policies):
        return f"no policy matches {quoted(only[0])}{hint(only[0], policies)}"
    return f"there are no examples; put manifests in {FOLDER}/{EXAMPLES}/POLICY/pass/ and fail/"


def _result_lines(tested: PolicyTest) -> Iterator[str]:
    name = printable(tested.example.path.partition(f"{EXAMPLES}/")[2])
    yield f"{'WRONG' if tested.problem else 'ok':6} {name}"
    lines = lines_of(tested.problem) if tested.problem else []
    if tested.idle:
        lines.append("the policy selects nothing in it, by its `scenarios`, `steps` or `with`")
    for finding in tested.findings:
        lines += [wording.headline(finding), *(wording.body(finding, chart=False) if tested.problem else ())]
    if tested.problem and _needs_its_chart(tested):
        lines.append(
            "an example has none of your chart's helpers and values; copy from `daytwo render` instead"
        )
    yield from (f"         {line}" for line in lines)


def _needs_its_chart(tested: PolicyTest) -> bool:
    """Whether a template seems to have been copied out of a real chart."""
    broken = any(finding.check == "renders" for finding in tested.findings)
    borrows = any(
        re.search(rb"\.Values\.|(include|template) +\"", text) for text in tested.example.head.values()
    )
    return tested.example.is_manifest and broken and borrows


def explain(
    id: Annotated[str, typer.Argument(help="A policy's id, or the name of a check.")],
    repo: options.Repo = Path(),
    config: options.PolicyConfig = None,
) -> None:
    """Say what a policy or a check looks for, and what to do about a finding."""
    text = explanation(id, load_policies(_policy_tree(repo, config)))
    if not sys.stdout.isatty():
        print(text, end="")
        return
    from rich.console import Console
    from rich.markdown import Markdown

    Console().print(Markdown(text, code_theme="ansi_dark"))


def _policy_tree(folder: Path, config: Path | None) -> Tree:
    """The files whose policies `daytwo check` would use."""
    tree = options.working_tree(folder)
    request = options.request(folder, config=config, no_cache=True)
    given_config(request)  # a mistyped path must not fall back on the repository's policies
    return policies_beside(request) or tree
