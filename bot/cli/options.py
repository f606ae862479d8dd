"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from bot import programs
from bot.cache import FolderStore, Store
from bot.errors import CannotCheck
from bot.project import git
from bot.project.config import NAMES
from bot.review.request import Request

Repo = Annotated[Path, typer.Argument(help="The repository, or a folder in it.")]
Base = Annotated[
    str | None, typer.Option(metavar="REV", help="Compare with the merge base of REV and the head.")
]
Head = Annotated[str | None, typer.Option(metavar="REV", help="A commit instead of the working tree.")]
Config = Annotated[Path | None, typer.Option(metavar="FILE", help="Instead of .daytwo.yaml, on both sides.")]
Scenarios = Annotated[
    list[str] | None, typer.Option("--scenario", metavar="GLOB", help="Only these scenarios.")
]
Charts = Annotated[
    list[str] | None, typer.Option("--chart", metavar="GLOB", help="Only the charts at these paths.")
]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Neither read nor write the cache.")]


def local_store() -> Store:
    folder = programs.data_folder() / "cache"
    try:
        return FolderStore(folder)
    except OSError as error:
        raise CannotCheck(f"{folder} cannot hold the cache: {error.strerror}; set DAYTWO_DATA_DIR") from None


def request(
    repo: Path,
    base: str | None = None,
    head: str | None = None,
    config: Path | None = None,
    scenarios: list[str] | None = None,
    charts: list[str] | None = None,
    no_cache: bool = False,
) -> Request:
    """A folder within a repository stands for the charts in it, or for the chart that it is in."""
    root, inner = _root(repo, bool(base or head))
    within = [inner, f"{inner}/*"] if inner else []
    return Request(
        root,
        head,
        base,
        config,
        scenarios=tuple(scenarios or ()),
        charts=tuple(chart.rstrip("/").removeprefix("./") for chart in charts or within),
        store=None if no_cache else local_store(),
    )


def _root(folder: Path, needs_git: bool) -> tuple[Path, str]:
    folder = folder.resolve()
    stands_alone = not needs_git and any((folder / name).exists() for name in NAMES)
    root = next((above for above in (folder, *folder.parents) if (above / ".git").exists()), folder)
    if root == folder or stands_alone or not git.working_files(folder):
        return folder, ""
    chart = next((above for above in (folder, *folder.parents) if (above / "Chart.yaml").exists()), folder)
    return root, chart.relative_to(root).as_posix() if root in chart.parents else ""
