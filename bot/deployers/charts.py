"""The charts of the releases below the root, each fetched and loaded once for a scenario."""

import json
from collections.abc import Callable, Mapping
from functools import partial

from bot.fetch import versions
from bot.git.tree import Tree, blob_id, join
from bot.helm import values
from bot.helm.chart import chart_files
from bot.helm.dependencies.declared import local_folders
from bot.helm.inputs import Inputs, ReleaseSpec
from bot.helm.release import LoadedChart
from bot.helm.renderer import Renderer
from bot.helm.sources import Fetcher, GitRef
from bot.kube.objects import Body
from bot.model.chart_file import ChartFile
from bot.model.request import ChartSource, ReleaseRequest
from bot.plumbing.cache import Memo, key
from bot.plumbing.errors import BadInput


class Charts:
    def __init__(self, fetcher: Fetcher, renderer: Renderer, gather: Callable[[ReleaseSpec], Inputs]) -> None:
        self._fetcher = fetcher
        self._renderer = renderer
        self._gather = gather
        self._memo = Memo()
        self.is_settled = True  # false once an answer came that may be another tomorrow
        self.seed = 0  # if set, releases are rendered in an order drawn from it

    def load(self, request: ReleaseRequest, tree: Tree, flux: bool) -> LoadedChart:
        """`tree` holds the chart if it is in this repository. BadInput or OutOfReach if it cannot be had."""
        local = None if request.source.url else tree
        given = key(request.name, request.source, request.values, request.assignments, request.values_files)
        try:
            return self._memo((given, local, flux), partial(self._load, request, tree, flux))
        except BadInput:
            self.is_settled = False
            raise

    def packaged(self, source: ChartSource) -> Mapping[str, ChartFile]:
        """The files of a chart in a chart repository or a registry."""
        files = self._fetcher.chart(source.url, source.chart, source.version, source.digest, source.layer)
        self.is_settled &= bool(source.digest) or versions.is_exact(source.version)
        return files

    def tree(self, source: ChartSource, own: Tree) -> Tree:
        """The git repository of a source."""
        if not source.url:
            return own
        ref = GitRef(*source.git_ref or ())
        self.is_settled &= bool(ref.commit or (ref.tag and not ref.semver and not ref.name))
        return self._fetcher.tree(source.url, ref)

    def digest(self, tree: Tree, path: str, further: tuple[str, ...] = ()) -> str:
        """Of a chart in this repository and of further files, without fetching its dependencies."""

        def compute() -> str:
            folders = filter(tree.is_folder, local_folders(tree, path))
            files = [(name, file.digest) for one in folders for name, file in chart_files(tree, one).items()]
            files += [(name, tree.digest(name)) for name in (path, *further) if tree.is_file(name)]
            return key(sorted(files))

        return self._memo((tree, path, further), compute)

    def _load(self, request: ReleaseRequest, own: Tree, flux: bool) -> LoadedChart:
        source = request.source
        if source.git_ref is None:
            files = self.packaged(source)
            readable = {name: file.read for name, file in files.items()}
        else:
            tree = self.tree(source, own)
            files = self._fetcher.git_chart(tree, source.chart, flux, source.ignore)
            files = {
                name: file._replace(path=tree.origin(file.path) if file.path and not source.url else None)
                for name, file in files.items()
            }
            paths = (join(path.rstrip("?").lstrip("/")) for path in request.values_files)
            readable = {path: partial(tree.read, path) for path in paths if tree.is_file(path)}
        if request.values_files:
            files = {**files, "values.yaml": _as_file(_defaults(request.values_files, readable))}
        spec = ReleaseSpec(request.name, files, (_as_file(request.values),), request.assignments)
        return LoadedChart(self._gather(spec), self._renderer)


def _defaults(wanted: tuple[str, ...], readable: Mapping[str, Callable[[], bytes]]) -> Body:
    layers = []
    for entry in wanted:
        path = join(entry.rstrip("?").lstrip("/"))
        if path in readable:
            layers.append(values.of_file(readable[path]()))
        elif not entry.endswith("?"):
            raise BadInput(f"the values file {path} does not exist")
    return values.merged(layers)


def _as_file(given: Body) -> ChartFile:
    content = json.dumps(given, ensure_ascii=False, sort_keys=True).encode(errors="replace")
    return ChartFile(blob_id(content), partial(bytes, content))
