"""Objects for the tests of the expansion and of the checks that read it."""

import json


def thing(kind, name, namespace="apps", api="v1", **rest):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {}) | rest.pop("metadata", {})
    return {"apiVersion": api, "kind": kind, "metadata": metadata, **rest}


def unit(name, path=None, source="repo", after=(), **spec):
    spec = {"path": path or f"./{name}", "sourceRef": {"kind": "GitRepository", "name": source}, **spec}
    spec["dependsOn"] = [{"name": other} for other in after]
    return thing("Kustomization", name, "flux", "kustomize.toolkit.fluxcd.io/v1", spec=spec)


def release(name, **spec):
    spec = {"chart": {"spec": {"chart": name}}, **spec}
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
