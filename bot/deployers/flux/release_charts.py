"""Which chart a HelmRelease names, through `chart` or `chartRef` and a Flux source."""

import re
from typing import NamedTuple

from bot.deployers.context import Context
from bot.fetch import versions
from bot.git.tree import Tree, join
from bot.helm.fetcher import GitRef
from bot.kube.fields import FieldPath
from bot.kube.objects import Body, Ref, Resource, mapping_at, text_at, texts_at
from bot.model.request import ChartSource
from bot.model.stamps import Stamp
from bot.plumbing.errors import OutOfReach, Unknowable

_GIVE_A_FIXTURE = (
    "Add that object to the `cluster` fixtures. If it is this repository, name it under `sources`."
)


class NamedChart(NamedTuple):
    source: ChartSource
    tree: Tree
    version_at: tuple[Resource, FieldPath]
    values_files: tuple[str, ...] = ()
    stamp: Stamp = Stamp()


def chart_of(owner: Resource, context: Context) -> NamedChart:
    """OutOfReach if an object on the way is not in sight."""
    if reference := mapping_at(owner.body, "spec", "chartRef"):
        named = _by_reference(owner, source_ref(owner.ref, reference), context)
    else:
        named = _by_spec(
            owner, mapping_at(owner.body, "spec", "chart", "spec"), ("spec", "chart", "spec"), context
        )
    source = named.source
    if context.is_unknown(source) or any(
        part.startswith("ENC[") for part in (*source[:4], *(source.git_ref or ()))
    ):
        remedy = "Give a stand-in for the object that holds the variable, as a `cluster` fixture."
        raise Unknowable(f"its chart, {source}, is named with a variable that cannot be read", remedy)
    return named


def source_ref(beside: Ref, reference: Body) -> Ref:
    namespace, kind, name = (
        reference.get("namespace") or beside.namespace,
        reference.get("kind"),
        reference.get("name"),
    )
    return Ref("source.toolkit.fluxcd.io", str(kind), str(namespace), str(name), beside.cluster)


def _found(ref: Ref, context: Context) -> Resource:
    if ref in context.applied:
        return context.applied[ref]
    if body := context.find(ref):
        return Resource(ref, body)
    raise OutOfReach(
        f"its source, {ref.kind}/{ref.namespace}/{ref.name}, is not among the objects", _GIVE_A_FIXTURE
    )


def _by_reference(owner: Resource, ref: Ref, context: Context) -> NamedChart:
    if ref.kind == "ExternalArtifact" and (tree := context.tree_of(ref)):
        version_at = owner, ("spec", "chartRef", "name")
        return NamedChart(ChartSource("", ".", git_ref=()), tree, version_at, stamp=Stamp("digest"))
    holder = _found(ref, context)
    spec = mapping_at(holder.body, "spec")
    if ref.kind == "HelmChart":
        return _by_spec(holder, spec, ("spec",), context)
    if ref.kind != "OCIRepository":
        raise OutOfReach(f"daytwo does not fetch from its source, {ref}", "Review it by hand.")
    field = next((name for name in ("digest", "semver", "tag") if text_at(spec, "ref", name)), "tag")
    version = text_at(spec, "ref", "tag") or "latest"
    tags = ""
    if semver := text_at(spec, "ref", "semver"):
        version = f"={semver}" if versions.is_exact(semver) else semver  # as a range, it also fits v1.2.3
        tags = text_at(spec, "ref", "semverFilter")
    elif not versions.is_exact(version) and versions.is_constraint(version):
        tags = f"^{re.escape(version)}$"  # a tag such as `1.x` is a name, never a range
    source = ChartSource(
        text_at(spec, "url"),
        "",
        version,
        text_at(spec, "ref", "digest"),
        layer=text_at(spec, "layerSelector", "mediaType") or "*",
        tags=tags,
    )
    return NamedChart(source, context.tree, (holder, ("spec", "ref", field)), stamp=Stamp("digest"))


def _by_spec(holder: Resource, spec: Body, at: FieldPath, context: Context) -> NamedChart:
    ref, chart = source_ref(holder.ref, mapping_at(spec, "sourceRef")), text_at(spec, "chart")
    mark = "?" if spec.get("ignoreMissingValuesFiles") else ""
    files = tuple(f"{path}{mark}" for path in texts_at(spec, "valuesFiles"))
    stamp = Stamp(generation=[join(path.rstrip("?")) for path in files] not in ([], ["values.yaml"]))
    if ref.kind == "HelmRepository":
        url = text_at(_found(ref, context).body, "spec", "url")
        named_at = holder, (*at, "version" if "version" in spec else "chart")
        return NamedChart(
            ChartSource(url, chart, text_at(spec, "version") or "*"), context.tree, named_at, files, stamp
        )
    path = join(chart.lstrip("/") or ".")
    if spec.get("reconcileStrategy") == "Revision":
        stamp = stamp._replace(digits="commit")
    # Many repositories keep a chart at the top chart's path, so that path shows nothing. `sources` can tell.
    folder = "." if path == context.scenario.chart else path
    if ref.kind in ("GitRepository", "Bucket") and (tree := context.tree_of(ref, folder)):
        ignore = text_at(context.find(ref) or {}, "spec", "ignore")
        return NamedChart(
            ChartSource("", path, git_ref=(), ignore=ignore), tree, (holder, (*at, "chart")), files, stamp
        )
    repository = _found(ref, context)
    if ref.kind != "GitRepository":
        raise OutOfReach(f"daytwo does not fetch from its source, {ref}", "Review it by hand.")
    field = next(
        (name for name in reversed(GitRef._fields) if text_at(repository.body, "spec", "ref", name)), None
    )
    version_at = repository, ("spec", "ref", field) if field else ("spec", "url")
    return NamedChart(git_source(repository.body, path), context.tree, version_at, files, stamp)


def git_source(repository: Body, path: str) -> ChartSource:
    """A folder of a GitRepository that is not this one."""
    spec = mapping_at(repository, "spec")
    ref = GitRef(*(text_at(spec, "ref", name) for name in GitRef._fields))
    version = next(filter(None, reversed(ref)), "master")
    return ChartSource(
        text_at(spec, "url"),
        path,
        version,
        git_ref=ref if any(ref) else GitRef(version),
        ignore=text_at(spec, "ignore"),
    )
