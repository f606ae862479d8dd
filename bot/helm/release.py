"""One chart with its values, ready to be released at any step."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

from bot.cluster.api import Api, custom_kinds
from bot.git.tree import blob_id
from bot.helm import chart, draws, manifests, staging, values
from bot.helm.inputs import Inputs
from bot.helm.renderer import Renderer, Variant
from bot.kube import documents, kinds
from bot.kube.objects import Body, Resource, Role
from bot.model.snapshot import Copy, Draw, Failure, Release, RenderedChart
from bot.plumbing.cache import key
from bot.plumbing.errors import BadInput


class Rendered(NamedTuple):
    release: Release
    objects: tuple[Resource, ...] = ()  # manifest, hooks and crds/
    failure: Failure | None = None
    chart: RenderedChart | None = None


class LoadedChart:
    """BadInput if its files cannot be unpacked."""

    def __init__(self, inputs: Inputs, renderer: Renderer) -> None:
        self.inputs = inputs
        self._renderer = renderer
        self.contents, self.remote_schemas = staging.confined(chart.unpacked(inputs.files))

    @cached_property
    def given_values(self) -> Body:
        """What the release lays over the chart's defaults."""
        files = [values.of_file(file.read()) for file in self.inputs.values]
        return values.merged([*files, values.of_set(self.inputs.assignments)])

    @cached_property
    def name(self) -> str:
        return str(documents.mapping(self.contents.get("Chart.yaml", b"")).get("name", ""))

    def version(self, how: str = "same") -> str:
        return str(
            documents.mapping(staging.versioned(self.contents.get("Chart.yaml", b""), how)).get("version", "")
        )

    @cached_property
    def _crds(self) -> list[Any]:
        names = manifests.crd_files(self.contents, self.given_values)
        return [
            (manifests.source(self.inputs, name), "", "crds", _bodies(name, self.contents[name]))
            for name in names
        ]

    def crds(self, namespace: str) -> tuple[Resource, ...]:
        return _resources(self._crds, namespace, ())

    def render(
        self, release: Release, api: Api, present: Iterable[Body], variant: Variant, runs_hooks: bool = True
    ) -> Rendered:
        """`present` are the cluster's objects, whose CRDs tell which kinds have no namespace."""
        result = self._result(release, api, variant)
        source = self._source._replace(render_with=partial(self._copy, release, api, variant))
        release = release._replace(
            version=self.version(variant.version),
            helm=self.inputs.helm.version,
            chart=self.name,
            lookups=tuple(
                filter(None, (api.lookup(one) for one in result["asked"] if not draws.is_draw(one)))
            ),
            draws=frozenset([*draws.made(result["asked"]), *self._map_order]),
            stored=result.get("stored", ""),
        )
        if "error" in result:
            return Rendered(release, failure=manifests.failure(self.inputs, result["error"]))
        documents = [
            (
                manifests.source(self.inputs, name.partition("/")[2]),
                text,
                "hook" if is_hook else "manifest",
                bodies,
            )
            for name, text, is_hook, bodies in result["documents"]
        ]
        objects = _resources(documents, release.namespace, present)
        if runs_hooks and (failure := manifests.unnamed_hook(objects, release.revision > 1)):
            return Rendered(release, failure=failure)
        return Rendered(release, objects + self.crds(release.namespace), chart=source)

    @property
    def _map_order(self) -> list[Draw]:
        return [Draw("order", "")] if "order" in self.inputs.usage.traits else []

    def _result(self, release: Release, api: Api, variant: Variant) -> dict[str, Any]:
        """An earlier revision's render, if it is known to be the same. `api` gives both the same answers."""

        def render(revision: int) -> dict[str, Any]:
            at = release._replace(revision=revision)
            return self._renderer.render(self.inputs, lambda: self.contents, at, api, variant)

        if release.revision == 1 or self.inputs.reused:
            return render(release.revision)
        traits = self.inputs.usage.traits
        # The number is all that tells the third release from the second, and most charts never read it.
        earliest = release.revision if "number" in traits else 2 if "revision" in traits else 1
        result = render(earliest)
        # A template that prints its whole context names none of its fields.
        documents = result.get("documents", ())
        prints_context = any(
            "IsUpgrade" in text and "IsUpgrade" in repr(bodies) for _, text, _, bodies in documents
        )
        return render(release.revision) if prints_context else result

    @cached_property
    def _source(self) -> RenderedChart:
        paths = {name: file.path for name, file in self.inputs.files.items() if file.path}
        layers = tuple((file.path, file.read()) for file in self.inputs.values)
        return RenderedChart(
            self.contents, paths, layers, self.inputs.assignments, self.inputs.usage, lambda _: None
        )

    def _copy(self, release: Release, api: Api, variant: Variant, files: Mapping[str, bytes]) -> Copy | None:
        digest = key(self.inputs.chart_digest, {name: blob_id(content) for name, content in files.items()})
        inputs = replace(self.inputs, chart_digest=digest)
        try:
            result = self._renderer.render(inputs, lambda: {**self.contents, **files}, release, api, variant)
        except BadInput:
            return None
        objects = [(name, body) for name, _, _, bodies in result.get("documents", ()) for body in bodies]
        return None if "error" in result else Copy(objects, result["asked"])


def plain_objects(files: Mapping[str, bytes], namespace: str) -> tuple[Resource, ...]:
    """Those in files of the repository, by path."""
    return _resources(
        [(path, "", "manifest", _bodies(path, text)) for path, text in files.items()], namespace, ()
    )


def _bodies(name: str, content: bytes) -> list[Body]:
    try:
        return manifests.bodies(content)
    except BadInput as error:
        raise BadInput(f"{name}: {error}") from None


def _resources(documents: list[Any], namespace: str, present: Iterable[Body]) -> tuple[Resource, ...]:
    role: Role
    crds = custom_kinds([*present, *(body for *_, bodies in documents for body in bodies)])
    found = []
    for source, text, role, bodies in documents:
        found += [Resource(kinds.ref_of(body, namespace, crds), body, role, source, text) for body in bodies]
    return tuple(found)
