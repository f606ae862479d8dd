"""One module for each thing that applies objects: how it writes them, and what it deletes."""

from collections.abc import Iterator

from bot.deployers import restrictor
from bot.deployers.argocd import objections as argocd_objections
from bot.deployers.argocd import rules as argocd
from bot.deployers.argocd.application_sets import ApplicationSets
from bot.deployers.argocd.applications import Applications
from bot.deployers.argocd.rules import APPLICATION_SET, ARGOCD
from bot.deployers.context import Context, Controller
from bot.deployers.flux import objections as flux_objections
from bot.deployers.flux import units
from bot.deployers.flux.helm_releases import HelmReleases
from bot.deployers.flux.kustomizations import Kustomizations
from bot.deployers.flux.rules import HELM_CONTROLLER, KUSTOMIZE_CONTROLLER
from bot.deployers.folder import KUBECTL
from bot.deployers.helm import HELM
from bot.deployers.operator import OPERATOR
from bot.deployers.unfollowed import Unfollowed
from bot.kube.objects import Resource, is_application
from bot.model.deployer import Deployer, Objection
from bot.model.scenario import Scenario
from bot.model.snapshot import Snapshot

# By the kind of the object that names a node.
OF_KIND = {
    "Kustomization": KUSTOMIZE_CONTROLLER,
    "ResourceSet": KUSTOMIZE_CONTROLLER,
    "HelmRelease": HELM_CONTROLLER,
    "Application": ARGOCD,
    "ApplicationSet": APPLICATION_SET,
}
_BY_NAME = {deployer.name: deployer for deployer in (HELM, HELM_CONTROLLER, ARGOCD, OPERATOR)}


def controllers(context: Context) -> list[Controller]:
    """For one walk. Each gets a turn only when those before it have nothing left to apply."""
    return [
        Kustomizations(context),
        HelmReleases(context),
        Applications(context),
        ApplicationSets(context),  # after the Applications, which may bring cluster Secrets
        Unfollowed(),
    ]


def target_cluster(owner: Resource) -> str:
    """Where the node that an object names applies its own."""
    return argocd.target_cluster(owner) if is_application(owner.ref) else units.target_cluster(owner)


def of_root(scenario: Scenario) -> Deployer:
    return KUBECTL if scenario.root_manifests else _BY_NAME[scenario.deployer]


def objections(snapshot: Snapshot, scenario: Scenario) -> Iterator[Objection]:
    for find in (flux_objections.objections, argocd_objections.objections, restrictor.objections):
        yield from find(snapshot, scenario)
