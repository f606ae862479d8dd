"""`daytwo explain`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bot.cli import options
from bot.cli.folders import policy_tree
from bot.policy.explain import explanation
from bot.policy.load import load_policies

app = typer.Typer()


@app.command("explain")
def explain(
    id: Annotated[str, typer.Argument(help="A policy's id, or the name of a check.")],
    repo: options.Repo = Path(),
    config: options.PolicyConfig = None,
) -> None:
    """Say what a policy or a check looks for, and what to do about a finding."""
    text = explanation(id, load_policies(policy_tree(repo, config)))
    if not sys.stdout.isatty():
        print(text, end="")
        return
    from rich.console import Console
    from rich.markdown import Markdown

    Console().print(Markdown(text, code_theme="ansi_dark"))
