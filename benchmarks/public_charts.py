"""Run the default pack on the latest commit of well-known charts, and print the findings to be read.

    python -m benchmarks.public_charts CLONES [GLOB ...]

CLONES holds each repository, bare or not, as `owner/name`, `owner+name` or `owner+name/repo`.
The output ends with a table of counts. No dependency is fetched; a chart that does not render is not checked.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path

from benchmarks.clones import review_chart
from bot.model.findings import SEVERITIES
from bot.plumbing import globs
from bot.report import once, text

CHARTS = {
    "alertmanager": ("prometheus-community/helm-charts", "charts/alertmanager"),
    "argo-rollouts": ("argoproj/argo-helm", "charts/argo-rollouts"),
    "argo-workflows": ("argoproj/argo-helm", "charts/argo-workflows"),
    "aws-load-balancer-controller": ("aws/eks-charts", "stable/aws-load-balancer-controller"),
    "cert-manager": ("cert-manager/cert-manager", "deploy/charts/cert-manager"),
    "cockroachdb": ("cockroachdb/helm-charts", "cockroachdb"),
    "coredns": ("coredns/helm", "charts/coredns"),
    "elasticsearch": ("elastic/helm-charts", "elasticsearch"),
    "external-dns": ("kubernetes-sigs/external-dns", "charts/external-dns"),
    "fluent-bit": ("fluent/helm-charts", "charts/fluent-bit"),
    "harbor": ("goharbor/harbor-helm", "."),
    "ingress-nginx": ("kubernetes/ingress-nginx", "charts/ingress-nginx"),
    "jenkins": ("jenkinsci/helm-charts", "charts/jenkins"),
    "keda": ("kedacore/charts", "keda"),
    "kube-state-metrics": ("prometheus-community/helm-charts", "charts/kube-state-metrics"),
    "longhorn": ("longhorn/charts", "charts/longhorn"),
    "metrics-server": ("kubernetes-sigs/metrics-server", "charts/metrics-server"),
    "node-exporter": ("prometheus-community/helm-charts", "charts/prometheus-node-exporter"),
    "opentelemetry-operator": ("open-telemetry/opentelemetry-helm-charts", "charts/opentelemetry-operator"),
    "promtail": ("grafana/helm-charts", "charts/promtail"),
    "traefik": ("traefik/traefik-helm-chart", "traefik"),
    "vault": ("hashicorp/vault-helm", "."),
    "velero": ("vmware-tanzu/helm-charts", "charts/velero"),
}
# Values without which a chart refuses to render, where it has no example values of its own.
REQUIRED = {"aws-load-balancer-controller": ["clusterName=example"]}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clones", type=Path)
    parser.add_argument("globs", nargs="*", help="names of the charts to check; default: all")
    parser.add_argument("--policy", action="append", default=[], help="run only this policy; a glob")
    options = parser.parse_args()

    rows = []
    lines: list[bool] = []
    total: Counter[str] = Counter()
    unchecked = False
    for name, (repo, path) in CHARTS.items():
        if not globs.selected(name, options.globs):
            continue
        given = {"scenarios": [{"name": "default", "set": REQUIRED[name]}]} if name in REQUIRED else {}
        report = review_chart(
            options.clones, repo, {"path": path} | given, head="HEAD", only=tuple(options.policy)
        )
        lines += [bool(finding.location and finding.location.line) for finding in report.findings]
        report = once.reported(report)
        print(f"== {name}\n{text.render(report)}", flush=True)
        checked = report.error is None and not report.stats.unchecked
        unchecked |= not checked
        counts = Counter(str(finding.severity) for finding in report.findings)
        counts["scenarios"] = report.stats.scenarios
        total += counts
        rows.append((name, f"{repo} {report.head:.9}" if checked else "not checked", counts))

    print("| chart | commit | scenarios | errors | warnings | info |\n|---|---|--:|--:|--:|--:|")
    for name, commit, counts in [*rows, ("all", "", total)]:
        print(f"| {name} | {commit} | {' | '.join(str(counts[key]) for key in ('scenarios', *SEVERITIES))} |")
    print(
        f"\n{sum(lines)} of {len(lines)} findings have a line, before those with one cause are told as one."
    )
    return int(unchecked)


if __name__ == "__main__":
    sys.exit(main())
