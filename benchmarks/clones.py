"""What the benchmarks on real repositories share: finding a clone, and reviewing it with no checkout.

No chart dependency is fetched, so that a result depends on the clones alone.
"""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from bot.model.findings import Report
from bot.plumbing import programs
from bot.plumbing.cache import FolderStore
from bot.review.engine import review
from bot.review.request import Request


def find_clone(clones: Path, repo: str) -> Path | None:
    flat = repo.replace("/", "+")
    places = (clones / repo, clones / flat / "repo", clones / flat)
    return next((place for place in places if (place / ".git").exists() or (place / "HEAD").exists()), None)


def review_chart(clones: Path, repo: str, chart: dict[str, Any], **request: Any) -> Report:
    """Review one entry of `charts:` in the clone of `owner/name`; the other arguments are Request's."""
    clone = find_clone(clones, repo)
    if clone is None:
        return Report(error=f"{clones} holds no clone of {repo}")
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "daytwo.yaml")
        config.write_text(json.dumps({"version": 1, "charts": [chart]}))
        return _review(clone, config=config, **request)


def review_unconfigured(clones: Path, repo: str, **request: Any) -> Report:
    """Review the clone of `owner/name` with the charts and scenarios that daytwo finds by itself."""
    clone = find_clone(clones, repo)
    if clone is None:
        return Report(error=f"{clones} holds no clone of {repo}")
    return _review(clone, **request)


def review_with_files(
    clones: Path, repo: str, sides: list[tuple[str, dict[str, Any]]], **request: Any
) -> Report:
    """Review the last of `sides` against the one before it, if any.

    Each is a commit, with JSON files to add at its root. The clone is left as it is.
    """
    clone = find_clone(clones, repo)
    if clone is None:
        return Report(error=f"{clones} holds no clone of {repo}")
    with tempfile.TemporaryDirectory() as folder:
        try:
            git(clone, "clone", "--quiet", "--bare", "--shared", ".", folder)
            commits: list[str] = []
            for commit, files in sides:
                commits.append(_commit_with(Path(folder), commit, files, commits[-1:]))
        except subprocess.CalledProcessError as error:
            return Report(error=error.stderr.strip())
        return _review(Path(folder), head=commits[-1], base=commits[0] if commits[1:] else None, **request)


def git(repo: Path, *arguments: str, given: str | None = None) -> str:
    identity = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com")
    command = ["git", "-C", str(repo), *identity, *arguments]
    return subprocess.run(command, input=given, check=True, capture_output=True, text=True).stdout.strip()


def _commit_with(repo: Path, commit: str, files: dict[str, Any], parents: list[str]) -> str:
    entries = [line for line in git(repo, "ls-tree", commit).splitlines() if line.split("\t")[1] not in files]
    for name, content in files.items():
        blob = git(repo, "hash-object", "-w", "--stdin", given=json.dumps(content, indent=1))
        entries.append(f"100644 blob {blob}\t{name}")
    tree = git(repo, "mktree", "--missing", given="\n".join(entries))
    return git(repo, "commit-tree", tree, "-m", commit, *(f"-p{parent}" for parent in parents))


def _review(repo: Path, **request: Any) -> Report:
    request.setdefault("store", FolderStore(programs.data_folder() / "cache"))
    return review(Request(repo, dependency_hosts=(), **request))
