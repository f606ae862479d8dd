"""Which of the git repositories that Applications name is this one."""

import re
from contextlib import suppress

from bot.deployers.context import Context
from bot.fetch import versions
from bot.git.remote import owner_and_name
from bot.git.tree import Tree, join
from bot.helm.sources import GitRef
from bot.kube.objects import Body, mapping_at, mappings_at, text_at, texts_at
from bot.model.request import ChartSource
from bot.model.snapshot import Node
from bot.plumbing.errors import BadInput
from bot.plumbing.globs import selected

_PINNED = re.compile(r"[0-9a-f]{7,40}|refs/tags/.*|(.*[-/@_])?v?\d+\.\d+\.\d+.*")


def sources_of(spec: Body) -> list[Body]:
    return mappings_at(spec, "sources") or list(filter(None, [mapping_at(spec, "source")]))


def folder_of(source: Body) -> str:
    return join(text_at(source, "path").lstrip("/") or ".")


def is_git(source: Body) -> bool:
    return not source.get("chart") and not text_at(source, "repoURL").startswith("oci://")


def value_files(source: Body) -> list[str]:
    return texts_at(source, "helm", "valueFiles")


def own_sources(node: Node) -> list[Body]:
    """Those of an Application's sources that were found in this repository."""
    return mappings_at(node.reads, "own")


class Repositories:
    def __init__(self, context: Context) -> None:
        self._context = context
        # What was this repository at the step before still is, although its folders may be gone.
        previous = context.snapshot.previous
        earlier = previous.children.values() if previous else ()
        self._guessed = {
            owner_and_name(text_at(source, "repoURL")) for node in earlier for source in own_sources(node)
        }

    def note(self, spec: Body) -> None:
        """A path that exists here suggests that its repository is this one. Every one has a root."""
        tree, sources = self._context.tree, sources_of(spec)
        for source in filter(is_git, sources):
            start = f"${source.get('ref')}/"
            named = (file for one in sources for file in value_files(one) if file.startswith(start))
            with suppress(BadInput):
                has_folder = folder_of(source) != "." and tree.is_folder(folder_of(source))
                if has_folder or any(tree.is_file(join(file.removeprefix(start))) for file in named):
                    self._guessed.add(owner_and_name(text_at(source, "repoURL")))

    def is_own(self, source: Body) -> bool:
        """Whether it names the files under review. A tag or a commit names older ones."""
        revision = text_at(source, "targetRevision") or text_at(source, "revision") or "HEAD"
        if not is_git(source) or _PINNED.fullmatch(revision) or versions.is_constraint(revision):
            return False
        project, patterns = owner_and_name(text_at(source, "repoURL")), self._context.scenario.sources
        if patterns is None:
            return project in self._guessed
        names = text_at(source, "repoURL").lower(), project, project.rpartition("/")[2]
        return any(selected(name, [pattern.lower()]) for name in names for pattern in patterns)

    def address(self, source: Body) -> ChartSource:
        if self.is_own(source):
            return ChartSource("", folder_of(source), git_ref=())
        revision = text_at(source, "targetRevision") or "HEAD"
        return ChartSource(
            text_at(source, "repoURL"), folder_of(source), revision, git_ref=GitRef(name=revision)
        )

    def tree(self, source: Body, fetches: bool) -> Tree | None:
        """None for another repository that is not to be fetched."""
        context = self._context
        if self.is_own(source):
            return context.tree
        return context.charts.tree(self.address(source), context.tree) if context.charts and fetches else None
