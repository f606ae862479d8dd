"""Which Flux sources are this repository, or are made of it."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from pathlib import PurePosixPath

from bot.deployers.flux.artifacts import Artifact
from bot.git.remote import owner_and_name
from bot.git.sourceignore import ArtifactTree
from bot.git.tree import Tree, join
from bot.kube.objects import Body, Ref, dig, mappings_at, text_at, texts_at
from bot.kustomize.inputs import OutOfSight
from bot.model.scenario import Scenario
from bot.plumbing.cache import Memo, key
from bot.plumbing.errors import BadInput, OutOfReach
from bot.plumbing.globs import selected

GROUP = "source.toolkit.fluxcd.io"

_GENERATOR = "source.extensions.fluxcd.io", "ArtifactGenerator"
_MOST_LEVELS = 5
_ADDRESS = re.compile(r"[\w@:/.~%+-]+")


class Sources:
    """`known` are the objects of the step so far and those of the cluster, whose bodies `find` gives.

    `at_ref` gives the files of this repository at the ref that a source follows.
    """

    def __init__(
        self,
        scenario: Scenario,
        tree: Tree,
        memo: Memo,
        find: Callable[[Ref], Body | None],
        known: Sequence[Collection[Ref]],
        at_ref: Callable[[Ref], Tree],
    ) -> None:
        self._at_ref = at_ref
        self._patterns = scenario.sources
        self._sync = scenario.root_manifests.sync if scenario.root_manifests else None
        self._synced = Ref(GROUP, *self._sync.source) if self._sync else None
        self._tree = tree
        self._memo = memo
        self._find = find
        self._known = known
        self._guessed: set[Ref] = set()
        self._searched: tuple[int, list[Ref]] = 0, []
        self._cluster = scenario.chart if scenario.root_manifests else ""
        self._roots: dict[Ref, str] = {}  # of the artifacts that are pushed from a folder of this repository

    def note(self, source: Ref, path: str) -> None:
        """A path that is a folder here, other than `.`, suggests that its source is this repository."""
        if path != "." and self._tree.is_folder(path):
            self._guessed.add(source)
        elif path != "." and source.kind in ("OCIRepository", "Bucket") and source not in self._guessed:
            above = map(str, PurePosixPath(self._cluster).parents)
            if root := next((one for one in above if self._tree.is_folder(join(one, path))), None):
                self._guessed.add(source)
                self._roots[source] = root

    def open(self, source: Ref, level: int = 0) -> Tree | None:
        """None for another repository. BadInput or OutOfSight for an artifact that cannot be made."""
        if level < _MOST_LEVELS:
            for generator, body, spec in self._artifacts(source):
                try:
                    return self._artifact(generator, body, spec, partial(self.open, level=level + 1))
                except OutOfReach:
                    raise
                except (BadInput, OutOfSight) as error:
                    raise type(error)(f"{generator} does not make {source}: {error}") from None
        if not self._is_own(source):
            return None
        if root := self._roots.get(source):
            spec = {"copy": [{"from": f"@own/{root}/**", "to": "@artifact/"}]}
            return self._memo(("pushed", root, self._tree), partial(Artifact, spec, {"own": self._tree}))
        tree = self._at_ref(source)
        own = self._find(source)
        limits = text_at(own, "spec", "ignore"), tuple(texts_at(own, "spec", "sparseCheckout"))
        if any(limits):
            return self._memo(("ignoring", tree, limits), partial(ArtifactTree, tree, *limits))
        return tree

    def awaits_generator(self, source: Ref) -> bool:
        return source.kind == "ExternalArtifact" and not any(self._artifacts(source))

    def is_certain(self, source: Ref) -> bool:
        """Whether a path that the source's tree lacks is missing for Flux too."""
        if any(self._artifacts(source)):
            return True
        if self._patterns is not None and _named(source, self._patterns):
            return True
        is_declared = bool(self._sync and (self._sync.file or self._sync.url))
        has_more = any(dig(self._find(source), "spec", name) for name in ("include", "recurseSubmodules"))
        return is_declared and source == self._synced and source.kind == "GitRepository" and not has_more

    def _is_own(self, source: Ref) -> bool:
        if source == self._synced:
            return True
        if self._patterns is not None:
            return _named(source, self._patterns)
        if self._sync and self._synced and source.kind == self._synced.kind == "GitRepository":
            own, other = self._url(self._synced) or self._sync.url, self._url(source)
            if all(map(_ADDRESS.fullmatch, (own, other))):
                return owner_and_name(own) == owner_and_name(other)
        return source in self._guessed

    def _url(self, source: Ref) -> str:
        return str(dig(self._find(source), "spec", "url") or "")

    def _artifacts(self, source: Ref) -> Iterator[tuple[Ref, Body, Body]]:
        """The generators that make the source, each with its body and the artifact's entry there."""
        if source.kind == "ExternalArtifact":
            for ref in self._generators():
                if (ref.namespace, ref.cluster) == (source.namespace, source.cluster) and (
                    body := self._find(ref)
                ):
                    made = mappings_at(body, "spec", "artifacts")
                    yield from ((ref, body, one) for one in made if one.get("name") == source.name)

    def _generators(self) -> list[Ref]:
        """Objects only arrive, so they are sought again only when there are more."""
        count = sum(map(len, self._known))
        if count != self._searched[0]:
            self._searched = count, [ref for known in self._known for ref in known if ref[:2] == _GENERATOR]
        return self._searched[1]

    def _artifact(self, generator: Ref, body: Body, spec: Body, opened: Callable[[Ref], Tree | None]) -> Tree:
        trees = {}
        for entry in mappings_at(body, "spec", "sources"):
            namespace, alias = str(entry.get("namespace") or generator.namespace), str(entry.get("alias"))
            source = Ref(GROUP, str(entry.get("kind")), namespace, str(entry.get("name")), generator.cluster)
            for copy in mappings_at(spec, "copy"):
                if found := re.match(rf"@{re.escape(alias)}/([^*?\[]+)(/|$)", str(copy.get("from"))):
                    self.note(source, found[1].rstrip("/"))
            trees[alias] = opened(source)
        return self._memo(("artifact", key(spec), *trees.items()), partial(Artifact, spec, trees))


def _named(source: Ref, patterns: tuple[str, ...]) -> bool:
    """A pattern is a name, `Kind/name` or `Kind/namespace/name`."""
    return any(
        source.matches(pattern) if "/" in pattern else selected(source.name, [pattern])
        for pattern in patterns
    )
