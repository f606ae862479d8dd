"""Which of the git repositories that Applications name is this one."""

import re
from contextlib import suppress

from bot.deployers.context import Context
from bot.fetch.history import OWN_HISTORY
from bot.git.remote import owner_and_name
from bot.git.tree import Tree, join
from bot.helm.fetcher import GitRef
from bot.kube.objects import Body, Ref, mapping_at, mappings_at, text_at, texts_at
from bot.model.request import ChartSource
from bot.model.snapshot import Node
from bot.plumbing.errors import BadInput
from bot.plumbing.globs import selected

_PINNED = re.compile(r"(?=.*[a-f])[0-9a-f]{7,40}|refs/tags/.*")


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
        """A path that exists here, other than `.`, suggests that its repository is this one."""
        tree, sources = self._context.tree, sources_of(spec)
        for source in filter(is_git, sources):
            start = f"${source.get('ref')}/"
            named = (file for one in sources for file in value_files(one) if file.startswith(start))
            with suppress(BadInput):
                has_folder = folder_of(source) != "." and tree.is_folder(folder_of(source))
                if has_folder or any(tree.is_file(join(file.removeprefix(start))) for file in named):
                    self._guessed.add(owner_and_name(text_at(source, "repoURL")))

    def note_match(self, url: str) -> None:
        """A generator's glob matches something here."""
        self._guessed.add(owner_and_name(url))

    def is_own(self, source: Body) -> bool:
        """Whether it names this repository, at whatever revision."""
        project, patterns = owner_and_name(text_at(source, "repoURL")), self._context.scenario.sources
        if text_at(source, "repoURL") == OWN_HISTORY:
            return True
        if not is_git(source) or patterns is None:
            return is_git(source) and project in self._guessed
        names = text_at(source, "repoURL").lower(), project, project.rpartition("/")[2]
        return any(selected(name, [pattern.lower()]) for name in names for pattern in patterns)

    def address(self, source: Body, application: Ref) -> ChartSource:
        """A branch of this repository stands for the files under review, unless the change edits it."""
        revision = text_at(source, "targetRevision") or "HEAD"
        url, ref, charts = text_at(source, "repoURL"), GitRef(name=revision), self._context.charts
        if self.is_own(source):
            if charts and re.search(r"[\d*]", revision):
                charts.is_settled = False  # somebody may yet give a tag that name
            is_tag = bool(charts and revision != "HEAD" and charts.history.is_tag(ref))
            if not (is_tag or _PINNED.fullmatch(revision) or application in self._context.promoted):
                return ChartSource("", folder_of(source), git_ref=())
            url = OWN_HISTORY
        return ChartSource(url, folder_of(source), revision, git_ref=ref)

    def tree(self, source: Body, application: Ref) -> Tree | None:
        """None for another repository or revision, if the change cannot affect the Application."""
        context, address = self._context, self.address(source, application)
        if not address.url:
            return context.tree
        return (
            context.charts.tree(address, context.tree)
            if context.charts and context.renders(application)
            else None
        )


def repositories_of(context: Context) -> Repositories:
    """One for each walk, made when first needed: it reads the step before, which is costly."""
    return context.memo(("repositories", context.snapshot), lambda: Repositories(context))
