"""What a kustomization takes from outside the repository: remote bases and files, and Helm charts.

They come through the fetcher, so kustomize itself needs neither the network nor Helm.
"""

import json
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs

from bot.cluster.api import Api, custom_kinds, guessed_kind
from bot.deployers.charts import Charts, with_files
from bot.fetch.git_refs import GitRef
from bot.git.tree import Tree, join
from bot.helm import hooks, values
from bot.helm.renderer import Variant
from bot.kube import kinds
from bot.kube.objects import Body, mapping_at, text_at, texts_at
from bot.kustomize import build
from bot.kustomize.inputs import BuildInputs, gather
from bot.model.request import ChartSource, ReleaseRequest
from bot.model.snapshot import Cluster, Release
from bot.plumbing.cache import Cache, code_version, key
from bot.plumbing.errors import BadInput, OutOfReach, Skipped
from bot.plumbing.phrases import shown

_FILE = re.compile(r"https?://(?!.*(\.git/|[^:]//|[?&]ref=))[^?]*(\.ya?ml|\.json|/raw)(\?.*)?")
# A repository's address ends at `//`, at `.git`, or else after an owner and a name.
_REPOSITORY = re.compile(
    r"(?:git::)?(?P<host>\w+://[^/]+/|[\w-]+@[\w.-]+[:/]|github\.com[:/])"
    r"(?:(?P<marked>.+?)//|(?P<suffixed>.+?\.git|.*?_git/[^/]+)(?:/|$)|(?P<plain>[^/]+/[^/]+)(?:/|$))(?P<path>.*)"
)
_MOST_LEVELS = 5


@dataclass(frozen=True)
class Fetching:
    charts: Charts | None
    cache: Cache
    is_wanted: bool  # whether the change can affect the node that builds
    flux: bool = False
    level: int = 0

    def base(self, reference: str, is_file: bool) -> BuildInputs:
        if not (self.charts and self.is_wanted):
            raise Skipped
        self.charts.is_settled = False
        try:
            if is_file or _FILE.fullmatch(reference):
                text = self.charts.fetcher.file(reference).decode(errors="surrogateescape")
                return BuildInputs("file.yaml", written={"file.yaml": text}, manifests=["file.yaml"])
            return self._of_repository(self.charts, reference)
        except OutOfReach as error:
            raise OutOfReach(
                f"its remote base {shown(reference)}: {error}", error.remedy, error.hosts
            ) from None
        except BadInput as error:
            raise BadInput(f"its remote base {shown(reference)}: {error}") from None

    def _of_repository(self, charts: Charts, reference: str) -> BuildInputs:
        address, _, query = reference.partition("?")
        found, asked = _REPOSITORY.fullmatch(address), parse_qs(query)
        if not found or self.level > _MOST_LEVELS:
            raise OutOfReach("daytwo cannot follow that address", "Write it as URL.git//FOLDER?ref=TAG.")
        host = "https://github.com/" if found["host"].startswith("github.com") else found["host"]
        url, folder = (
            host + (found["marked"] or found["suffixed"] or found["plain"]),
            join(".", found["path"]),
        )
        ref, repositories = (
            GitRef(name=[*asked.get("ref", ()), *asked.get("version", ()), "HEAD"][0]),
            charts.fetcher.repositories,
        )
        name = key("remote base", code_version(), url, repositories.commit(url, ref), folder, self.flux)
        if stored := self.cache.load(name):
            return BuildInputs(**stored)
        tree = repositories.tree(url, ref)
        deeper = Fetching(charts, self.cache, True, self.flux, self.level + 1)
        inputs = gather(tree, folder, (), deeper, flux=False)
        written = {
            path: content.decode(errors="surrogateescape")
            for path, content in build.read(inputs, tree).items()
        }
        base: dict[str, Any] = {"folder": inputs.folder, "kustomizations": inputs.kustomizations}
        base |= {"written": written, "manifests": inputs.manifests}
        if inputs.is_local:  # what it names in turn may move
            self.cache.save(name, base)
        return BuildInputs(**base, missing=inputs.missing)

    def chart(self, inputs: BuildInputs, tree: Tree, folder: str, kustomization: Body, entry: Body) -> str:
        """As kustomize's `helm template`, which has no cluster to look into."""
        request, files = with_files(_request(inputs, tree, folder, kustomization, entry), tree, self.cache)
        inputs.charts |= dict.fromkeys(files, request.source.digest)
        if not (self.charts and self.is_wanted):
            raise Skipped
        try:
            chart = self.charts.load(request, tree, flux=False)
        except OutOfReach as error:
            raise OutOfReach(f"its chart {request.source}: {error}", error.remedy, error.hosts) from None
        crds = chart.crds(request.namespace)
        served = [
            *custom_kinds(one.body for one in crds).values(),
            *map(_kind, texts_at(entry, "apiVersions")),
        ]
        api = Api(Cluster(), chart.inputs.kube, served, chart.inputs.lookups, blind=True)
        rendered = chart.render(
            Release(request.name, request.namespace, 1), api, (), Variant(), runs_hooks=False
        )
        if rendered.failure:
            raise BadInput(f"its chart {request.source}: {rendered.failure.message}")
        kept = (
            one
            for one in rendered.objects
            if entry.get("includeCRDs") or one.role != "crds"
            if not (
                one.role == "hook"
                and (entry.get("skipHooks") or (entry.get("skipTests") and hooks.is_test(one)))
            )
        )
        return "".join(f"---\n{json.dumps(one.body, ensure_ascii=False)}\n" for one in kept)


def _kind(api: str) -> kinds.Kind:
    group, version, kind = [*api.split("/"), "Any", "Any"][:3]
    return guessed_kind(f"{group}/{version}", kind)


def _request(
    inputs: BuildInputs, tree: Tree, folder: str, kustomization: Body, entry: Body
) -> ReleaseRequest:
    def layer(name: str) -> Body:
        if "://" in name:
            raise OutOfReach(f"daytwo does not fetch the values in {shown(name)}", "Commit that file.")
        path = tree.resolve(join(folder, name))
        inputs.charts[path] = tree.digest(path)
        return values.parsed(tree.read(path), path)

    name, version, url = (text_at(entry, field) for field in ("name", "version", "repo"))
    home = join(folder, text_at(mapping_at(kustomization, "helmGlobals") | entry, "chartHome") or "charts")
    local = join(home, f"{name}-{version}", name) if url and version else join(home, name)
    is_remote = url and not tree.tracks(join(local, "Chart.yaml"))
    source = (
        ChartSource(url.rstrip("/"), name, version or "*")
        if is_remote
        else ChartSource("", local, git_ref=())
    )
    given, inline = (
        [*map(layer, filter(None, [text_at(entry, "valuesFile")]))],
        mapping_at(entry, "valuesInline"),
    )
    how = text_at(entry, "valuesMerge")
    layers = (
        [inline] if inline and how == "replace" else [inline, *given] if how == "merge" else [*given, inline]
    )
    return ReleaseRequest(
        text_at(entry, "releaseName") or "release-name",
        text_at(entry, "namespace") or text_at(kustomization, "namespace") or "default",
        source,
        values.merged([*layers, *map(layer, texts_at(entry, "additionalValuesFiles"))]),
    )
