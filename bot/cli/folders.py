"""From the folder that a command is given to the repository that it means."""

from pathlib import Path

from bot.cli import options
from bot.errors import CannotCheck
from bot.project.tree import FolderTree


def working_tree(folder: Path) -> FolderTree:
    """The files that `daytwo check` would read when run there."""
    if not folder.is_dir():
        raise CannotCheck(f"{folder} is not a folder")
    return FolderTree(options.request(folder, no_cache=True).repo)
