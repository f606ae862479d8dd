"""Small Flux and Argo CD repositories of valid objects."""

import hashlib

import yaml

from tests.flux.manifests import bootstrap, thing
from tests.project.chart_servers import archive

SOURCES = "source.toolkit.fluxcd.io/v1"
OWN_URL = "ssh://git@git.test/team/fleet"
REMOTE_BASE = "https://git.test/vendor/operator//deploy?ref=v1"
CLAIM_TEMPLATE = """
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ .Values.claim }}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
"""


def text(*bodies):
    return yaml.safe_dump_all(bodies, sort_keys=False)


def claim(name="data", namespace="default"):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return thing("PersistentVolumeClaim", name, namespace, spec=spec)


def settings(name="settings", namespace="default", **data):
    return thing("ConfigMap", name, namespace, data=data or {"a": "b"})


def deployment(name="web", namespace="default", **container):
    labels = {"app": name}
    pod = {"containers": [{"name": "main", "image": "example.com/web:1", **container}]}
    spec = {
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": dict(labels)}, "spec": pod},
    }
    return thing("Deployment", name, namespace, "apps/v1", spec=spec)


def kustomization(name, path=None, source="flux-system", **spec):
    reference = {"kind": "GitRepository", "name": source}
    spec = {"interval": "10m", "path": f"./{path or name}", "prune": True, "sourceRef": reference, **spec}
    return thing("Kustomization", name, "flux-system", "kustomize.toolkit.fluxcd.io/v1", spec=spec)


def own_source(name, **ref):
    return thing(
        "GitRepository", name, "flux-system", SOURCES, spec={"interval": "1m", "url": OWN_URL, "ref": ref}
    )


def chart_repository(url):
    return thing("HelmRepository", "charts", "default", SOURCES, spec={"interval": "1h", "url": url})


def helm_release(version="1.0.0", name="web", chart="web", **spec):
    reference = {"kind": "HelmRepository", "name": "charts"}
    named = {"spec": {"chart": chart, "version": version, "sourceRef": reference}}
    spec = {"interval": "10m", "chart": named, **spec}
    return thing("HelmRelease", name, "default", "helm.toolkit.fluxcd.io/v2", spec=spec)


def application(name, path=None, revision="main", **source):
    spec = {
        "project": "default",
        "destination": {"server": "https://kubernetes.default.svc", "namespace": "default"},
        "syncPolicy": {"automated": {"prune": True}},
        "source": {"repoURL": OWN_URL, "targetRevision": revision, "path": path or name, **source},
    }
    return thing("Application", name, "argocd", "argoproj.io/v1alpha1", spec=spec)


def flux(**folders):
    """The cluster `clusters/prod`, with a Kustomization for each folder. Each object has a file."""
    files = bootstrap("clusters/prod", *map(kustomization, folders))
    for folder, bodies in folders.items():
        files |= {f"{folder}/{body['metadata']['name']}.yaml": text(body) for body in bodies}
    return files


def publish(server, charts, name="web"):
    """From each version to its files."""
    entries = []
    for version, files in charts.items():
        content = server.routes[f"/{name}-{version}.tgz"] = archive(name, version, files)
        digest = hashlib.sha256(content).hexdigest()
        entries.append({"version": version, "urls": [f"{name}-{version}.tgz"], "digest": digest})
    index = yaml.safe_load(server.routes.get("/index.yaml", b"entries: {}"))
    index["entries"][name] = entries
    server.routes["/index.yaml"] = yaml.safe_dump(index).encode()


def renaming_claim(server):
    """The chart `web`, whose second version deletes its claim."""
    claims = {"1.0.0": "data", "2.0.0": "store"}
    files = {"templates/claim.yaml": CLAIM_TEMPLATE}
    publish(server, {version: files | {"values.yaml": f"claim: {name}"} for version, name in claims.items()})


def change(repo, base, head, **request):
    """The report on a change, with no host allowed but loopback."""
    repo.write(base)
    commit = repo.commit()
    repo.write(head)
    return repo.check(base=commit, **{"dependency_hosts": ("127.0.0.1",), **request})


def new(report):
    """The new errors and warnings, as `severity[policy]`."""
    assert report.error is None, report.error
    found = (one for one in report.findings if one.state == "new" and one.severity != "info")
    return sorted(f"{one.severity}[{one.policy}]" for one in found)
