"""Today's policies, held against past merges."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from bot.cache import Memo
from bot.errors import BadInput, CannotCheck
from bot.findings import Report
from bot.globs import selected
from bot.project import git
from bot.project.config import ConfigFile, find_config, load_project
from bot.project.tree import CommitTree
from bot.review.conclude import conclude
from bot.review.engine import outcomes
from bot.review.pairing import pairs
from bot.review.plan import Plan, planned
from bot.review.request import Request
from bot.review.side import Side


class Merge(NamedTuple):
    commit: str
    parent: str  # empty for a first commit
    subject: str


def merges(repository: git.Repository, span: str) -> list[Merge]:
    """What landed on the branch, oldest first: merge commits, squashed ones and direct pushes alike."""
    first, dots, last = span.partition("..")
    if not (first and dots) or last.startswith("."):
        raise CannotCheck(f"{span!r} is not a range; write it like main~20..main")
    span = f"{repository.commit(first)}..{repository.commit(last or 'HEAD')}"
    options = ("--first-parent", "--reverse", "--no-show-signature", "-z", "--format=%H%n%P%n%s")
    entries = (
        entry.split("\n", 2) for entry in git.run(repository.folder, "log", *options, span).split("\0")[:-1]
    )
    found = [Merge(commit, parents.partition(" ")[0], subject) for commit, parents, subject in entries]
    if not found:
        raise CannotCheck(
            f"there is no commit after {first} up to {last or 'HEAD'}; the older end comes first"
        )
    return found


def replay(request: Request, span: str) -> Iterator[tuple[Merge, Report]]:
    """Each merge against its first parent, with the working tree's config, policies and waivers."""
    with planned(request) as today:
        if not any(selected(policy.id, request.only) for policy in today.rules.policies.values()):
            raise CannotCheck(f"no active policy matches {' '.join(request.only)}; see daytwo policy list")
        given = request.config
        config = ConfigFile(str(given), given.read_bytes()) if given else find_config(today.head.tree)
        for merge in merges(today.repository, span):
            try:
                report = _review(today, merge, config)
            except (CannotCheck, BadInput) as error:
                report = Report(error=str(error))
            yield merge, report


def _review(today: Plan, merge: Merge, config: ConfigFile | None) -> Report:
    with tempfile.TemporaryDirectory(dir=today.workshop.scratch) as scratch:
        workshop = replace(today.workshop, scratch=Path(scratch), memo=Memo())

        def side(commit: str) -> Side:
            tree = CommitTree(today.repository, commit)
            return Side(tree, load_project(tree, config, lenient=True), workshop)

        base, head = side(merge.parent) if merge.parent else None, side(merge.commit)
        request = replace(today.request, base=merge.parent or None, head=merge.commit)
        plan = replace(today, request=request, base=base, head=head, pairs=tuple(pairs(base, head)))
        return conclude(plan, outcomes(plan))
