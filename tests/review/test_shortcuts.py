"""Whatever daytwo spares itself, the report is the one that it gives with every shortcut off."""

import random
import re
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from itertools import count
from unittest import mock

import pytest

from bot.helm import inputs, renderer
from bot.kustomize import batch
from bot.model.usage import Usage, union
from bot.plumbing.cache import FolderStore
from bot.review import job, selection
from tests import fleets
from tests.flux.manifests import bootstrap, release, stream, unit
from tests.rehearsal.charts import config, config_map


class NoStore:
    """Forgets everything at once, so that not even two steps of one run share a render."""

    def get(self, key):
        return None

    def put(self, key, content):
        pass

    def lock(self, key):
        return nullcontext()


@contextmanager
def no_shortcuts():
    numbers = count()
    replaced = [
        (inputs, "union", lambda parts: union([*parts, Usage(frozenset(["revision", "number"]))])),
        (renderer, "_OWN_PARSE_ERROR", re.compile("(?!)")),
        (batch, "build_ahead", lambda *_: None),
        (job, "digest_of", lambda *_: str(next(numbers))),  # so one side never stands for both
        (job, "_is_reached", lambda *_: True),
        (selection, "_related", lambda before, after, _: selection._releases(after)),
    ]
    with ExitStack() as stack:
        for patch in replaced:
            stack.enter_context(mock.patch.object(*patch))
        yield


def reports(repo, choices, seed, rounds):
    """After each random edit, the report with a cache that has seen the earlier ones, and with nothing."""
    dice, store = random.Random(seed), FolderStore(repo.path.parent / "cache")
    repo.write({path: dice.choice(texts[:2]) for path, texts in choices.items()})
    base = repo.commit()
    repo.check(base=base, store=store)
    edits = [(path, text) for path, texts in choices.items() for text in texts[1:]]
    for path, text in dice.sample(edits, rounds):
        repo.write({path: text})
        quick = repo.check(base=base, store=store)
        with no_shortcuts():
            plain = repo.check(base=base, store=NoStore())
        assert quick.error is None
        assert quick.stats.renders < plain.stats.renders
        yield replace(quick, stats=plain.stats), plain


def claim(size, name="data"):
    spec = f"{{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: {size} }} }} }}"
    return f"{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: {name} }}, spec: {spec} }}"


def secret(value):
    found = '{{ $old := lookup "v1" "Secret" .Release.Namespace "login" }}\n'
    return f"{found}apiVersion: v1\nkind: Secret\nmetadata: {{name: login}}\ndata:\n  word: {value}\n"


DRAWN = "{{ randAlpha 16 | b64enc }}"
CHART = {
    "chart/templates/claim.yaml": [
        claim("{{ .Values.size }}"),
        claim('{{ .Files.Get "size" | default "3Gi" }}'),
        claim("{{ .Files.Get .Values.file | default `3Gi` }}"),
        '{{ if not (lookup "v1" "PersistentVolumeClaim" "default" "data") }}\n'
        + claim("1Gi")
        + "\n{{ end }}",
        claim("{{ ternary 1 2 .Release.IsUpgrade }}Gi"),
        None,
    ],
    "chart/templates/login.yaml": [
        "",
        secret("{{ if $old }}{{ $old.data.word }}{{ else }}" + DRAWN + "{{ end }}"),
        secret("{{ if $old }}{{ $old.data.word | b64enc }}{{ else }}" + DRAWN + "{{ end }}"),
        secret(DRAWN),
        "{{ if }}",
    ],
    "chart/values.yaml": ["{size: 1Gi, file: size}", "{size: 2Gi, file: other}"],
    "chart/size": ["1Gi", "5Gi", None],
    "chart/other": ["1Gi", "6Gi"],
    "chart/.helmignore": ["", "size", "claim.yaml"],
    "unit/object.yaml": [config_map("applied", a="one"), config_map("applied", a="two"), config_map("other")],
}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_a_chart_gets_the_same_report(repo, seed):
    repo.chart(stream(unit("unit", source="self", prune=True, targetNamespace="default")))
    repo.write(config(steps="[install, reconcile, steady, upgrade]"))
    repo.write({"chart/ci/plain-values.yaml": "{}", "chart/ci/large-values.yaml": "size: 4Gi"})
    for quick, plain in reports(repo, CHART, seed, rounds=3):
        assert quick == plain


def member(name, **values):
    source = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
    return stream(release(name, chart={"spec": {"chart": "./member", "sourceRef": source}}, values=values))


CLUSTER = {
    f"{name}/release.yaml": [
        member(name, size="2Gi"),
        member(name, size="1Gi"),
        member(f"new-{name}", size="2Gi"),
    ]
    for name in ("one", "two", "three")
}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_a_cluster_gets_the_same_report(repo, seed):
    units = [unit(path.partition("/")[0], source="flux-system", prune=True) for path in CLUSTER]
    for one in units:
        one["spec"]["sourceRef"]["namespace"] = "flux-system"
    repo.write(bootstrap("fleet", *units))
    repo.write({".daytwo.yaml": "version: 1\ncharts: []\nclusters: [{path: fleet}]"})
    repo.write({"member/Chart.yaml": "{apiVersion: v2, name: member, version: 1.0.0}"})
    repo.write({"member/templates/claim.yaml": claim("{{ .Values.size }}", "{{ .Release.Name }}")})
    compared = list(reports(repo, CLUSTER, seed, rounds=3))
    assert [quick for quick, _ in compared] == [plain for _, plain in compared]
    assert any(quick.verdict == "fail" for quick, _ in compared)


@pytest.mark.slow
@pytest.mark.parametrize("deployer", ["flux", "argocd", "kubectl"])
def test_the_roots_that_are_left_out_would_have_had_nothing_new(repo, deployer):
    sizes = {name: [claim(size, name) for size in ("2Gi", "1Gi", "lots")] for name in ("one", "two", "three")}
    choices = {f"{name}/claim.yaml": texts for name, texts in sizes.items()}
    repo.write(
        {f"{name}/kustomization.yaml": "{resources: [claim.yaml], namespace: default}" for name in sizes}
    )
    for cluster, names in {"east": ["one", "two"], "west": ["two", "three"]}.items():
        if deployer == "flux":
            repo.write(bootstrap(cluster, *map(fleets.kustomization, names)))
        elif deployer == "argocd":
            repo.write({f"{cluster}/apps.yaml": fleets.text(*map(fleets.application, names))})
        else:
            repo.write(
                {f"{cluster}/kustomization.yaml": fleets.text({"resources": [f"../{one}" for one in names]})}
            )
    repo.write({path: texts[0] for path, texts in choices.items()})
    base, left_out = repo.commit(), 0
    for path, texts in choices.items():
        repo.write({path: random.Random(path).choice(texts[1:])})
        quick = repo.check(base=base)
        with no_shortcuts():
            plain = repo.check(base=base, store=NoStore())
        repo.write({path: texts[0]})
        assert quick.verdict == "fail"
        assert replace(quick, stats=plain.stats) == plain
        left_out += quick.stats.unreached
    assert left_out == 2
