"""Objects for the tests of Flux's controllers and of the checks that read their work."""

import json
from dataclasses import replace

from bot import deployers
from bot.deployers.context import Context
from bot.kube import kinds
from bot.kube.objects import Resource
from bot.model.snapshot import Cluster, Node, Release, Snapshot
from bot.model.steps import STEPS
from bot.rehearsal.walk import walk


def thing(kind, name, namespace="apps", api="v1", **rest):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {}) | rest.pop("metadata", {})
    return {"apiVersion": api, "kind": kind, "metadata": metadata, **rest}


def unit(name, path=None, source="repo", after=(), **spec):
    reference = {"kind": "GitRepository", "name": source}
    spec = {"interval": "10m", "path": path or f"./{name}", "prune": False, "sourceRef": reference, **spec}
    spec["dependsOn"] = [{"name": other} for other in after]
    return thing("Kustomization", name, "flux", "kustomize.toolkit.fluxcd.io/v1", spec=spec)


def release(name, **spec):
    chart = {"chart": name, "sourceRef": {"kind": "HelmRepository", "name": "charts"}}
    spec = {"interval": "10m", "chart": {"spec": chart}, **spec}
    return thing("HelmRelease", name, "flux", "helm.toolkit.fluxcd.io/v2", spec=spec)


def pod(name="web", namespace="apps", container=None, **spec):
    containers = [{"name": "main", "image": "web:1", **(container or {})}]
    return thing("Pod", name, namespace, spec={"containers": containers, **spec})


def stream(*bodies):
    return "".join(f"---\n{json.dumps(body)}\n" for body in bodies)


def platform(repo, rendered, **folders):
    """A chart that renders those objects, beside a folder of manifests for each keyword."""
    repo.chart(rendered if isinstance(rendered, str) else stream(*rendered))
    repo.write({f"{name}/all.yaml": stream(*bodies) for name, bodies in folders.items()})


def walked(bodies, scenario, tree, cache, before=()):
    """The install of a release that renders those objects."""
    cluster = Cluster({kinds.ref_of(body, "flux"): body for body in before})
    rendered = tuple(Resource(kinds.ref_of(body, "flux"), body) for body in bodies)
    root = Node(deployers.of_root(scenario), None, rendered, Release("app", "flux", 1))
    plain = Snapshot(STEPS["install"], cluster, None, root)
    walked = walk(Context(plain, scenario, tree, cache))
    return replace(plain, walk=lambda _: walked)


def bootstrap(folder, *bodies):
    """The files of a cluster as `flux bootstrap` leaves it, with those objects beside them."""
    spec = {
        "interval": "10m",
        "path": f"./{folder}",
        "prune": True,
        "sourceRef": {"kind": "GitRepository", "name": "flux-system"},
    }
    sync = thing("Kustomization", "flux-system", "flux-system", "kustomize.toolkit.fluxcd.io/v1", spec=spec)
    source = git_repository("flux-system", "ssh://git@git.test/team/fleet")
    files = {f"{folder}/flux-system/gotk-sync.yaml".removeprefix("./"): stream(source, sync)}
    return files | ({f"{folder}/all.yaml": stream(*bodies)} if bodies else {})


def git_repository(name, url):
    return thing(
        "GitRepository",
        name,
        "flux-system",
        "source.toolkit.fluxcd.io/v1",
        spec={"interval": "1m", "url": url},
    )
