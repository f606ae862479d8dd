"""Lines of findings in clusters that share files, which they read through an artifact."""

import json

import pytest

from bot.cli import replay
from bot.report import once
from tests.trace.test_lines import CLAIM, line, of, workload

CLUSTER = """
    apiVersion: source.extensions.fluxcd.io/v1beta1
    kind: ArtifactGenerator
    metadata: {name: pack, namespace: flux-system}
    spec:
      sources: [{alias: git, kind: GitRepository, name: flux-system}]
      artifacts: [{name: shop, copy: [{from: "@git/shop/**", to: "@artifact/"}]}]
    ---
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: shop, namespace: flux-system}
    spec:
      sourceRef: {kind: ExternalArtifact, name: shop}
      targetNamespace: default
      prune: true
      path: ./live
"""
APPLICATION = """
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata: {name: argo, namespace: argocd}
    spec:
      destination: {namespace: apps}
      source:
        repoURL: https://git.test/a/b
        path: plain
"""
OVERLAY = "patches: [{path: patch.yaml}]\nresources:\n  - web.yaml\n  - ../disk\n"


def shop(repo, *names, **more):
    clusters = [{"path": name, "steps": ["install", "upgrade"]} for name in names]
    for name in names:
        repo.write({f"{name}/shop.yaml": CLUSTER, f"{name}/flux-system/gotk-sync.yaml": ""})
    files = {
        ".daytwo.yaml": json.dumps({"version": 1, "charts": [], "clusters": clusters}),
        "shop/live/kustomization.yaml": OVERLAY,
        "shop/live/web.yaml": workload("web", "app: plain"),
        "shop/live/patch.yaml": workload("web", "app: old"),
        "shop/disk/kustomization.yaml": "resources: [claim.yaml]\n",
        "shop/disk/claim.yaml": CLAIM.replace("NAME", "disk"),
    }
    repo.write(files | more)
    repo.commit()


@pytest.mark.parametrize(("entry", "blamed"), [("", "resources:"), ("  # - ../disk\n", "# - ../disk")])
def test_a_patch_and_a_dropped_resource_are_told_once_for_all_clusters(repo, entry, blamed):
    shop(repo, "east", "west")
    repo.write({"shop/live/patch.yaml": workload("web", "app: new")})
    repo.write({"shop/live/kustomization.yaml": OVERLAY.replace("  - ../disk\n", entry)})
    report = repo.check(base="HEAD", only=("immutable-fields", "data-loss"))

    assert len({one.fingerprint for one in report.findings}) == 4
    loss, immutable = once.reported(report).findings
    assert line(repo, immutable.location) == "shop/live/patch.yaml| app: new"
    assert line(repo, loss.location) == f"shop/live/kustomization.yaml| {blamed}"
    assert replay._where(loss) == f"PersistentVolumeClaim/disk; {loss.location}; in east, west"


def test_a_path_that_is_no_folder_is_the_line(repo):
    shop(repo, "east", **{"east/argo.yaml": APPLICATION, "plain/web.yaml": workload("other", "a: b")})
    repo.write({"east/shop.yaml": CLUSTER.replace("./live", "./life")})
    repo.write({"east/argo.yaml": APPLICATION.replace("plain", "plane")})
    found = of(repo.check(base="HEAD", only=("renders",)), "renders")
    assert {line(repo, one.location) for one in found if one.blocks} == {
        "east/shop.yaml| path: ./life",
        "east/argo.yaml| path: plane",
    }
