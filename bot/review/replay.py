"""Today's policies, held against past merges."""

import gc
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from bot.git.repository import Repository, run
from bot.git.tree import CommitTree, Kind, blob_id, folders_of, join
from bot.model.findings import Report
from bot.model.scenario import Scenario
from bot.plumbing.cache import Memo
from bot.plumbing.errors import BadInput, CannotCheck
from bot.plumbing.globs import selected
from bot.project.config import ConfigFile, find_config, load_project
from bot.review.conclude import conclude
from bot.review.engine import Progress, outcomes
from bot.review.pairing import pairs
from bot.review.plan import Plan, given_config
from bot.review.side import Side


class PastMerge(NamedTuple):
    commit: str
    parent: str  # empty for a first commit
    subject: str


class Replayed(NamedTuple):
    merge: PastMerge
    report: Report
    absent: tuple[Scenario, ...] = ()  # today's, whose chart was there then, but not their files


class _Past(CommitTree):
    """A commit, with some of today's files laid over it."""

    def __init__(self, repository: Repository, commit: str, files: Mapping[str, bytes]) -> None:
        super().__init__(repository, commit)
        self._files = files
        self._added = folders_of(files)
        self._all = sorted({*super().paths(), *files})

    def kind_at(self, path: str) -> Kind | None:
        if path in self._files:
            return "file"
        return super().kind_at(path) or ("folder" if path in self._added else None)

    def names_at(self, folder: str) -> list[str]:
        own = super().names_at(folder) if super().kind_at(folder) == "folder" else []
        return sorted({*own, *self._added.get(folder, ())})

    def bytes_at(self, path: str) -> bytes:
        return self._files[path] if path in self._files else super().bytes_at(path)

    def digest_at(self, path: str) -> str:
        return blob_id(self._files[path]) if path in self._files else super().digest_at(path)

    def paths(self) -> list[str]:
        return self._all


def merges(repository: Repository, span: str) -> list[PastMerge]:
    """What landed on the branch, oldest first: merge commits, squashed ones and direct pushes alike."""
    first, dots, last = span.partition("..")
    if not (first and dots) or last.startswith("."):
        alone = f", or {span}~..{span} for that commit alone" if span and not dots else ""
        raise CannotCheck(f"{span!r} is not a range; write it like HEAD~20..HEAD{alone}")
    span = f"{repository.commit(first)}..{repository.commit(last or 'HEAD')}"
    options = ("--first-parent", "--reverse", "--no-show-signature", "-z", "--format=%H%n%P%n%s")
    entries = (
        entry.split("\n", 2) for entry in run(repository.folder, "log", *options, span).split("\0")[:-1]
    )
    found = [PastMerge(commit, parents.partition(" ")[0], subject) for commit, parents, subject in entries]
    if not found:
        raise CannotCheck(
            f"there is no commit after {first} up to {last or 'HEAD'}; the older end comes first"
        )
    return found


class Replay:
    """Each merge against its first parent, with the working tree's config, policies and waivers."""

    def __init__(self, today: Plan, span: str) -> None:
        request = today.request
        if not any(selected(policy.id, request.only) for policy in today.rules.policies.values()):
            raise CannotCheck(f"no active policy matches {' '.join(request.only)}; see daytwo policy list")
        self._today = today
        self._config = given_config(request) or find_config(today.head.tree)
        self.merges = merges(today.repository, span)
        self._drafts = _drafts(today)

    def review(self, merge: PastMerge, progress: Progress | None = None) -> Replayed:
        """Rehearsals and workspaces hold cycles, so only the collector frees their renders."""

        def after_scenario(done: int, total: int, title: str) -> None:
            gc.collect()
            if progress:
                progress(done, total, title)

        try:
            return _review(self._today, merge, self._config, self._drafts, after_scenario)
        except (CannotCheck, BadInput) as error:
            return Replayed(merge, Report(error=str(error)))
        finally:
            gc.collect()


def _drafts(today: Plan) -> dict[str, bytes]:
    """The scenarios' files that are not committed: they were written to be tried, like the policies."""
    tree, committed = today.head.tree, CommitTree(today.repository, today.repository.commit("HEAD"))
    return {
        path: tree.read(path)
        for job in today.jobs
        for path in (*job.scenario.values, *job.scenario.fixtures)
        if tree.is_file(path) and path != join(job.scenario.chart, "values.yaml")
        if not committed.is_file(path) or committed.digest(path) != tree.digest(path)
    }


def _review(
    today: Plan,
    merge: PastMerge,
    config: ConfigFile | None,
    drafts: Mapping[str, bytes],
    progress: Progress | None,
) -> Replayed:
    with tempfile.TemporaryDirectory(dir=today.workspace.scratch, ignore_cleanup_errors=True) as scratch:
        workspace = replace(today.workspace, scratch=Path(scratch), memo=Memo())

        def side(commit: str) -> Side:
            tree = _Past(today.repository, commit, drafts)
            return Side(tree, load_project(tree, config, lenient=True), workspace)

        base, head = side(merge.parent) if merge.parent else None, side(merge.commit)
        request = replace(today.request, base=merge.parent or None, head=merge.commit)
        plan = replace(
            today, request=request, base=base, head=head, pairs=tuple(pairs(base, head)), config=config
        )
        there = {(scenario.chart, scenario.name) for scenario in head.project.scenarios}
        wanted = (job.scenario for job in today.jobs)
        absent = (one for one in wanted if (one.chart, one.name) not in there and head.chart_name(one.chart))
        return Replayed(merge, conclude(plan, outcomes(plan, progress)), tuple(absent))
