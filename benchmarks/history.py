"""Review the last 30 changes of each of ten public charts, each against its parent, and count what is new.

    python -m benchmarks.history CLONES [GLOB ...] [--commit HASH ...] [--second]

CLONES holds each repository, bare or not, as `owner/name`, `owner+name` or `owner+name/repo`. A change is a
commit of the first-parent history that edits the chart's templates or values.yaml. Every new finding is
printed whole: whether it is true is for the reader to say.
"""

import argparse
import statistics
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

from benchmarks.clones import find_clone, review_chart
from benchmarks.merges import changes, summarize, tell
from bot.plumbing import globs

COUNT = 30
# Repository, folder and last commit. Chosen before any run: no remote dependency, and few test values.
CHARTS = (
    ("stefanprodan/podinfo", "charts/podinfo", "eec06d1ea4"),
    ("coredns/helm", "charts/coredns", "caac031697"),
    ("qdrant/qdrant-helm", "charts/qdrant", "fd6321f1ff"),
    ("valkey-io/valkey-helm", "valkey", "dbcf6a6093"),
    ("kubernetes-sigs/external-dns", "charts/external-dns", "2bf1bf8af2"),
    ("fluent/helm-charts", "charts/fluent-bit", "5b81bf7a5a"),
    ("opensearch-project/helm-charts", "charts/opensearch-dashboards", "3c0157e74f"),
    ("kedacore/charts", "http-add-on", "1444d00d90"),
    ("kubernetes-sigs/metrics-server", "charts/metrics-server", "5ed5d3a2cf"),
    ("prometheus-community/helm-charts", "charts/kube-state-metrics", "cf408a290a"),
)
# Listed after derived values were written, and before any run. Each has its last 10 changes reviewed.
SECOND = (
    ("bitnami-labs/sealed-secrets", "helm/sealed-secrets", "86671a8851"),
    ("kubernetes-sigs/descheduler", "charts/descheduler", "7d2b28bf2b"),
    ("vectordotdev/helm-charts", "charts/vector", "6dbdb4a190"),
    ("trinodb/charts", "charts/trino", "c4a100f34d"),
    ("kubeflow/spark-operator", "charts/spark-operator-chart", "38082f3318"),
    ("ray-project/kuberay", "helm-chart/kuberay-operator", "feeaf72fac"),
    ("zalando/postgres-operator", "charts/postgres-operator", "a7aaad0a0b"),
    ("guerzon/vaultwarden", "charts/vaultwarden", "057aa03e23"),
    ("opencost/opencost-helm-chart", "charts/opencost", "725bb939d6"),
    ("apache/couchdb-helm", "couchdb", "9fe8bfe08d"),
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clones", type=Path)
    parser.add_argument("globs", nargs="*", help="names of the charts to check; default: all")
    parser.add_argument("--commit", nargs="+", default=[""], help="review only these of the changes")
    parser.add_argument("--second", action="store_true", help="the second sample: 10 changes of ten others")
    options = parser.parse_args()
    charts, count = (SECOND, 10) if options.second else (CHARTS, COUNT)

    totals: Counter[str] = Counter()
    renders: list[int] = []
    for repo, folder, until in charts:
        if not globs.selected(Path(folder).name, options.globs):
            continue
        clone = find_clone(options.clones, repo)
        if clone is None:
            parser.error(f"{options.clones} holds no clone of {repo}")
        print(f"== {repo} {folder}", flush=True)
        for commit, subject in changes(clone, until, count, folder):
            if commit.startswith(tuple(options.commit)):
                sides = {"head": commit, "base": f"{commit}^"}
                report = review_chart(options.clones, repo, {"path": folder}, store=None, **sides)
                # The repository's other charts are reported as left out.
                own = (one for one in report.findings if not one.is_gap or one.chart == folder)
                totals += tell(f"{commit} {subject}", replace(report, findings=tuple(own)))
                totals.update(report.coverage.lines._asdict())
                renders.append(report.stats.renders)
    print(f"{totals['checked']} of {totals['touches']} changed template lines were rendered")
    print(f"the median change took {statistics.median(renders or [0])} renders, with no cache")
    return summarize(totals)


if __name__ == "__main__":
    sys.exit(main())
