"""`daytwo explain`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bot.cli import options
from bot.errors import CannotCheck
from bot.policy.explain import explanation
from bot.policy.load import load_policies
from bot.project.tree import FolderTree

app = typer.Typer()


def working_tree(folder: Path) -> FolderTree:
    """The files that `daytwo check` would read when run there."""
    if not folder.is_dir():
        raise CannotCheck(f"{folder} is not a folder")
    return FolderTree(options.request(folder, no_cache=True).repo)


@app.command("explain")
def explain(
    id: Annotated[str, typer.Argument(help="A policy's id, or the name of a check.")],
    repo: options.Repo = Path(),
) -> None:
    """Say what a policy or a check looks for, and what to do about a finding."""
    text = explanation(id, load_policies(working_tree(repo)))
    if not sys.stdout.isatty():
        print(text, end="")
        return
    from rich.console import Console
    from rich.markdown import Markdown

    Console().print(Markdown(text, code_theme="ansi_dark"))
