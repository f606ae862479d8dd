"""The root of a cluster: an overlay that kubectl applies, or the objects that start Flux or Argo CD."""

import re
from contextlib import suppress
from dataclasses import replace

from bot.deployers.argocd import plain_source
from bot.deployers.building import Build
from bot.deployers.context import Context
from bot.deployers.flux import substitution
from bot.deployers.flux.builder import builder_for
from bot.deployers.flux.rules import HELM_CONTROLLER
from bot.deployers.flux.units import path_of
from bot.fetch.history import OWN_HISTORY
from bot.helm.release import plain_objects
from bot.kube import kinds
from bot.kube.objects import Body, Ref, Resource, mapping_at
from bot.kustomize.build import Built
from bot.kustomize.inputs import OutOfSight
from bot.model.deployer import Deployer, Write
from bot.model.scenario import Scenario, Sync
from bot.model.snapshot import Failure
from bot.plumbing.errors import BadInput

NAMESPACE = "default"

# Nobody is known to delete what leaves those files.
KUBECTL = Deployer(
    "kubectl",
    lambda _: Write(server_side=False),
    lambda _: True,
    runs_helm=False,
    adopts=True,
    applies_crds="always",
    api_group=HELM_CONTROLLER.api_group,
)


def root(context: Context) -> Build:
    """The objects of a cluster's root, each with its file."""
    scenario, tree = context.scenario, context.tree
    assert scenario.root_manifests
    sync, files = scenario.root_manifests.sync, scenario.root_manifests.files
    if not (sync or files or scenario.root_manifests.is_application):
        return plain_source.read(tree, {"path": scenario.chart}, "kustomize", context, True)
    inputs = frozenset(filter(None, [sync.file] if sync else files))
    try:
        if sync:
            objects: tuple[Resource, ...] = (_sync(sync, context),)
        elif files:
            objects = plain_objects({path: tree.read(path) for path in files}, NAMESPACE)
        else:
            objects = (_application(scenario),)
    except BadInput as error:
        return Build(failure=Failure.of(error), inputs=inputs)
    return Build(tuple(Built(one.body, "", one.source, "") for one in objects), inputs=inputs)


def _sync(sync: Sync, context: Context) -> Resource:
    """As it applies itself, with the patches and variables of its own folder. Those may give its path."""
    tree, unit = context.tree, _kustomization(sync)
    if sync.file:
        written = plain_objects({sync.file: tree.read(sync.file)}, sync.namespace)
        unit = _at(next((one for one in written if one.ref == unit.ref), unit), sync.path)
    objects = builder_for(tree).builds([unit], tree, context)[0].objects if tree.is_folder(sync.path) else ()
    built = next((one for one in objects if kinds.ref_of(one.body, "") == unit.ref), None)
    if not built:
        return unit
    own = Resource(unit.ref, built.body, source=built.source or sync.file)
    variables = substitution.variables(own, context.find)
    if variables.complete:
        with suppress(BadInput, OutOfSight):  # its own build then fails, and says why
            own = replace(own, body=substitution.substitute(built, variables).body)
    return _at(own, sync.path) if "$" in path_of(own) else own


def _at(unit: Resource, path: str) -> Resource:
    spec = mapping_at(unit.body, "spec")
    return (
        unit
        if path_of(unit) == path
        else replace(unit, body=unit.body | {"spec": spec | {"path": f"./{path}"}})
    )


def _application(scenario: Scenario) -> Resource:
    """For a folder that the config says Argo CD applies, from an Application that is not in sight."""
    ref = Ref(
        "argoproj.io", "Application", "argocd", re.sub(r"[^a-z0-9]+", "-", scenario.name.lower()).strip("-")
    )
    spec = {
        "project": "default",
        "source": {"repoURL": OWN_HISTORY, "path": scenario.chart},
        "destination": {"name": "in-cluster", "namespace": NAMESPACE},
        "syncPolicy": {"automated": {"prune": True}},
    }
    metadata = {"name": ref.name, "namespace": ref.namespace}
    return Resource(
        ref, {"apiVersion": "argoproj.io/v1alpha1", "kind": ref.kind, "metadata": metadata, "spec": spec}
    )


def _kustomization(sync: Sync) -> Resource:
    """The one that `flux bootstrap` and the Flux Operator write."""
    ref = Ref("kustomize.toolkit.fluxcd.io", "Kustomization", sync.namespace, sync.name)
    kind, _, name = sync.source
    body: Body = {
        "apiVersion": f"{ref.group}/v1",
        "kind": ref.kind,
        "metadata": {"name": ref.name, "namespace": ref.namespace},
        "spec": {
            "interval": "10m0s",
            "path": f"./{sync.path}",
            "prune": True,
            "sourceRef": {"kind": kind, "name": name},
        },
    }
    return Resource(ref, body)
