"""Limits on size that only show when an object or a release is stored. Near a limit, the answer is "fits"."""

import base64
import json
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

from bot.kube import documents
from bot.kube.objects import Body, mapping_at

ANNOTATIONS = 256 << 10
DATA = 1 << 20  # of a Secret or a ConfigMap

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_COMPRESSION_MARGIN = 1.03  # Go's gzip and zlib do not find the same matches
_PARSED = ("Chart.yaml", "Chart.lock", "values.yaml")  # Helm stores what they say, without their comments


def exceeds_last_applied(body: Body) -> bool:
    """Whether the copy of itself that a client-side apply adds takes its annotations past 256 KiB."""
    if "sops" in body:  # what is applied is shorter than its encrypted form
        return False
    own = {
        key: text for key, text in mapping_at(body, "metadata", "annotations").items() if key != _LAST_APPLIED
    }
    copy = _json(body | {"metadata": mapping_at(body, "metadata") | {"annotations": own}})
    others = "".join(f"{key}{text or ''}" for key, text in own.items()).encode(errors="replace")
    return len(_LAST_APPLIED) + len(copy) + len(others) > ANNOTATIONS


def exceeds_release_record(chart_files: Mapping[str, bytes], values: bytes, manifests: Iterable[str]) -> bool:
    """Whether the Secret in which Helm records a release, as JSON, gzip and base64, passes 1 MiB.

    `chart_files` are those that .helmignore leaves, by their paths in the chart. Helm does not store those
    of subcharts. `values` is the YAML that the release is given, and `manifests` include the hooks.
    """
    files = {path: content for path, content in sorted(chart_files.items()) if not path.startswith("charts/")}
    manifest = "\n".join(manifests)
    if len(values) + len(manifest) + sum(map(len, files.values())) < DATA // 4:
        return False
    record = [
        documents.mapping(content)
        if path in _PARSED
        else {"name": path, "data": base64.b64encode(content).decode()}
        for path, content in files.items()
    ]
    text, packer, size = _json([record, documents.mapping(values), manifest]), zlib.compressobj(9), 0
    most = DATA * 3 / 4 * _COMPRESSION_MARGIN
    for start in range(0, len(text), DATA):
        size += len(packer.compress(text[start : start + DATA]))
        if size > most:
            return True
    return size + len(packer.flush()) > most


def _json(value: Any) -> bytes:
    """As Go writes it."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=True)
    for character in "<>&":
        text = text.replace(character, f"\\u{ord(character):04x}")
    return text.encode(errors="replace")
