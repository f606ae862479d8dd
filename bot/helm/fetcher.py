"""Getting a chart, a base or a file: from a chart repository, an OCI registry or a git repository.

BadInput means that the repository was reached and lacks what is named. OutOfReach means that it could
not be asked, and HostFault that it failed: neither says anything about the release.
"""

from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path

from bot.fetch import mirrors
from bot.fetch.archives import Archives, Wanted
from bot.fetch.download import Client, Network
from bot.fetch.git_logins import GitLogins
from bot.fetch.git_refs import GitRef as GitRef
from bot.fetch.registry import DIGEST
from bot.fetch.repositories import Repositories
from bot.git.sourceignore import ArtifactTree
from bot.git.tree import Tree, is_within, join
from bot.helm.chart import packaged_files, repository_file
from bot.helm.dependencies.build import Build
from bot.model.chart_file import ChartFile
from bot.plumbing.cache import Cache, Memo
from bot.plumbing.errors import BadInput, OutOfReach
from bot.plumbing.phrases import shown


class Fetcher:
    """Serves one review, from any thread. Each thing is asked for once, even if that fails."""

    def __init__(
        self,
        hosts: tuple[str, ...] | None,
        cache: Cache,
        scratch: Path,
        memo: Memo,
        logins: GitLogins = lambda _: None,
    ) -> None:
        self._network = Network(hosts, mirrors.configured(), memo)
        self._archives = Archives(self._network, cache)
        self.repositories = Repositories(self._network, scratch, logins)

    def file(self, url: str) -> bytes:
        """One that a kustomization or the config names by its address."""
        return self._network.once(("file", url), lambda: Client(self._network).get(url).body())

    def chart(
        self, url: str, name: str, version: str, digest: str = "", layer: str = "", tags: str = ""
    ) -> Mapping[str, ChartFile]:
        """`name` is empty if an oci:// URL includes the chart. `layer` and `tags` are a ChartSource's.

        In a registry, a whole version is a tag; `=1.2.3` is a range, which an OCIRepository's `v1.2.3` fits.
        """
        version, _, pinned = version.partition("@")
        digest = digest or pinned
        if digest and not DIGEST.fullmatch(digest):
            raise BadInput(f"{digest!r} is not a digest: sha256: and 64 hex digits")
        chosen, archive = self._archives.get(Wanted(url, name, digest or version, layer, tags))
        title = f"{name or shown(url)} {chosen}"
        return self._network.once(("files", title, archive.digest), partial(packaged_files, title, archive))

    def git_chart(
        self, tree: Tree, path: str, flux: bool, ignore: str = "", off: Collection[str] = ()
    ) -> Mapping[str, ChartFile]:
        """With its dependencies, as source-controller builds it, or else as Argo CD and Helm do.

        `ignore` is the GitRepository's `spec.ignore`. The dependencies named in `off` are left empty.
        """
        path = join(path.lstrip("/") or ".")
        build = partial(self._git_chart, tree, path, flux, ignore, off)
        return self._network.once(("chart", tree, path, flux, ignore, frozenset(off)), build)

    def _git_chart(
        self, tree: Tree, path: str, flux: bool, ignore: str, off: Collection[str]
    ) -> Mapping[str, ChartFile]:
        if flux:
            tree = ArtifactTree(tree, ignore)
            tree.require(path)
            tree.require(join(path, "Chart.yaml"))
            if tree.is_file(path):
                return packaged_files(path, repository_file(tree, path))
        if not tree.is_file(join(path, "Chart.yaml")):
            if is_within(path, tree.submodules()):
                raise OutOfReach(f"{path} is in a git submodule", "Name the submodule's repository instead.")
            raise BadInput(f"there is no chart at {path}")
        build = Build(tree, path, self._archives, off)
        return build.as_flux() if flux else build.as_helm()
