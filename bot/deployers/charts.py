"""The charts of the releases below the root, each fetched and loaded once for a scenario."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from bot.fetch import versions
from bot.fetch.download import NotFound
from bot.fetch.history import OWN_HISTORY, History
from bot.git.tree import Tree, blob_id, join
from bot.helm import values
from bot.helm.fetcher import Fetcher, GitRef
from bot.helm.inputs import Inputs, ReleaseSpec, local_files
from bot.helm.release import LoadedChart
from bot.helm.renderer import Renderer
from bot.kube.objects import Body
from bot.model.chart_file import ChartFile
from bot.model.request import ChartSource, ReleaseRequest
from bot.plumbing.cache import Cache, Memo, key
from bot.plumbing.errors import BadInput, OutOfReach


class Charts:
    def __init__(
        self,
        fetcher: Fetcher,
        renderer: Renderer,
        gather: Callable[[ReleaseSpec], Inputs],
        history: History,
    ) -> None:
        self.fetcher = fetcher
        self._renderer = renderer
        self._gather = gather
        self.history = history
        self._memo = Memo()
        self.is_settled = True  # false once an answer came that may be another tomorrow
        self.seed = 0  # if set, releases are rendered in an order drawn from it

    def load(self, request: ReleaseRequest, tree: Tree, flux: bool) -> LoadedChart:
        """`tree` holds the chart if it is in this repository. BadInput or OutOfReach if it cannot be had."""
        local = None if request.source.url else tree
        given = key(request.name, request.source, request.values, request.assignments, request.values_files)
        try:
            return self._memo(
                (given, local, flux, bool(request.without_schema)), partial(self._load, request, tree, flux)
            )
        except BadInput as error:
            self.is_settled = False
            if isinstance(error, NotFound) and request.has_login:
                cause = f"{error}; the cluster logs in there, and may see more"
                raise OutOfReach(
                    cause, "Log in with `helm repo add --username` or `helm registry login`."
                ) from None
            raise

    def of_spec(self, spec: ReleaseSpec) -> LoadedChart:
        return LoadedChart(self._gather(spec), self._renderer)

    def packaged(self, source: ChartSource) -> Mapping[str, ChartFile]:
        """The files of a chart in a chart repository or a registry."""
        with self._fetching(is_fixed=bool(source.digest) or versions.is_exact(source.version)):
            return self.fetcher.chart(
                source.url, source.chart, source.version, source.digest, source.layer, source.tags
            )

    @contextmanager
    def _fetching(self, is_fixed: bool) -> Iterator[None]:
        """What a repository lacks today, it may have tomorrow."""
        try:
            yield
        except BadInput:
            self.is_settled = False
            raise
        self.is_settled &= is_fixed

    def tree(self, source: ChartSource, own: Tree) -> Tree:
        """The git repository of a source."""
        if not source.url:
            return own
        ref = GitRef(*source.git_ref or ())
        if source.url == OWN_HISTORY:
            self.is_settled = False
            return self.history.tree(ref) or own
        login = self.fetcher.repositories.logins(source.url)
        is_pinned = bool(ref.commit or (ref.tag and not ref.semver and not ref.name))
        with self._fetching(is_fixed=is_pinned and not (login and login.is_granted)):  # a grant may end
            return self.fetcher.repositories.tree(source.url, ref)

    def _load(self, request: ReleaseRequest, own: Tree, flux: bool) -> LoadedChart:
        source = request.source
        if source.git_ref is None:
            files = self.packaged(source)
            readable = {name: file.read for name, file in files.items()}
        else:
            tree = self.tree(source, own)
            files = self.fetcher.git_chart(tree, source.chart, flux, source.ignore)
            # With no lock, a dependency that was fetched may be another version tomorrow.
            self.is_settled &= "Chart.lock" in files or all(
                one.path for name, one in files.items() if name.startswith("charts/")
            )
            files = {
                name: file._replace(path=tree.origin(file.path) if file.path and not source.url else None)
                for name, file in files.items()
            }
            paths = (join(path.rstrip("?").lstrip("/")) for path in request.values_files)
            readable = {path: partial(tree.read, path) for path in paths if tree.is_file(path)}
        if request.values_files:
            files = {**files, "values.yaml": _as_file(_defaults(request.values_files, readable))}
        if request.without_schema:
            files = {
                name: one for name, one in files.items() if not f"/{name}".endswith("/values.schema.json")
            }
        spec = ReleaseSpec(request.name, files, (_as_file(request.values),), request.assignments)
        return self.of_spec(spec)


def _defaults(wanted: tuple[str, ...], readable: Mapping[str, Callable[[], bytes]]) -> Body:
    layers = []
    for entry in wanted:
        path = join(entry.rstrip("?").lstrip("/"))
        if path in readable:
            layers.append(values.parsed(readable[path](), f"the values file {path}"))
        elif not entry.endswith("?"):
            raise BadInput(f"the values file {path} does not exist")
    return values.merged(layers)


def _as_file(given: Body) -> ChartFile:
    content = json.dumps(given, ensure_ascii=False, sort_keys=True).encode(errors="replace")
    return ChartFile(blob_id(content), partial(bytes, content))


def with_files(request: ReleaseRequest, tree: Tree, cache: Cache) -> tuple[ReleaseRequest, frozenset[str]]:
    """The request with its chart's digest, if that is in this repository, and the files that it reads."""
    paths = {layer.file for layer in request.layers if layer.file}
    if request.source.url:
        return request, frozenset(paths)
    chart = request.source.chart
    # Values matter only if `tpl` may read a file through them, and most releases of a chart share the answer.
    given = (_as_file(request.values),) if "Files" in repr(request.values) else ()
    files = dict(
        tree.memo(
            ("chart's files", chart, *(one.digest for one in given)),
            partial(local_files, tree, chart, given, cache),
        )
    )
    further = (chart, *(join(path.rstrip("?").lstrip("/")) for path in request.values_files))
    files |= {tree.origin(path): tree.digest(path) for path in further if tree.is_file(path)}
    source = request.source._replace(digest=key(sorted(files.items())))
    return replace(request, source=source), frozenset([*paths, *files])
