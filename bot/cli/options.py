"""The arguments that several commands share."""

import os
from pathlib import Path
from typing import Annotated

import typer

from bot.fetch import git_logins
from bot.git import repository
from bot.git.tree import FolderTree
from bot.plumbing import programs
from bot.plumbing.cache import FolderStore, Store
from bot.plumbing.errors import CannotCheck
from bot.plumbing.globs import selected
from bot.project.clusters import clusters
from bot.project.config import NAMES
from bot.project.reading import SUFFIXES
from bot.review.request import Request

Repo = Annotated[Path, typer.Argument(help="The repository, or a folder in it.")]
Base = Annotated[
    str | None, typer.Option(metavar="REV", help="Compare with the merge base of REV and the head.")
]
Merged = Annotated[
    bool, typer.Option("--merged", help="Judge the merge of the head into --base, against that branch's tip.")
]
Head = Annotated[str | None, typer.Option(metavar="REV", help="A commit instead of the working tree.")]
Config = Annotated[Path | None, typer.Option(metavar="FILE", help="Instead of .daytwo.yaml, on both sides.")]
PolicyConfig = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="Use the .daytwo/policies beside this config.")
]
Scenarios = Annotated[
    list[str] | None, typer.Option("--scenario", metavar="GLOB", help="Only these scenarios.")
]
Charts = Annotated[
    list[str] | None,
    typer.Option("--chart", metavar="GLOB", help="Only the charts and clusters at or under these paths."),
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
    merged: bool = False,
) -> Request:
    """A folder within a repository stands for the charts in it, or for the chart that it is in."""
    if merged and not base:
        raise CannotCheck("--merged needs --base, the branch to merge into")
    root, inner = _root(repo, bool(base or head))
    within = _within(root, inner) if inner and not charts else ()
    return Request(
        root,
        head,
        base,
        config,
        scenarios=tuple(scenarios or ()),
        charts=tuple(glob for chart in charts or () for glob in _globs(chart, repo.resolve(), root))
        or within,
        store=None if no_cache else local_store(),
        logins=git_logins.of_user,
        merged="yes" if merged else "no",
    )


def working_tree(folder: Path) -> FolderTree:
    """The files that `daytwo check` would read when run there."""
    if not folder.is_dir():
        raise CannotCheck(f"{folder} is not a folder")
    return FolderTree(request(folder, no_cache=True).repo)


def _within(root: Path, folder: str) -> tuple[str, ...]:
    """The roots in the folder. Failing those, the cluster that it is in, or all that may apply it."""
    own = folder, f"{folder}/*"
    tree = FolderTree(root)
    if any(path.endswith("/Chart.yaml") for path in tree.below(folder)):
        return own
    found = clusters(tree)
    if any(selected(one, own) for one in found) or not any(
        path.endswith(SUFFIXES) for path in tree.below(folder)
    ):
        return own
    return tuple([one for one in found if folder.startswith(f"{one}/")] or found) or own


def _globs(given: str, folder: Path, root: Path) -> list[str]:
    """A path may be from the root or from the folder. One that is no chart stands for the charts under it."""
    sign, path = "!" if given.startswith("!") else "", given.removeprefix("!")
    from_folder = path.partition("/")[0] in (".", "..") or (
        (folder / path).exists() and not (root / path).exists()
    )
    place = Path(os.path.normpath((folder if from_folder else root) / path))
    place = place.parent if place.name == "Chart.yaml" else place
    name = Path(os.path.relpath(place, root)).as_posix()
    if place.is_dir() and not (place / "Chart.yaml").exists():
        return [f"{sign}*"] if name == "." else [f"{sign}{name}", f"{sign}{name}/*"]
    return [f"{sign}{name}"]


def _root(folder: Path, needs_git: bool) -> tuple[Path, str]:
    folder = folder.resolve()
    stands_alone = not needs_git and any((folder / name).exists() for name in NAMES)
    root = next((above for above in (folder, *folder.parents) if (above / ".git").exists()), folder)
    if root == folder or stands_alone or not repository.index(folder).files:
        return folder, ""
    chart = next((above for above in (folder, *folder.parents) if (above / "Chart.yaml").exists()), folder)
    return root, chart.relative_to(root).as_posix() if root in chart.parents else ""
