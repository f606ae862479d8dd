"""A tree that notes what was read from it, so that a result can be reused while that stays the same."""

from collections.abc import Iterable, Sequence

from bot.git.tree import Kind, Tree
from bot.plumbing.cache import key
from bot.plumbing.errors import BadInput


class TracedTree(Tree):
    def __init__(self, tree: Tree) -> None:
        self.commit = tree.commit
        self.is_fetched = tree.is_fetched
        self._tree = tree
        self._asked: set[tuple[str, str]] = set()

    def kind_at(self, path: str) -> Kind | None:
        self._asked.add(("kind", path))
        return self._tree.kind_at(path)

    def names_at(self, folder: str) -> list[str]:
        self._asked.add(("names", folder))
        return self._tree.names_at(folder)

    def bytes_at(self, path: str) -> bytes:
        self._asked.add(("content", path))
        return self._tree.bytes_at(path)

    def digest_at(self, path: str) -> str:
        self._asked.add(("content", path))
        return self._tree.digest_at(path)

    def paths(self) -> list[str]:
        return self.below(".")

    def below(self, folder: str) -> list[str]:
        self._asked.add(("below", folder))
        return self._tree.below(folder)

    def questions(self) -> list[tuple[str, str]]:
        return sorted(self._asked)


def answers(tree: Tree, questions: Iterable[Sequence[str]]) -> str:
    """A digest of what a tree says to those questions."""
    return key([_answer(tree, about, path) for about, path in questions])


def _answer(tree: Tree, about: str, path: str) -> object:
    kind = tree.kind_at(path)
    try:
        if about == "content" and kind in ("file", "link"):
            return tree.digest_at(path)
        if about == "names" and kind == "folder":
            return tree.names_at(path)
    except BadInput:
        return "unreadable"
    return tree.below(path) if about == "below" else kind
