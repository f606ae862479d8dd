"""What a HelmRelease or an Application asks Helm for. It is known before any chart is fetched."""

from dataclasses import dataclass, field, fields
from typing import NamedTuple

from bot.kube.fields import FieldPath
from bot.kube.objects import Body, Resource


class ChartSource(NamedTuple):
    url: str  # empty for this repository
    chart: str  # its name, or in git its path
    version: str = ""
    digest: str = ""  # of an OCI manifest; in this repository, of the chart's files
    git_ref: tuple[str, ...] | None = None  # set for git: branch, tag, semver, name and commit
    layer: str = ""  # the media type of the OCI layer; `*` is the first layer
    ignore: str = ""  # a GitRepository's rules for the files to leave out
    tags: str = ""  # in a registry, a regular expression for the tags that may be chosen

    def __str__(self) -> str:
        return " ".join(filter(None, (self.chart or self.url.rpartition("/")[2], self.version)))


class ValuesLayer(NamedTuple):
    """Values, and where they are written: in a field of an object, or else in a file."""

    values: Body
    holder: Resource | None = None
    path: FieldPath = ()
    file: str | None = None


@dataclass(frozen=True, eq=False)
class ReleaseRequest:
    """Two whose `compared` are the same give the same release."""

    name: str
    namespace: str
    source: ChartSource
    values: Body  # all layers, merged
    assignments: tuple[str, ...] = ()  # for --set
    values_files: tuple[str, ...] = ()  # they take the place of values.yaml; `?` ends one that may be missing
    post_render: tuple[Body, ...] = ()  # each with kustomize's `patches` and `images`
    metadata: Body = field(default_factory=dict)  # the labels and annotations that every object gets
    storage: str = ""  # the namespace of the release's history
    unknown: tuple[str, ...] = ()  # further layers of values, which cannot be read
    without_schema: tuple[str, ...] = ()  # the actions that skip values.schema.json: install, upgrade
    has_login: bool = field(default=False, compare=False)  # the deployer logs in to the chart's repository
    layers: tuple[ValuesLayer, ...] = field(default=(), compare=False)  # the last one wins
    version_at: tuple[Resource, FieldPath] | None = field(default=None, compare=False)

    @property
    def compared(self) -> Body:
        return {one.name: getattr(self, one.name) for one in fields(self) if one.compare}
