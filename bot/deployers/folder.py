"""The root of a cluster: the objects that somebody applied to start Flux or Argo CD off."""

from bot.deployers.flux.builder import Build, builder_for
from bot.deployers.flux.rules import HELM_CONTROLLER
from bot.git.tree import Tree
from bot.helm.release import plain_objects
from bot.kube import kinds
from bot.kube.objects import Body, Ref, Resource, is_kustomization
from bot.kustomize.reach import reach
from bot.model.deployer import Deployer, Write
from bot.model.scenario import Scenario, Sync
from bot.plumbing.cache import Cache
from bot.plumbing.errors import BadInput, OutOfReach

_NAMESPACE = "default"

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


def seeds(scenario: Scenario, tree: Tree, cache: Cache) -> tuple[Resource, ...]:
    """BadInput if they cannot be read."""
    assert scenario.seeds
    if scenario.seeds.sync:
        return (_sync(scenario.seeds.sync, tree, cache),)
    if scenario.seeds.files:
        return plain_objects({path: tree.read(path) for path in scenario.seeds.files}, _NAMESPACE)
    build = _build(_kustomization(Sync(scenario.chart)), tree, cache)
    if build.broken:
        raise BadInput(str(build.problem))
    if build.problem:
        raise OutOfReach(build.problem, "Review it by hand, or list a folder that builds under `clusters`.")
    return tuple(
        Resource(kinds.ref_of(one.body, _NAMESPACE), one.body, source=one.source) for one in build.objects
    )


def _sync(sync: Sync, tree: Tree, cache: Cache) -> Resource:
    """As it applies itself, with the patches of its own folder."""
    seed = _kustomization(sync)
    if sync.file:
        written = plain_objects({sync.file: tree.read(sync.file)}, sync.namespace)
        seed = next((one for one in written if one.ref == seed.ref), seed)
    for built in _build(seed, tree, cache).objects if tree.is_folder(sync.path) else ():
        if is_kustomization(ref := kinds.ref_of(built.body, "")) and ref == seed.ref:
            return Resource(ref, built.body, source=built.source or sync.file)
    return seed


def _build(unit: Resource, tree: Tree, cache: Cache) -> Build:
    return builder_for(tree).builds([unit], tree, cache)[0]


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


def inputs(scenario: Scenario, tree: Tree) -> frozenset[str]:
    assert scenario.seeds
    sync, files = scenario.seeds.sync, scenario.seeds.files
    return frozenset(filter(None, [sync.file] if sync else files or reach(tree, [scenario.chart])))
