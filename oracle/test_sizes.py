"""The real kubectl and Helm fail just past the limits of bot/kube/sizes.py, and succeed just within them."""

import base64
import json
import random
import subprocess

import pytest

from bot.kube import sizes
from bot.plumbing import programs
from tests.flux.manifests import thing
from tests.upgrade.pairs import HELMS


def _least(exceeds, high):
    """The smallest size that daytwo refuses, to within a part in two thousand."""
    low = 0
    assert exceeds(high)
    while high - low > high // 2000:
        middle = (low + high) // 2
        low, high = (low, middle) if exceeds(middle) else (middle, high)
    return high


@pytest.mark.parametrize(("name", "unit"), [("plain", "a"), ("escaped", '<é"\n')])
def test_the_last_applied_annotation(server, name, unit):
    def body(size):
        return thing(
            "ConfigMap", name, "default", metadata={"annotations": {"a": "b" * 9000}}, data={"a": unit * size}
        )

    def apply(size, *flags):
        kubectl = programs.provide("kubernetes-client", "1.34").with_name("kubectl")
        command = [kubectl, "apply", "--filename=-", "--dry-run=server", "--validate=false", *flags]
        environment = {"HOME": str(server.folder), "KUBECONFIG": str(server.kubeconfig)}
        return subprocess.run(
            command, input=json.dumps(body(size)), env=environment, capture_output=True, text=True
        )

    size = _least(lambda size: sizes.exceeds_last_applied(body(size)), sizes.ANNOTATIONS)
    assert "metadata.annotations: Too long" in apply(size).stderr
    assert [apply(int(size * 0.999)).stderr, apply(size, "--server-side").stderr] == ["", ""]


def _noise(size):
    return random.Random(1).randbytes(size)


def _prose(size):
    """It compresses about as well as a CRD's descriptions."""
    words = [base64.b32encode(_noise(4000)[start : start + 5]).decode().lower() for start in range(3000)]
    return " ".join(random.Random(1).choices(words, k=size // 9))


@pytest.mark.parametrize("helm", HELMS.values())
@pytest.mark.parametrize("bulk", ["file", "values"])
def test_the_record_of_a_release(server, tmp_path, helm, bulk):
    namespace, prose = server.namespace(f"record-{bulk}-{helm[0]}"), _prose(sizes.DATA * 3)

    def release(size):
        """A file is stored as base64. A value is stored as given, and again in the manifest."""
        text = prose[: size if bulk == "values" else 1]
        manifest = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  a: TEXT\n"
        files = {
            "Chart.yaml": b"apiVersion: v2\nname: app\nversion: 1.0.0\n",
            "values.yaml": b"# " + base64.b64encode(_noise(200_000)),
            "templates/a.yaml": manifest.replace("TEXT", "{{ .Values.text }}").encode(),
            "bulk.bin": _noise(size if bulk == "file" else 400_000),
            "charts/sub/Chart.yaml": b"apiVersion: v2\nname: sub\nversion: 1.0.0\n",
            "charts/sub/bulk.bin": _noise(sizes.DATA),
        }
        return files, f"text: {text}\n".encode(), [manifest.replace("TEXT", text)]

    def install(size):
        files, values, _ = release(size)
        for path, content in (files | {"../given.yaml": values}).items():
            (tmp_path / "chart" / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "chart" / path).write_bytes(content)
        flags = [
            "--values",
            tmp_path / "given.yaml",
            "--namespace",
            namespace,
            "--disable-openapi-validation",
        ]
        return server.helm("install", "app", tmp_path / "chart", *flags, version=helm).stderr

    size = _least(lambda size: sizes.exceeds_release_record(*release(size)), sizes.DATA)
    assert "data: Too long" in install(size)
    assert install(int(size * 0.9)) == ""
