"""This repository's own tags and branches, for a source that does not follow the files under review."""

from functools import cached_property, partial

from bot.fetch.git_refs import GitRef, Refs
from bot.git.repository import Repository
from bot.git.tree import CommitTree, Tree
from bot.plumbing.cache import Memo
from bot.plumbing.errors import BadInput, CannotCheck, OutOfReach

OWN_HISTORY = "this repository"  # in the place of a source's URL


class History:
    def __init__(self, repository: Repository, target: str | None) -> None:
        """`target` is the revision that the change is compared with."""
        self._repository, self._target = repository, target
        self._memo = Memo()

    def is_tag(self, ref: GitRef) -> bool:
        """Whether it names a tag that is here, or a range of versions that has one."""
        try:
            return self._refs.find(ref).startswith("refs/tags/")
        except BadInput:
            return False

    def tree(self, ref: GitRef) -> Tree | None:
        """None for the branch that the change is for, whose files are those under review."""
        if ref.name == "HEAD" or not any(ref):
            return None
        try:
            name = ref.commit or self._refs.find(ref)
            commit = self._repository.commit(self._refs.commits.get(name, name))
        except (BadInput, CannotCheck):
            remedy = (
                "Push that tag or branch first. In a shallow clone, fetch it with `git fetch --tags origin`."
            )
            wanted = next(filter(None, reversed(ref)))
            raise OutOfReach(
                f"it follows {wanted} of this repository, which git does not have here", remedy
            ) from None
        if (
            name.startswith("refs/heads/")
            and self._target
            and commit == self._repository.commit(self._target)
        ):
            return None
        return self._memo(commit, partial(self._tree, commit))

    def _tree(self, commit: str) -> Tree:
        tree = CommitTree(self._repository, commit)
        tree.is_fetched = True
        return tree

    @cached_property
    def _refs(self) -> Refs:
        return Refs(OWN_HISTORY, self._repository.refs())
