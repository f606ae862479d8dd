"""A repository's configuration, with every default filled in and every scenario discovered."""

from dataclasses import dataclass, field
from datetime import date
from typing import Literal, NamedTuple

from bot.model.findings import Location
from bot.model.made_up import MadeUp

DeployerName = Literal["helm", "flux", "argocd", "operator"]
# The first lets kustomize read files outside a kustomization's folder; the second adds to AppProjects.
ArgoSetting = Literal["LoadRestrictionsNone", "globalProjects"]
ApplyMethod = Literal["client", "server"]


@dataclass(frozen=True)
class Sync:
    """The Kustomization by which Flux applies a cluster's folder. The defaults are those of bootstrap."""

    path: str = "."
    name: str = "flux-system"
    namespace: str = "flux-system"
    source: tuple[str, str, str] = ("GitRepository", "flux-system", "flux-system")  # kind, namespace, name
    file: str | None = None  # None: the repository does not hold it
    url: str = ""  # the source's, where no object in the repository gives it


@dataclass(frozen=True)
class RootManifests:
    """The first objects of a cluster. With no field set, they are what kustomize builds of its folder."""

    sync: Sync | None = None
    files: tuple[str, ...] = ()
    is_application: bool = False  # Argo CD applies the folder, by an Application that is not in sight


@dataclass(frozen=True)
class Scenario:
    """A chart plus values, or a cluster. Every path is from the repository's root; the root itself is `.`."""

    chart: str  # the root's folder
    name: str
    release: str
    namespace: str = "default"
    values: tuple[str, ...] = ()  # a file that cannot be read fails the render, not the run
    set: tuple[str, ...] = ()
    helm: str | None = None
    kube: str | None = None  # None: the newest known
    apply: ApplyMethod | None = field(default=None, kw_only=True)  # None: as its Helm would
    deployer: DeployerName = "helm"
    upgrade_from: tuple[str, ...] = ()
    reuse_values: bool = False
    fixtures: tuple[str, ...] = ()  # the files that `cluster` lists, globs expanded
    steps: tuple[str, ...] | None = None  # None: all
    must_fail: bool = False
    toggles: tuple[str, ...] = ()
    is_flip: bool = False  # derived for one of the `toggles`, only to see whether it installs
    explore: bool = True  # whether scenarios are derived from it
    origin: str | None = None  # the name of the scenario that it is derived from
    made_up: tuple[MadeUp, ...] = ()  # the last layer of its values
    spare: tuple[MadeUp, ...] = ()  # invented values that go with those, should an object lack a field
    sources: tuple[str, ...] | None = None  # globs of the Flux sources that are this repository
    root_manifests: RootManifests | None = (
        None  # set for a cluster: a folder that Flux, Argo CD or kubectl applies
    )
    plugins: tuple[tuple[str, str], ...] = ()  # Argo CD's, each with the built-in source that it amounts to
    argocd: tuple[ArgoSetting, ...] = ()  # what any file of the repository sets
    schemas: tuple[str, ...] = ()  # folders and addresses of catalogs, for kinds whose CRD is not in sight
    cluster_secrets: tuple[str, ...] = ()  # the files that declare Argo CD's clusters
    skipped_toggles: tuple[str, ...] = ()  # the values of its `toggles` past the limit
    is_environment: bool = False  # discovered by the name of its values file

    @property
    def root_kind(self) -> str:
        return "cluster" if self.root_manifests else "chart"


@dataclass(frozen=True)
class WaiverRule:
    policy: str
    reason: str
    location: Location
    object: str | None = None
    chart: str | None = None
    scenario: str | None = None
    expires: date | None = None

    @property
    def covered(self) -> tuple[str | None, ...]:
        return self.policy, self.object, self.chart, self.scenario


@dataclass(frozen=True)
class Project:
    scenarios: tuple[Scenario, ...] = ()
    waivers: tuple[WaiverRule, ...] = ()
    advisory: bool = False


class Pair(NamedTuple):
    """A scenario that the change adds has no base, and one that it removes has no head."""

    base: Scenario | None
    head: Scenario | None
    stays_at: str | None = (
        None  # the root's folder at the head, if the scenario is gone but its files are not
    )
